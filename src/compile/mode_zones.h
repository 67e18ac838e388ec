/* The steps that use the floating-point mode, and the variable that holds it. Tiles that all those steps
 * treat alike form a zone, which has one element of the variable. */
#ifndef AB_COMPILE_MODE_ZONES_H
#define AB_COMPILE_MODE_ZONES_H

#include "graph/program.h"
#include "ops/mode/mode.h"

bool ab_is_mode_step(const abele_program *program);
ab_mode_change ab_mode_change_of(const abele_program *step);

typedef struct ab_mode_zones {
    abele_graph *graph;
    size_t count;
    uint32_t *of_tile;
    const abele_tensor *modes;

    ab_table saved; /* from the tensors that the mode is saved to, to their places among `records` */
    AB_ARRAY(const abele_tensor *) records; /* every zone's mode when it was saved; NULL until it is needed */
    bool *is_altered; /* by variable, if the mode is saved: something else may write it */
} ab_mode_zones;

/* Adds the variable to the graph. The zones must be freed even if it fails. */
bool ab_mode_zones_find(ab_mode_zones *zones, abele_graph *graph, unsigned initial, size_t count,
                        abele_program *const *programs);
void ab_mode_zones_free(ab_mode_zones *zones);

bool ab_mode_step_reaches(const ab_mode_zones *zones, const abele_program *step, size_t zone);

/* Whether the tensor that this step restores the mode from is written only by steps that save it. */
bool ab_mode_step_restores_saved(const ab_mode_zones *zones, const abele_program *step);

/* Plain steps that do what it says. The mode is kept to the bits `asked`, for which steps are compiled. */
abele_program *ab_mode_step_lower(ab_mode_zones *zones, const abele_program *step, unsigned asked);

/* That of the first element which a kernel step or a collective writes. */
size_t ab_mode_zone_of_step(const ab_mode_zones *zones, const abele_program *step);

static inline ab_mode_context ab_mode_in_zone(const ab_mode_zones *zones, size_t zone, unsigned possible)
{
    return (ab_mode_context){zones->graph, abele_tensor_index(zones->modes, zone), possible};
}

#endif
