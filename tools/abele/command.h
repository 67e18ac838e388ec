/* What the subcommands of `abele` share. To add one, define a `command` in a file of its own and list it here
 * and in main.c, which parses its options and writes its help. Subcommands use the public API alone. */
#ifndef ABELE_TOOL_COMMAND_H
#define ABELE_TOOL_COMMAND_H

#include <abele/abele.h>

typedef enum exit_status {
    STATUS_OK,
    STATUS_FAILED,  /* a file is bad, or the run failed */
    STATUS_USAGE,   /* the command line is wrong */
    STATUS_OVERFULL /* `inspect --check` found a tile over its memory */
} exit_status;

typedef struct command_option {
    const char *name;  /* without the dashes */
    char letter;       /* or 0 */
    const char *value; /* what the help calls its value, or NULL if it takes none */
    const char *help;
} command_option;

/* An option as it was given. */
typedef struct given_option {
    size_t index; /* in the command's options */
    const char *value;
} given_option;

typedef struct invocation {
    const struct command *command;
    size_t option_count;
    const given_option *options; /* in order */
    char *const *operands;       /* as many as the command takes */
} invocation;

typedef struct command {
    const char *name;
    const char *operands; /* for the usage line: "FILE" */
    size_t operand_count;
    const char *summary, *details;
    size_t option_count;
    const command_option *options;

    /* With STATUS_FAILED, main prints the error record. */
    exit_status (*run)(const invocation *call);
} command;

extern const command inspect_command, run_command;

/* Prints the message and where to find help, and returns STATUS_USAGE. */
exit_status usage_error(const command *used, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Reads a whole number in decimal that is less than SIZE_MAX, and nothing else. */
bool parse_number(const char *text, size_t *number);

/* Zeroed items, or NULL with an error raised. */
void *allocate(size_t count, size_t size);

#endif
