/* The executable: everything that a back end needs, as plain data with all aliasing settled.
 *
 * It describes one replica. Within a step nothing is written twice, and nothing is both read and written,
 * except where a field's binding says so; compile/ has added temporaries and copies to make that true.
 * So the moves of a copy, and the vertices of a set on different tiles, may run in any order or all at once.
 */
#ifndef AB_EXECUTABLE_EXECUTABLE_H
#define AB_EXECUTABLE_EXECUTABLE_H

#include "base/table.h"
#include "codelet/vertex_type.h"
#include "executable/target.h"
#include "tensor/block.h"

#include <abele/executable.h>
#include <abele/graph.h>
#include <abele/kernel.h>
#include <abele/program.h>
#include <stdatomic.h>

/* ---- Variables ---- */

typedef enum ab_variable_kind {
    AB_VARIABLE_PLAIN,
    AB_VARIABLE_CONSTANT,
    AB_VARIABLE_REPLICA_INDEX, /* a constant uint32 that the back end sets at load */
    AB_VARIABLE_RANDOM_STATE,  /* uint32 [tiles][workers][4]; there is at most one */
    AB_VARIABLE_TEMPORARY      /* made by compile/; dead outside the step that it serves */
} ab_variable_kind;

/* Some elements and their tile. The block's places mean nothing. */
typedef struct ab_placement {
    ab_block block;
    uint32_t tile;
} ab_placement;

/* What memory a variable has on the host. Only the optimiser's copy of an executable has any but the first.
 */
typedef enum ab_residence {
    AB_RESIDENT,  /* its own, for ever */
    AB_TRANSIENT, /* that of `home`, while it is live; so nothing sees its values from load */
    AB_UNSTORED   /* none, since nothing touches it */
} ab_residence;

typedef struct ab_variable {
    const char *name;
    ab_variable_kind kind;
    abele_type type;
    size_t count;
    size_t rank;
    const size_t *shape;
    size_t placement_count;
    const ab_placement *placements; /* they cover each element once */
    ab_residence residence;
    uint32_t
        home; /* the longest transient variable in the same memory, perhaps itself; of equal element size */
} ab_variable;

/* Values that elements hold at load. Initialisers apply in order, over zeros. */
typedef struct ab_initialiser {
    ab_view view;
    size_t value_count; /* the view's count, or 1 for all */
    const void *values;
} ab_initialiser;

/* ---- Copies ---- */

/* One loop nest of a copy: the `place` and place strides of the block address the variable `destination`. */
typedef struct ab_move {
    ab_block source;
    uint32_t destination;
} ab_move;

/* ---- Compute sets ---- */

typedef enum ab_binding {
    AB_BIND_ANY, /* in place or through a copy, as the back end likes */
    /* In place: other fields on the tile see what is written. The rows are contiguous, aligned and on the
     * vertex's tile. An Input that is bound this way counts as written if its type may write inputs. */
    AB_BIND_SHARED,
    AB_BIND_PRIVATE /* an Input that needs a copy of its own, because the vertex may scribble on it */
} ab_binding;

typedef struct ab_field {
    ab_view view;     /* the rows, one after another; for state it has a type and a count but no blocks */
    size_t row_count; /* 1 unless the form is rows */
    const size_t *row_ends; /* the place after each row; NULL if all rows are equally long */
    const void *state;      /* at load; NULL is zeros */
    ab_binding binding;
} ab_field;

typedef struct ab_vertex {
    uint32_t type; /* index into `vertex_types` */
    uint32_t tile;
    bool has_estimate;
    bool is_estimate_advisory; /* it has one, but a count from its code prevails */
    abele_estimate estimate;
    const ab_field *fields; /* one for each field of the type */
} ab_vertex;

/* Vertices on one tile run in order if they have AB_TRAIT_WRITES_INPUTS, AB_TRAIT_GLOBALS or AB_TRAIT_RANDOM,
 * and all those with AB_TRAIT_IN_ORDER do. */
typedef struct ab_compute_set {
    const char *name;
    size_t vertex_count;
    const ab_vertex *vertices;
} ab_compute_set;

/* ---- Kernels ---- */

typedef struct ab_kernel_operand {
    ab_view view;
    size_t rank;
    const size_t *shape;
    unsigned use;    /* ABELE_OPERAND_* */
    bool needs_copy; /* it is read and overlaps a written operand, so it must not be bound in place */
} ab_kernel_operand;

typedef struct ab_tile_run {
    uint32_t begin, end;
} ab_tile_run;

#define AB_WHOLE_TILE 1000

/* What a kernel step may use on an IPU. See abele_program_allow_tiles. */
typedef struct ab_allowance {
    uint32_t memory; /* of each tile, out of AB_WHOLE_TILE */
    size_t run_count;
    const ab_tile_run *runs; /* in the order of the graph that gave them */
} ab_allowance;

typedef struct ab_kernel_step {
    const char *name;
    uint32_t version;
    size_t operand_count;
    const ab_kernel_operand *operands;
    size_t parameter_bytes;
    const void *parameters;
    uint64_t cycles;               /* from the kernel's plan */
    const ab_allowance *allowance; /* or NULL */
    bool saturates;                /* the halves that it makes; a map says so in its code instead */
} ab_kernel_step;

/* ---- The host ---- */

typedef struct ab_host_handle {
    const char *name;
    ab_view view;
    size_t rank;
    const size_t *shape;
} ab_host_handle;

