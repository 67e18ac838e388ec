# What AddUnitTest and AddPythonUnitTest share. A variant is a kind of device, such as Cpu or IpuModel2.
include_guard(GLOBAL)

# Sets `result` to those of the listed variants, or of DEFAULT_TEST_VARIANTS, that are in ENABLED_TEST_VARIANTS.
# NoTarget stands for a test that takes no device, and is always enabled.
function(abele_test_variants result)
  set(variants ${ARGN})
  if(NOT variants)
    set(variants ${DEFAULT_TEST_VARIANTS})
  endif()
  if(NOT variants)
    set(variants Cpu)
  endif()
  set(enabled)
  foreach(variant ${variants})
    if(NOT DEFINED ENABLED_TEST_VARIANTS OR variant IN_LIST ENABLED_TEST_VARIANTS OR variant STREQUAL NoTarget)
      list(APPEND enabled ${variant})
    endif()
  endforeach()
  set(${result} ${enabled} PARENT_SCOPE)
endfunction()

# Gives a test its variant as a label, and the LABELS, DEPENDS, ENV and PROPERTIES that the caller has parsed.
function(abele_describe_test test variant)
  set_property(TEST "${test}" PROPERTY LABELS ${variant} ${given_LABELS})
  set_property(TEST "${test}" PROPERTY DEPENDS ${given_DEPENDS})
  set_property(TEST "${test}" PROPERTY ENVIRONMENT ${given_ENV})
  if(given_PROPERTIES)
    set_tests_properties("${test}" PROPERTIES ${given_PROPERTIES})
  endif()
endfunction()
