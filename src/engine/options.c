/* All sources are merged before any value is read, so one that is overridden is never complained of. */
#include "engine/options.h"

#include "base/error.h"
#include "base/text.h"
#include "check/faults.h"

#include <abele/binding.h>
#include <ctype.h>
#include <fnmatch.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>

enum { MAX_THREADS = 1024 };

/* ---- The options that have an effect ---- */

/* Stores the value in `member`. If the text is no value, returns a description of those that are. */
typedef ab_phrase option_parser(const char *text, void *member);

static const ab_phrase accepted = {""};

static ab_phrase parse_flag(const char *text, void *member)
{
    const bool is_true = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (!is_true && strcasecmp(text, "false") != 0 && strcmp(text, "0") != 0)
        return ab_phrase_of("true or false");
    *(bool *)member = is_true;
    return accepted;
}

/* One that is too large becomes the largest. */
static bool read_number(const char *text, size_t *number)
{
    char *end;
    *number = strtoul(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end;
}

static ab_phrase parse_threads(const char *text, void *member)
{
    size_t threads;
    if (!read_number(text, &threads) || threads < 1 || threads > MAX_THREADS)
        return ab_phrase_of("a number from 1 to %d", MAX_THREADS);
    *(size_t *)member = threads;
    return accepted;
}

static ab_phrase parse_run_count(const char *text, void *member)
{
    return read_number(text, member) ? accepted : ab_phrase_of("a number of runs, or 0 for all");
}

static ab_phrase parse_mode(const char *text, void *member)
{
    ab_phrase names = {""};
    for (const ab_mode *mode = ab_modes; mode->name; mode++) {
        if (strcmp(text, mode->name) == 0) {
            *(const ab_mode **)member = mode;
            return accepted;
        }
        names = ab_phrase_of("%s%s%s", names.text, mode == ab_modes ? "" : ", ", mode->name);
    }
    return ab_phrase_of("a mode that this version of Abele has (%s)", names.text);
}

static ab_phrase parse_faults(const char *text, void *member)
{
    return ab_faults_parse(text, member) ? accepted
                                         : ab_phrase_of("a list of some of %s", ab_faults_phrase().text);
}

static ab_phrase parse_folder(const char *text, void *member)
{
    return snprintf(member, PATH_MAX, "%s", text) < PATH_MAX
               ? accepted
               : ab_phrase_of("a path of under %d bytes", PATH_MAX);
}

/* A flag that may be left to another option. */
typedef struct choice {
    bool is_true, is_given;
} choice;

static ab_phrase parse_choice(const char *text, void *member)
{
    ((choice *)member)->is_given = true;
    return parse_flag(text, &((choice *)member)->is_true);
}

/* The options, and those of Poplar's from which some of them follow. */
typedef struct given_options {
    ab_engine_options engine;
    char report_folder[PATH_MAX];
    bool reports_all;
    choice reports_graph, reports_runs;
} given_options;

#define MEMBER(name) offsetof(given_options, engine.name)
#define GIVEN(name) offsetof(given_options, name)

static const struct effective_option {
    const char *key;
    const char *variable; /* in the environment, or NULL */
    option_parser *parse;
    size_t member;
} effective[] = {
    {"abele.mode", "ABELE_MODE", parse_mode, MEMBER(mode)},
    {"abele.threads", "ABELE_THREADS", parse_threads, MEMBER(backend.threads)},
    {"abele.falseIsError", "ABELE_FALSE_IS_ERROR", parse_flag, MEMBER(backend.false_is_error)},
    {"abele.outOfMemoryIsError", "ABELE_OUT_OF_MEMORY_IS_ERROR", parse_flag, MEMBER(overflow_is_error)},
    {"abele.threadedWorkers", "ABELE_THREADED_WORKERS", parse_flag, MEMBER(backend.threaded_workers)},
    {"abele.specialise", "ABELE_SPECIALISE", parse_flag, MEMBER(backend.specialise)},
    {"abele.check.ignore", "ABELE_CHECK_IGNORE", parse_faults, MEMBER(backend.ignored_faults)},
    {"abele.check.nonFinite", "ABELE_CHECK_NON_FINITE", parse_flag, MEMBER(backend.seeks_non_finite)},
    {"exchange.enablePrefetch", NULL, parse_flag, MEMBER(prefetches)},
    {"abele.profile", "ABELE_PROFILE", parse_folder, MEMBER(profile.folder)},
    {"debug.instrument", NULL, parse_flag, MEMBER(profile.times_steps)},
    {"autoReport.all", NULL, parse_flag, GIVEN(reports_all)},
    {"autoReport.directory", NULL, parse_folder, GIVEN(report_folder)},
    {"autoReport.outputGraphProfile", NULL, parse_choice, GIVEN(reports_graph)},
    {"autoReport.outputExecutionProfile", NULL, parse_choice, GIVEN(reports_runs)},
    {"autoReport.streamAtEachRun", NULL, parse_flag, MEMBER(profile.follows_each_run)},
    {"autoReport.executionProfileProgramRunCount", NULL, parse_run_count, MEMBER(profile.most_runs)},
};

/* Abele's own option asks for everything, whatever the program says of autoReport. */
static void settle_profile(given_options *given)
{
    ab_profile_options *profile = &given->engine.profile;
    const bool has_graph = given->reports_graph.is_given ? given->reports_graph.is_true : given->reports_all;
    const bool has_runs = given->reports_runs.is_given ? given->reports_runs.is_true : given->reports_all;
    profile->has_runs = *profile->folder || has_runs;
    profile->times_steps |= profile->has_runs;
    if (!*profile->folder && (has_graph || has_runs))
        parse_folder(*given->report_folder ? given->report_folder : ".", profile->folder);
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
                                       "streamCallbacks.multiThreadMode",
                                       "streamCallbacks.numaAware",
                                       "streamCallbacks.numWorkerThreads",
                                       "target.deterministicWorkers",
                                       "target.extendedMemory",
                                       "target.hostSyncTimeout",
                                       "target.syncReplicasIndependently",
                                       "target.workerStackSizeInBytes",
                                       "usedForUpdate",
                                       NULL};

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

static void warn_of_no_effect(const char *key, const char *value)
{
    ab_suggestion suggestion = {.wanted = key};
    if (matches(harmless, key, &suggestion))
        return;
    if (matches(unproduced, key, &suggestion)) {
        if (*value && strcasecmp(value, "false") != 0)
            abele_warn_once("option '%s' asks for output that Abele does not produce", key);
        return;
    }
    for (size_t i = 0; i < AB_COUNT_OF(effective); i++)
        ab_suggestion_offer(&suggestion, effective[i].key);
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

/* The variable's value, or NULL if it is unset or empty. */
static const char *environment(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;
    return value && *value ? value : NULL;
}

static bool merge_json(json_t *merged, const char *variable)
{
    const char *text = environment(variable);
    if (!text)
        return true;
    json_error_t fault;
    json_t *object = json_loads(text, 0, &fault);
    const bool ok = json_is_object(object) ||
                    ab_fail(ABELE_ERROR_OPTION,
                            "%s must be a JSON object such as {\"abele.threads\": \"2\"}, but %s", variable,
                            object ? "it is an array"
                                   : ab_phrase_of("at character %d: %s", fault.position, fault.text).text);

    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        char *spelling =
            json_is_string(value) ? ab_strdup(json_string_value(value)) : json_dumps(value, JSON_ENCODE_ANY);
        json_object_set_new(merged, key, json_string(spelling));
        free(spelling);
    }
    json_decref(object);
    return ok;
}

/* Reads the options that have an effect, and takes them out of `merged`. */
static bool take_effective(given_options *options, json_t *merged)
{
    for (size_t i = 0; i < AB_COUNT_OF(effective); i++) {
        const struct effective_option *option = &effective[i];
        const char *overriding = environment(option->variable);
        const char *value = overriding ? overriding : json_string_value(json_object_get(merged, option->key));
        const ab_phrase wanted = value ? option->parse(value, (char *)options + option->member) : accepted;
        if (*wanted.text)
            return ab_fail(ABELE_ERROR_OPTION, "%s must be %s, not '%s'",
                           overriding ? option->variable : ab_phrase_of("option '%s'", option->key).text,
                           wanted.text, value);
        json_object_del(merged, option->key);
    }
    return true;
}

bool ab_engine_options_read(ab_engine_options *options, const abele_executable *executable,
                            const abele_settings *settings)
{
    given_options given = {.engine = {.mode = ab_modes, .backend.specialise = true, .prefetches = true}};
    json_t *merged = json_object();
    const bool ok = merge_list(merged, executable->options.count, executable->options.items) &&
                    merge_settings(merged, settings) && merge_json(merged, "POPLAR_ENGINE_OPTIONS") &&
                    merge_json(merged, "POPLAR_RUNTIME_OPTIONS") && take_effective(&given, merged);
    settle_profile(&given);
    if (ok && environment("PVTI_OPTIONS") && !*given.engine.profile.folder)
        abele_warn_once(
            "PVTI_OPTIONS has no effect; tracepoints go to the trace.json that ABELE_PROFILE=DIR or "
            "autoReport.all asks for");
    *options = given.engine;
    const char *key;
    json_t *value;
    if (ok)
        json_object_foreach (merged, key, value)
            warn_of_no_effect(key, json_string_value(value));
    json_decref(merged);
    return ok;
}
