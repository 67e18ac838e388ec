/* popc's flags, sorted by the step of a build that needs them. */
#ifndef AB_CODELET_OPTIONS_H
#define AB_CODELET_OPTIONS_H

#include "codelet/words.h"

typedef struct ab_options {
    ab_words directories; /* to search for headers; absolute */
    ab_words first_files; /* to include first */
    ab_words macros;      /* -D and -U */
    ab_words warnings;    /* -W and -w */
    ab_words code;        /* flags that change what is built */
    const char *standard; /* as given to -std=, or "" */
    const char *ending;   /* that -x asks for, or NULL; it is not stored */
    bool has_debug_info;  /* -g */
    bool is_unoptimised;  /* -g with -O0 */
} ab_options;

/* Fails with ABELE_ERROR_OPTION, or ABELE_ERROR_UNSUPPORTED for a flag that would change results. */
bool ab_options_parse(ab_arena *arena, size_t count, const char *const *flags, ab_options *options);

void ab_options_archive(ab_archive *archive, ab_options *options);

/* `path` from the root, without `.` and `..`. Links are not followed. */
const char *ab_absolute_path(ab_arena *arena, const char *path);

#endif
