# Has the .cu files that use `target` compiled as C++20. It is not exported, since an installed
# package may meet another CMake, and so calls this for itself.
function(gridlerp_require_cuda20 target)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25.2)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_FEATURES
                 $<BUILD_INTERFACE:cuda_std_20>)
  else()
    # An older CMake gives CUDA the standard of C++, but lacks the flag for this one.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  endif()
endfunction()
