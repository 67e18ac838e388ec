# Each NAME_bench.c is one program, which `make bench` runs. Peers are built as well as the compiler can.

find_package(OpenMP REQUIRED COMPONENTS C)

add_library(bench_harness STATIC harness.c)
target_compile_definitions(bench_harness PUBLIC _GNU_SOURCE CODELET_DIR="${CMAKE_CURRENT_SOURCE_DIR}/codelets")
target_compile_options(bench_harness PUBLIC -O3 -march=native)
target_link_libraries(bench_harness PUBLIC abele OpenMP::OpenMP_C m)

file(GLOB bench_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_bench.c)
if(NOT TARGET abele_mpi)
  list(REMOVE_ITEM bench_sources cluster_bench.c)
endif()
foreach(source ${bench_sources})
  get_filename_component(target ${source} NAME_WE)
  add_executable(${target} ${source})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE bench_harness)
endforeach()

find_path(halide_include Halide.h PATH_SUFFIXES halide14 REQUIRED)
find_library(halide_library NAMES Halide14 Halide REQUIRED)
target_sources(halo_bench PRIVATE halide_average.cpp)
target_include_directories(halo_bench SYSTEM PRIVATE ${halide_include})
target_link_libraries(halo_bench PRIVATE ${halide_library})
set_source_files_properties(halide_average.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g0")

# The threaded builds of each BLAS export the same names, so they are opened when the benchmark runs.
target_compile_definitions(matmul_bench PRIVATE LIBRARY_DIR="/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
target_link_libraries(matmul_bench PRIVATE ${CMAKE_DL_LIBS})

find_library(dnnl_library dnnl REQUIRED)
foreach(target convolution_bench recurrent_bench)
  if(TARGET ${target})
    target_link_libraries(${target} PRIVATE ${dnnl_library})
  endif()
endforeach()

target_compile_definitions(jpeg_bench PRIVATE JPEG_PROGRAM="$<TARGET_FILE:abele-jpeg>")
add_dependencies(jpeg_bench abele-jpeg)

if(TARGET abele_mpi)
  find_package(MPI REQUIRED QUIET COMPONENTS C)
  target_link_libraries(cluster_bench PRIVATE MPI::MPI_C)
  target_compile_definitions(cluster_bench PRIVATE MPIRUN="${PROJECT_SOURCE_DIR}/scripts/mpirun-here"
                                                   ABELE_COMMAND="$<TARGET_FILE:abele_command>")
  add_dependencies(cluster_bench abele_command)
endif()
