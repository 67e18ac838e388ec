#include "command_line.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPTIONS = 32, HELP_CODE = 256, VERSION_CODE, FIRST_OPTION_CODE, HELP_COLUMN = 28 };

static const char *program_name = "";

/* ---- Messages ---- */

/* Prints "abele inspect" or "abele-halo". */
static void print_name(FILE *file, const command *used)
{
    fputs(program_name, file);
    if (used && used->name != program_name)
        fprintf(file, " %s", used->name);
}

static exit_status point_to_help(const command *used)
{
    fputs("\nSee '", stderr);
    print_name(stderr, used);
    fputs(" --help'.\n", stderr);
    return STATUS_USAGE;
}

exit_status usage_error(const command *used, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_name(stderr, used);
    fputs(": ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    return point_to_help(used);
}

void print_error(void)
{
    abele_error error;
    if (abele_error_take(&error) != ABELE_OK)
        fprintf(stderr, "%s: %s\n", program_name, error.message);
}

static exit_status print_version(void)
{
    printf("%s %s\n", program_name, abele_version());
    return STATUS_OK;
}

static exit_status print_help(const command *chosen)
{
    fputs("usage: ", stdout);
    print_name(stdout, chosen);
    printf("%s%s%s\n\n", chosen->option_count ? " [OPTIONS]" : "",
           chosen->operands && *chosen->operands ? " " : "", chosen->operands ? chosen->operands : "");
    /* No overview has given a program's summary, and its manual page takes it from here. */
    if (chosen->name == program_name && chosen->summary)
        printf("%c%s.\n\n", toupper((unsigned char)*chosen->summary), chosen->summary + 1);
    puts(chosen->details);
    if (chosen->option_count)
        puts("\nOptions:");
    for (size_t i = 0; i < chosen->option_count; i++) {
        const command_option *option = &chosen->options[i];
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", width + 2 > HELP_COLUMN ? 2 : HELP_COLUMN - width, "", option->help);
    }
    return STATUS_OK;
}

static exit_status print_overview(FILE *file, const char *summary, const command *const *commands)
{
    fprintf(file, "usage: %s COMMAND [OPTIONS] ...\n\n%s\n\nCommands:\n", program_name, summary);
    for (; *commands; commands++)
        fprintf(file, "  %-10s  %s\n", (*commands)->name, (*commands)->summary);
    fprintf(file,
            "\n'%s COMMAND --help' describes one, and '%s --version' gives the version.\n"
            "The exit status is 0 for success, 1 for a bad file or a failed run, 2 for a bad command line,\n"
            "and 3 if a check fails.\n",
            program_name, program_name);
    return file == stdout ? STATUS_OK : STATUS_USAGE;
}

/* ---- Values ---- */

bool parse_number(const char *text, size_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0' && *number < SIZE_MAX;
}

const char *option_text(const invocation *call, size_t index)
{
    for (size_t i = call->option_count; i-- > 0;)
        if (call->options[i].index == index)
            return call->options[i].value ? call->options[i].value : "";
    return NULL;
}

bool option_number(const invocation *call, size_t index, size_t least, size_t most, size_t *number)
{
    const char *text = option_text(call, index);
    if (!text || (parse_number(text, number) && *number >= least && *number <= most))
        return true;
    usage_error(call->command, "--%s needs a whole number from %zu to %zu, not '%s'",
                call->command->options[index].name, least, most, text);
    return false;
}

bool option_choice(const invocation *call, size_t index, const char *const *choices, size_t *choice)
{
    const char *text = option_text(call, index);
    if (!text)
        return true;
    for (*choice = 0; choices[*choice]; ++*choice)
        if (strcmp(choices[*choice], text) == 0)
            return true;
    fprintf(stderr, "%s: --%s is ", program_name, call->command->options[index].name);
    for (size_t i = 0; choices[i]; i++)
        fprintf(stderr, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    fprintf(stderr, ", not '%s'", text);
    point_to_help(call->command);
    return false;
}

/* calloc promises more than there is, and the kernel kills the process that believes it. */
static bool fits_in_memory(size_t count, size_t size)
{
    enum { CHECKED_FROM = 4 << 20 };
    const double bytes = (double)count * (double)size;
    if (bytes < (double)CHECKED_FROM)
        return true;
    abele_error waiting;
    abele_error_take(&waiting);
    abele_system system = {.struct_size = sizeof system, .free_memory_bytes = SIZE_MAX};
    if (!abele_system_describe(&system))
        abele_error_take(NULL);
    if (waiting.code != ABELE_OK)
        abele_error_raise(waiting.code, "%s", waiting.message);
    if (bytes > (double)system.free_memory_bytes)
        abele_error_raise(ABELE_ERROR_MEMORY,
                          "there is no memory for %zu items of %zu bytes; %zu bytes are free", count, size,
                          system.free_memory_bytes);
    return bytes <= (double)system.free_memory_bytes;
}

void *allocate(size_t count, size_t size)
{
    if (!fits_in_memory(count, size))
        return NULL;
    void *memory = calloc(count > 0 ? count : 1, size > 0 ? size : 1);
    if (!memory)
        abele_error_raise(ABELE_ERROR_MEMORY, "there is no memory for %zu items of %zu bytes", count, size);
    return memory;
}

/* ---- Parsing ---- */

/* A command's options, as getopt_long takes them. The table begins with the command's own, in order. */
typedef struct grammar {
    struct option table[MOST_OPTIONS + 3];
    char letters[2 * MOST_OPTIONS + 4];
} grammar;

static grammar grammar_of(const command *chosen)
{
    if (chosen->option_count > MOST_OPTIONS)
        abort();
    grammar result = {0};
    char *letter = stpcpy(result.letters, chosen->has_options_first ? "+:" : ":");
    for (size_t i = 0; i < chosen->option_count; i++) {
        const command_option *option = &chosen->options[i];
        result.table[i] = (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                                          option->letter ? option->letter : FIRST_OPTION_CODE + (int)i};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->value)
            *letter++ = ':';
    }
    const bool h_is_free = !strchr(result.letters, 'h');
    if (h_is_free)
        *letter = 'h';
    result.table[chosen->option_count] =
        (struct option){"help", no_argument, NULL, h_is_free ? 'h' : HELP_CODE};
    result.table[chosen->option_count + 1] = (struct option){"version", no_argument, NULL, VERSION_CODE};
    return result;
}

/* `argv[0]` is the command's name. `given` has room for an option in every character of the arguments. */
static exit_status parse_and_run(const command *chosen, int argc, char **argv, given_option *given)
{
    const grammar rules = grammar_of(chosen);
    invocation call = {.command = chosen, .options = given};
    for (int code; (code = getopt_long(argc, argv, rules.letters, rules.table, NULL)) != -1;) {
        if (code == ':')
            return usage_error(chosen, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < HELP_CODE && !strchr(rules.letters + 1, optopt))
            return usage_error(chosen, "there is no option '-%c'", optopt);
        if (code == '?')
            return usage_error(chosen, "there is no option '%s'", argv[optind - 1]);
        size_t index = 0;
        while (rules.table[index].val != code)
            index++;
        if (index >= chosen->option_count)
            return code == VERSION_CODE ? print_version() : print_help(chosen);
        given[call.option_count++] = (given_option){index, optarg};
    }

    call.operand_count = (size_t)(argc - optind);
    call.operands = argv + optind;
    if (call.operand_count < chosen->operand_count)
        return usage_error(chosen, "it needs %s", chosen->operands);
    if (call.operand_count - chosen->operand_count > chosen->extra_operands)
        return usage_error(chosen, "it does not know what to do with '%s'",
                           call.operands[chosen->operand_count + chosen->extra_operands]);
    return chosen->run(&call);
}

static exit_status run_command_line(const command *chosen, int argc, char **argv)
{
    size_t characters = 0;
    for (int i = 0; i < argc; i++)
        characters += strlen(argv[i]);
    given_option *given = allocate(characters, sizeof *given);
    const exit_status status = given ? parse_and_run(chosen, argc, argv, given) : STATUS_FAILED;
    free(given);
    return status;
}

static exit_status dispatch(const char *summary, const command *const *commands, int argc, char **argv)
{
    if (argc <= 0)
        return print_overview(stderr, summary, commands);
    if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0 || strcmp(*argv, "help") == 0)
        return print_overview(stdout, summary, commands);
    if (strcmp(*argv, "--version") == 0)
        return print_version();
    while (*commands && strcmp((*commands)->name, *argv) != 0)
        commands++;
    return *commands ? run_command_line(*commands, argc, argv)
                     : usage_error(NULL, "there is no command '%s'", *argv);
}

static void start(const char *name)
{
    program_name = name;
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is a failed write, like a full disk */
}

static int finish(exit_status status)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        abele_error_raise(ABELE_ERROR_FILE, "cannot write the output: %s", strerror(errno));
        status = STATUS_FAILED;
    }
    print_error();
    return (int)status;
}

int command_main(const command *only, int argc, char **argv)
{
    start(only->name);
    return finish(run_command_line(only, argc, argv));
}

int subcommand_main(const char *name, const char *summary, const command *const *commands, int argc,
                    char **argv)
{
    start(name);
    return finish(dispatch(summary, commands, argc - 1, argv + 1));
}