typedef struct ab_stream {
    const char *name;
    abele_stream_kind kind;
    abele_type type;
    size_t count;
} ab_stream;

typedef struct ab_remote_buffer {
    const char *name;
    abele_type type;
    size_t count, rows;
} ab_remote_buffer;

typedef struct ab_host_function {
    const char *name;
    size_t input_count, output_count;
    const abele_host_argument *arguments; /* the inputs, then the outputs */
} ab_host_function;

/* ---- Steps ---- */

/* Each kind lists the members of ab_step that it uses. */
typedef enum ab_step_kind {
    AB_STEP_COPY,        /* moves, of `views[0].type`; the view has a type and a count but no blocks */
    AB_STEP_EXECUTE,     /* `index` of the compute set */
    AB_STEP_KERNEL,      /* kernel; `index` is 0, or 1 more than that of the set that carries it */
    AB_STEP_WRITE_UNDEF, /* views[0] */
    AB_STEP_SYNC,        /* `number` is 1 across IPUs */
    AB_STEP_SEQUENCE,    /* children */
    AB_STEP_REPEAT,      /* children[0], `number` times */
    AB_STEP_WHILE,       /* children: condition, body; predicate views[0]; `number` is 1 to loop while true */
    AB_STEP_IF,          /* children: then, otherwise; predicate views[0] */
    AB_STEP_SWITCH,      /* children: otherwise, then one for each of `cases`; control views[0] */
    AB_STEP_ABORT,       /* `text`; views and shapes to show */
    AB_STEP_CYCLE_STAMP, /* views[0] is written */
    AB_STEP_COUNT_CYCLES, /* children[0]; views[0] is written */
    AB_STEP_RECEIVE,      /* `index` of the stream; views[0] is written */
    AB_STEP_SEND,         /* `index` of the stream; views[0] */
    AB_STEP_LOAD_ROWS,    /* `index` of the remote buffer; views[0] is written; views[1] numbers the rows */
    AB_STEP_STORE_ROWS,   /* likewise, but views[0] is read */
    AB_STEP_CALL_HOST,    /* `index` of the function; views: its inputs, then its outputs */
    AB_STEP_PRINT,        /* `text` is the title; views[0] and shapes[0]; format */
    /* `collective` has `members` and `stride` filled in. `number` is 1 if halves saturate. */
    AB_STEP_COLLECTIVE /* views: from, to (may overlap) */
} ab_step_kind;

/* "copy", "compute set"... */
const char *ab_step_kind_name(ab_step_kind kind);

typedef struct ab_shape {
    size_t rank;
    const size_t *extents;
} ab_shape;

/* Steps form a tree in which subtrees may be shared. A child's index is always below its parent's. */
typedef struct ab_step {
    ab_step_kind kind;
    uint32_t index;
    size_t depth;     /* of the tree beneath it, itself included; set by ab_step_add */
    const char *name; /* "" if it has none */
    const char *text;
    uint64_t number;
    size_t child_count;
    const size_t *children;
    size_t view_count;
    const ab_view *views;
    const ab_shape *shapes; /* one for each view, or NULL */
    size_t move_count;
    union {
        const ab_move *moves;
        const int64_t *cases; /* ascending */
        const ab_kernel_step *kernel;
        const abele_print_format *format;
        const abele_collective *collective;
    };
} ab_step;

/* No step is deeper than this in its tree, so a walk may recurse once ab_executable_fits_stack agrees. */
#define AB_MAX_STEP_DEPTH (2 * ABELE_MAX_NESTING + 100)

struct abele_executable {
    atomic_size_t references;
    ab_arena arena;

    abele_target target; /* of all replicas together; tiles are numbered within one */
    size_t replica_count;

    AB_ARRAY(abele_option) options;
    AB_ARRAY(ab_variable) variables;
    AB_ARRAY(ab_initialiser) initialisers;
    AB_ARRAY(ab_vertex_type) vertex_types; /* each holds a reference to its module; `compute` is NULL */
    AB_ARRAY(ab_compute_set) sets;
    AB_ARRAY(ab_host_handle) host_reads, host_writes;
    AB_ARRAY(ab_stream) streams;
    AB_ARRAY(ab_remote_buffer) remote_buffers;
    AB_ARRAY(ab_host_function) host_functions;
    AB_ARRAY(ab_step) steps;
    AB_ARRAY(size_t) programs; /* the step that each begins with */
    size_t depth;              /* of the deepest step */
    size_t random_state;       /* the variable of AB_VARIABLE_RANDOM_STATE, or AB_ABSENT */
};

/* An empty executable with one reference. */
abele_executable *ab_executable_create(void);

/* Appends a variable, whose arrays last as long as the executable, and returns its number. */
uint32_t ab_variable_add(abele_executable *executable, ab_variable variable);

/* Element i of two variables is the same memory if, and only if, they have the same home. */
static inline uint32_t ab_variable_home(const abele_executable *executable, uint32_t variable)
{
    const ab_variable *found = &executable->variables.items[variable];
    return found->residence == AB_TRANSIENT ? found->home : variable;
}

/* Fails with ABELE_ERROR_OVERFLOW unless the calling thread has the stack to walk the steps. */
bool ab_executable_fits_stack(const abele_executable *executable);

/* The number of tiles in one replica. */
size_t ab_executable_tiles(const abele_executable *executable);

/* How many elements of the random state each tile has. */
static inline size_t ab_random_state_per_tile(const abele_executable *executable)
{
    return executable->target.values[ABELE_TARGET_WORKERS] * 4;
}

#endif
