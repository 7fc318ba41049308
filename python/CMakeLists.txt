find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
# Asking find_package for the version would rule out later major ones.
if(NOT nanobind_VERSION VERSION_GREATER_EQUAL 2.5)
  message(FATAL_ERROR "gridlerp needs nanobind 2.5 or later; upgrade it")
endif()

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
gridlerp_flags(_core)
target_link_libraries(_core PRIVATE gridlerp)
# Keeps our CUDA runtime apart from those of the array libraries in the same process.
target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

if(GRIDLERP_NVPRUNE)
  include(${PROJECT_SOURCE_DIR}/cmake/prune.cmake)
  gridlerp_link_pruned(_core)
endif()

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION gridlerp COMPONENT python)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gridlerp DESTINATION gridlerp/include
          COMPONENT python)
  return()
endif()

# Elsewhere the package is put together from links, for PYTHONPATH=build/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/gridlerp)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gridlerp gridlerp/*)
list(REMOVE_ITEM parts __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(part IN LISTS parts)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gridlerp/${part} ${package}/${part} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${package}/include SYMBOLIC)
