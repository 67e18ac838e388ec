/* Arrays in NumPy's .npy files. */
#ifndef ABELE_NPY_H
#define ABELE_NPY_H

#include <abele/tensor.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_npy {
    abele_type type;
    size_t rank;
    size_t shape[ABELE_MAX_RANK];
    size_t count;
    void *data; /* in row-major order and the host's byte order; free it with abele_free */
} abele_npy;

/* Reads a file of format 1, 2 or 3 that holds bools, integers, or floats of 16, 32 or 64 bits, in either byte
 * order and in C or Fortran order. The header may have 65,535 bytes, and the array ABELE_MAX_RANK dimensions
 * and ABELE_MAX_ELEMENTS elements. Anything else fails with ABELE_ERROR_FILE; nothing is ever unpickled. */
ABELE_API bool abele_npy_load(const char *path, abele_npy *array);

/* Writes row-major elements. The file is replaced whole or not at all. NumPy lacks two of the types:
 * ABELE_CHAR is written as ABELE_INT8, and the bits of ABELE_QUARTER as ABELE_UINT8. */
ABELE_API bool abele_npy_save(const char *path, abele_type type, size_t rank, const size_t *shape,
                              const void *data);

ABELE_END_DECLARATIONS

#endif
