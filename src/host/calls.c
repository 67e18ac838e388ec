#include "host/calls.h"

#include "base/clock.h"

static char *object_of(const ab_frame *frame, const ab_bound_vertex *vertex)
{
    return ab_area_part(&frame->host->objects, frame->replica) + vertex->object;
}

/* ---- Plain vertices ---- */

/* One of the vertices may write the Input of the next, so each is checked only when its turn comes. */
static void call(const ab_caller *caller, const ab_callee *callee, void *const *objects, size_t count)
{
    ab_vertex_entry *const entry = callee->entry, *const speculative = ab_speculative_entry(callee);
    if (!entry)
        ab_vertex_code_run(caller->frame->host->code, callee->type, objects, count, caller->frame->replica);
    else if (!speculative)
        ab_call_entry(caller, callee->type, entry, objects, count);
    else
        for (size_t v = 0; v < count; v++)
            ab_call_entry(caller, callee->type,
                          ab_speculation_holds(callee->speculation, objects[v]) ? speculative : entry,
                          objects + v, 1);
}

void ab_call_objects(const ab_caller *caller, const ab_callee *callee, void *const *objects, size_t count)
{
    const size_t shift = caller->frame->replica * caller->frame->host->objects.part_bytes;
    if (shift == 0) {
        call(caller, callee, objects, count);
        return;
    }
    void *shifted[64];
    for (size_t done = 0, some; done < count; done += some) {
        some = AB_MIN(AB_COUNT_OF(shifted), count - done);
        for (size_t v = 0; v < some; v++)
            shifted[v] = (char *)objects[done + v] + shift;
        call(caller, callee, shifted, some);
    }
}

static void areas_of(const ab_caller *caller, char *areas[AB_IN_OBJECTS + 1])
{
    const ab_frame *frame = caller->frame;
    areas[AB_IN_STORAGE] = frame->to;
    areas[AB_IN_SCRATCH] = ab_area_part(&frame->host->scratch, caller->thread);
    areas[AB_IN_OBJECTS] = ab_area_part(&frame->host->objects, frame->replica);
}

static void gather(const ab_caller *caller, const ab_bound_vertex *vertex, void *object)
{
    char *areas[AB_IN_OBJECTS + 1];
    if (!vertex->staging)
        return;
    areas_of(caller, areas);
    ab_staging_gather(vertex->staging, object, areas);
}

static void scatter(const ab_caller *caller, const ab_bound_vertex *vertex)
{
    char *areas[AB_IN_OBJECTS + 1];
    if (!vertex->staging)
        return;
    areas_of(caller, areas);
    ab_staging_scatter(vertex->staging, areas);
}

static void call_vertex(const ab_caller *caller, const ab_bound_vertex *vertex)
{
    void *object = object_of(caller->frame, vertex);
    gather(caller, vertex, object);
    call(caller, vertex->callee, &object, 1);
    scatter(caller, vertex);
}

void ab_call_vertices(const ab_caller *caller, const ab_bound_vertex *const *vertices, size_t count)
{
    for (size_t v = 0; v < count; v++)
        call_vertex(caller, vertices[v]);
}

/* ---- Gangs ---- */

/* The gang's object points at its Inputs, which are interleaved unless all lanes share them. */
static bool lanes_hold(const ab_speculation *speculation, const ab_running_gang *lanes, const void *object)
{
    for (const ab_guard *guard = speculation->guards; guard < speculation->guards + speculation->guard_count;
         guard++) {
        const uint32_t *values = ab_scalar_in(object, guard->pointer);
        const bool is_shared = lanes->fields[guard->field].storage == AB_STORAGE_SHARED;
        for (unsigned lane = 0; lane < lanes->width; lane++)
            if (values[is_shared ? 0 : lane] != guard->value && lanes->members[lane])
                return false;
    }
    return true;
}

static bool has_lanes(const ab_callee *callee)
{
    return callee->entry || ab_speculative_entry(callee);
}

/* Returns false, having changed nothing, if no code that has been built suits the gang. */
static bool call_lanes(const ab_caller *caller, const ab_bound_vertex *gang)
{
    const ab_callee *callee = gang->callee;
    void *object = object_of(caller->frame, gang);
    gather(caller, gang, object);
    ab_vertex_entry *entry = ab_speculative_entry(callee);
    if (!entry || !lanes_hold(callee->speculation, gang->lanes, object))
        entry = callee->entry;
    if (!entry)
        return false;
    caller->running->gang = gang->lanes;
    ab_call_entry(caller, callee->type, entry, &object, 1);
    caller->running->gang = NULL;
    scatter(caller, gang);
    return true;
}

static void call_members(const ab_caller *caller, const ab_bound_vertex *gang)
{
    if (!gang->member_step) {
        for (size_t m = 0; m < gang->member_count; m++)
            call_vertex(caller, &gang->members[m]);
        return;
    }
    char *first = object_of(caller->frame, gang->members);
    void *objects[AB_MAX_LANES];
    for (size_t m = 0; m < gang->member_count; m++)
        objects[m] = first + m * gang->member_step;
    call(caller, gang->members->callee, objects, gang->member_count);
}

static void call_gangs(const ab_caller *caller, const ab_bound_vertex *const *gangs, size_t count,
                       bool is_plain)
{
    for (size_t g = 0; g < count; g++)
        if (is_plain || !call_lanes(caller, gangs[g]))
            call_members(caller, gangs[g]);
}

/* ---- Races ---- */

/* The lanes start as the winner, and have a run to warm up in. Each race means to lose a hundredth of its
 * time in trials. A callee's races may lose a fiftieth together, which keeps them from all trying a slow way
 * at once. */
