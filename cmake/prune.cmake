# Links `target` with copies of the relocatable objects that hold only PTX, ahead of the library's
# own. The device link has made its own copy of their machine code, but not of their PTX, which the
# driver links for any other card.
function(gridlerp_link_pruned target)
  set(kept "")
  foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
    if(architecture MATCHES "^([0-9]+)(-virtual)?$")
      list(APPEND kept -gencode arch=compute_${CMAKE_MATCH_1},code=compute_${CMAKE_MATCH_1})
    endif()
  endforeach()
  if(NOT kept)
    return()
  endif()
  get_property(sources TARGET gridlerp PROPERTY RELOCATABLE_SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(whole "$<FILTER:$<TARGET_OBJECTS:gridlerp>,INCLUDE,/cuda/points/${name}[.]cu>")
    set(pruned ${CMAKE_CURRENT_BINARY_DIR}/pruned_${name}${CMAKE_CXX_OUTPUT_EXTENSION})
    add_custom_command(OUTPUT ${pruned} COMMAND ${GRIDLERP_NVPRUNE} ${kept} ${whole} -o ${pruned}
                       DEPENDS gridlerp VERBATIM)
    target_sources(${target} PRIVATE ${pruned})
  endforeach()
endfunction()
