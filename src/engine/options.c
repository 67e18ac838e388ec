/* All sources are merged before any value is read, so one that is overridden is never complained of. */
#include "engine/options.h"

#include "base/error.h"
#include "base/file.h"
#include "base/option.h"
#include "base/text.h"
#include "check/faults.h"
#include "optimise/optimise.h"

#include <fnmatch.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

enum {
    MAX_THREADS = 1024,
    /* They start only as they are needed, and mostly wait, so the number of cores is beside the point. */
    USUAL_CALLBACK_THREADS = 8
};

/* ---- The options that have an effect ---- */

typedef enum option_id {
    MODE,
    THREADS,
    FALSE_IS_ERROR,
    OUT_OF_MEMORY_IS_ERROR,
    THREADED_WORKERS,
    SPECIALISE,
    SKIPPED_PASSES,
    PRINTED_PASSES,
    IGNORED_FAULTS,
    SEEKS_NON_FINITE,
    PREFETCHES,
    CALLBACK_MODE,
    CALLBACK_THREADS,
    PROFILE_FOLDER,
    TIMES_STEPS,
    REPORTS_ALL,
    REPORT_FOLDER,
    REPORTS_GRAPH,
    REPORTS_RUNS,
    REPORTS_EACH_RUN,
    MOST_RUNS,
    FIRST_REPLICA,
    REPLICAS,
    OPTION_COUNT
} option_id;

static const struct effective_option {
    abele_option_rule rule;
    const char *variable; /* in the environment, or NULL */
} effective[OPTION_COUNT] = {
    [MODE] = {{"abele.mode", .kind = ABELE_OPTION_TEXT}, "ABELE_MODE"},
    [THREADS] = {{"abele.threads", .kind = ABELE_OPTION_INTEGER, .least = 1, .most = MAX_THREADS},
                 "ABELE_THREADS"},
    [FALSE_IS_ERROR] = {{"abele.falseIsError", .kind = ABELE_OPTION_BOOLEAN}, "ABELE_FALSE_IS_ERROR"},
    [OUT_OF_MEMORY_IS_ERROR] = {{"abele.outOfMemoryIsError", .kind = ABELE_OPTION_BOOLEAN},
                                "ABELE_OUT_OF_MEMORY_IS_ERROR"},
    [THREADED_WORKERS] = {{"abele.threadedWorkers", .kind = ABELE_OPTION_BOOLEAN}, "ABELE_THREADED_WORKERS"},
    [SPECIALISE] = {{"abele.specialise", .kind = ABELE_OPTION_BOOLEAN}, "ABELE_SPECIALISE"},
    [SKIPPED_PASSES] = {{"abele.skipPasses", .kind = ABELE_OPTION_TEXT}, "ABELE_SKIP_PASSES"},
    [PRINTED_PASSES] = {{"abele.printAfter", .kind = ABELE_OPTION_TEXT}, "ABELE_PRINT_AFTER"},
    [IGNORED_FAULTS] = {{"abele.check.ignore", .kind = ABELE_OPTION_TEXT}, "ABELE_CHECK_IGNORE"},
    [SEEKS_NON_FINITE] = {{"abele.check.nonFinite", .kind = ABELE_OPTION_BOOLEAN}, "ABELE_CHECK_NON_FINITE"},
    [PREFETCHES] = {{"exchange.enablePrefetch", .kind = ABELE_OPTION_BOOLEAN}, NULL},
    [CALLBACK_MODE] = {{"streamCallbacks.multiThreadMode", .kind = ABELE_OPTION_CHOICE,
                        .choices = "singleThread|collaborative|dedicated"},
                       NULL},
    [CALLBACK_THREADS] = {{"streamCallbacks.numWorkerThreads", .kind = ABELE_OPTION_TEXT}, NULL},
    [PROFILE_FOLDER] = {{"abele.profile", .kind = ABELE_OPTION_TEXT}, "ABELE_PROFILE"},
    [TIMES_STEPS] = {{"debug.instrument", .kind = ABELE_OPTION_BOOLEAN}, NULL},
    [REPORTS_ALL] = {{"autoReport.all", .kind = ABELE_OPTION_BOOLEAN}, NULL},
    [REPORT_FOLDER] = {{"autoReport.directory", .kind = ABELE_OPTION_TEXT}, NULL},
    [REPORTS_GRAPH] = {{"autoReport.outputGraphProfile", .kind = ABELE_OPTION_BOOLEAN}, NULL},
    [REPORTS_RUNS] = {{"autoReport.outputExecutionProfile", .kind = ABELE_OPTION_BOOLEAN}, NULL},
    [REPORTS_EACH_RUN] = {{"autoReport.streamAtEachRun", .kind = ABELE_OPTION_BOOLEAN}, NULL},
    [MOST_RUNS] = {{"autoReport.executionProfileProgramRunCount", .kind = ABELE_OPTION_INTEGER,
                    .most = INFINITY},
                   NULL},
    [FIRST_REPLICA] = {{"target.firstRuntimeReplica", .kind = ABELE_OPTION_INTEGER,
                        .most = ABELE_MAX_IPUS - 1},
                       NULL},
    [REPLICAS] = {{"target.numberRuntimeReplica", .kind = ABELE_OPTION_INTEGER, .least = 1,
                   .most = ABELE_MAX_IPUS},
                  NULL},
};

