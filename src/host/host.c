/* The host back end's face to the flow. Requests are only noted until `prepare`, when all are known. */
#include "host/host.h"

#include "base/log.h"
#include "base/pages.h"
#include "codelet/gang.h"
#include "host/kept.h"
#include "host/sets.h"
#include "runtime/machine.h"

struct ab_access {
    ab_phase *read, *write;
    ab_view written; /* until `spoiled` has been found */
    ab_kept_list spoiled;
};

static ab_work *plan_part(ab_host *host, const ab_stretch *stretch)
{
    size_t *steps = AB_ARENA_NEW(&host->arena, size_t, stretch->step_count), count = 0;
    AB_ARRAY(ab_kept_step *) needed = {0};
    for (size_t s = 0; s < stretch->step_count; s++) {
        const ab_step *step = &host->executable->steps.items[stretch->steps[s]];
        if (step->kind == AB_STEP_EXECUTE)
            host->sets[step->index].runs += AB_MAX(stretch->frequency * (double)stretch->repeats, 1);
        if (ab_optimised_is_kept(host->optimised, stretch->steps[s]))
            AB_PUSH(&needed, ab_kept_step_for(host, stretch->steps[s]));
        else if (step->kind == AB_STEP_EXECUTE || step->kind == AB_STEP_COPY || step->kind == AB_STEP_KERNEL)
            steps[count++] = stretch->steps[s];
    }
    ab_work *work = AB_ARENA_NEW(&host->arena, ab_work, 1);
    work->stretch = (ab_stretch){count, steps, stretch->repeats, stretch->frequency};
    work->needed = (ab_kept_list){needed.count, AB_ARENA_COPY(&host->arena, needed.items, needed.count)};
    free(needed.items);
    AB_PUSH(&host->works, work);
    return work;
}

static ab_work *plan_work(ab_backend *backend, const ab_stretch *stretch)
{
    ab_host *host = (ab_host *)backend;
    ab_stretch parts[AB_MOST_STRETCH_PARTS];
    const size_t count = ab_optimised_stretches(host->optimised, stretch, parts);
    ab_work *first = plan_part(host, parts), *last = first;
    for (size_t p = 1; p < count; p++) {
        last = last->next = plan_part(host, &parts[p]);
        last->is_bracket = ab_is_bracket(p, count);
    }
    return first;
}

static ab_access *plan_access(ab_backend *backend, const ab_view *view)
{
    ab_host *host = (ab_host *)backend;
    ab_access *access = AB_ARENA_NEW(&host->arena, ab_access, 1);
    const ab_view read = host->optimised ? ab_optimised_view(host->optimised, view, false) : *view,
                  written = host->optimised ? ab_optimised_view(host->optimised, view, true) : *view;
    *access = (ab_access){ab_phase_plan_view(host, AB_ABSENT, &read, false),
                          ab_phase_plan_view(host, AB_ABSENT, &written, true), .written = written};
    AB_PUSH(&host->accesses, access);
    return access;
}

static bool reserve(ab_area *area, size_t parts, const char *what)
{
    /* The slack lets codelets read past an end, and keeps threads out of each other's prefetches. */
    enum { SLACK = 256 };
    area->parts = parts;
    area->part_bytes = ab_round_up(area->part_bytes + SLACK, SLACK);
    area->pages = ab_pages_reserve(area->part_bytes * parts, AB_PAGES_DENSE, what);
    return area->pages != NULL;
}

static bool prepare(ab_backend *backend)
{
    ab_host *host = (ab_host *)backend;
    const uint64_t start = ab_nanoseconds();
    ab_bind_vertices(host);
    ab_kept_steps_link(host);
    for (size_t a = 0; a < host->accesses.count; a++)
        host->accesses.items[a]->spoiled = ab_kept_steps_reading(host, &host->accesses.items[a]->written);
    const bool is_prepared =
        reserve(&host->objects, host->executable->replica_count, "vertex state") && ab_plan_works(host) &&
        reserve(&host->scratch, host->options.threads, "gathered fields") &&
        reserve(&host->kernel_scratch, host->options.threads, "a kernel's scratch memory") &&
        reserve(&host->workspace, 1, "a kernel's workspace");
    ab_log(AB_LOG_INFO,
           "planned for %zu threads in %.3f s; %zu vertices and %zu gangs have fields that are gathered on "
           "every step",
           host->options.threads, (double)(ab_nanoseconds() - start) * 1e-9, host->choices->staged_vertices,
           host->choices->gathered_gangs);
    return is_prepared;
}

static bool reset(ab_backend *backend)
{
    ab_host *host = (ab_host *)backend;
    ab_storage_reset(&host->storage, host->pool);
    ab_reset_vertices(host);
    ab_kept_steps_reset(host);
    ab_vertex_code_reset(host->code);
    return true;
}

static bool run_part(ab_host *host, const ab_work *work, const ab_frame *frame)
{
    if (!ab_kept_steps_refresh(work->needed, frame))
        return false;
    ab_kept_steps_spoil(work->spoiled, frame->replica);
    if (!work->is_bracket)
        return ab_work_run(work, frame);
    host->is_in_bracket = true;
    const bool is_done = ab_work_run(work, frame);
    host->is_in_bracket = false;
    return is_done;
}

