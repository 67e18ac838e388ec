#include "ipu/worker_meter.h"

#include "base/error.h"
#include "base/log.h"
#include "ipu/workers.h"

#include <string.h>

typedef struct metered_type {
    uint64_t *counters; /* of its module, as ab_library_load_metered has them; NULL if that is not metered */
    const ab_worker_code *code;
} metered_type;

struct ab_meter {
    ab_ipu_plan *plan;
    ab_arena arena;
    metered_type *types;
    bool *has_stage;
    uint64_t *set_runs;
};

static const ab_compute_set *set_of(const ab_meter *self, size_t stage)
{
    return ab_stage_set(self->plan, &self->plan->stages.items[stage]);
}

static void meter_module(ab_meter *self, size_t guessed)
{
    const abele_executable *executable = self->plan->executable;
    ab_vertex_counts *counts = self->plan->vertex_counts;
    uint64_t *counters =
        AB_ARENA_NEW(&self->arena, uint64_t, 1 + ab_code_of_type(counts, guessed)->sites.count);
    for (size_t t = 0; t < executable->vertex_types.count; t++)
        if (executable->vertex_types.items[t].module == executable->vertex_types.items[guessed].module)
            self->types[t] = (metered_type){counters, ab_code_of_type(counts, t)};
}

static void find_stages(const ab_meter *self)
{
    for (size_t s = 0; s < self->plan->stages.count; s++) {
        const ab_compute_set *set = set_of(self, s);
        self->has_stage[s] = false;
        for (size_t v = 0; set && v < set->vertex_count; v++)
            self->has_stage[s] |= ab_meter_has_type(self, set->vertices[v].type);
    }
}

ab_meter *ab_meter_create(ab_ipu_plan *plan)
{
    ab_meter *self = AB_NEW(ab_meter, 1);
    self->plan = plan;
    self->types = AB_ARENA_NEW(&self->arena, metered_type, plan->executable->vertex_types.count);
    self->has_stage = AB_ARENA_NEW(&self->arena, bool, plan->stages.count);
    self->set_runs = AB_ARENA_NEW(&self->arena, uint64_t, plan->executable->sets.count);
    for (size_t s = 0; s < plan->stages.count; s++) {
        const ab_compute_set *set = set_of(self, s);
        for (size_t v = 0; set && v < set->vertex_count; v++)
            if (ab_count_set(plan->vertex_counts, set)->vertices[v].kind == AB_COUNT_GUESSED &&
                !ab_meter_has_type(self, set->vertices[v].type) &&
                ab_module_can_be_metered(plan->executable->vertex_types.items[set->vertices[v].type].module))
                meter_module(self, set->vertices[v].type);
    }
    find_stages(self);
    return self;
}

void ab_meter_destroy(ab_meter *meter)
{
    if (meter)
        ab_arena_free(&meter->arena);
    free(meter);
}

/* The stored code runs where nothing can be compiled, and its counts stay guesses. */
static ab_library *load_unmetered(const ab_meter *self, ab_module *module)
{
    abele_error cause;
    if (abele_error_take(&cause))
        ab_log(AB_LOG_INFO,
               "the IPU model guesses at some vertices' branches, as it cannot meter their code: %s",
               cause.message);
    for (size_t t = 0; t < self->plan->executable->vertex_types.count; t++)
        if (self->plan->executable->vertex_types.items[t].module == module)
            self->types[t] = (metered_type){0};
    find_stages(self);
    return ab_library_load(module);
}

static ab_library *load(void *context, ab_module *module)
{
    const ab_meter *self = context;
    const abele_executable *executable = self->plan->executable;
    for (size_t t = 0; t < executable->vertex_types.count; t++)
        if (executable->vertex_types.items[t].module == module && self->types[t].counters) {
            ab_library *metered = ab_library_load_metered(module, self->types[t].counters);
            return metered ? metered : load_unmetered(self, module);
        }
    return ab_library_load(module);
}

ab_library_loader ab_meter_loader(ab_meter *meter)
{
    return (ab_library_loader){load, meter};
}

