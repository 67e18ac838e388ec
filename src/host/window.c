#include "host/window.h"

#include "host/move_cuts.h"

#include <math.h>

static const ab_step *step_at(const ab_host *host, size_t step)
{
    return &host->executable->steps.items[step];
}

/* ---- Steps ---- */

size_t ab_step_item_count(const ab_host *host, size_t index)
{
    const ab_step *step = step_at(host, index);
    if (step->kind == AB_STEP_KERNEL)
        return host->step_plans[index].kernel->stages->count;
    return step->kind == AB_STEP_EXECUTE ? host->sets[step->index].count : step->move_count;
}

static double cost_of(const ab_host *host, size_t index)
{
    const ab_step *step = step_at(host, index);
    if (step->kind == AB_STEP_COPY)
        return 4 * (double)step->move_count +
               (double)(step->views->count * abele_type_size(step->views->type)) / 10;
    if (step->kind == AB_STEP_KERNEL)
        return host->step_plans[index].kernel->cost_ns;
    double cost_ns = 0;
    for (size_t v = 0, count = ab_step_item_count(host, index); v < count; v++)
        cost_ns += ab_vertex_cost_ns(&host->sets[step->index].vertices[v]);
    return cost_ns;
}

/* Whether the step is known to be no work for more than one thread. */
static bool is_small(const ab_host *host, size_t index)
{
    const ab_step *step = step_at(host, index);
    if (step->kind == AB_STEP_KERNEL)
        return ab_step_item_count(host, index) <= 1;
    return step->kind == AB_STEP_COPY && step->move_count <= 64 &&
           cost_of(host, index) < (double)host->tuning.share_above_ns;
}

static void add_items(ab_host *host, ab_items *items, ab_arena *arena, size_t step, size_t stage)
{
    const ab_bound_kernel *kernel = host->step_plans[step].kernel;
    for (size_t i = 0; kernel && i < kernel->stages[stage].count; i++)
        AB_PUSH(items, kernel->stages[stage].items[i]);
    if (!kernel)
        ab_items_add_step(items, host, arena, step);
}

static ab_phase *plan_stage(ab_host *host, ab_arena *arena, size_t step, size_t stage)
{
    ab_arena own = {0};
    ab_items items = {0};
    add_items(host, &items, &own, step, stage);
    ab_phase *phase = ab_phase_plan(host, arena, items.items, NULL, items.count, true);
    free(items.items);
    ab_arena_free(&own);
    return phase;
}

ab_phase *ab_step_phase(ab_host *host, size_t step, size_t stage)
{
    ab_phase **phase = &host->step_plans[step].phases[stage];
    if (!*phase)
        *phase = plan_stage(host, &host->arena, step, stage);
    return *phase;
}

/* ---- Analysis ---- */

const char *ab_window_reason_to_skip(const ab_window *window, double runs, bool is_free)
{
    if (window->is_opaque || window->is_dense)
        return window->is_dense ? "most of their items depend on most others" : "they have hidden state";
    const ab_host *host = window->host;
    double cost_ns = 0;
    size_t parts = 0;
    for (const size_t *step = window->steps; step < window->steps + window->step_count; step++) {
        cost_ns += cost_of(host, *step);
        parts += !host->step_plans[*step].kernel || !is_small(host, *step);
    }
    if (parts <= 1 && (window->repeats == 1 || parts == 0))
        return "there is nothing to fuse";
    if (cost_ns < host->tuning.fuse_above_ns || window->item_count == 0)
        return "they are small";
    if (window->item_count > AB_MOST_ITEMS_IN_WINDOW ||
        (!is_free && cost_ns * (double)window->repeats * runs < AB_ANALYSIS_NS * (double)window->item_count))
        return "analysing them would cost more than it could save";
    return NULL;
}

static void list_items(const ab_window *window, ab_window_analysis *analysis)
{
    ab_host *host = window->host;
    const bool cuts_moves =
        window->repeats > 1 && window->set_count > 0 && window->set_count < window->step_count;
    ab_items writers = {0};
    for (size_t s = 0; s < window->step_count && cuts_moves; s++)
        if (step_at(host, window->steps[s])->kind != AB_STEP_COPY)
            add_items(host, &writers, &analysis->arena, window->steps[s], 0);
    ab_move_cutter cutter = ab_move_cutter_of(host, &writers);
    free(writers.items);

    for (const size_t *step = window->steps; step < window->steps + window->step_count; step++) {
        if (cuts_moves && step_at(host, *step)->kind == AB_STEP_COPY)
            ab_items_add_cut_moves(&analysis->items, &cutter, &analysis->arena, *step);
        else
            add_items(host, &analysis->items, &analysis->arena, *step, 0);
    }
    ab_move_cutter_free(&cutter);
}

