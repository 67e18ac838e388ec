include(${CMAKE_CURRENT_LIST_DIR}/TestVariants.cmake)

# add_python_unit_test(NAME FILE [VARIANTS ...] [MATCHEXPR expression] [PYTHON3_PATH program] [LABELS ...]
#                      [DEPENDS ...] [ENV ...] [PROPERTIES ...])
# Adds a test VARIANT_NAME for each variant, which runs pytest on the file, in one process. NUM_WORKERS,
# TEST_IPUMODEL and ALLOW_SKIP are accepted, and change nothing.
function(add_python_unit_test name file)
  cmake_parse_arguments(given "" "MATCHEXPR;PYTHON3_PATH;NUM_WORKERS;TEST_IPUMODEL;ALLOW_SKIP"
                        "VARIANTS;LABELS;DEPENDS;ENV;PROPERTIES" ${ARGN})
  if(NOT given_PYTHON3_PATH)
    set(given_PYTHON3_PATH python3)
  endif()
  set(selection)
  if(given_MATCHEXPR)
    set(selection -k "${given_MATCHEXPR}")
    string(MAKE_C_IDENTIFIER "${given_MATCHEXPR}" suffix)
    string(APPEND name _${suffix})
  endif()
  abele_test_variants(variants ${given_VARIANTS})
  foreach(variant ${variants})
    set(device --device-type ${variant})
    if(variant STREQUAL NoTarget)
      set(device)
    endif()
    add_test(NAME "${variant}_${name}" COMMAND ${given_PYTHON3_PATH} -m pytest ${file} ${device} ${selection})
    abele_describe_test("${variant}_${name}" ${variant})
  endforeach()
endfunction()
