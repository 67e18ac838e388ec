/* An engine joins an executable to a back end, the flow that drives it, and the host's side of its IO. */
#include <abele/engine.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "cluster/instance_backend.h"
#include "engine/auto_report.h"
#include "engine/handles.h"
#include "engine/options.h"
#include "engine/recorder.h"
#include "ipu/overflow.h"
#include "profile/summary.h"
#include "profile/write.h"
#include "runtime/machine.h"

#include <abele/binding.h>
#include <errno.h>
#include <string.h>

struct abele_engine {
    ab_engine_lock lock;
    /* The user's, and one for each call in progress, so a callback may destroy its engine. */
    atomic_uint references;

    abele_executable *executable;
    const abele_executable *own; /* the same, or `narrowed` */
    abele_executable narrowed;   /* a shallow copy with only the replicas of this instance */
    const ab_mode *mode;
    ab_backend *backend;
    ab_backend *cluster; /* the back end again, if it is divided among the ranks of a job */
    ab_host_io *io;
    ab_flow *flow;

    ab_handles handles;
    ab_port *reads, *writes; /* parallel to the executable's host reads and host writes */

    size_t threads; /* 0: one for each core */
    ab_recorder *recorder;
    ab_auto_report *report; /* or NULL */
    bool reports_runs, reports_each_run;
};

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

/* `leave`, and this or `enter_idle`, bracket every call that touches what an engine can change. */
static void enter(abele_engine *engine)
{
    engine->references++;
    ab_engine_lock_take(&engine->lock);
}

/* For what cannot be done in the middle of a run. Waiting for its end could be waiting for oneself. */
static bool enter_idle(abele_engine *engine, const char *verb)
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

static bool leave(abele_engine *engine, bool result)
{
    ab_engine_lock_release(&engine->lock);
    release(engine);
    return result;
}

/* ---- What it has seen ---- */

/* The IPU plan of the back end, or else a new one that is left in `*made` for the caller to destroy. It may
 * fail. */
static const ab_ipu_plan *ipu_plan(const abele_engine *engine, ab_ipu_plan **made)
{
    *made = NULL;
    if (engine->mode->plan_of && engine->backend)
        return engine->mode->plan_of(engine->backend);
    *made = ab_ipu_plan_create(engine->executable);
    return *made;
}

static ab_records records_of(const abele_engine *engine)
{
    ab_records records = ab_recorder_collect(engine->recorder);
    records.title = program_invocation_short_name;
    records.mode = engine->mode->name;
    records.threads = engine->threads ? engine->threads : ab_machine_here().cores;
    records.is_replayed = engine->mode->end_run != NULL;
    return records;
}

static abele_profile *profile_of(const abele_engine *engine, bool has_runs)
{
    if (!ab_ipu_can_plan(engine->executable))
        return NULL;
    ab_records records = records_of(engine);
    if (!has_runs) {
        records.programs = NULL;
        records.timings = NULL;
    }
    ab_ipu_plan *made;
    const ab_ipu_plan *plan = ipu_plan(engine, &made);
    abele_profile *profile = plan ? ab_profile_create(plan, &records) : NULL;
    ab_ipu_plan_destroy(made);
    return profile;
}

static void write_report(const abele_engine *engine)
{
    if (!engine->report)
        return;
    const bool had_error = ab_error_pending();
    abele_profile *profile = profile_of(engine, engine->reports_runs);
    abele_error error;
    if (profile)
        ab_auto_report_write(engine->report, profile);
    else if (!had_error && abele_error_take(&error) != ABELE_OK)
        abele_warn_once("the profile was not written: %s", error.message);
}

/* The exit may come from one of the engine's own callbacks, while its other threads are idle. */
static void write_report_at_exit(abele_engine *engine)
{
    if (!ab_engine_lock_try(&engine->lock)) {
        abele_warn_once(
            "the profile was not written: the process exited while another thread ran the engine");
        return;
    }
    write_report(engine);
    ab_engine_lock_release(&engine->lock);
}

/* ---- Life ---- */