static bool run(ab_backend *backend, ab_work *work, size_t replica)
{
    ab_host *host = (ab_host *)backend;
    char *data = ab_storage_replica(&host->storage, replica);
    const ab_frame frame = {host, replica, data, data};
    bool is_done = true;
    for (bool is_open = false; work && (is_done || is_open); work = work->next) {
        is_done &= run_part(host, work, &frame);
        is_open ^= work->is_bracket;
    }
    return is_done;
}

static void read_view(ab_backend *backend, const ab_step *step, ab_access *access, size_t replica, void *to)
{
    (void)step;
    const ab_host *host = (ab_host *)backend;
    ab_phase_run(access->read, &(ab_frame){host, replica, to, ab_storage_replica(&host->storage, replica)});
}

static void write_view(ab_backend *backend, const ab_step *step, ab_access *access, size_t replica,
                       const void *from)
{
    (void)step;
    const ab_host *host = (ab_host *)backend;
    ab_kept_steps_spoil(access->spoiled, replica);
    ab_phase_run(access->write,
                 &(ab_frame){host, replica, ab_storage_replica(&host->storage, replica), from});
}

static uint64_t read_cycles(const void *backend, uint32_t tile)
{
    (void)tile;
    const ab_host *host = backend;
    return (uint64_t)((double)(ab_nanoseconds() - host->epoch) * 1e-9 *
                      (double)host->executable->target.values[ABELE_TARGET_CLOCK_HZ]);
}

static uint64_t cycles(ab_backend *backend, ab_access *access, size_t replica)
{
    (void)access, (void)replica;
    return read_cycles(backend, 0);
}

static void destroy(ab_backend *backend)
{
    ab_host *host = (ab_host *)backend;
    ab_pool_destroy(host->pool);
    ab_builds_destroy(host);
    ab_vertex_code_unload(host->code);
    const ab_area *areas[] = {&host->objects, &host->scratch, &host->kernel_scratch, &host->workspace};
    for (size_t a = 0; a < AB_COUNT_OF(areas); a++)
        ab_pages_release(areas[a]->pages, areas[a]->part_bytes * areas[a]->parts);
    if (host->storage.executable)
        ab_storage_free(&host->storage);
    for (size_t w = 0; w < host->whole_operands.count; w++)
        ab_whole_operands_free(host->whole_operands.items[w]);
    free(host->whole_operands.items);
    free(host->routines.items);
    free(host->loops.items);
    ab_table_free(&host->kernel_kinds);
    ab_table_free(&host->routine_numbers);
    ab_table_free(&host->loop_numbers);
    ab_copy_shapes_free(&host->shapes);
    ab_plans_free(host);
    free(host->works.items);
    free(host->accesses.items);
    ab_kept_steps_free(host);
    ab_arena_free(&host->arena);
    ab_optimised_destroy(host->optimised);
    free(host);
}

/* A run that is to stop at a vertex which returns false must leave behind what the steps before it would. */
static bool optimise(ab_host *host)
{
    if (host->options.false_is_error)
        host->options.skipped_passes = AB_ALL_PASSES;
    if (host->options.skipped_passes == AB_ALL_PASSES && !host->options.printed_passes)
        return true;
    const ab_tuning *tuning = &host->tuning;
    const unsigned lanes = host->options.specialise ? ab_gang_width() : 0;
    const ab_optimiser_aim aim = {.threads = host->options.threads,
                                  .cache_bytes = tuning->private_cache,
                                  .shared_cache_bytes = tuning->shared_cache,
                                  .lanes = tuning->forced_lanes ? tuning->forced_lanes : lanes,
                                  .compile_above_ns = tuning->specialise_above_ns,
                                  .has_threaded_workers = host->options.threaded_workers,
                                  .is_eager = tuning->forced_lanes > 0};
    host->optimised = ab_optimise(host->executable, &host->options, aim);
    if (host->optimised)
        host->executable = ab_optimised_executable(host->optimised);
    return host->optimised != NULL;
}

static bool start(ab_host *host)
{
    const abele_executable *executable = host->executable;
    host->sets = AB_ARENA_NEW(&host->arena, ab_bound_set, executable->sets.count);
    if (ab_storage_create(&host->storage, executable, AB_PAGES_DENSE))
        host->code = ab_vertex_code_load(executable, &host->options, host->options.threads);
    if (host->code)
        host->pool = ab_pool_create(host->options.threads);
    return host->pool != NULL;
}

ab_backend *ab_host_create_tuned(const abele_executable *executable, const ab_backend_options *options,
                                 const ab_tuning *tuning, ab_host_choices *choices)
{
    ab_host *host = AB_NEW(ab_host, 1);
    host->backend = (ab_backend){read_cycles, plan_work,  plan_access, prepare, reset, run,
                                 read_view,   write_view, cycles,      destroy, NULL,  false};
    host->executable = executable;
    host->options = *options;
    if (host->options.threads == 0)
        host->options.threads = ab_machine_here().cores;
    host->tuning = tuning ? *tuning : ab_tuning_for(host->options.threads);
    host->choices = choices ? choices : &host->own_choices;
    host->epoch = ab_nanoseconds();
    host->failure = AB_ARENA_NEW(&host->arena, ab_error_relay, 1);
    ab_builds_create(host);
    if (optimise(host) && start(host))
        return &host->backend;
    destroy(&host->backend);
    return NULL;
}

const ab_storage *ab_host_storage(const ab_backend *backend)
{
    return &((const ab_host *)backend)->storage;
}

ab_backend *ab_host_create(const abele_executable *executable, const ab_backend_options *options)
{
    return ab_host_create_tuned(executable, options, NULL, NULL);
}
