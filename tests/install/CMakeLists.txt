# A sanitized library cannot be linked by an ordinary build.
if(NOT ABELE_SANITIZE)
  abele_add_test(install/routes ${CMAKE_CURRENT_SOURCE_DIR}/routes.sh ${PROJECT_BINARY_DIR} ${CMAKE_COMMAND})
  abele_add_test(install/packages ${CMAKE_CURRENT_SOURCE_DIR}/packages.sh ${PROJECT_BINARY_DIR})
endif()
