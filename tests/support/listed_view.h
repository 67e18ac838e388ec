/* The reference for the view algebra: a view, together with a plain list of the element in each of its
 * places. */
#ifndef TESTS_LISTED_VIEW_H
#define TESTS_LISTED_VIEW_H

#include "support/support.h"

#include "base/arena.h"

#define MOST_LISTED_DIMS 8

/* Elements are numbered on through the variables, in the order in which those were added. */
typedef struct listed_view {
    const abele_tensor *tensor;
    size_t rank, count;
    size_t shape[MOST_LISTED_DIMS];
    const size_t *elements;
} listed_view;

typedef struct view_maker {
    generator random;
    ab_arena arena;
    abele_graph *graph;
    AB_ARRAY(listed_view) variables;
    size_t element_count;
} view_maker;

view_maker view_maker_create(uint64_t seed, size_t tiles);
view_maker view_maker_create_on(uint64_t seed, size_t tiles_per_ipu, size_t ipus_per_replica,
                                size_t replicas);
void view_maker_free(view_maker *maker);

/* Adds a variable, or a constant if there are `values`. */
listed_view listed_variable(view_maker *maker, abele_type type, size_t rank, const size_t *shape,
                            const void *values);

/* The number of the variable that an element is in. */
size_t variable_of(const view_maker *maker, size_t element);

listed_view listed_slice(view_maker *maker, listed_view view, size_t dim, size_t begin, size_t end);
listed_view listed_reshape(view_maker *maker, listed_view view, size_t rank, const size_t *shape);
listed_view listed_concat(view_maker *maker, size_t dim, size_t count, const listed_view *parts);

/* Applies up to `steps` random operations of every kind, joining in parts of other variables of the same
 * type. */
listed_view random_view(view_maker *maker, listed_view start, size_t steps);

/* A random view of exactly `count` elements, of rank 1. */
listed_view random_view_of(view_maker *maker, abele_type type, size_t count);

bool lists_an_element_twice(const view_maker *maker, listed_view view);

#endif
