# libabele_mpi.so, which `abele launch` needs. Nothing else does, and it is left out where there is no MPI.

option(ABELE_MPI "Build the library for abele launch, if MPI is installed" ON)
if(ABELE_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT ABELE_MPI OR NOT MPI_C_FOUND)
  message(STATUS "Building without MPI, so abele launch will not work")
  return()
endif()

add_library(abele_mpi MODULE deadlock.c lifetime.c messages.c start.c threads.c)
set_target_properties(abele_mpi PROPERTIES C_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(abele_mpi PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(abele_mpi PRIVATE _GNU_SOURCE)
target_link_libraries(abele_mpi PRIVATE MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(abele_command abele_mpi)
install(TARGETS abele_mpi LIBRARY DESTINATION lib)
