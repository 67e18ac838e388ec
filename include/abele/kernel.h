/* Kernels: named operations on whole tensors, for work that a tile is too small a piece of.
 *
 * A kernel cuts its work into stages of independent chunks by shapes and parameters alone, so its results
 * never depend on the number of threads. Saved executables refer to a kernel by name and version. */
#ifndef ABELE_KERNEL_H
#define ABELE_KERNEL_H

#include <abele/tensor.h>

ABELE_BEGIN_DECLARATIONS

#define ABELE_MAX_KERNEL_STAGES 4

/* How a kernel uses an operand: one of the first three, and perhaps the last. */
enum {
    ABELE_OPERAND_READ = 1,
    ABELE_OPERAND_WRITE = 2, /* every element is written, and none is read first */
    ABELE_OPERAND_UPDATE = 3,
    /* For an operand that is only read. Each element is read only to make the same element of the outputs,
     * before that is written, so the operand need not be copied when it is also an output. */
    ABELE_OPERAND_ELEMENTWISE = 4
};

typedef struct abele_operand {
    const abele_tensor *tensor;
    unsigned use;
} abele_operand;

/* An operand as the kernel sees it. What is read holds the values from before the step. */
typedef struct abele_array {
    void *data; /* NULL while planning */
    abele_type type;
    size_t count, rank;
    const size_t *shape;
    const ptrdiff_t *strides; /* in elements; may be zero or negative; NULL while planning */
} abele_array;

typedef struct abele_kernel_call {
    size_t operand_count;
    const abele_array *operands;
    const void *parameters; /* aligned for any type */
    size_t parameter_bytes;
    void *workspace; /* shared by all chunks and stages of one step; 64-byte aligned, not cleared */
    void *scratch;   /* for this chunk alone; likewise */
} abele_kernel_call;

typedef struct abele_kernel_plan {
    size_t chunks[ABELE_MAX_KERNEL_STAGES]; /* per stage; a stage ends before the next begins */
    size_t workspace_bytes, scratch_bytes;
    uint64_t cycles; /* on one IPU tile, for all the work; docs/ipu-model.md says which tiles share it */

    /* Bit o is set if the kernel follows the `strides` of operand o; any other operand is row-major. The
     * highest bit also stands for the operands after it. */
    uint64_t strided;

    /* Each element of the results depends only on the same element of each operand, and not on where it is or
     * on the shapes. The kernel may then be planned and run on parts of its operands, as it is across MPI
     * ranks. */
    bool is_pointwise;
} abele_kernel_plan;

#define ABELE_ALL_OPERANDS UINT64_MAX

typedef struct abele_kernel {
    size_t struct_size; /* sizeof(abele_kernel) */
    const char *name;
    uint32_t version; /* raise it when the meaning of operands or parameters changes */

    /* Checks operands and parameters, which may come from a file, and fills in the zeroed `plan`.
     * To refuse them it calls abele_error_raise and returns false. */
    bool (*plan)(const abele_kernel_call *call, abele_kernel_plan *plan);

    /* Does one chunk, on any thread. To end the run it calls abele_error_raise and returns false. */
    bool (*run)(const abele_kernel_call *call, size_t stage, size_t chunk);
} abele_kernel;

/* Makes a kernel known to this process. The description is copied. Registering it again does nothing;
 * another kernel of the same name and version is an error. */
ABELE_API bool abele_kernel_register(const abele_kernel *kernel);

/* A step that runs the newest registered version of a kernel. The parameters are copied, and saved with the
 * executable, so they must hold no pointers. Written operands may share no element and hold no constant. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_kernel(const char *name, size_t operand_count,
                                                             const abele_operand *operands,
                                                             const void *parameters, size_t parameter_bytes);

ABELE_END_DECLARATIONS

#endif
