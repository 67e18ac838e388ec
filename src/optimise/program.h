/* The program as passes see it, and what they rewrite it with. */
#ifndef AB_OPTIMISE_PROGRAM_H
#define AB_OPTIMISE_PROGRAM_H

#include "base/text.h"
#include "executable/liveness.h"
#include "optimise/optimised.h"
#include "runtime/flow_plan.h"
#include "tensor/nest.h"

typedef AB_ARRAY(size_t) ab_step_list;

/* How a step uses one variable, whichever elements that concerns. */
typedef struct ab_variable_use {
    uint32_t variable;
    bool is_read, is_written;
} ab_variable_use;

typedef struct ab_variable_uses {
    size_t count;
    const ab_variable_use *items;
} ab_variable_uses;

/* What is known of a step beside the executable's own record. */
typedef struct ab_step_notes {
    size_t part_count;
    const size_t *parts; /* the earlier steps whose work it does; none for one of the user's */
    const ab_fusion *fusion;
    ab_variable_uses uses; /* once they have been asked for */

    /* Of a kernel step. */
    bool is_pointwise; /* in one stage and with no workspace, so it can be run on any part of its operands */
    bool is_map;       /* besides, it runs ab_map_code */
    bool is_kept;      /* see ab_optimised_is_kept */
    bool may_fail;     /* see ab_step_may_fail */
} ab_step_notes;

struct ab_optimised {
    /* It borrows the original's contents, but owns its arrays of variables, sets, steps and programs. Steps
     * are never changed or removed: a pass adds new ones, and the programs are then linked anew. */
    abele_executable executable;
    AB_ARRAY(ab_step_notes) notes; /* by step */
    ab_optimiser_aim aim;

    ab_flow_plan outline;       /* its stretches are the ones that passes rewrite */
    ab_table nodes;             /* from a stretch as the flow has it to its place among `given_nodes` */
    ab_flow_node **given_nodes; /* the outline's, before any loop was split */

    ab_liveness *liveness; /* or NULL */
    size_t *marks;         /* by variable, for ab_uses_of */

    struct ab_families *families;     /* by set; NULL until they are found */
    struct ab_family_plans *plans;    /* or NULL */
    struct ab_relocation *relocation; /* NULL if no variable has panels */
    struct ab_relocation *reordering; /* NULL if no variable has another order; it comes first */
    bool has_layers, has_kernels_that_may_fail;
    bool has_failed; /* with an error */
};

/* Fails as ab_optimise does. Either way the program must be destroyed. */
bool ab_program_open(ab_optimised *program, const abele_executable *executable);

/* Frees what only passes need. */
void ab_program_close(ab_optimised *program);

static inline const ab_step *ab_step_at(const ab_optimised *program, size_t step)
{
    return &program->executable.steps.items[step];
}

/* The step's own, not its children's. Each variable comes once. */
ab_variable_uses ab_uses_of(ab_optimised *program, size_t step);

/* Whether a run can end at the step. failures.h says what that asks of a pass. */
bool ab_step_may_fail(const ab_optimised *program, size_t step);

/* Of the program as it was when the pass began, so it knows nothing of the steps that the pass has added. */
ab_liveness *ab_liveness_of(ab_optimised *program);

/* Adds a step that does the work of `count` earlier ones, and returns it. It is of the first one's kind and
 * has its name. All that it refers to but the array of moves must be in the executable's arena. */
size_t ab_replace_by_kernel(ab_optimised *program, size_t count, const size_t *parts, ab_kernel_step kernel);
size_t ab_replace_by_copy(ab_optimised *program, size_t step, size_t count, const ab_move *moves);
size_t ab_replace_by_set(ab_optimised *program, size_t step, size_t count, const ab_vertex *vertices);

/* Adds a copy whose time counts as that of `part_count` earlier steps, and returns it. */
size_t ab_add_copy_for(ab_optimised *program, size_t part_count, const size_t *parts, const char *name,
                       abele_type type, size_t count, const ab_move *moves);

/* Adds a variable of one dimension on one tile, and returns it. */
uint32_t ab_add_private_variable(ab_optimised *program, const char *name, abele_type type, size_t count,
                                 uint32_t tile);

/* The view's elements at a nest's positions, with its tags as their places. Returns false, and leaves
 * `selected`, if that takes more than `most` blocks. */
bool ab_view_select(const ab_view *view, const ab_nest *places, size_t most, ab_arena *arena,
                    ab_view *selected);

/* Appends to `result` the steps that are to run in place of a stretch's. */
typedef void ab_stretch_rewriter(void *context, const ab_stretch *stretch, ab_step_list *result);

/* Rewrites every stretch, and links the programs again. Stretches are left alone once they have repeated
 * large steps so often that looking at them all would take long. */
void ab_rewrite_stretches(ab_optimised *program, ab_stretch_rewriter *rewrite, void *context);

/* The same with none left out, for a pass that has added variables and changed sets where they are. */
void ab_rewrite_every_stretch(ab_optimised *program, ab_stretch_rewriter *rewrite, void *context);

/* Gives the stretches that are to run in place of a loop, and returns their number, or 0 to leave it. Their
 * steps must be in the executable's arena. */
typedef size_t ab_loop_splitter(void *context, const ab_stretch *loop,
                                ab_stretch parts[AB_MOST_STRETCH_PARTS]);

/* Like ab_rewrite_stretches, for those that repeat. Only one pass may do this. */
void ab_split_loops(ab_optimised *program, ab_loop_splitter *split, void *context);

/* Writes each stretch, a step to a line. */
void ab_program_print(ab_optimised *program, FILE *out);

/* ---- The passes; each one's file says what it does ---- */

void ab_rename_copied(ab_optimised *program);
void ab_forward_copies(ab_optimised *program);
void ab_forward_around_maps(ab_optimised *program);
void ab_prune_dead_steps(ab_optimised *program);
void ab_pack_weights(ab_optimised *program);
void ab_choose_orders(ab_optimised *program);
void ab_fuse_maps(ab_optimised *program);
void ab_stage_results(ab_optimised *program);
void ab_rotate_loops(ab_optimised *program);
void ab_gather_operands(ab_optimised *program);
void ab_batch_like_steps(ab_optimised *program);
void ab_find_families(ab_optimised *program);
void ab_choose_layouts(ab_optimised *program);
void ab_hand_over_gangs(ab_optimised *program);
void ab_fuse_tails(ab_optimised *program);
void ab_fuse_slabs(ab_optimised *program);

#endif
