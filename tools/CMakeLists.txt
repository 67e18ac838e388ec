add_executable(popc popc.c)
target_link_libraries(popc PRIVATE abele)
