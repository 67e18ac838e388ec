/* A temporary directory that does not outlast this process, nor do the programs that work in it.
 *
 * A library may not take over its program's signals, and nothing can catch SIGKILL. So a small process, the
 * janitor, waits on a socket; if that closes without a word, it ends its process group and removes the
 * directory. Should the janitor be killed too, a later process finds the directory unlocked and removes it.
 */
#ifndef AB_CODELET_JANITOR_H
#define AB_CODELET_JANITOR_H

#include <spawn.h>
#include <stdbool.h>

typedef struct ab_janitor ab_janitor;

/* Makes the directory. Fails with ABELE_ERROR_FILE. */
ab_janitor *ab_janitor_create(void);

/* Removes it. NULL is ignored. */
void ab_janitor_destroy(ab_janitor *janitor);

/* An absolute path. */
const char *ab_janitor_directory(const ab_janitor *janitor);

/* Starts a program that the janitor will end, with its messages going to the file `log`. Returns an errno. */
int ab_janitor_spawn(const ab_janitor *janitor, pid_t *process, const char *const *command,
                     const char *const *environment, const char *log);

/* Removes the directories of this user's that no process is using. */
void ab_janitor_sweep(void);

#endif
