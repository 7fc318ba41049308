# What `scripts/cross` runs on each platform. It needs no GoogleTest.
add_executable(gridlerp_digests digests.cpp)
gridlerp_flags(gridlerp_digests)
target_link_libraries(gridlerp_digests PRIVATE gridlerp)
set_target_properties(gridlerp_digests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