/* An option, as the source that has the last word on it gives it. */
typedef struct given_option {
    abele_option_value value;
    char *overriding; /* the text of its variable, if that is set */
} given_option;

static bool flag(const given_option *given, option_id id, bool absent)
{
    return given[id].value.text ? given[id].value.integer != 0 : absent;
}

static bool refuse(const given_option *given, option_id id, ab_phrase wanted)
{
    return ab_option_refuse(effective[id].rule.key, given[id].overriding ? effective[id].variable : NULL,
                            given[id].value.text, wanted.text);
}

static bool settle_mode(const given_option *given, const ab_mode **chosen)
{
    const char *name = given[MODE].value.text;
    ab_phrase names = {""};
    for (const ab_mode *mode = ab_modes; mode->name; mode++) {
        if (!name || strcmp(name, mode->name) == 0) {
            *chosen = mode;
            return true;
        }
        names = ab_phrase_of("%s%s%s", names.text, mode == ab_modes ? "" : ", ", mode->name);
    }
    return refuse(given, MODE, ab_phrase_of("a mode that this version of Abele has (%s)", names.text));
}

static bool settle_faults(const given_option *given, ab_backend_options *backend)
{
    const char *list = given[IGNORED_FAULTS].value.text;
    return !list || ab_faults_parse(list, &backend->ignored_faults) ||
           refuse(given, IGNORED_FAULTS, ab_phrase_of("a list of some of %s", ab_faults_phrase().text));
}

/* Either option asks for threads, unless the mode is given as singleThread. */
static bool settle_callback_threads(const given_option *given, size_t *threads)
{
    const abele_option_rule number = {effective[CALLBACK_THREADS].rule.key, ABELE_OPTION_INTEGER,
                                      .most = MAX_THREADS};
    const char *text = given[CALLBACK_THREADS].value.text;
    abele_option_value count = {.integer = text ? USUAL_CALLBACK_THREADS : 0};
    if (text && strcmp(text, "auto") != 0 && !ab_option_read(&number, NULL, text, &count))
        return false;
    if (flag(given, CALLBACK_MODE, count.integer > 0))
        *threads = count.integer > 0 ? (size_t)count.integer : USUAL_CALLBACK_THREADS;
    return true;
}

static bool settle_passes(const given_option *given, option_id id, unsigned *passes)
{
    const char *list = given[id].value.text;
    return !list || ab_passes_parse(list, passes) ||
           refuse(given, id, ab_phrase_of("a list of some of %s", ab_passes_phrase().text));
}

static bool settle_folder(const given_option *given, option_id id, const char *absent, char folder[PATH_MAX])
{
    const char *text = given[id].value.text;
    char *path = ab_path_expand_home(text && *text ? text : absent);
    const bool fits = snprintf(folder, PATH_MAX, "%s", path) < PATH_MAX;
    free(path);
    return fits || refuse(given, id, ab_phrase_of("a path of under %d bytes", PATH_MAX));
}

