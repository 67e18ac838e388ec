if(NOT ABELE_SANITIZE)
  abele_add_test(design/layers ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh ${PROJECT_SOURCE_DIR})
endif()
