/* What code can reach, by following relocations between the sections of object files. Taking a function's
 * address counts as calling it. */
#ifndef AB_CODELET_REACH_H
#define AB_CODELET_REACH_H

#include "base/table.h"
#include "codelet/words.h"

typedef struct ab_reach_graph ab_reach_graph;

/* Resolves symbols between the object files as a linker would. The graph and all results live in `arena`. */
ab_reach_graph *ab_reach_graph_create(ab_arena *arena, const ab_words *object_paths);
void ab_reach_graph_destroy(ab_reach_graph *graph);

typedef struct ab_reach {
    ab_words externals;     /* symbols that no object defines */
    ab_words thread_locals; /* variables */
    bool has_globals;       /* mutable ones */
    bool calls_other_object;
} ab_reach;

ab_reach ab_reach_from(ab_reach_graph *graph, const char *symbol);

/* What runs when the objects are loaded. */
ab_reach ab_reach_from_constructors(ab_reach_graph *graph);

/* Whether `symbol` reaches the same instructions, by the same references, in two builds of one source. The
 * names of the functions that are defined do not matter. */
bool ab_reach_same_code(ab_reach_graph *first, ab_reach_graph *second, const char *symbol);

/* The symbols by which these objects may be tied to others. */
typedef struct ab_symbols {
    ab_words defined, undefined;
    ab_words
        shared; /* inline variables and statics of inline functions: all who define one mean the same one */
} ab_symbols;

/* Copies the names to `arena`. */
ab_symbols ab_reach_symbols(const ab_reach_graph *graph, ab_arena *arena);

#endif
