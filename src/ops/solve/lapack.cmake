# The reference LAPACK and BLAS, from their own folders rather than through the system's alternatives. They are
# linked statically and hidden, so they start no threads, and neither meet nor replace a program's own. They
# must be linked before any shared library that has a BLAS. lapack.c supplies the matrix product.

find_library(ABELE_LAPACK_LIBRARY liblapack_pic.a REQUIRED)
find_file(ABELE_BLAS_LIBRARY blas/libblas.a PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/lib REQUIRED)
# Only the routines that are called are taken, even by a program that links the whole of abele_internals.
target_link_libraries(abele_objects PUBLIC
                      -Wl,--push-state,--no-whole-archive,${ABELE_LAPACK_LIBRARY},${ABELE_BLAS_LIBRARY},--pop-state)
target_link_options(abele_objects PUBLIC LINKER:--exclude-libs=liblapack_pic.a:libblas.a)
