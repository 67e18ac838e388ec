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

/* ---- variables.c ---- */

/* Lowers every variable with its mapping, which must be complete, and its values at load. */
bool ab_compile_variables(ab_compiler *compiler);

/* Adds a flat variable, with the given placements or else all on `tile`, and returns its number. */
uint32_t ab_add_temporary(ab_compiler *compiler, const char *purpose, abele_type type, size_t count,
                          size_t placement_count, const ab_placement *placements, uint32_t tile);

/* Visits the pieces of a view of the graph's variables with their tiles. Returns false if it was stopped. */
bool ab_compile_find_tiles(ab_compiler *compiler, const ab_view *view, ab_placement_visitor *visit,
                           void *context);

/* ---- steps.c ---- */

/* Appends the steps at which the programs begin to the executable's list. */
bool ab_compile_programs(ab_compiler *compiler, size_t count, abele_program *const *programs,
                         const abele_settings *settings);

/* ---- copies.c ---- */

size_t ab_compile_copy(ab_compiler *compiler, const char *name, const abele_tensor *from,
                       const abele_tensor *to);

/* ---- sets.c ---- */

size_t ab_compile_execute(ab_compiler *compiler, const char *name, size_t set);

/* Gives the executable the vertex types that its sets use, ready to run. */
bool ab_compile_vertex_types(ab_compiler *compiler);

/* ---- aliasing.c ---- */

/* Refuses a set that writes an element twice, and sets the bindings of its fields. An Input that would see
 * what the set writes is turned to a temporary, and the moves that fill it are added to `snapshots`, by type.
 */
bool ab_settle_aliasing(ab_compiler *compiler, const abele_compute_set *set, ab_vertex *vertices,
                        ab_moves *snapshots);

#endif
