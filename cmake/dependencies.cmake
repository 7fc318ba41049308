# Each dependency is the system's if it has one, and otherwise a pinned download.
include(FetchContent)

# Defines `target`. A macro, so that what find_package sets reaches the caller.
macro(gridlerp_require package version target url sha256)
  if(NOT TARGET ${target})
    find_package(${package} ${version} CONFIG QUIET)
  endif()
  if(NOT TARGET ${target})
    message(STATUS "gridlerp: ${package} ${version} or later is not installed; fetching ${url}")
    set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
    set(CMAKE_POLICY_VERSION_MINIMUM 3.10)
    FetchContent_Declare(${package} URL ${url} URL_HASH SHA256=${sha256})
    FetchContent_MakeAvailable(${package})
  endif()
endmacro()

find_package(Threads REQUIRED)

set(HWY_ENABLE_CONTRIB OFF CACHE BOOL "")
set(HWY_ENABLE_EXAMPLES OFF CACHE BOOL "")
set(HWY_ENABLE_TESTS OFF CACHE BOOL "")
gridlerp_require(hwy 1.0.3 hwy::hwy
  https://github.com/google/highway/archive/refs/tags/1.2.0.tar.gz
  7e0be78b8318e8bdbf6fa545d2ecb4c90f947df03f7aadc42c1967f019e63343)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
  # Its headers would set off this project's warnings.
  set_property(TARGET hwy PROPERTY INTERFACE_SYSTEM_INCLUDE_DIRECTORIES
               $<TARGET_PROPERTY:hwy,INTERFACE_INCLUDE_DIRECTORIES>)
endif()

if(GRIDLERP_CLI)
  # These are left to the system, whose libtiff comes with its codecs.
  find_package(TIFF 4.1 REQUIRED)
  find_package(PNG 1.6.37 REQUIRED)
  find_package(ZLIB 1.2.11 REQUIRED)
  find_package(pugixml 1.11 CONFIG REQUIRED)
  set(FMT_INSTALL OFF CACHE BOOL "")
  gridlerp_require(fmt 8.1 fmt::fmt
    https://github.com/fmtlib/fmt/archive/refs/tags/10.2.1.tar.gz
    1250e4cc58bf06ee631567523f48848dc4596133e163f02615c97f78bab6c811)
  gridlerp_require(CLI11 2.1 CLI11::CLI11
    https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
    f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  set(INSTALL_GTEST OFF CACHE BOOL "")
  gridlerp_require(GTest 1.11 GTest::gmock_main
    https://github.com/google/googletest/archive/refs/tags/v1.14.0.tar.gz
    8ad598c73ad796e0d8280b082cebd82a630d73e73cd3c70057938a6501bba5d7)
endif()
