/* The order of the passes. */
#include "optimise/optimise.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/option.h"
#include "optimise/family_plan.h"
#include "optimise/share.h"

#include <string.h>

static void share_memory(ab_optimised *program)
{
    ab_share_memory(&program->executable);
}

static const struct pass {
    const char *name;
    void (*run)(ab_optimised *program);
} passes[] = {
    {"input", NULL},
    {"rename", ab_rename_copied}, /* before readers bypass the copies, which would keep their sources live */
    {"forward", ab_forward_copies},
    {"prune", ab_prune_dead_steps}, /* the copies that were forwarded would stand between maps */
    {"pack", ab_pack_weights},
    {"order", ab_choose_orders}, /* maps that it turns to one order can then be fused */
    {"fuse", ab_fuse_maps},
    {"forward", ab_forward_around_maps}, /* what several maps shared, one now has to itself */
    {"prune", ab_prune_dead_steps},      /* a fused map still writes all that its parts did */
    {"stage", ab_stage_results},    /* after forwarding and fusing, which have chosen what a map writes */
    {"rotate", ab_rotate_loops},    /* after forwarding, which updates in place where it can */
    {"gather", ab_gather_operands}, /* after forwarding, which would undo it */
    {"batch", ab_batch_like_steps}, /* after fusing, which saves more where both could apply */
    {"families", ab_find_families},
    {"layout", ab_choose_layouts}, /* once the copies and kernels that it must convert for are fewest */
    {"gangs", ab_hand_over_gangs},
    {"tail", ab_fuse_tails}, /* what these two make cannot be rewritten */
    {"slab", ab_fuse_slabs},
    {"share", share_memory},
};

enum { PASS_COUNT = AB_COUNT_OF(passes) };

bool ab_passes_parse(const char *list, unsigned *set)
{
    const char *names[PASS_COUNT + 1] = {[PASS_COUNT] = "all"};
    for (size_t p = 0; p < PASS_COUNT; p++)
        names[p] = passes[p].name;
    const bool is_understood = ab_option_word_set(list, AB_COUNT_OF(names), names, set);
    *set = *set >> PASS_COUNT ? AB_ALL_PASSES : *set;
    return is_understood;
}

ab_phrase ab_passes_phrase(void)
{
    ab_phrase all = ab_phrase_of("all");
    for (size_t p = 0; p < PASS_COUNT; p++)
        if (!strstr(all.text, passes[p].name))
            all = ab_phrase_of("%s, %s", all.text, passes[p].name);
    return all;
}

ab_optimised *ab_optimise(const abele_executable *executable, const ab_backend_options *options,
                          ab_optimiser_aim aim)
{
    ab_optimised *program = AB_NEW(ab_optimised, 1);
    program->aim = aim;
    if (!ab_program_open(program, executable)) {
        ab_optimised_destroy(program);
        return NULL;
    }
    for (size_t p = 0; p < PASS_COUNT && !program->has_failed; p++) {
        if (passes[p].run && !(options->skipped_passes >> p & 1)) {
            const uint64_t start = ab_nanoseconds();
            passes[p].run(program);
            ab_log(AB_LOG_DEBUG, "the %s pass took %.3f s", passes[p].name,
                   (double)(ab_nanoseconds() - start) * 1e-9);
        }
        if (options->printed_passes >> p & 1) {
            fprintf(stderr, "==== after %s ====\n", passes[p].name);
            ab_program_print(program, stderr);
        }
    }
    ab_family_plans_destroy(program->plans);
    program->plans = NULL;
    ab_program_close(program);
    if (!program->has_failed)
        return program;
    ab_optimised_destroy(program);
    return NULL;
}
