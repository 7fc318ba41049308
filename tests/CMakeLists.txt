include(GoogleTest)

function(gridlerp_test_flags name)
  gridlerp_flags(${name})
  # Tests spend their time in the library, so these two halve their build at little cost.
  target_compile_options(${name} PRIVATE $<IF:$<CONFIG:Release>,-O1,-O0>)
  target_precompile_headers(${name} PRIVATE <gmock/gmock.h> <complex> <filesystem> <random>)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE GTest::gmock)
  target_compile_definitions(${name} PRIVATE GRIDLERP_SHARED="${PROJECT_SOURCE_DIR}/../shared"
                             GRIDLERP_RECORDINGS="${PROJECT_SOURCE_DIR}/tests/recordings")
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    target_compile_definitions(${name} PRIVATE GRIDLERP_SANITIZED)
  endif()
endfunction()

add_library(gridlerp_test_support OBJECT support/arrays.cpp support/backend.cpp support/jobs.cpp)
gridlerp_test_flags(gridlerp_test_support)

file(GLOB sources CONFIGURE_DEPENDS axis/*.cpp points/*.cpp lines/*.cpp adjoint/*.cpp)
add_library(gridlerp_engine_tests OBJECT ${sources} base/nodata_test.cpp)
gridlerp_test_flags(gridlerp_engine_tests)

file(GLOB sources CONFIGURE_DEPENDS base/*.cpp pipeline/*.cpp)
list(FILTER sources EXCLUDE REGEX "nodata_test")
add_executable(gridlerp_tests ${sources})
# Just the tests that ThreadSanitizer has something to say about.
add_executable(gridlerp_thread_tests EXCLUDE_FROM_ALL pipeline/pipeline_test.cpp
                                     base/threads_test.cpp)
foreach(name IN ITEMS gridlerp_tests gridlerp_thread_tests)
  gridlerp_test_flags(${name})
  target_link_libraries(${name} PRIVATE gridlerp_test_support gridlerp GTest::gmock_main)
endforeach()
target_link_libraries(gridlerp_tests PRIVATE gridlerp_engine_tests)

if(GRIDLERP_CLI)
  file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp io/*.cpp)
  target_sources(gridlerp_tests PRIVATE ${sources} support/command.cpp)
  target_link_libraries(gridlerp_tests PRIVATE gridlerp_tool)
  add_dependencies(gridlerp_tests gridlerp_command)
endif()
if(GRIDLERP_HAS_CUDA)
  file(GLOB sources CONFIGURE_DEPENDS cuda/*.cpp)
  target_sources(gridlerp_tests PRIVATE ${sources})
  target_link_libraries(gridlerp_tests PRIVATE CUDA::cudart_static)
endif()
# The stand-in is an H200, and takes the place of a runtime that is linked with it.
if(GRIDLERP_HAS_CUDA AND GRIDLERP_CLI AND CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)90(-|;|$)")
  add_subdirectory(stand_in)
endif()
if(GRIDLERP_FUZZ)
  add_subdirectory(fuzz)
endif()
gtest_discover_tests(gridlerp_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

add_subdirectory(consumer)
