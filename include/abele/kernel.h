/* Kernels: named operations on whole tensors, for work that a tile is too small a piece of.
 *
 * A kernel's work comes in stages. Each is an iteration space, which Abele cuts into boxes to suit the
 * threads and the caches. The boxes of a stage are independent, and no result may depend on where the cuts
 * fall. A kernel that says what a box touches can be fused with the steps around it. Saved executables refer
 * to a kernel by name and version. */
#ifndef ABELE_KERNEL_H
#define ABELE_KERNEL_H

#include <abele/tensor.h>

ABELE_BEGIN_DECLARATIONS

#define ABELE_MAX_KERNEL_STAGES 4
#define ABELE_MAX_SPACE_RANK 4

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
    void *workspace; /* shared by all boxes and stages of one step; 64-byte aligned, not cleared */
    void *scratch;   /* for this box alone; likewise */
} abele_kernel_call;

/* The points of one stage. Put first the dimension along which the operands lie furthest apart. */
typedef struct abele_space {
    size_t rank; /* 0 if there is no such stage */
    size_t extents[ABELE_MAX_SPACE_RANK];
    size_t grains[ABELE_MAX_SPACE_RANK]; /* cuts fall on multiples of these; 0 is 1 */
    double operations;                   /* for one point, roughly, counted in multiply-adds */
} abele_space;

/* The points from `begin` to before `end` along each dimension of a space. It is never empty. */
typedef struct abele_box {
    size_t begin[ABELE_MAX_SPACE_RANK], end[ABELE_MAX_SPACE_RANK];
} abele_box;

/* Some elements of an operand: those from `begin` to before `end` when the operand, in row-major order, is
 * taken as an array of `shape`. That may be its own shape, or any other with as many elements. */
typedef struct abele_region {
    size_t operand, rank;
    const size_t *shape, *begin, *end;
} abele_region;

typedef void abele_region_visitor(void *context, const abele_region *region);

typedef struct abele_kernel_plan {
    size_t chunks[ABELE_MAX_KERNEL_STAGES]; /* per stage, for a kernel that has `run` */
    size_t workspace_bytes, scratch_bytes;  /* the second is enough for any box */
    uint64_t cycles; /* on one IPU tile, for all the work; docs/ipu-model.md says which tiles share it */

    /* Bit o is set if the kernel follows the `strides` of operand o; any other operand is row-major. The
     * highest bit also stands for the operands after it. */
    uint64_t strided;

    /* Each element of the results depends only on the same element of each operand, and not on where it is or
     * on the shapes. The kernel may then be planned and run on parts of its operands, and needs no `touch`.
     * With `run_box`, the parts have any rank and may be joined to those of like steps. */
    bool is_pointwise;

    /* For a kernel that has `run_box`. A stage ends before the next begins. */
    abele_space spaces[ABELE_MAX_KERNEL_STAGES];

    /* Bit o is set if the values of operand o, such as indices, decide which regions are touched. */
    uint64_t steering;

    /* No data makes a box fail. Otherwise a run must be able to stop at the step, so it is not fused with
     * steps whose results could then be seen, nor blocked in time. If it fails even so, as for lack of
     * memory, all that the program writes is unspecified. */
    bool never_fails;
} abele_kernel_plan;

#define ABELE_ALL_OPERANDS UINT64_MAX

typedef struct abele_kernel {
    size_t struct_size; /* sizeof(abele_kernel) */
    const char *name;
    uint32_t version; /* raise it when the meaning of operands or parameters changes */

    /* Checks operands and parameters, which may come from a file, and fills in the zeroed `plan`.
     * To refuse them it calls abele_error_raise and returns false. */
    bool (*plan)(const abele_kernel_call *call, abele_kernel_plan *plan);

    /* A simpler form of `run_box`, for work that the plan cuts into `chunks`. Give one or the other. */
    bool (*run)(const abele_kernel_call *call, size_t stage, size_t chunk);

    /* Does one box, on any thread. To end the run it calls abele_error_raise and returns false. Of each
     * operand, only the regions that `touch` gives for the box need be there. */
    bool (*run_box)(const abele_kernel_call *call, size_t stage, const abele_box *box);

    /* Visits the regions that a box reads or writes; the operands have no data. Those of an operand that is
     * only read may hold more than it needs, and the others are exact. If this is NULL, each box is taken to
     * touch all of every operand. A region that reaches outside its operand is an error.
     *
     * With `steering` it is called just before the step runs, with the data of those operands, and the
     * regions of an operand that is updated may hold more too. */
    void (*touch)(const abele_kernel_call *call, size_t stage, const abele_box *box,
                  abele_region_visitor *visit, void *context);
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