void ab_window_analyse(ab_window *window)
{
    ab_window_analysis *analysis = window->analysis = AB_NEW(ab_window_analysis, 1);
    list_items(window, analysis);
    window->is_dense =
        !ab_conflicts_find(&analysis->conflicts, window->host, analysis->items.items, analysis->items.count);
    if (window->is_dense)
        ab_window_drop_analysis(window);
}

void ab_window_drop_analysis(ab_window *window)
{
    ab_window_analysis *analysis = window->analysis;
    if (!analysis)
        return;
    for (size_t h = 0; h < AB_HALVINGS; h++)
        ab_coordinates_free(&analysis->coordinates[h]);
    ab_conflicts_free(&analysis->conflicts);
    free(analysis->items.items);
    ab_arena_free(&analysis->arena);
    free(analysis);
    window->analysis = NULL;
}

double ab_window_correct_costs(ab_window *window)
{
    for (size_t i = 0; window->analysis && i < window->analysis->items.count; i++) {
        ab_item *item = &window->analysis->items.items[i];
        for (size_t v = 0; v < item->vertex_count; v++)
            item->cost_ns = (v ? item->cost_ns : 0) + (float)ab_vertex_cost_ns(item->vertices[v]);
    }

    const ab_host *host = window->host;
    double misplaced_ns = 0, measured_ns = 0;
    for (const size_t *step = window->steps; step < window->steps + window->step_count; step++) {
        if (step_at(host, *step)->kind != AB_STEP_EXECUTE)
            continue;
        const ab_bound_set *set = &host->sets[step_at(host, *step)->index];
        const double set_ns = cost_of(host, *step);
        for (size_t v = 0, count = ab_step_item_count(host, *step); v < count; v++)
            misplaced_ns += fmax(
                ab_vertex_cost_ns(&set->vertices[v]) - set->vertices[v].cost_ns * set_ns / set->cost_ns, 0);
        measured_ns += set_ns;
    }
    return measured_ns > 0 ? misplaced_ns / measured_ns : 0;
}

/* ---- Recipes ---- */

static const ab_coordinates *coordinates_of(ab_window_analysis *analysis, ab_halving halving)
{
    if (!analysis->has_coordinates[halving])
        analysis->coordinates[halving] = ab_coordinates_find(&analysis->conflicts, halving);
    analysis->has_coordinates[halving] = true;
    return &analysis->coordinates[halving];
}

double ab_window_fit_wavefronts(ab_window *window, ab_recipe *recipe)
{
    const uint32_t threads = (uint32_t)window->host->options.threads;
    const ab_coordinates *coordinates = coordinates_of(window->analysis, recipe->halving);
    const ab_wavefronts *wave = &recipe->wavefronts;
    const double reads = ab_wavefronts_choose(&recipe->wavefronts, &window->analysis->conflicts, coordinates,
                                              window->repeats, recipe->cache_bytes * threads / wave->teams);
    recipe->kind = AB_BY_WAVEFRONTS;
    if (isinf(reads) || wave->widths[1] || wave->teams == 1)
        return reads;

    /* One column cannot be dealt out, but trapezoids cut it into bands. More of them even out the load, as
     * long as they are much wider than the gaps between them. */
    const double gap = 2 * coordinates->dimensions->slope * wave->iterations,
                 bands = coordinates->dimensions->extent / (2 * gap * threads);
    recipe->kind = AB_BY_TRAPEZOIDS;
    recipe->trapezoids = (ab_trapezoids){wave->iterations, threads * (uint32_t)fmax(fmin(bands, 4), 1),
                                         window->host->tuning.private_cache};
    return wave->teams == threads ? reads : INFINITY;
}

bool ab_window_choose_wavefronts(ab_window *window, ab_recipe *recipe, size_t team_threads)
{
    const ab_tuning *tuning = &window->host->tuning;
    const size_t threads = window->host->options.threads;
    if (window->repeats == 1 ||
        window->analysis->conflicts.footprint <= (double)(threads * tuning->shared_cache))
        return false;

    /* Level by level, each set reads about all the data. Tiles are the better guess at what is contiguous. */
    const double most_reads = 0.8 * (double)window->set_count,
                 cache_bytes = recipe->cache_bytes > 0 ? recipe->cache_bytes : (double)tuning->shared_cache;
    double least = most_reads;
    for (ab_halving halving = 0; halving < AB_HALVINGS && least > most_reads / 2; halving++) {
        ab_recipe next = {.wavefronts.teams = (uint32_t)ab_divide_up(threads, team_threads),
                          .halving = halving,
                          .cache_bytes = cache_bytes};
        const double reads = ab_window_fit_wavefronts(window, &next);
        if (reads < least) {
            least = 0.7 * reads;
            *recipe = next;
        }
    }
    return least < most_reads;
}

ab_recipe ab_window_fit_trapezoids(const ab_window *window)
{
    const ab_conflicts *conflicts = &window->analysis->conflicts;
    const uint32_t deepest =
        ab_tiling_deepest(conflicts, window->repeats, AB_DEEPEST_BLOCKING / AB_MAX(window->set_count, 1));
    ab_recipe recipe = {.kind = AB_BY_TRAPEZOIDS};
    return ab_trapezoids_choose(&recipe.trapezoids, window->host, conflicts, window->repeats, deepest)
               ? recipe
               : (ab_recipe){.kind = AB_BY_LEVEL};
}

