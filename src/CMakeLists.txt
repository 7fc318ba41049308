file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     base/*.cpp axis/*.cpp points/*.cpp lines/*.cpp adjoint/*.cpp cpu/*.cpp api/*.cpp pipeline/*.cpp)
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "/system/linux[a-z_]*\\.cpp$")
else()
  list(FILTER sources EXCLUDE REGEX "/system/windows[a-z_]*\\.cpp$")
endif()
# The library reads maps; the other formats are the command's.
set(table_sources io/file.cpp io/npy.cpp io/tables.cpp io/text_fields.cpp io/text_reader.cpp)
list(TRANSFORM table_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(gridlerp STATIC ${sources} ${table_sources})
gridlerp_flags(gridlerp)
gridlerp_precompile(gridlerp)
target_compile_features(gridlerp PUBLIC cxx_std_20)
target_include_directories(gridlerp PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(gridlerp PRIVATE hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(api/device.cpp PROPERTIES
                            COMPILE_DEFINITIONS GRIDLERP_VERSION="${PROJECT_VERSION}")

if(GRIDLERP_HAS_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS cuda/*.cpp cuda/*.cu)
  list(FILTER cuda_sources EXCLUDE REGEX "absent\\.cpp$")
  target_sources(gridlerp PRIVATE ${cuda_sources})
  # The point kernels are linked with one copy of the general path, which may have no more
  # registers than any of its callers. In a build of PTX alone, ptxas warns of any such limit.
  file(GLOB point_kernels CONFIGURE_DEPENDS cuda/points/*.cu)
  list(FILTER point_kernels EXCLUDE REGEX "/(box|routes|sharing|tile_plan|tiling|widened)\\.cu$")
  set_property(SOURCE ${point_kernels} PROPERTY COMPILE_OPTIONS -rdc=true)
  set_property(TARGET gridlerp PROPERTY RELOCATABLE_SOURCES ${point_kernels})
  set_property(SOURCE cuda/points/general.cu APPEND PROPERTY COMPILE_OPTIONS -maxrregcount=48 -Xptxas=-w)
  set_property(SOURCE cuda/points/lanczos_box.cu cuda/points/many_taps.cu
               APPEND PROPERTY COMPILE_OPTIONS -maxrregcount=64 -Xptxas=-w)
  # No kernel launches another, so a user's program need not link the runtime for that.
  set_target_properties(gridlerp PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON CUDA_RUNTIME_LIBRARY None)
  target_link_options(gridlerp PRIVATE $<DEVICE_LINK:--cudadevrt=none> $<DEVICE_LINK:-Xfatbin=-compress-all>)
  # Linked statically, the runtime loads on a machine with no driver.
  target_link_libraries(gridlerp PRIVATE CUDA::cudart_static)
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  set_source_files_properties(cuda/runtime/context.cpp PROPERTIES
                              COMPILE_DEFINITIONS GRIDLERP_CUDA_ARCHITECTURES="${architectures}")
else()
  target_sources(gridlerp PRIVATE cuda/absent.cpp cuda/runtime/driver.cpp)
endif()

if(NOT GRIDLERP_CLI)
  return()
endif()

# The file formats and the choice of a device, as a library that the tests can reach.
file(GLOB tool_sources CONFIGURE_DEPENDS io/*.cpp)
list(REMOVE_ITEM tool_sources ${table_sources})
add_library(gridlerp_tool STATIC ${tool_sources} cli/device_choice.cpp)
gridlerp_flags(gridlerp_tool)
gridlerp_precompile(gridlerp_tool <fmt/format.h>)
target_link_libraries(gridlerp_tool PUBLIC gridlerp fmt::fmt
                      PRIVATE TIFF::TIFF PNG::PNG ZLIB::ZLIB pugixml::pugixml)

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER command_sources EXCLUDE REGEX "device_choice\\.cpp$")
add_executable(gridlerp_command ${command_sources})
gridlerp_flags(gridlerp_command)
gridlerp_precompile(gridlerp_command <fmt/format.h>)
target_link_libraries(gridlerp_command PRIVATE gridlerp_tool gridlerp_benchmarks CLI11::CLI11)
set_target_properties(gridlerp_command PROPERTIES OUTPUT_NAME gridlerp
                                                  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# CLI11 takes half a minute to optimise, and parsing arguments needs none of it.
set_source_files_properties(cli/parser.cpp PROPERTIES COMPILE_OPTIONS $<IF:$<BOOL:${MSVC}>,/Od,-O0>
                                                      SKIP_PRECOMPILE_HEADERS ON)
