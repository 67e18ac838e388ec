#include "ipu/workers.h"

#include "ipu/clock.h"

static int compare_tiles(const void *a, const void *b)
{
    const ab_vertex *x = *(const ab_vertex *const *)a, *y = *(const ab_vertex *const *)b;
    return x->tile != y->tile ? AB_COMPARE(x->tile, y->tile) : AB_COMPARE(x, y);
}

typedef struct timer {
    const ab_ipu_plan *plan;
    const ab_compute_set *set;
    const ab_vertex_count *counts;
    uint64_t *workers; /* when each is next free */
    ab_ipu_phase *phase;
} timer;

static uint64_t times(uint64_t cycles, uint32_t factor)
{
    uint64_t product;
    return __builtin_mul_overflow(cycles, factor, &product) ? UINT64_MAX : product;
}

/* Workers take turns, so each of a worker's cycles is `workers` of the tile's. The next vertex goes to the
 * worker that is free first; a MultiVertex takes them all, and a supervisor's cycles are the tile's own. */
static uint64_t tile_cycles(const timer *self, const ab_vertex *const *vertices, size_t count)
{
    const uint32_t worker_count = self->plan->parameters.workers;
    uint64_t together = 0, longest = 0, *workers = self->workers;
    for (uint32_t w = 0; w < worker_count; w++)
        workers[w] = 0;
    for (size_t v = 0; v < count; v++) {
        const unsigned traits = self->plan->executable->vertex_types.items[vertices[v]->type].traits;
        const ab_vertex_count counted = self->counts[vertices[v] - self->set->vertices];
        const uint64_t cycles = ab_vertex_cycles(vertices[v], counted);
        self->phase->is_fallback |= ab_is_guess(vertices[v], counted);
        if (traits & (AB_TRAIT_MULTI | AB_TRAIT_SUPERVISOR)) {
            together = ab_ipu_after(together, traits & AB_TRAIT_MULTI ? times(cycles, worker_count) : cycles);
            continue;
        }
        uint32_t idlest = 0;
        for (uint32_t w = 1; w < worker_count; w++)
            idlest = workers[w] < workers[idlest] ? w : idlest;
        workers[idlest] = ab_ipu_after(workers[idlest], cycles);
        longest = AB_MAX(longest, workers[idlest]);
    }
    for (uint32_t w = 0; w < worker_count; w++)
        self->phase->idle_cycles += (double)(longest - workers[w]);
    return ab_ipu_after(together, times(longest, worker_count));
}

/* Returns the load of each tile that has vertices, in order, for the caller to free. */
static ab_ipu_load *time_tiles(const ab_ipu_plan *plan, const ab_compute_set *set,
                               const ab_vertex_count *counts, ab_ipu_phase *phase, size_t *load_count)
{
    const ab_vertex **vertices = AB_NEW(const ab_vertex *, set->vertex_count);
    for (size_t v = 0; v < set->vertex_count; v++)
        vertices[v] = &set->vertices[v];
    AB_SORT(vertices, set->vertex_count, compare_tiles);

    const timer self = {plan, set, counts, AB_NEW(uint64_t, plan->parameters.workers), phase};
    ab_ipu_load *loads = AB_NEW(ab_ipu_load, set->vertex_count);
    *load_count = 0;
    for (size_t first = 0, end = 0; first < set->vertex_count; first = end) {
        while (end < set->vertex_count && vertices[end]->tile == vertices[first]->tile)
            end++;
        loads[(*load_count)++] =
            (ab_ipu_load){vertices[first]->tile, tile_cycles(&self, vertices + first, end - first)};
    }
    free(self.workers);
    free((void *)vertices);
    return loads;
}

static uint64_t code_bytes_of(const ab_ipu_plan *plan, uint32_t type)
{
    const ab_worker_code *code = ab_code_of_type(plan->vertex_counts, type);
    return code ? code->types.items[plan->executable->vertex_types.items[type].index].code_bytes
                : plan->parameters.vertex_code_bytes;
}

void ab_plan_workers(ab_planner *planner, const ab_compute_set *set)
{
    const ab_ipu_plan *plan = planner->plan;
    for (const ab_vertex *vertex = set->vertices; vertex != set->vertices + set->vertex_count; vertex++) {
        planner->state_bytes[vertex->tile] += ab_ipu_vertex_state_bytes(plan, vertex);
        const uint32_t key[] = {vertex->type, vertex->tile};
        size_t *known = ab_table_slot(&planner->types_on_tiles, key, sizeof key);
        planner->code_bytes[vertex->tile] += *known == AB_ABSENT ? code_bytes_of(plan, vertex->type) : 0;
        *known = 0;
    }
    ab_ipu_phase phase = {.kind = AB_PHASE_COMPUTE};
    size_t count;
    ab_ipu_load *loads =
        time_tiles(plan, set, ab_count_set(plan->vertex_counts, set)->vertices, &phase, &count);
    for (size_t l = 0; l < count; l++)
        ab_plan_load(planner, loads[l].tile, loads[l].cycles);
    ab_plan_phase(planner, phase);
    free(loads);
}

void ab_retime_workers(const ab_ipu_plan *plan, ab_ipu_stage *stage, const ab_compute_set *set,
                       const ab_vertex_count *counts)
{
    ab_ipu_phase *phase = stage->phases;
    while (phase->kind != AB_PHASE_COMPUTE)
        phase++;
    stage->cycles -= phase->cycles;
    phase->cycles = 0;
    phase->idle_cycles = 0;
    phase->is_fallback = false;
    size_t count;
    ab_ipu_load *loads = time_tiles(plan, set, counts, phase, &count), *own = (ab_ipu_load *)phase->loads;
    for (size_t l = 0, kept = 0; l < count && kept < phase->load_count; l++)
        if (loads[l].tile == own[kept].tile) {
            own[kept++] = loads[l];
            phase->cycles = AB_MAX(phase->cycles, loads[l].cycles);
        }
    stage->cycles = ab_ipu_after(stage->cycles, phase->cycles);
    free(loads);
}

uint64_t ab_ipu_vertex_state_bytes(const ab_ipu_plan *plan, const ab_vertex *vertex)
{
    const ab_vertex_type *type = &plan->executable->vertex_types.items[vertex->type];
    const uint64_t pointer = plan->parameters.pointer_bytes;
    uint64_t bytes = 0;
    for (size_t f = 0; f < type->field_count; f++) {
        const abele_field *described = &type->fields[f];
        if (described->role == ABELE_STATE)
            bytes += vertex->fields[f].view.count * abele_type_size(described->type);
        if (described->form == ABELE_FORM_SCALAR)
            bytes += described->role == ABELE_STATE ? 0 : pointer;
        else
            bytes += pointer * (described->form == ABELE_FORM_ROWS ? 2 + vertex->fields[f].row_count : 2);
    }
    return ab_round_up(bytes, AB_WORD_BYTES);
}
