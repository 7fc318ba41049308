# The package that find_package(gridlerp) and pkg-config find. It can be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/gridlerp)

install(DIRECTORY include/gridlerp TYPE INCLUDE)
install(DIRECTORY matlab DESTINATION ${CMAKE_INSTALL_DATADIR}/gridlerp)
install(FILES LICENSE TYPE DOC)
if(GRIDLERP_CLI)
  set_target_properties(gridlerp_command PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS gridlerp_command)
endif()

install(TARGETS gridlerp_sampler gridlerp_shared EXPORT gridlerp-targets)
install(EXPORT gridlerp-targets NAMESPACE gridlerp:: DESTINATION ${package_folder})
set(GRIDLERP_IS_SHARED 1)
if(NOT BUILD_SHARED_LIBS)
  set(GRIDLERP_IS_SHARED 0)
  install(TARGETS gridlerp EXPORT gridlerp-static)
  install(EXPORT gridlerp-static NAMESPACE gridlerp:: DESTINATION ${package_folder})
endif()

configure_package_config_file(cmake/gridlerp-config.cmake.in gridlerp-config.cmake
                              INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(gridlerp-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/gridlerp-config.cmake
              ${PROJECT_BINARY_DIR}/gridlerp-config-version.cmake cmake/gridlerp-cuda20.cmake
        DESTINATION ${package_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE up_to_prefix)
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
set(private_libraries "-lhwy -lstdc++ -lm -ldl -pthread")
if(GRIDLERP_HAS_CUDA)
  string(PREPEND private_libraries "-L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lrt ")
endif()
configure_file(cmake/gridlerp.pc.in gridlerp.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/gridlerp.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
