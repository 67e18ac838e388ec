add_executable(popc popc.c)
target_link_libraries(popc PRIVATE abele)

add_library(abele_command_line STATIC common/command_line.c)
target_include_directories(abele_command_line PUBLIC common)
target_compile_definitions(abele_command_line PUBLIC _GNU_SOURCE)
target_link_libraries(abele_command_line PUBLIC abele)

# The target `abele` is the library.
file(GLOB command_sources CONFIGURE_DEPENDS abele/*.c)
add_executable(abele_command ${command_sources})
set_target_properties(abele_command PROPERTIES OUTPUT_NAME abele INSTALL_RPATH "$ORIGIN/../lib")
target_link_libraries(abele_command PRIVATE abele_command_line)
target_include_directories(abele_command PRIVATE ${PROJECT_SOURCE_DIR}/mpi)
target_link_libraries(abele_command PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS abele_command RUNTIME DESTINATION bin)
