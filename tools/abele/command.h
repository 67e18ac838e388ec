/* The subcommands of `abele`. To add one, define it in a file of its own and list it here and in main.c.
 * Subcommands use the public API alone. */
#ifndef ABELE_TOOL_COMMAND_H
#define ABELE_TOOL_COMMAND_H

#include "command_line.h"

#include <limits.h>

extern const command diff_command;
extern const command inspect_command;
extern const command report_command;
extern const command run_command;
extern const command launch_command;
extern const command cache_command;
extern const command doctor_command;

/* Gives a path by which to preload the MPI library, or raises an error that says what to install. */
bool load_mpi_library(char path[PATH_MAX]);

/* Takes what a call of the library has returned, which is NULL if it failed. */
bool print_and_free(char *text);

/* "12.5 MiB" */
typedef struct size_words {
    char text[32];
} size_words;

size_words size_in_words(size_t bytes);

#endif