bool ab_meter_has_type(const ab_meter *meter, size_t type)
{
    return meter && meter->types[type].counters;
}

bool ab_meter_has_stage(const ab_meter *meter, size_t stage)
{
    return meter && meter->has_stage[stage];
}

/* The ticks of a vertex's slowest worker, and of all. */
typedef struct ticks {
    double slowest, all;
} ticks;

static ticks run_vertex(const ab_meter *self, ab_vertex_code *code, uint32_t type, void *object,
                        size_t replica)
{
    const ab_vertex_type *described = &self->plan->executable->vertex_types.items[type];
    const uint32_t workers = ab_workers_of_type(self->plan->vertex_counts, described);
    uint64_t *counter = self->types[type].counters;
    *counter = 0;
    if (workers == 1 || described->traits & AB_TRAIT_WAITS) {
        ab_vertex_code_run(code, type, &object, 1, replica);
        return (ticks){(double)*counter / workers, (double)*counter};
    }
    uint64_t slowest = 0;
    for (uint32_t worker = 0; worker < workers; worker++) {
        const uint64_t before = *counter;
        ab_vertex_code_run_worker(code, type, object, replica, worker);
        slowest = AB_MAX(slowest, *counter - before);
    }
    return (ticks){(double)slowest, (double)*counter};
}

/* Makes room in the means of the lines for a run that is `share` of all so far. */
static void fade_lines(const ab_meter *self, const ab_set_count *means, double share)
{
    for (const ab_type_lines *at = means->types.items; at != means->types.items + means->types.count; at++)
        for (size_t line = 0; self->types[at->type].code && line < self->types[at->type].code->lines.count;
             line++)
            at->cycles[line] *= 1 - share;
}

void ab_meter_run(ab_meter *meter, ab_vertex_code *code, size_t stage, void *const *objects, size_t replica)
{
    const ab_compute_set *set = set_of(meter, stage);
    ab_set_count *means = ab_count_set(meter->plan->vertex_counts, set);
    const double share = 1 / (double)++meter->set_runs[set - meter->plan->executable->sets.items];
    ab_vertex_count *latest = ab_duplicate(means->vertices, set->vertex_count * sizeof *latest);
    fade_lines(meter, means, share);
    ticks stretch = {0}; /* of the vertices since the type last changed */
    for (size_t v = 0; v < set->vertex_count; v++) {
        const uint32_t type = set->vertices[v].type;
        const metered_type *metered = &meter->types[type];
        if (!metered->code) {
            ab_vertex_code_run(code, type, &objects[v], 1, replica);
            continue;
        }
        if (v == 0 || set->vertices[v - 1].type != type) {
            memset(metered->counters + 1, 0, metered->code->sites.count * sizeof *metered->counters);
            stretch = (ticks){0};
        }
        const ticks own = run_vertex(meter, code, type, objects[v], replica);
        stretch = (ticks){stretch.slowest + own.slowest, stretch.all + own.all};
        latest[v] = (ab_vertex_count){AB_COUNT_METERED, ab_vertex_cycles_of_ticks(own.slowest)};
        means->vertices[v] = (ab_vertex_count){AB_COUNT_METERED, means->vertices[v].cycles * (1 - share) +
                                                                     latest[v].cycles * share};
        if ((v + 1 == set->vertex_count || set->vertices[v + 1].type != type) && stretch.all > 0)
            ab_move_runs_to_lines(metered->code, metered->counters + 1, share * stretch.slowest / stretch.all,
                                  ab_lines_of_type(meter->plan->vertex_counts, means, type, metered->code));
    }
    ab_retime_workers(meter->plan, &meter->plan->stages.items[stage], set, latest);
    free(latest);
}

void ab_meter_settle(ab_meter *meter)
{
    for (size_t s = 0; meter && s < meter->plan->stages.count; s++)
        if (meter->has_stage[s])
            ab_retime_workers(meter->plan, &meter->plan->stages.items[s], set_of(meter, s),
                              ab_count_set(meter->plan->vertex_counts, set_of(meter, s))->vertices);
}
