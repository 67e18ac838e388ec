/* popc's flags, sorted by the step of a build that needs them. */
#ifndef AB_CODELET_TOOLCHAIN_OPTIONS_H
#define AB_CODELET_TOOLCHAIN_OPTIONS_H

#include "codelet/words.h"

typedef struct ab_options {
    ab_words directories; /* to search for headers; absolute */
    ab_words first_files; /* to include first */
    ab_words macros;      /* -D and -U */
    ab_words warnings;    /* -W and -w */
    ab_words code;        /* flags that change what is built */
    const char *standard; /* as given to -std=, or "" */
    bool has_debug_info;  /* -g */
    bool is_unoptimised;  /* -g with -O0 */
    unsigned level;       /* that -march asks for; see programs.h */

    /* These are not stored. */
    const char *ending;                  /* that -x asks for, or NULL */
    bool lists_assembly, lists_ir;       /* -S, --emit-llvm */
    bool chooses_saturation, saturates;  /* -fsaturate-halves, or its opposite */
    bool writes_rule;                    /* for make: -MD */
    const char *rule_file, *rule_target; /* -MF and -MT, or NULL */
} ab_options;

/* Fails with ABELE_ERROR_OPTION. */
bool ab_options_parse(ab_arena *arena, size_t count, const char *const *flags, ab_options *options);

/* "-march=x86-64-v3" */
const char *ab_level_flag(unsigned level);

/* All that is stored but the level, which the first release's files lack. */
void ab_options_archive(ab_archive *archive, ab_options *options);

/* `path` from the root, without `.` and `..`. Links are not followed. */
const char *ab_absolute_path(ab_arena *arena, const char *path);

#endif
