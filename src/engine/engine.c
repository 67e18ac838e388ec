/* An engine joins an executable to a back end, the flow that drives it, and the host's side of its IO. */
#include "engine/engine.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "cluster/cluster.h"
#include "cluster/instance_backend.h"
#include "engine/reports.h"

#include <abele/binding.h>

static void free_engine(abele_engine *engine);

/* The last reference is never given up: a prefetch on another thread may still enter and leave. */
static void release(abele_engine *engine)
{
    unsigned held = engine->references;
    while (held > 1)
        if (atomic_compare_exchange_weak(&engine->references, &held, held - 1))
            return;
    free_engine(engine);
}

void ab_engine_enter(abele_engine *engine)
{
    engine->references++;
    ab_engine_lock_take(&engine->lock);
}

bool ab_engine_enter_idle(abele_engine *engine, const char *verb)
{
    engine->references++;
    if (ab_engine_lock_take_idle(&engine->lock))
        return true;
    release(engine);
    return ab_fail(ABELE_ERROR_RUNTIME,
                   "cannot %s an engine from one of its callbacks, or while another thread runs it; wait "
                   "until that call has returned",
                   verb);
}

bool ab_engine_leave(abele_engine *engine, bool result)
{
    ab_engine_lock_release(&engine->lock);
    release(engine);
    return result;
}

/* ---- Life ---- */

static void free_engine(abele_engine *engine)
{
    const bool owes_report = ab_auto_report_withdraw(engine->report);
    ab_engine_lock_take(&engine->lock);
    if (owes_report)
        ab_engine_write_report(engine);
    ab_auto_report_destroy(engine->report);
    ab_flow_destroy(engine->flow);
    ab_host_io_destroy(engine->io);
    if (engine->backend)
        engine->backend->destroy(engine->backend);
    ab_handles_free(&engine->handles);
    free(engine->reads);
    free(engine->writes);
    ab_recorder_destroy(engine->recorder);
    abele_executable_release(engine->executable);
    free(engine);
}

static bool plan_handles(ab_port **ports, ab_backend *backend, size_t count, const ab_host_handle *handles)
{
    *ports = AB_NEW(ab_port, count);
    for (size_t i = 0; i < count; i++)
        if (!ab_port_plan(&(*ports)[i], backend, NULL, &handles[i].view))
            return false;
    return true;
}

static ab_backend *create_backend(abele_engine *engine, const ab_engine_options *options)
{
    ab_cluster_warn_if_not_launched();
    if (engine->own != engine->executable)
        return options->mode == ab_modes
                   ? ab_instance_create(engine->executable, engine->own, options->first_replica,
                                        &options->backend)
                   : ab_fail(ABELE_ERROR_UNSUPPORTED,
                             "%s mode needs all replicas in one process; run one instance, or fast mode",
                             options->mode->name);
    if (ab_cluster_has_ranks() && options->mode == ab_modes)
        return engine->cluster = ab_cluster_create(engine->executable, &options->backend);
    return options->mode->create(engine->executable, &options->backend);
}

static bool load(abele_engine *engine, ab_engine_options *options)
{
    const abele_executable *executable = engine->executable;
    engine->mode = options->mode;
    ab_handles_index(&engine->handles, executable);
    engine->own =
        ab_instance_narrow(&engine->narrowed, executable, options->first_replica, options->replicas);
    if (!engine->own || !ab_engine_prepare_profile(engine, options))
        return false;
    engine->io = ab_host_io_create(engine->own, options->prefetches);
    if (!engine->io)
        return false;
    ab_host_io_share(engine->io, &engine->lock, options->callback_threads);
    ab_backend *backend = engine->backend = create_backend(engine, options);
    if (!backend || !ab_engine_check_tile_memory(engine, options->overflow_is_error))
        return false;
    engine->flow = engine->recorder->flow = ab_flow_create(engine->own, backend, engine->io);
    if (engine->flow && engine->recorder->timer)
        ab_flow_time(engine->flow, engine->recorder->timer);
    return engine->flow &&
           plan_handles(&engine->reads, backend, executable->host_reads.count,
                        executable->host_reads.items) &&
           plan_handles(&engine->writes, backend, executable->host_writes.count,
                        executable->host_writes.items) &&
           backend->prepare(backend) && backend->reset(backend);
}

