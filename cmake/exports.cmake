# Writes the linker's list of what the shared library exports: the C interface, and the classes and
# functions that the public headers declare. clang-format starts each of those in column 1.
function(gridlerp_write_exports file)
  file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/gridlerp/*.hpp
                                      ${PROJECT_SOURCE_DIR}/include/gridlerp/types/*.hpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
  set(patterns "")
  foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\n(class|struct) [A-Za-z0-9]+" types "${text}")
    list(TRANSFORM types REPLACE ".* " "gridlerp::")
    foreach(type IN LISTS types)
      string(REPLACE "gridlerp::" "" name ${type})
      # Members, but for those of a private `State`.
      list(APPEND patterns "${type}::[!S]*" "${type}::${name}*" "typeinfo*for?${type}" "vtable?for?${type}")
    endforeach()
    string(REGEX MATCHALL "\n[A-Za-z][^\n(={]*[ &*][a-z0-9_]+\\(" functions "${text}")
    # The linker reads a colon only as one of two.
    list(TRANSFORM functions REPLACE ".*[ &*]([a-z0-9_]+)\\($" "gridlerp::\\1[!a-z0-9_::]*")
    list(APPEND patterns ${functions})
  endforeach()
  list(REMOVE_DUPLICATES patterns)
  list(JOIN patterns ";\n      " patterns)
  file(CONFIGURE OUTPUT ${file} @ONLY CONTENT [[
{
  global:
    gridlerp_*;
    extern "C++" {
      @patterns@;
    };
  local: *;
};
]])
endfunction()

# The same for a DLL, which has only the C interface: Windows' compilers do not share C++ names.
function(gridlerp_write_definitions file)
  set(header ${PROJECT_SOURCE_DIR}/include/gridlerp/gridlerp.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} text)
  string(REGEX MATCHALL "\n[a-z][^\n(]* gridlerp_[a-z_]+\\(" functions "${text}")
  list(TRANSFORM functions REPLACE ".* ([a-z_]+)\\($" "\\1")
  list(JOIN functions "\n  " functions)
  file(CONFIGURE OUTPUT ${file} @ONLY CONTENT "EXPORTS\n  @functions@\n")
endfunction()
