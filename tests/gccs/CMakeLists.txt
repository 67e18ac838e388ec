abele_add_test(gccs/modules ${CMAKE_CURRENT_SOURCE_DIR}/modules.sh)
