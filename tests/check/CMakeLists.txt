# The operators' own tests must pass under the checker too. The grids' test chooses its own modes.
if(NOT ABELE_SANITIZE)
  foreach(name arrange control convolution encode fill io_tiles map matmul neural random reduce slice sort)
    abele_add_test(check/ops_${name} ${CMAKE_COMMAND} -E env ABELE_MODE=check $<TARGET_FILE:ops_${name}_test>)
  endforeach()
endif()
