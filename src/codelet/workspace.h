/* Where one build happens: a private temporary directory, and an arena for all that need not outlive it. */
#ifndef AB_CODELET_WORKSPACE_H
#define AB_CODELET_WORKSPACE_H

#include "codelet/words.h"

#include <sys/types.h>

typedef struct ab_workspace {
    ab_arena *arena;
    struct ab_janitor *janitor;
    const char *directory;
    const char *headers; /* the directory that holds the embedded headers */
    const char *tree; /* where sources that are not on disk are written, each under its own absolute path */
    unsigned serial;
} ab_workspace;

/* Fails with ABELE_ERROR_FILE if no temporary directory can be made. */
ab_workspace *ab_workspace_create(void);

/* Removes the directory. NULL is ignored. */
void ab_workspace_destroy(ab_workspace *workspace);

/* Writes a new file and returns its path. */
const char *ab_workspace_write(ab_workspace *workspace, const char *ending, const void *data, size_t size);

/* `text` without the workspace's name in its paths, which differs each time. */
const char *ab_workspace_hide(ab_workspace *workspace, const char *text);

/* Writes a file in a workspace, and the directories above it. */
bool ab_write_temporary(const char *path, const void *data, size_t size);

/* A program that is running, with its messages going to a file. */
typedef struct ab_job {
    pid_t process;
    const char *program, *output, *log;
} ab_job;

/* Starts `command`, without a shell, adding `-o` and a new file with this ending. */
bool ab_job_start(ab_workspace *workspace, ab_words command, const char *ending, ab_job *job);

/* Waits, and returns whether the job made its output. `*messages` is what it printed, or NULL if an error
 * was recorded because the failure was not its input's: a full disk, say. */
bool ab_job_finish(ab_workspace *workspace, const ab_job *job, const char **messages);

#endif
