/* Where one build happens: a private temporary directory, the programs that work in it, and an arena for all
 * that need not outlive it. None of them outlasts this process, however that ends. */
#ifndef AB_CODELET_TOOLCHAIN_WORKSPACE_H
#define AB_CODELET_TOOLCHAIN_WORKSPACE_H

#include "codelet/words.h"

#include <sys/types.h>

/* A program that has been started, and waits for its input. Each of LLVM's takes longer to load than to
 * compile a small codelet, so it pays to start one a step early. */
typedef struct ab_job {
    pid_t process; /* 0 once it has ended */
    int input;
    const char *program, *output, *log;
    bool prints_output;
} ab_job;

typedef struct ab_workspace {
    ab_arena *arena;
    const char *directory;
    const char *headers; /* the directory that holds the embedded headers */
    const char *tree; /* where sources that are not on disk are written, each under its own absolute path */
    unsigned serial;
    ab_job guard;
    AB_ARRAY(ab_job *) jobs;
} ab_workspace;

/* Fails with ABELE_ERROR_FILE if no temporary directory can be made. */
ab_workspace *ab_workspace_create(void);

/* Ends the jobs that are left, and removes the directory. NULL is ignored. */
void ab_workspace_destroy(ab_workspace *workspace);

/* Writes a new file and returns its path. */
const char *ab_workspace_write(ab_workspace *workspace, const char *ending, ab_bytes contents);

/* `text` without the workspace's name in its paths, which differs each time. */
const char *ab_workspace_hide(ab_workspace *workspace, const char *text);

/* Writes a file in a workspace, and the directories above it. */
bool ab_write_temporary(const char *path, const void *data, size_t size);

/* Starts `command`, without a shell, adding `-o` and a new file. Fails if its program is NULL. */
ab_job *ab_job_start(ab_workspace *workspace, ab_words command);

/* For a program that writes its result to standard output. */
ab_job *ab_job_start_printing(ab_workspace *workspace, ab_words command);

/* Sends a job, which may be NULL, all its input, so that it works while the caller does. */
void ab_job_send(ab_job *job, ab_bytes input);

/* Sends the job its input, waits, and reads its output. `*messages` is what it printed, or NULL if an error
 * was recorded because the failure was not its input's: a full disk, say, or a NULL job. */
bool ab_job_finish(ab_workspace *workspace, ab_job *job, ab_bytes input, ab_bytes *output,
                   const char **messages);

/* For a job that turns out not to be needed. NULL, and one that has ended, are ignored. */
void ab_job_cancel(ab_job *job);

#endif