abele_engine *abele_engine_create(abele_executable *executable, const abele_settings *settings)
{
    if (!ab_given(executable))
        return NULL;
    const uint64_t start = ab_nanoseconds();
    abele_engine *engine = ab_alloc_aligned(sizeof *engine);
    engine->executable = executable;
    ab_engine_options options;
    const bool had_error = ab_error_pending();
    ab_engine_enter(engine);
    if (!ab_executable_fits_stack(executable) || !ab_engine_options_read(&options, executable, settings) ||
        !load(engine, &options) || (!had_error && ab_error_pending())) {
        if (engine->recorder)
            ab_recorder_note_failure(engine->recorder);
        ab_engine_leave(engine, false);
        return NULL;
    }
    ab_recorder_note_load(engine->recorder, start);
    ab_engine_lock_release(&engine->lock); /* the reference becomes the user's */
    ab_log(AB_LOG_INFO, "planned and loaded an engine in %s mode in %.3f ms", options.mode->name,
           (double)(ab_nanoseconds() - start) / 1e6);
    return engine;
}

void abele_engine_destroy(abele_engine *engine)
{
    if (engine)
        release(engine);
}

abele_executable *abele_engine_executable(const abele_engine *engine)
{
    return engine ? engine->executable : NULL;
}

/* ---- Running ---- */

bool ab_engine_is_faultless(const abele_engine *engine)
{
    return !engine->mode->conclude || engine->mode->conclude(engine->backend);
}

bool abele_engine_reset(abele_engine *engine)
{
    if (!ab_given(engine) || !ab_engine_enter_idle(engine, "reset"))
        return false;
    const bool io_is_reset = ab_host_io_reset(engine->io);
    return ab_engine_leave(engine, engine->backend->reset(engine->backend) && io_is_reset);
}

bool abele_engine_run(abele_engine *engine, size_t program)
{
    if (!ab_given(engine) || ab_error_pending() || !ab_executable_fits_stack(engine->executable))
        return false;
    if (program >= engine->executable->programs.count)
        return ab_fail(ABELE_ERROR_INDEX, "cannot run program %zu: the executable has %zu, numbered from 0",
                       program, engine->executable->programs.count);
    if (!ab_engine_enter_idle(engine, "run"))
        return false;

    atomic_store_explicit(&engine->backend->is_interrupted, false, memory_order_relaxed);
    ab_recorder_begin_run(engine->recorder, program);
    const uint64_t start = ab_nanoseconds();
    ab_cluster_begin_run(engine->cluster, program);
    ab_engine_lock_begin_run(&engine->lock);
    const bool has_run = ab_flow_run(engine->flow, program), has_ended = ab_host_io_end_run(engine->io);
    ab_engine_lock_end_run(&engine->lock);
    const bool ok = ab_engine_is_faultless(engine) && has_run && has_ended;
    ab_cluster_end_run(engine->cluster, ok);
    if (engine->mode->end_run) {
        const ab_ipu_time modelled = engine->mode->end_run(engine->backend);
        ab_recorder_note_run(engine->recorder, program, start, &modelled);
    } else {
        ab_recorder_note_run(engine->recorder, program, start, NULL);
    }
    /* A failure often ends the process before the engine, by an exception that nothing catches. */
    if (!ok)
        ab_recorder_note_failure(engine->recorder);
    if (!ok || engine->reports_each_run)
        ab_engine_write_report(engine);
    return ab_engine_leave(engine, ok);
}

void abele_engine_interrupt(abele_engine *engine)
{
    if (engine)
        engine->backend->is_interrupted = true;
}

/* ---- Profiles ---- */

char *abele_engine_summary(const abele_engine *engine)
{
    if (!ab_given(engine) || !ab_ipu_can_plan(engine->executable))
        return NULL;
    abele_engine *shared = (abele_engine *)engine; /* its lock is no part of what it holds */
    ab_engine_enter(shared);
    char *text = ab_engine_summary_of(engine);
    ab_engine_leave(shared, true);
    return text;
}

abele_profile *abele_engine_profile(abele_engine *engine)
{
    if (!ab_given(engine) || !ab_engine_enter_idle(engine, "profile"))
        return NULL;
    abele_profile *profile = ab_engine_profile_of(engine, true);
    ab_engine_leave(engine, true);
    return profile;
}

bool abele_engine_set_profiling(abele_engine *engine, bool is_on)
{
    if (!ab_given(engine) || !ab_engine_enter_idle(engine, "change the profiling of"))
        return false;
    engine->recorder->is_off = !is_on;
    return ab_engine_leave(engine, true);
}

bool abele_engine_clear_profile(abele_engine *engine)
{
    if (!ab_given(engine) || !ab_engine_enter_idle(engine, "clear the profile of"))
        return false;
    ab_recorder_clear(engine->recorder);
    return ab_engine_leave(engine, true);
}
