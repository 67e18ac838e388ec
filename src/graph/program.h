/* A program as the user built it: a tree of the executable's kinds of step, over tensors rather than blocks.
 */
#ifndef AB_GRAPH_PROGRAM_H
#define AB_GRAPH_PROGRAM_H

#include "graph/graph.h"

/* What a kernel step holds besides its tensors. */
typedef struct ab_kernel_details {
    const abele_kernel *kernel;
    uint64_t cycles;
    const ab_allowance *allowance; /* in the graph's arena, or NULL */
    size_t parameter_bytes;
    _Alignas(max_align_t) char bytes[]; /* the parameters, then one byte of ABELE_OPERAND_* for each tensor */
} ab_kernel_details;

/* Members mean what they do in ab_step, except that a copy has the tensors `from` and `to`. */
struct abele_program {
    atomic_size_t references;
    atomic_size_t spare; /* those of the references that no parent or call has taken over */
    abele_graph *graph;  /* the whole graph; NULL until the program mentions something of one */
    ab_step_kind kind;
    uint32_t index;
    uint64_t number;
    char *name, *text;
    size_t nesting;     /* of loops and branches, counting this one */
    uint64_t flat_size; /* of a sequence: its steps once inner sequences are spliced in, saturating */
    AB_ARRAY(abele_program *) children;
    AB_ARRAY(int64_t) cases; /* in the order of the children */
    ab_table *case_values;   /* the same as a set, once there are any */
    size_t tensor_count;
    const abele_tensor **tensors;
    void *details; /* an ab_kernel_details, an abele_print_format or an abele_collective */
};

/* A program with no children. Fails, naming `verb`, if a tensor is NULL or has too many pieces, or they are
 * of different graphs. */
abele_program *ab_program_create(const char *verb, ab_step_kind kind, size_t count,
                                 const abele_tensor *const *tensors);

/* Takes over one of the caller's references, which must then be kept in a parent or given to ab_program_drop.
 * That holds too if the caller has none left, but then it fails, and the program is never freed. Both ignore
 * NULL. */
bool ab_program_take(abele_program *program);
void ab_program_drop(abele_program *program);

/* These two take over `program`, which may be NULL, and return it, or release it and fail. The second takes
 * over `child` too. */
abele_program *ab_program_join_graph(abele_program *program, abele_graph *graph);
abele_program *ab_program_adopt(abele_program *program, abele_program *child);

/* Releases the program and returns NULL, for when an error has been recorded. */
abele_program *ab_program_discard(abele_program *program);

/* abele_program_copy, without the FP8 metadata. */
abele_program *ab_program_copy_elements(const abele_tensor *from, const abele_tensor *to);

/* Whether the step writes its tensor `index`, and whether it reads it. */
bool ab_program_writes(const abele_program *program, size_t index);
bool ab_program_reads(const abele_program *program, size_t index);

/* Fails, naming `verb`, unless every program is there and can run on `graph`. */
bool ab_graph_owns_programs(const char *verb, const abele_graph *graph, size_t count,
                            abele_program *const *programs);

/* Returns false to stop. */
typedef bool ab_program_visitor(void *context, const abele_program *program, bool is_first_visit);

/* Visits each of `count` programs and everything in them, in order, parents first. A shared program is
 * visited each time it is met, but entered only once. It takes no stack per level. */
bool ab_programs_walk(size_t count, abele_program *const *programs, ab_program_visitor *visit, void *context);

#endif