/* Threads begin by themselves. Those that are said to share a cache may not, as in a virtual machine, and
 * handing data from one to the other is then slower than reading it from memory. */
ab_recipe ab_window_choose(ab_window *window)
{
    ab_recipe recipe = {.kind = AB_BY_STEP};
    if (!window->analysis || ab_window_choose_wavefronts(window, &recipe, 1))
        return recipe;
    return ab_window_fit_trapezoids(window);
}

ab_phrase ab_recipe_phrase(const ab_recipe *recipe)
{
    const ab_trapezoids *parts = &recipe->trapezoids;
    const ab_wavefronts *wave = &recipe->wavefronts;
    if (recipe->kind == AB_BY_TRAPEZOIDS)
        return ab_phrase_of("fused, %u iterations at a time, in %u trapezoids with cells of %zu KiB",
                            parts->iterations, parts->parts, parts->cell_bytes >> 10);
    if (recipe->kind == AB_BY_WAVEFRONTS)
        return ab_phrase_of(
            "fused, %u iterations at a time, in wavefronts of %d x %d x %d (0 is all) by %s, for "
            "%u team%s",
            wave->iterations, wave->widths[0], wave->widths[1], wave->widths[2],
            recipe->halving == AB_HALVE_BY_TILE ? "tile" : "distance", wave->teams,
            wave->teams > 1 ? "s" : "");
    return ab_phrase_of("%s", recipe->kind == AB_BY_LEVEL ? "level by level" : "one by one");
}

/* ---- Schedules ---- */

typedef AB_ARRAY(ab_phase *) phase_list;

/* A phase for each step, but one for each run of small steps. */
static void plan_step_by_step(const ab_window *window, ab_arena *arena, phase_list *phases)
{
    ab_host *host = window->host;
    for (const size_t *step = window->steps, *end = step + window->step_count; step < end;) {
        if (!is_small(host, *step)) {
            AB_PUSH(phases, arena == &host->arena ? ab_step_phase(host, *step, 0)
                                                  : plan_stage(host, arena, *step, 0));
            step++;
            continue;
        }
        ab_items items = {0};
        while (step < end && is_small(host, *step))
            add_items(host, &items, NULL, *step++, 0);
        AB_PUSH(phases, ab_phase_plan(host, arena, items.items, NULL, items.count, false));
        free(items.items);
    }
}

/* In program order, each thread's share of a level's copies tends to be that of the vertices. */
static void plan_level_by_level(const ab_window *window, ab_arena *arena, phase_list *phases)
{
    const ab_conflicts *conflicts = &window->analysis->conflicts;
    const uint32_t levels = conflicts->levels[conflicts->order[conflicts->count - 1]] + 1;
    uint32_t *order = AB_NEW(uint32_t, conflicts->count), *next = AB_NEW(uint32_t, levels);
    for (uint32_t i = conflicts->count; i-- > 0;)
        next[conflicts->levels[conflicts->order[i]]] = i;
    for (uint32_t item = 0; item < conflicts->count; item++)
        order[next[conflicts->levels[item]]++] = item;
    for (uint32_t level = 0, begin = 0; level < levels; begin = next[level++])
        AB_PUSH(phases, ab_phase_plan(window->host, arena, conflicts->items, order + begin,
                                      next[level] - begin, true));
    free(order);
    free(next);
}

ab_window_schedule ab_window_schedule_make(ab_window *window, const ab_recipe *recipe, bool is_first)
{
    ab_host *host = window->host;
    ab_window_schedule schedule = {*recipe, .iterations = 1};
    if (recipe->kind == AB_BY_STEP || recipe->kind == AB_BY_LEVEL) {
        ab_arena *arena = is_first ? &host->arena : &schedule.arena;
        phase_list phases = {0};
        (recipe->kind == AB_BY_STEP ? plan_step_by_step : plan_level_by_level)(window, arena, &phases);
        schedule.phase_count = phases.count;
        schedule.phases = ab_arena_copy(arena, phases.items, phases.count, sizeof(ab_phase *));
        free(phases.items);
        return schedule;
    }

    const ab_conflicts *conflicts = &window->analysis->conflicts;
    ab_tiling tiling =
        recipe->kind == AB_BY_TRAPEZOIDS
            ? ab_tile_trapezoids(host, conflicts, recipe->trapezoids)
            : ab_tile_wavefronts(host, conflicts, coordinates_of(window->analysis, recipe->halving),
                                 recipe->wavefronts);
    schedule.iterations = tiling.iterations;
    schedule.tasks = ab_task_graph_plan(host, &schedule.arena, conflicts->items, &tiling);
    ab_tiling_free(&tiling);
    return schedule;
}