enum { FIRST_TRIAL = 2, RACE_SHARE = 100, CALLEE_SHARE = 50 };

ab_race *ab_race_create(ab_arena *arena, const ab_callee *callee)
{
    if (!callee->may_run_plain)
        return NULL;
    ab_race *race = ab_arena_alloc_aligned(arena, sizeof *race, AB_CACHE_LINE);
    race->countdown = FIRST_TRIAL;
    return race;
}

/* A new winner is soon tried again, as it may have won by chance. */
static void judge(ab_race *race, ab_callee *callee, const ab_host *host, uint64_t loser_ns)
{
    enum { LEAST_INTERVAL = 16, LONGEST_INTERVAL = 256, CLOCK_NS = 60 };
    const uint64_t winner_ns = race->winner_ns + 1;
    if (loser_ns < winner_ns - winner_ns / 16 || host->tuning.races_are_fickle) {
        race->is_plain = !race->is_plain;
        race->countdown = FIRST_TRIAL;
        return;
    }
    const uint64_t lost_ns = AB_MAX(loser_ns, winner_ns) - winner_ns + CLOCK_NS,
                   interval = RACE_SHARE * lost_ns / winner_ns;
    callee->trial_ns -= (int64_t)lost_ns;
    race->countdown = (uint32_t)AB_MIN(AB_MAX(interval, LEAST_INTERVAL), LONGEST_INTERVAL);
}

void ab_call_gangs(const ab_caller *caller, ab_race *race, const ab_bound_vertex *const *gangs, size_t count)
{
    ab_callee *callee = gangs[0]->callee;
    if (!race || !has_lanes(callee)) {
        call_gangs(caller, gangs, count, !has_lanes(callee));
        return;
    }
    const uint32_t left = atomic_load_explicit(&race->countdown, memory_order_relaxed);
    if (left > 1 || callee->trial_ns < 0) {
        atomic_store_explicit(&race->countdown, AB_MAX(left, 2) - 1, memory_order_relaxed);
        call_gangs(caller, gangs, count, race->is_plain);
        return;
    }
    const uint64_t start = ab_nanoseconds();
    call_gangs(caller, gangs, count, left ? race->is_plain : !race->is_plain);
    const uint64_t elapsed = ab_nanoseconds() - start;
    if (left == 0) {
        judge(race, callee, caller->frame->host, elapsed);
        return;
    }
    race->winner_ns = elapsed;
    race->countdown = 0;
}

/* ---- Learning ---- */

/* The speculation to feed with the values of `count` vertices that took so long, or NULL. */
static ab_speculation *worth_watching(const ab_host *host, const ab_callee *callee, size_t count,
                                      ab_sample sample)
{
    return callee->speculation && sample.measured_ns >= count * host->tuning.speculate_above_ns &&
                   ab_speculation_is_promising(callee->speculation, host)
               ? callee->speculation
               : NULL;
}

static void charge(const ab_host *host, const ab_callee *callee, const ab_speculation *watched,
                   ab_sample sample)
{
    ab_build_charge(host,
                    watched && ab_speculation_is_promising(watched, host) ? watched->build : callee->build,
                    sample.spent_ns);
}

void ab_learn_from_objects(const ab_frame *frame, ab_callee *callee, void *const *objects, size_t count,
                           ab_sample sample)
{
    const ab_host *host = frame->host;
    ab_speculation *watched = worth_watching(host, callee, count, sample);
    for (size_t v = 0; watched && v < count; v++)
        ab_speculation_watch(watched, host, (char *)objects[v] + frame->replica * host->objects.part_bytes);
    ab_meter_add(&callee->meter, sample.measured_ns, sample.guessed_ns);
    charge(host, callee, watched, sample);
}

void ab_learn_from_vertices(const ab_frame *frame, const ab_bound_vertex *const *vertices, size_t count,
                            ab_sample sample)
{
    ab_callee *callee = vertices[0]->callee;
    ab_speculation *watched = worth_watching(frame->host, callee, count, sample);
    for (size_t v = 0; watched && v < count; v++)
        ab_speculation_watch(watched, frame->host, object_of(frame, vertices[v]));
    ab_meter_add(&callee->meter, sample.measured_ns, sample.guessed_ns);
    charge(frame->host, callee, watched, sample);
}

/* Plain calls get better code only once they have beaten the lanes, or there can be no lanes. */
void ab_learn_from_gangs(const ab_frame *frame, const ab_race *race, const ab_bound_vertex *const *gangs,
                         size_t count, ab_sample sample)
{
    ab_callee *lanes = gangs[0]->callee;
    const ab_callee *plain = gangs[0]->members->callee;
    const bool is_for_plain = (race && race->is_plain) || (!has_lanes(lanes) && lanes->build->is_over);
    const ab_callee *callee = is_for_plain ? plain : lanes;
    ab_speculation *watched = worth_watching(frame->host, callee, count * gangs[0]->member_count, sample);
    for (size_t g = 0; watched && g < count; g++)
        for (const ab_bound_vertex *member = gangs[g]->members;
             member < gangs[g]->members + gangs[g]->member_count; member++)
            if (!is_for_plain || member->callee == plain)
                ab_speculation_watch(watched, frame->host, object_of(frame, member));
    if (lanes->trial_ns < 0)
        lanes->trial_ns += (int64_t)(sample.spent_ns / CALLEE_SHARE);
    ab_meter_add(&lanes->meter, sample.measured_ns, sample.guessed_ns);
    charge(frame->host, callee, watched, sample);
}
