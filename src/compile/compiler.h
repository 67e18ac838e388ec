/* What the passes of the compiler share.
 *
 * Compiling checks a graph, lowers its views to blocks and settles its aliasing, so that back ends need think
 * about none of the three. Passes that return false or AB_ABSENT have recorded an error. */
#ifndef AB_COMPILE_COMPILER_H
#define AB_COMPILE_COMPILER_H

#include "executable/tree.h"
#include "graph/program.h"

typedef AB_ARRAY(ab_move) ab_moves;

typedef struct ab_compiler {
    ab_contents *graph;
    abele_executable *executable;
    ab_arena *arena;   /* the executable's */
    ab_table steps;    /* from programs to the steps that they became */
    ab_table types;    /* from the graph's vertex types to their indices */
    size_t *set_steps; /* the step that runs each compute set, or AB_ABSENT */
    AB_ARRAY(const ab_vertex_type *) used_types;
} ab_compiler;

#endif
