/* Random programs, and the reference interpreter that says what they do: one thread, one step after another,
 * over plain lists of elements. It shares no code with the compiler or the back ends. */
#ifndef TESTS_RANDOM_PROGRAM_H
#define TESTS_RANDOM_PROGRAM_H

#include "support/listed_view.h"

typedef struct random_program {
    view_maker maker;
    abele_executable *executable; /* it has one program, and host read v is the whole of variable v */
    uint64_t *values;             /* of every element, according to the reference */
    size_t *tiles;                /* of every element */
    struct random_step *root;
    uint32_t *tile_counters; /* the global of the vertex type that has one */
    const char *mix_type;
    bool has_cxx;
} random_program;

/* Some seeds give stencil-like programs, whose conflicts are local, and others any views at all. With
 * `compiled` the vertices come from C and C++ source; otherwise they are registered functions. */
void random_program_create(random_program *program, uint64_t seed, bool compiled);

/* The same on `ipus`, which must divide 12, for each of `replicas`. */
void random_program_create_on(random_program *program, uint64_t seed, bool compiled, size_t ipus,
                              size_t replicas);

void random_program_free(random_program *program);

/* Brings `values` forward by one run. */
void random_program_interpret(random_program *program);

/* Fails the test unless `data` holds the reference's values of the variable. */
void random_program_expect(const random_program *program, size_t variable, const void *data);

#endif
