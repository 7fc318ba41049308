# A user's project, which makes a program of each of SOURCES. It sets no language standard.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES ${LANGUAGE})

if(FETCH)
  include(FetchContent)
  FetchContent_Declare(gridlerp SOURCE_DIR ${FETCH})
  FetchContent_MakeAvailable(gridlerp)
elseif(COMPONENT)
  # Any earlier release of the same major version may be asked for.
  find_package(gridlerp 0.0.1 REQUIRED COMPONENTS ${COMPONENT})
else()
  find_package(gridlerp 0.1 REQUIRED)
endif()
if(NOT COMPONENT)
  set(COMPONENT gridlerp)
endif()

foreach(source IN LISTS SOURCES)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE gridlerp::${COMPONENT})
endforeach()
