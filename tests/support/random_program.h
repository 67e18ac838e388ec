/* Random programs, and the reference interpreter that says what they do: one thread, one step after another,
 * over plain lists of elements. It shares no code with the compiler or the back ends. */
#ifndef TESTS_RANDOM_PROGRAM_H
#define TESTS_RANDOM_PROGRAM_H

#include "support/listed_view.h"

#include "host/tuning.h"

typedef struct random_program {
    view_maker maker;
    abele_executable *executable; /* it has one program, and host read v is the whole of variable v */
    uint64_t *values;             /* of every element, according to the reference */
    size_t *tiles;                /* of every element */
    struct random_step *root;
    uint32_t *tile_counters; /* the global of the vertex type that has one */
    const char *mix_type;
    bool has_cxx, has_failures;
} random_program;

/* Some seeds give stencil-like programs, whose conflicts are local, and others any views at all. With
 * `compiled` the vertices come from C and C++ source; otherwise they are registered functions. */
void random_program_create(random_program *program, uint64_t seed, bool compiled);

/* The same on `ipus`, which must divide 12, for each of `replicas`. */
void random_program_create_on(random_program *program, uint64_t seed, bool compiled, size_t ipus,
                              size_t replicas);

/* Up to three programs of operators on every type, with vertices, copies, control flow and streams among
 * them. Some have two replicas. The host can read few of their tensors. The interpreter here cannot run them;
 * replay is their reference. */
void random_program_create_with_operators(random_program *program, uint64_t seed);

/* The same with steps that may fail among them, more for the host to read, and two replicas more often. */
void random_program_create_with_failures(random_program *program, uint64_t seed);

/* One more copy, compute set or kernel on the program's first variables. */
abele_program *random_program_leaf(random_program *program);

void random_program_free(random_program *program);

/* Brings `values` forward by one run. */
void random_program_interpret(random_program *program);

/* Fails the test unless `data` holds the reference's values of the variable. */
void random_program_expect(const random_program *program, size_t variable, const void *data);

/* Numbers at which every optimisation pays, even on these tiny graphs. */
ab_tuning random_program_tuning(uint64_t seed);

#endif
