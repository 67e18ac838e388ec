# The programs here run under mpirun, as ranks.sh and launch.sh tell them to.

if(NOT TARGET abele_mpi)
  abele_add_test(cluster/without_mpi ${CMAKE_CURRENT_SOURCE_DIR}/without_mpi.sh $<TARGET_FILE:abele_command>)
  return()
endif()
find_package(MPI REQUIRED QUIET COMPONENTS C)

add_executable(cluster_same_bits kernels.c loops.c same_bits.c trial.c)
target_link_libraries(cluster_same_bits PRIVATE test_support)
target_link_options(cluster_same_bits PRIVATE -Wl,--wrap=ab_division_costs_here)
# It holds the library, which looks for the IR tool in ../libexec.
set_target_properties(cluster_same_bits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(cluster_same_bits abele_command)

add_executable(cluster_scenarios ring.c scenarios.c)
target_link_libraries(cluster_scenarios PRIVATE MPI::MPI_C)
target_compile_definitions(cluster_scenarios PRIVATE _GNU_SOURCE PLUGIN="$<TARGET_FILE:cluster_plugin>")
add_library(cluster_plugin MODULE plugin.c)
add_library(cluster_ring MODULE ring.c)
add_executable(cluster_popdist ../compat/popdist.cpp)
target_include_directories(cluster_popdist PRIVATE ${PROJECT_SOURCE_DIR}/compat/include)
add_executable(cluster_opener opener.c)
foreach(target scenarios plugin ring popdist opener)
  target_link_libraries(cluster_${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} $<$<NOT:$<STREQUAL:${target},opener>>:abele>)
  target_compile_options(cluster_${target} PRIVATE -Wno-unused-parameter)
  set_target_properties(cluster_${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                                                     LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
# Checked code uses its checker's globals, and so would all run on rank 0.
set_source_files_properties(plugin.c ring.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
add_dependencies(cluster_scenarios abele_command cluster_plugin cluster_ring cluster_popdist cluster_opener)

set(on_loopback ${PROJECT_SOURCE_DIR}/scripts/mpirun-here)
set(launch $<TARGET_FILE:abele_command> launch)
# Three ranks divide IPUs and replicas unevenly.
abele_add_test(cluster/same_bits ${CMAKE_CURRENT_SOURCE_DIR}/ranks.sh ${on_loopback} 3 ${launch} $<TARGET_FILE:cluster_same_bits>)
if(NOT ABELE_SANITIZE)
  abele_add_test(cluster/same_bits_on_all_ranks ${CMAKE_CURRENT_SOURCE_DIR}/ranks.sh ${on_loopback} 2 ${launch} --all-ranks
                 $<TARGET_FILE:cluster_same_bits>)
endif()
foreach(group one_host all_hosts failures memory namespaces)
  abele_add_test(cluster/${group} ${CMAKE_CURRENT_SOURCE_DIR}/launch.sh ${group} ${on_loopback}
                 $<TARGET_FILE:abele_command> ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
set_tests_properties(cluster/namespaces PROPERTIES SKIP_RETURN_CODE 77)
