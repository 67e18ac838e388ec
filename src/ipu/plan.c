/* Questions about a plan, which planning.c makes. */
#include "ipu/plan.h"

#include "base/error.h"

const char *ab_ipu_category_name(ab_ipu_category category)
{
    static const char *const names[AB_MEMORY_CATEGORIES] = {
        "Variables", "Constants", "Temporaries", "Vertex State", "Exchange Code", "Other Code", "Stack"};
    return names[category];
}

const char *ab_ipu_phase_name(ab_ipu_phase_kind kind)
{
    static const char *const names[] = {"copy", "preload", "exchange",  "compute",
                                        "host", "sync",    "collective"};
    return names[kind];
}

const ab_compute_set *ab_stage_set(const ab_ipu_plan *plan, const ab_ipu_stage *stage)
{
    const abele_executable *executable = plan->executable;
    return stage->kind == AB_STEP_EXECUTE
               ? &executable->sets.items[executable->steps.items[*stage->steps].index]
               : NULL;
}

bool ab_ipu_plan_check(const ab_ipu_plan *plan)
{
    for (size_t s = 0; s < plan->stages.count; s++) {
        const ab_ipu_stage *stage = &plan->stages.items[s];
        for (const ab_ipu_phase *phase = stage->phases; phase < stage->phases + stage->phase_count; phase++) {
            if (phase->kind != AB_PHASE_EXCHANGE || phase->is_summarised)
                continue;
            const ab_breach breach = ab_schedule_check(
                &plan->parameters, plan->tile_count, plan->exchange_code, &phase->exchange, &phase->schedule);
            if (breach.rule != AB_RULE_NONE)
                return ab_fail(ABELE_ERROR_RUNTIME,
                               "the model made an illegal exchange for stage %zu ('%s'), which is a bug in "
                               "Abele: %s",
                               s, stage->name, breach.message);
        }
    }
    return true;
}
