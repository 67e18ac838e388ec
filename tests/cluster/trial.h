/* Graphs whose results on the ranks are compared with those of one process, and the tests that make them. */
#ifndef TESTS_CLUSTER_TRIAL_H
#define TESTS_CLUSTER_TRIAL_H

#include "support/listed_view.h"

#include "cluster/world.h"

typedef struct machine {
    size_t ipus, replicas; /* the IPUs are those of one replica */
} machine;

/* Between them they divide evenly and unevenly, by replica, by IPU, by tile and by several of those. */
machine machine_for(uint64_t seed);

/* For the engines that are made from now on, so that small ones are divided as large ones would be. The first
 * deepens loops, unless `deepest` is 0, and the second divides kernels. */
void pretend_exchanges_are_dear(size_t deepest);
void pretend_exchanges_are_free(void);
void stop_pretending(void);

/* It lasts until the next call. */
const char *name_of(size_t read);

abele_engine *engine_of(abele_executable *executable, const char *threads, bool compiles);

/* Gives both the same random inputs, runs each program, and compares all that the host can see. Then it
 * writes some inputs and runs any program, `more_runs` times; if that is not 0, runs may fail in both alike.
 * Returns what this rank sent and received in exchanges. */
ab_sent compare_executable(abele_executable *executable, uint64_t seed, bool compiles, size_t more_runs);
extern size_t failed_runs;

typedef struct trial {
    view_maker maker;
    size_t tiles, reads;
    abele_program *steps;
    bool compiles; /* code for its shapes, and lanes */
} trial;

trial trial_on(uint64_t seed, machine on);
size_t below(trial *self, size_t limit);
void add(trial *self, abele_program *step);

/* Adds a host read. */
void keep(trial *self, const abele_tensor *result);

/* Variables that the host writes and reads. The first is dealt to the tiles along a random dimension, from a
 * random tile on. The second is of floats, and is dealt by rows. */
listed_view add_input(trial *self, abele_type type, size_t rank, const size_t *shape);
const abele_tensor *add_rows(trial *self, size_t rank, const size_t *shape);

/* Ends the trial. */
ab_sent compare_with_one_process(trial *self);

/* kernels.c */
void pointwise_kernels_on_any_views(void **state);
void pointwise_kernels_stay_where_their_data_is(void **state);
void kernels_cut_into_boxes(void **state);
void large_kernels_run_where_their_data_is(void **state);
void unchanged_operands_are_not_sent_again(void **state);

/* loops.c */
void loops_with_deep_halos(void **state);
void loops_that_cannot_be_deepened(void **state);
void a_large_loop_is_deepened_and_optimised(void **state);

#endif
