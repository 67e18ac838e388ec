/* Profiles: where a program's memory and time go, on a modelled IPU and on this host, and what to do about
 * it. A profile is an immutable JSON document; docs/profile-format.md lists its members. */
#ifndef ABELE_PROFILE_H
#define ABELE_PROFILE_H

#include <abele/common.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_profile abele_profile;

/* The profile of an engine's runs so far. Steps have host times only if the engine was made with the option
 * debug.instrument, or to write a profile. Fails during a run. */
ABELE_API ABELE_MUST_USE abele_profile *abele_engine_profile(abele_engine *engine);

/* Whether later runs count in the engine's profile and summary, as they do at first. Fails during a run. */
ABELE_API bool abele_engine_set_profiling(abele_engine *engine, bool is_on);

/* Makes the engine forget its runs so far. Fails during a run. */
ABELE_API bool abele_engine_clear_profile(abele_engine *engine);

/* The profile of one run of each program, as the IPU model expects it. None of the executable's code is
 * compiled, loaded or run. */
ABELE_API ABELE_MUST_USE abele_profile *abele_executable_profile(const abele_executable *executable);

/* Reads a profile, a folder that holds a profile.json, or a saved executable. A file that is damaged or of a
 * later version fails with ABELE_ERROR_FILE. */
ABELE_API ABELE_MUST_USE abele_profile *abele_profile_load(const char *path);

/* NULL is ignored. */
ABELE_API void abele_profile_destroy(abele_profile *profile);

typedef enum abele_profile_format {
    ABELE_PROFILE_TEXT,  /* the findings, for a terminal */
    ABELE_PROFILE_JSON,  /* what abele_profile_load reads */
    ABELE_PROFILE_TRACE, /* Chrome's trace format, which Perfetto opens */
    ABELE_PROFILE_PAGE,  /* self-contained HTML */
    ABELE_PROFILE_STEPS  /* the program tree, for a terminal */
} abele_profile_format;

/* Free the text with abele_free. */
ABELE_API ABELE_MUST_USE char *abele_profile_render(const abele_profile *profile,
                                                    abele_profile_format format);

/* The file is replaced whole or not at all. */
ABELE_API bool abele_profile_save(const abele_profile *profile, abele_profile_format format,
                                  const char *path);

/* What changed from one profile to another, as ABELE_PROFILE_TEXT or ABELE_PROFILE_JSON, for abele_free. */
ABELE_API ABELE_MUST_USE char *abele_profile_diff(const abele_profile *before, const abele_profile *after,
                                                  abele_profile_format format);

/* ---- Members, by a path such as "target/tiles" or "findings/0/title" ----
 * A path that leads to nothing, or to a member of another type, fails with ABELE_ERROR_INDEX. */

/* A number; 0 or 1 for a boolean; the length of a list. */
ABELE_API bool abele_profile_number(const abele_profile *profile, const char *path, double *number);

/* A string, which lives as long as the profile. */
ABELE_API const char *abele_profile_string(const abele_profile *profile, const char *path);

/* A series such as "memory/bytes", with a value for each tile of one replica. Returns how many there are;
 * free `*values` with abele_free. */
ABELE_API ptrdiff_t abele_profile_series(const abele_profile *profile, const char *path, uint64_t **values);

/* ---- Tracepoints ----
 * They appear in every profile that is taken of an engine later, each on the track of its thread. The text is
 * copied. A process keeps its first 20,000 and counts the rest. */

/* An end closes this thread's latest open span with the same channel and label. */
ABELE_API void abele_trace_begin(const char *channel, const char *label);
ABELE_API void abele_trace_end(const char *channel, const char *label);

/* A point on the graph of a quantity over time. */
ABELE_API void abele_trace_value(const char *channel, const char *label, double value);

ABELE_END_DECLARATIONS

#endif
