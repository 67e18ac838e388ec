/* See reports.h. */
#include "engine/reports.h"

#include "base/error.h"
#include "cluster/cluster.h"
#include "ipu/overflow.h"
#include "profile/summary.h"
#include "profile/write.h"
#include "runtime/machine.h"

#include <abele/binding.h>
#include <errno.h>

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

abele_profile *ab_engine_profile_of(const abele_engine *engine, bool has_runs)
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

void ab_engine_write_report(const abele_engine *engine)
{
    if (!engine->report)
        return;
    const bool had_error = ab_error_pending();
    abele_profile *profile = ab_engine_profile_of(engine, engine->reports_runs);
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
    ab_engine_write_report(engine);
    ab_engine_lock_release(&engine->lock);
}

bool ab_engine_check_tile_memory(const abele_engine *engine, bool overflow_is_error)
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

bool ab_engine_prepare_profile(abele_engine *engine, ab_engine_options *options)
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

char *ab_engine_summary_of(const abele_engine *engine)
{
    const ab_records records = records_of(engine);
    ab_ipu_plan *made;
    const ab_ipu_plan *plan = ipu_plan(engine, &made);
    char *text = plan ? ab_summary_text(plan, &records) : NULL;
    ab_ipu_plan_destroy(made);
    return text;
}