/* Abele's own option asks for everything, whatever the program says of autoReport. */
static bool settle_profile(const given_option *given, ab_profile_options *profile)
{
    if (!settle_folder(given, PROFILE_FOLDER, "", profile->folder))
        return false;
    const bool reports_all = flag(given, REPORTS_ALL, false);
    profile->has_runs = *profile->folder || flag(given, REPORTS_RUNS, reports_all);
    profile->times_steps = profile->has_runs || flag(given, TIMES_STEPS, false);
    profile->follows_each_run = flag(given, REPORTS_EACH_RUN, false);
    profile->most_runs = (size_t)given[MOST_RUNS].value.integer;
    const bool is_asked_for = profile->has_runs || flag(given, REPORTS_GRAPH, reports_all);
    return *profile->folder || !is_asked_for || settle_folder(given, REPORT_FOLDER, ".", profile->folder);
}

static bool settle(const given_option *given, ab_engine_options *options)
{
    *options = (ab_engine_options){
        .backend.threads = (size_t)given[THREADS].value.integer,
        .backend.false_is_error = flag(given, FALSE_IS_ERROR, false),
        .backend.threaded_workers = flag(given, THREADED_WORKERS, false),
        .backend.specialise = flag(given, SPECIALISE, true),
        .backend.seeks_non_finite = flag(given, SEEKS_NON_FINITE, false),
        .first_replica = (size_t)given[FIRST_REPLICA].value.integer,
        .replicas = (size_t)given[REPLICAS].value.integer,
        .prefetches = flag(given, PREFETCHES, true),
        .overflow_is_error = flag(given, OUT_OF_MEMORY_IS_ERROR, false),
    };
    return settle_mode(given, &options->mode) && settle_faults(given, &options->backend) &&
           settle_passes(given, SKIPPED_PASSES, &options->backend.skipped_passes) &&
           settle_passes(given, PRINTED_PASSES, &options->backend.printed_passes) &&
           settle_callback_threads(given, &options->callback_threads) &&
           settle_profile(given, &options->profile);
}

/* ---- Poplar's other options, as shell patterns ---- */

/* These tune the Poplar SDK or an IPU, or belong to another call, and change nothing that a program sees. */
static const char *const harmless[] = {"accumType.*",
                                       "availableMemoryProportion",
                                       "bufferingDepth",
                                       "debug.allowOutOfMemory",
                                       "debug.computeInstrumentationLevel",
                                       "debug.instrumentCompute",
                                       "debug.instrumentControlFlow",
                                       "debug.instrumentExternalExchange",
                                       "debug.outputAllSymbols",
                                       "debug.retainDebugInformation",
                                       "debug.verify",
                                       "exchange.streamBufferOverlap",
                                       "fullyConnectedPass",
                                       "ipuLinkDomainSize",
                                       "opt.*",
                                       "optimizeForSpeed",
                                       "partialsType",
                                       "profiler.*",
                                       "showExecutionSteps",
                                       "splitLimit",
                                       "streamCallbacks.numaAware",
                                       "target.deterministicWorkers",
                                       "target.extendedMemory",
                                       "target.hostSyncTimeout",
                                       "target.syncReplicasIndependently",
                                       "target.workerStackSizeInBytes",
                                       "usedForUpdate",
                                       NULL};

/* These set the floating-point mode, and so are read when a graph is compiled. */
static const char *const compiled[] = {"debug.floatPointOpException", "debug.nanOverflowMode",
                                       "prng.enableStochasticRounding", "prng.seed", NULL};

/* These ask for a file, which the user would look for in vain. */
static const char *const unproduced[] = {"autoReport.output*", "debug.loweredVarDumpFile",
                                         "target.saveArchive", NULL};

static bool matches(const char *const *patterns, const char *key, ab_suggestion *suggestion)
{
    for (; *patterns; patterns++) {
        if (fnmatch(*patterns, key, 0) == 0)
            return true;
        ab_suggestion_offer(suggestion, *patterns);
    }
    return false;
}

