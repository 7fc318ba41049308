# The flags of everything that this project compiles.
function(gridlerp_flags target)
  # Every compiler would otherwise fuse a * b + c as it pleased, and the bits would differ.
  set(cuda --fmad=false --expt-relaxed-constexpr -Xfatbin=-compress-all)
  if(MSVC)
    # The two warnings are of GCC's pragmas and attributes.
    set(cxx /fp:precise /permissive- /Zc:__cplusplus /Zc:preprocessor /utf-8 /bigobj /wd4068 /wd5030)
    list(JOIN cxx , for_host)
    list(APPEND cuda -Xcompiler=${for_host})
  else()
    set(cxx -ffp-contract=off -fno-math-errno -fno-trapping-math -Wall -Wextra -Wshadow -Wvla)
    list(APPEND cuda -Xcompiler=-ffp-contract=off,-Wall)
  endif()
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC does not align the stack for AVX there.
    list(APPEND cxx -Wa,-mbig-obj,-muse-unaligned-vector-move)
  endif()
  if(GRIDLERP_WERROR)
    list(APPEND cxx $<IF:$<BOOL:${MSVC}>,/WX,-Werror>)
    list(APPEND cuda --Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${cxx}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:${cuda}>")
  if(WIN32)
    target_compile_definitions(${target} PRIVATE NOMINMAX= WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00
                                                 _CRT_SECURE_NO_WARNINGS)
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
endfunction()

# At low optimisation, reading these is most of the work of compiling a file.
function(gridlerp_precompile target)
  if(GRIDLERP_PRECOMPILE AND NOT GRIDLERP_HAS_CUDA)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <complex> <filesystem>
                              <functional> <map> <mutex> <optional> <ranges> <span> <vector> ${ARGN})
  endif()
endfunction()
