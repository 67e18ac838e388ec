/* Operands for the operators of a random program: views of every kind, mostly of what was made lately. */
#ifndef TESTS_RANDOM_OPERANDS_H
#define TESTS_RANDOM_OPERANDS_H

#include "support/listed_view.h"

/* Every shape has three dimensions. */
typedef struct shape3 {
    size_t of[3];
} shape3;

typedef struct operand_pool {
    abele_graph *graph;
    generator *random;
    AB_ARRAY(const abele_tensor *) tensors; /* the latest last */
    size_t names;
} operand_pool;

shape3 shape_of(const abele_tensor *tensor);

/* A name that no other host handle or stream has. It lasts until the next call. */
const char *pool_name(operand_pool *pool);

/* Offers a tensor to later operators, and now and then to the host. Returns it with three dimensions. */
const abele_tensor *pool_add(operand_pool *pool, const abele_tensor *tensor);

/* New storage with random values, in one block or many. It is not offered to anything. */
const abele_tensor *pool_fresh(operand_pool *pool, abele_type type, shape3 shape);

/* One of the last few tensors, more often than not. */
const abele_tensor *pool_recent(operand_pool *pool);

const abele_tensor *pool_readable(operand_pool *pool, abele_type type, shape3 shape);

/* It has no constants and no element twice. */
const abele_tensor *pool_writable(operand_pool *pool, abele_type type, shape3 shape);

/* Small numbers, so that sums stay finite and integers can serve as offsets. */
void random_elements(generator *random, abele_type type, size_t count, void *elements);

#endif
