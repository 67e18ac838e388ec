/* Options, help and exit statuses, for `abele` and the applications. */
#ifndef ABELE_COMMAND_LINE_H
#define ABELE_COMMAND_LINE_H

#include <abele/abele.h>

typedef enum exit_status {
    STATUS_OK,
    STATUS_FAILED, /* a file is bad, or the run failed */
    STATUS_USAGE,  /* the command line is wrong */
    STATUS_UNMET   /* the work was done, but a check that the user asked for failed */
} exit_status;

typedef struct command_option {
    const char *name;  /* without the dashes */
    char letter;       /* or 0; -h means --help unless an option takes it */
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
    size_t operand_count;
    char *const *operands; /* followed by NULL */
} invocation;

typedef struct command {
    const char *name;
    const char *operands;   /* for the usage line: "FILE" */
    size_t operand_count;   /* that it needs */
    size_t extra_operands;  /* that may follow those; SIZE_MAX is any number */
    bool has_options_first; /* all that follows the first operand is an operand too */
    const char *summary, *details;
    size_t option_count;
    const command_option *options;

    /* Any error record that it leaves is printed. */
    exit_status (*run)(const invocation *call);
} command;

/* The whole of `main`, for a program that is one command and has its name. */
int command_main(const command *only, int argc, char **argv);

/* The same for a program whose first argument picks one of `commands`, which end with NULL. */
int subcommand_main(const char *name, const char *summary, const command *const *commands, int argc,
                    char **argv);

/* Prints the message and where to find help, and returns STATUS_USAGE. */
exit_status usage_error(const command *used, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Takes the error record, if there is one, and prints it after the program's name. */
void print_error(void);

/* The last value given to an option, "" if it takes none, or NULL if it was not given. */
const char *option_text(const invocation *call, size_t index);

/* Sets `*number` if the option was given. Prints a usage error and returns false unless it is in range. */
bool option_number(const invocation *call, size_t index, size_t least, size_t most, size_t *number);

/* Likewise, for a place in `choices`, which end with NULL. */
bool option_choice(const invocation *call, size_t index, const char *const *choices, size_t *choice);

/* Reads a whole number in decimal that is less than SIZE_MAX, and nothing else. */
bool parse_number(const char *text, size_t *number);

/* Zeroed items, or NULL with an error raised. */
void *allocate(size_t count, size_t size);

#endif
