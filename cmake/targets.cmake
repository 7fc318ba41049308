# What other projects link to. The command, the bindings and the tests use the static library.
include(${CMAKE_CURRENT_LIST_DIR}/exports.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/gridlerp-cuda20.cmake)

add_library(gridlerp_sampler INTERFACE)
target_compile_features(gridlerp_sampler INTERFACE cxx_std_17 cuda_std_17)

# Made of the static library, so that nothing is compiled twice.
if(WIN32)
  if(BUILD_SHARED_LIBS)
    message(FATAL_ERROR "gridlerp's DLL has only the C interface; turn BUILD_SHARED_LIBS off")
  endif()
  set(exports ${PROJECT_BINARY_DIR}/exports.def)
  gridlerp_write_definitions(${exports})
  add_library(gridlerp_shared SHARED ${exports})
  target_link_libraries(gridlerp_shared PRIVATE gridlerp)
  # MSVC would give this and the static library one name.
  set_target_properties(gridlerp_shared PROPERTIES ARCHIVE_OUTPUT_NAME gridlerp_c PREFIX "")
else()
  set(exports ${PROJECT_BINARY_DIR}/exports.map)
  gridlerp_write_exports(${exports})
  add_library(gridlerp_shared SHARED ${exports})
  target_link_libraries(gridlerp_shared PRIVATE -Wl,--whole-archive gridlerp -Wl,--no-whole-archive)
  # Its threads outlive a `dlclose`, such as that of MATLAB's `clear`.
  target_link_options(gridlerp_shared PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
endif()
set_target_properties(gridlerp_shared PROPERTIES
  OUTPUT_NAME gridlerp VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINKER_LANGUAGE CXX LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN
  CUDA_RESOLVE_DEVICE_SYMBOLS OFF CUDA_RUNTIME_LIBRARY None EXCLUDE_FROM_ALL $<BOOL:${SKBUILD}>)
target_compile_features(gridlerp_shared INTERFACE cxx_std_20)

foreach(name IN ITEMS sampler shared)
  add_library(gridlerp::${name} ALIAS gridlerp_${name})
  set_target_properties(gridlerp_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(gridlerp_${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

if(BUILD_SHARED_LIBS)
  add_library(gridlerp::gridlerp ALIAS gridlerp_shared)
else()
  add_library(gridlerp::gridlerp ALIAS gridlerp)
endif()
gridlerp_require_cuda20(gridlerp)
gridlerp_require_cuda20(gridlerp_shared)
