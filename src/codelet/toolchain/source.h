/* One codelet source with the user's own headers and flags: all that is needed to compile it anywhere. */
#ifndef AB_CODELET_TOOLCHAIN_SOURCE_H
#define AB_CODELET_TOOLCHAIN_SOURCE_H

#include "codelet/toolchain/cache.h"
#include "codelet/toolchain/options.h"
#include "codelet/toolchain/workspace.h"

typedef struct ab_source_file {
    const char *path; /* absolute, as it was when the source was first compiled */
    ab_bytes text;
} ab_source_file;

/* Where the compiler finds a source's files. */
typedef enum ab_source_home {
    AB_SOURCE_STORED,  /* in `files` alone */
    AB_SOURCE_ON_DISK, /* on disk; `files` lacks the headers until they are captured */
    AB_SOURCE_TEXT     /* likewise, except that the first file is not on disk */
} ab_source_home;

/* IPU assembly is never compiled. It tells which empty vertex types stand for one of its routines. */
typedef enum ab_language { AB_CPP, AB_C, AB_ASSEMBLY } ab_language;

typedef struct ab_source {
    const char *name; /* as the user gave it */
    ab_language language;
    ab_options options;
    AB_ARRAY(ab_source_file) files; /* the source itself, and then its headers */
    ab_source_home home;
} ab_source;

typedef AB_ARRAY(ab_source) ab_sources;

/* Whether the name ends as that of a file of C, C++ or assembly does. */
bool ab_is_source_name(const char *name);

/* Begins a source from the file `name`, or from `text` unless that is NULL. The ending, or -x, gives the
 * language. */
bool ab_source_open(ab_arena *arena, const char *name, const char *text, const ab_options *options,
                    ab_source *source);

/* Reads the user's headers that preprocessing went through. Afterwards the source is AB_SOURCE_STORED. */
bool ab_source_capture(ab_arena *arena, ab_source *source, const ab_workspace *workspace,
                       const ab_words *headers);

/* Whether any of the source's files holds this text. */
bool ab_source_mentions(const ab_source *source, const char *text);

/* Puts the source's files where a compiler can read them, and adds the arguments that name them. */
bool ab_source_present(ab_workspace *workspace, const ab_source *source, ab_words *command);

/* `is_first` is for the layout of the first release. */
void ab_source_archive(ab_archive *archive, ab_source *source, bool is_first);
void ab_sources_archive(ab_archive *archive, ab_sources *sources, bool is_first);
void ab_source_digest(const ab_source *source, ab_digest *digest);

/* A copy of a stored source that shares no memory with it. */
ab_source ab_source_copy(ab_arena *arena, const ab_source *source);

#endif
