# The workloads of `gridlerp bench`. Only the command and the tests link them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(GRIDLERP_HAS_CUDA)
  list(TRANSFORM sources REPLACE "gpu_absent\\.cpp$" "gpu.cu")
endif()
add_library(gridlerp_benchmarks STATIC ${sources})
gridlerp_flags(gridlerp_benchmarks)
gridlerp_precompile(gridlerp_benchmarks <fmt/format.h>)
target_link_libraries(gridlerp_benchmarks PUBLIC gridlerp fmt::fmt)
