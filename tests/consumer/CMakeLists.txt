# Each test is a function in `run`. They share one installation of this build.
set(settings BUILD=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER}
             "CXXFLAGS=${CMAKE_CXX_FLAGS}" LIBDIR=${CMAKE_INSTALL_LIBDIR}
             HAS_CUDA=${GRIDLERP_HAS_CUDA})
if(GRIDLERP_HAS_CUDA)
  list(JOIN CMAKE_CUDA_ARCHITECTURES "," architectures)
  list(APPEND settings CUDACXX=${CMAKE_CUDA_COMPILER} CUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..
                       ARCHITECTURES=${architectures})
endif()

foreach(name IN ITEMS installs static_library cuda_by_oldest_cmake cuda_by_newest_cmake
                      fetch_content pkg_config shared_library sampler old_standards old_cards matlab)
  add_test(NAME package.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${name})
  set_tests_properties(package.${name} PROPERTIES ENVIRONMENT "${settings}" SKIP_RETURN_CODE 77)
  if(name STREQUAL "installs")
    set_tests_properties(package.${name} PROPERTIES FIXTURES_SETUP installed)
  else()
    set_tests_properties(package.${name} PROPERTIES FIXTURES_REQUIRED installed)
  endif()
endforeach()
