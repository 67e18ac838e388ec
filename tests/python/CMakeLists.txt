if(NOT TARGET abele_python)
  return()
endif()
list(APPEND test_environment PYTHONPATH=${PROJECT_BINARY_DIR}/lib/python PYTHONDONTWRITEBYTECODE=1)

file(GLOB modules CONFIGURE_DEPENDS *_test.py)
foreach(module ${modules})
  string(REGEX REPLACE ".*/(.*)_test\\.py$" "\\1" name ${module})
  abele_add_test(python/${name} ${ABELE_PYTHON} ${module})
endforeach()

file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.py)
foreach(example ${examples})
  get_filename_component(name ${example} NAME)
  abele_add_test(examples/${name} ${ABELE_PYTHON} ${example})
endforeach()

abele_add_test(install/pip ${PROJECT_SOURCE_DIR}/tests/install/pip.sh ${ABELE_PYTHON} ${PROJECT_BINARY_DIR})
set_tests_properties(install/pip PROPERTIES RUN_SERIAL ON) # it brings the build directory up to date
