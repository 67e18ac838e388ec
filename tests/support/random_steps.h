/* A random program as the reference interpreter sees it. */
#ifndef TESTS_RANDOM_STEPS_H
#define TESTS_RANDOM_STEPS_H

#include "support/random_program.h"

enum { GRIDS = 3, FIRST_COUNTER = 7 };

typedef struct row_list {
    size_t count;
    listed_view *rows;
} row_list;

typedef struct random_vertex {
    enum { MIX, SCRIBBLE, COUNT } kind;
    size_t tile;
    row_list rows, out;
    listed_view list; /* Mix's list, Scribble's block or Count's output */
    uint32_t state;
} random_vertex;

typedef struct random_step {
    enum { COPY, SET, KERNEL, SEQUENCE, REPEAT, IF } kind;
    listed_view from, to;
    size_t count; /* of vertices, children or iterations */
    random_vertex *vertices;
    struct random_step **children;
    abele_program *program;
} random_step;

#endif