static void free_engine(abele_engine *engine)
{
    const bool owes_report = ab_auto_report_withdraw(engine->report);
    ab_engine_lock_take(&engine->lock);
    if (owes_report)
        write_report(engine);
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

static bool check_tile_memory(const abele_engine *engine, bool overflow_is_error)
{
    if (!engine->mode->plan_of && !overflow_is_error)
        return true;
    ab_ipu_plan *made;
    const ab_ipu_plan *plan = ipu_plan(engine, &made);
    if (!plan)
        return false;
    const bool is_refused = plan->overfull_tiles && overflow_is_error;
    if (plan->overfull_tiles) {
        char *report = ab_ipu_plan_describe_overflow(plan);
        if (is_refused)
            abele_error_raise(ABELE_ERROR_MEMORY, "%s", report);
        else
            abele_warn_once(
                "%s The run goes on with larger tiles (the option abele.outOfMemoryIsError stops it)",
                report);
        free(report);
    }
    if (plan->broken_constraints)
        abele_warn_once("the IPU model found no placement that meets %zu of the vertices' constraints",
                        plan->broken_constraints);
    ab_ipu_plan_destroy(made);
    return !is_refused;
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

static bool prepare_profile(abele_engine *engine, ab_engine_options *options)
{
    const ab_profile_options *profile = &options->profile;
    engine->threads = options->mode->plan_of ? 1 : ab_cluster_threads(options->backend.threads);
    engine->recorder = ab_recorder_create(engine->executable, profile->times_steps, profile->most_runs);
    options->backend.timer = engine->recorder->timer;
    engine->reports_runs = profile->has_runs;
    engine->reports_each_run = profile->follows_each_run;
    if (*profile->folder && ab_cluster_rank() != 0)
        return true;
    if (*profile->folder)
        engine->report = ab_auto_report_create(profile->folder, engine, write_report_at_exit);
    return engine->report || !*profile->folder;
}

static bool load(abele_engine *engine, ab_engine_options *options)
{
    const abele_executable *executable = engine->executable;
    engine->mode = options->mode;
    ab_handles_index(&engine->handles, executable);
    engine->own =
        ab_instance_narrow(&engine->narrowed, executable, options->first_replica, options->replicas);
    if (!engine->own || !prepare_profile(engine, options))
        return false;
    engine->io = ab_host_io_create(engine->own, options->prefetches);
    if (!engine->io)
        return false;
    ab_host_io_share(engine->io, &engine->lock, options->callback_threads);
    ab_backend *backend = engine->backend = create_backend(engine, options);
    if (!backend || !check_tile_memory(engine, options->overflow_is_error))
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
    enter(engine);
    if (!ab_executable_fits_stack(executable) || !ab_engine_options_read(&options, executable, settings) ||
        !load(engine, &options) || (!had_error && ab_error_pending())) {
        if (engine->recorder)
            ab_recorder_note_failure(engine->recorder);
        leave(engine, false);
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

static bool is_faultless(const abele_engine *engine)
{
    return !engine->mode->conclude || engine->mode->conclude(engine->backend);
}

bool abele_engine_reset(abele_engine *engine)
{
    if (!ab_given(engine) || !enter_idle(engine, "reset"))
        return false;
    const bool io_is_reset = ab_host_io_reset(engine->io);
    return leave(engine, engine->backend->reset(engine->backend) && io_is_reset);
}

bool abele_engine_run(abele_engine *engine, size_t program)
{
    if (!ab_given(engine) || ab_error_pending() || !ab_executable_fits_stack(engine->executable))
        return false;
    if (program >= engine->executable->programs.count)
        return ab_fail(ABELE_ERROR_INDEX, "cannot run program %zu: the executable has %zu, numbered from 0",
                       program, engine->executable->programs.count);
    if (!enter_idle(engine, "run"))
        return false;

    atomic_store_explicit(&engine->backend->is_interrupted, false, memory_order_relaxed);
    ab_recorder_begin_run(engine->recorder, program);
    const uint64_t start = ab_nanoseconds();
    ab_cluster_begin_run(engine->cluster, program);
    ab_engine_lock_begin_run(&engine->lock);
    const bool has_run = ab_flow_run(engine->flow, program), has_ended = ab_host_io_end_run(engine->io);
    ab_engine_lock_end_run(&engine->lock);
    const bool ok = is_faultless(engine) && has_run && has_ended;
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
        write_report(engine);
    return leave(engine, ok);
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
    enter(shared);
    const ab_records records = records_of(engine);
    ab_ipu_plan *made;
    const ab_ipu_plan *plan = ipu_plan(engine, &made);
    char *text = plan ? ab_summary_text(plan, &records) : NULL;
    ab_ipu_plan_destroy(made);
    leave(shared, true);
    return text;
}

abele_profile *abele_engine_profile(abele_engine *engine)
{
    if (!ab_given(engine) || !enter_idle(engine, "profile"))
        return NULL;
    abele_profile *profile = profile_of(engine, true);
    leave(engine, true);
    return profile;
}

bool abele_engine_set_profiling(abele_engine *engine, bool is_on)
{
    if (!ab_given(engine) || !enter_idle(engine, "change the profiling of"))
        return false;
    engine->recorder->is_off = !is_on;
    return leave(engine, true);
}

bool abele_engine_clear_profile(abele_engine *engine)
{
    if (!ab_given(engine) || !enter_idle(engine, "clear the profile of"))
        return false;
    ab_recorder_clear(engine->recorder);
    return leave(engine, true);
}

/* ---- Copies between runs ---- */

/* The port of a host read or host write, if the user's buffer suits it. */
static const ab_port *find_port(const abele_engine *engine, ab_handle_kind kind, const char *name,
                                const void *data, size_t bytes)
{
    size_t index;
    if (!ab_handles_find(&engine->handles, kind, name, &index))
        return NULL;
    const ab_port *port = kind == AB_HANDLE_READ ? &engine->reads[index] : &engine->writes[index];
    const size_t replicas = engine->own->replica_count, needed = replicas * ab_view_bytes(port->view);
    if (bytes != ABELE_UNKNOWN_SIZE && bytes != needed)
        return ab_fail(ABELE_ERROR_STREAM,
                       "the tensor behind '%s' is %zu bytes (%zu x %s%s), but the buffer has %zu", name,
                       needed, port->view->count, abele_type_name(port->view->type),
                       replicas > 1 ? ab_phrase_of(" for each of %zu replicas", replicas).text : "", bytes);
    return data || needed == 0 ? port : ab_fail(ABELE_ERROR_ARGUMENT, "the buffer for '%s' is null", name);
}

ptrdiff_t abele_engine_bytes(const abele_engine *engine, const char *name, bool is_write)
{
    size_t index;
    if (!ab_given(engine) ||
        !ab_handles_find(&engine->handles, is_write ? AB_HANDLE_WRITE : AB_HANDLE_READ, name, &index))
        return -1;
    const ab_port *port = is_write ? &engine->writes[index] : &engine->reads[index];
    return (ptrdiff_t)(engine->own->replica_count * ab_view_bytes(port->view));
}

bool abele_engine_read(abele_engine *engine, const char *name, void *data, size_t bytes)
{
    const ab_port *port = ab_given(engine) ? find_port(engine, AB_HANDLE_READ, name, data, bytes) : NULL;
    if (!port)
        return false;
    enter(engine);
    for (size_t replica = 0; data && replica < engine->own->replica_count; replica++)
        ab_port_read(port, replica, (char *)data + replica * ab_view_bytes(port->view));
    /* A callback's faults are the run's. */
    return leave(engine, engine->lock.is_running || is_faultless(engine));
}

bool abele_engine_write(abele_engine *engine, const char *name, const void *data, size_t bytes)
{
    const ab_port *port = ab_given(engine) ? find_port(engine, AB_HANDLE_WRITE, name, data, bytes) : NULL;
    if (!port)
        return false;
    enter(engine);
    for (size_t replica = 0; data && replica < engine->own->replica_count; replica++)
        ab_port_write(port, replica, (const char *)data + replica * ab_view_bytes(port->view));
    return leave(engine, true);
}

static bool copy_row(abele_engine *engine, const char *buffer, size_t replica, size_t row, void *data,
                     size_t bytes, bool is_write)
{
    size_t index;
    if (!ab_handles_find(&engine->handles, AB_HANDLE_REMOTE_BUFFER, buffer, &index))
        return false;
    const ab_remote_memory *memory = &engine->io->remote_buffers[index];
    void *found = ab_remote_row(memory, replica, row, bytes);
    if (!found)
        return false;
    if (!data && memory->row_bytes > 0)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the buffer for '%s' is null", buffer);
    enter(engine);
    if (data && engine->cluster)
        ab_cluster_copy_row(engine->cluster, index, replica, row, data, is_write);
    else if (data)
        memcpy(is_write ? found : data, is_write ? data : found, memory->row_bytes);
    if (is_write && engine->mode->define_row)
        engine->mode->define_row(engine->backend, index, replica, row);
    return leave(engine, true);
}

bool abele_engine_read_row(abele_engine *engine, const char *buffer, size_t replica, size_t row, void *data,
                           size_t bytes)
{
    return ab_given(engine) && copy_row(engine, buffer, replica, row, data, bytes, false);
}

bool abele_engine_write_row(abele_engine *engine, const char *buffer, size_t replica, size_t row,
                            const void *data, size_t bytes)
{
    return ab_given(engine) && copy_row(engine, buffer, replica, row, (void *)data, bytes, true);
}

/* ---- Connections ---- */

bool abele_engine_redirect_prints(abele_engine *engine,
                                  bool (*write)(void *context, const char *text, size_t size), void *context)
{
    if (!ab_given(engine))
        return false;
    enter(engine);
    engine->io->write_print = write;
    engine->io->print_context = context;
    return leave(engine, true);
}

bool abele_engine_connect_buffer(abele_engine *engine, const char *stream, void *data, size_t bytes)
{
    size_t index;
    if (!ab_given(engine) || !ab_handles_find(&engine->handles, AB_HANDLE_STREAM, stream, &index))
        return false;
    enter(engine);
    return leave(engine, ab_host_stream_connect_ring(engine->io->streams[index], data, bytes));
}

bool abele_engine_connect_callback(abele_engine *engine, const char *stream, size_t replica,
                                   abele_stream_callback callback)
{
    size_t index;
    if (ab_given(engine) && ab_handles_find(&engine->handles, AB_HANDLE_STREAM, stream, &index)) {
        enter(engine);
        if (leave(engine, ab_host_stream_connect_callback(engine->io->streams[index], replica, callback)))
            return true;
    }
    if (callback.destroy)
        callback.destroy(callback.context);
    return false;
}

bool abele_engine_connect_function(abele_engine *engine, const char *function, size_t replica,
                                   abele_host_callback callback)
{
    size_t index;
    if (ab_given(engine) && ab_handles_find(&engine->handles, AB_HANDLE_FUNCTION, function, &index)) {
        enter(engine);
        if (leave(engine, ab_host_caller_connect(engine->io->functions[index], replica, callback)))
            return true;
    }
    if (callback.destroy)
        callback.destroy(callback.context);
    return false;
}
