add_executable(debugged debugged.c)
set_target_properties(debugged PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(debugged PRIVATE abele)

# Finding the running vertex needs the library's debug information.
find_program(ABELE_GDB gdb)
if(ABELE_GDB AND CMAKE_BUILD_TYPE MATCHES Deb AND NOT ABELE_SANITIZE)
  abele_add_test(gdb/codelet ${CMAKE_CURRENT_SOURCE_DIR}/gdb_test.sh ${ABELE_GDB} $<TARGET_FILE:debugged>)
  set_tests_properties(gdb/codelet PROPERTIES SKIP_RETURN_CODE 77)
endif()