static void warn_if_no_effect(const char *key, const char *value)
{
    ab_suggestion suggestion = {.wanted = key};
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (strcmp(key, effective[id].rule.key) == 0)
            return;
        ab_suggestion_offer(&suggestion, effective[id].rule.key);
    }
    if (matches(harmless, key, &suggestion) || matches(compiled, key, &suggestion))
        return;
    if (matches(unproduced, key, &suggestion)) {
        bool is_on = *value != '\0';
        ab_option_boolean(value, &is_on);
        if (is_on)
            abele_warn_once("option '%s' asks for output that Abele does not produce", key);
        return;
    }
    abele_warn_once("ignoring the unknown option '%s'%s", key, ab_suggestion_phrase(&suggestion).text);
}

/* ---- Merging ---- */

static bool merge_list(json_t *merged, size_t count, const abele_option *options)
{
    if (count > 0 && !ab_given(options))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!options[i].key || !options[i].value)
            return ab_fail(ABELE_ERROR_OPTION, "option %zu has a null key or value", i);
        json_object_set_new_nocheck(merged, options[i].key, json_string_nocheck(options[i].value));
    }
    return true;
}

static bool merge_settings(json_t *merged, const abele_settings *settings)
{
    if (settings && settings->struct_size < offsetof(abele_settings, progress))
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the settings have a struct_size of %zu; set it to sizeof(abele_settings)",
                       settings->struct_size);
    return !settings || merge_list(merged, settings->option_count, settings->options);
}

static bool merge_json(json_t *merged, const char *variable)
{
    char *text = ab_environment(variable);
    abele_option *options = NULL;
    const ptrdiff_t count = text ? abele_json_read_options(text, &options) : 0;
    if (count < 0)
        ab_error_prefix("%s", variable);
    const bool ok = count >= 0 && merge_list(merged, (size_t)count, options);
    free(options);
    free(text);
    return ok;
}

/* The values point into `merged`. */
static bool read_effective(given_option *given, const json_t *merged)
{
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const struct effective_option *option = &effective[id];
        char *overriding = option->variable ? ab_environment(option->variable) : NULL;
        const char *text =
            overriding ? overriding : json_string_value(json_object_get(merged, option->rule.key));
        given[id].overriding = overriding;
        if (text &&
            !ab_option_read(&option->rule, overriding ? option->variable : NULL, text, &given[id].value))
            return false;
    }
    return true;
}

static void warn(json_t *merged, const ab_engine_options *options)
{
    const char *tracing = getenv("PVTI_OPTIONS");
    if (tracing && *tracing && !*options->profile.folder)
        abele_warn_once(
            "PVTI_OPTIONS has no effect; tracepoints go to the trace.json that ABELE_PROFILE=DIR or "
            "autoReport.all asks for");
    const char *key;
    json_t *value;
    json_object_foreach (merged, key, value)
        warn_if_no_effect(key, json_string_value(value));
}

static void warn_if_too_late(const abele_executable *executable, const abele_option *option)
{
    ab_suggestion unused = {.wanted = option->key};
    const char *value = "false";
    for (size_t o = 0; o < executable->options.count; o++)
        if (strcmp(executable->options.items[o].key, option->key) == 0)
            value = executable->options.items[o].value;
    if (matches(compiled, option->key, &unused) && strcmp(value, option->value) != 0)
        abele_warn_once("option '%s' has no effect on an executable; give it when the graph is compiled",
                        option->key);
}

bool ab_engine_options_read(ab_engine_options *options, const abele_executable *executable,
                            const abele_settings *settings)
{
    given_option given[OPTION_COUNT] = {0};
    json_t *merged = json_object();
    const bool ok = merge_list(merged, executable->options.count, executable->options.items) &&
                    merge_settings(merged, settings) && merge_json(merged, "POPLAR_ENGINE_OPTIONS") &&
                    merge_json(merged, "POPLAR_RUNTIME_OPTIONS") && read_effective(given, merged) &&
                    settle(given, options);
    if (ok)
        warn(merged, options);
    for (size_t o = 0; ok && settings && o < settings->option_count; o++)
        warn_if_too_late(executable, &settings->options[o]);
    for (option_id id = 0; id < OPTION_COUNT; id++)
        free(given[id].overriding);
    json_decref(merged);
    return ok;
}
