# The programs here run under mpirun, as ranks.sh and launch.sh tell them to.

if(NOT TARGET abele_mpi)
  abele_add_test(cluster/without_mpi ${CMAKE_CURRENT_SOURCE_DIR}/without_mpi.sh $<TARGET_FILE:abele_command>)
  return()
endif()
find_package(MPI REQUIRED QUIET COMPONENTS C)

add_executable(cluster_same_bits same_bits.c)
target_link_libraries(cluster_same_bits PRIVATE test_support)
add_executable(cluster_scenarios scenarios.c)
target_compile_definitions(cluster_scenarios PRIVATE _GNU_SOURCE)
target_link_libraries(cluster_scenarios PRIVATE abele MPI::MPI_C Threads::Threads)
add_executable(cluster_standard_library ../compat/launched.cpp)
target_compile_features(cluster_standard_library PRIVATE cxx_std_17)
target_link_libraries(cluster_standard_library PRIVATE abele)
# It holds the library, which looks for the IR tool in ../libexec.
set_target_properties(cluster_same_bits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
set_target_properties(cluster_scenarios cluster_standard_library
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(cluster_same_bits abele_command)
add_dependencies(cluster_scenarios abele_command)

set(on_loopback ${PROJECT_SOURCE_DIR}/scripts/mpirun-here)
set(rank_counts 1 2 3 4)
if(ABELE_SANITIZE) # three ranks divide IPUs and replicas unevenly, and each count is slow here
  set(rank_counts 3)
endif()
foreach(ranks ${rank_counts})
  abele_add_test(cluster/same_bits_on_${ranks} ${CMAKE_CURRENT_SOURCE_DIR}/ranks.sh ${on_loopback} ${ranks}
                 $<TARGET_FILE:abele_command> launch $<TARGET_FILE:cluster_same_bits>)
endforeach()
foreach(group host failures memory)
  abele_add_test(cluster/${group} ${CMAKE_CURRENT_SOURCE_DIR}/launch.sh ${group} ${on_loopback}
                 $<TARGET_FILE:abele_command> $<TARGET_FILE:cluster_scenarios> $<TARGET_FILE:cluster_standard_library>)
endforeach()
