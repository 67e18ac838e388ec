/* The `abele` command: finds the subcommand, parses its options, and reports how it went. */
#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const command *const commands[] = {&inspect_command, &run_command, NULL};

enum { MOST_OPTIONS = 16, FIRST_LONG_OPTION = 256, HELP_COLUMN = 28 };

exit_status usage_error(const command *used, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("abele: ", stderr);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nSee 'abele %s%s--help'.\n", used ? used->name : "", used ? " " : "");
    va_end(arguments);
    return STATUS_USAGE;
}

bool parse_number(const char *text, size_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return *text >= '0' && *text <= '9' && *end == '\0' && *number < SIZE_MAX;
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size > 0 ? size : 1);
    if (!memory)
        abele_error_raise(ABELE_ERROR_MEMORY, "there is no memory for %zu items of %zu bytes", count, size);
    return memory;
}

static exit_status print_overview(FILE *file, exit_status status)
{
    fputs("usage: abele COMMAND [OPTIONS] ...\n\n", file);
    for (const command *const *next = commands; *next; next++)
        fprintf(file, "  %-10s %s\n", (*next)->name, (*next)->summary);
    fputs(
        "\n'abele COMMAND --help' describes one, and 'abele --version' gives the version.\n"
        "The exit status is 0 for success, 1 for a bad file or a failed run, and 2 for a bad command line.\n",
        file);
    return status;
}

static exit_status print_help(const command *chosen)
{
    printf("usage: abele %s %s [OPTIONS]\n\n%s\n\n", chosen->name, chosen->operands, chosen->details);
    for (const command_option *option = chosen->options; option < chosen->options + chosen->option_count;
         option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
    return STATUS_OK;
}

/* `argv[0]` is the subcommand's name. `given` has room for an option in every character of the arguments. */
static exit_status parse_and_run(const command *chosen, int argc, char **argv, given_option *given)
{
    struct option table[MOST_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MOST_OPTIONS + 3] = ":h", *next_letter = letters + 2;
    for (size_t i = 0; i < chosen->option_count && i < MOST_OPTIONS; i++) {
        const command_option *option = &chosen->options[i];
        table[i + 1] = (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                                       option->letter ? option->letter : FIRST_LONG_OPTION + (int)i};
        if (option->letter)
            *next_letter++ = option->letter;
        if (option->letter && option->value)
            *next_letter++ = ':';
    }

    invocation call = {.command = chosen, .options = given};
    for (int code; (code = getopt_long(argc, argv, letters, table, NULL)) != -1;) {
        if (code == 'h')
            return print_help(chosen);
        if (code == ':')
            return usage_error(chosen, "%s needs a value", argv[optind - 1]);
        if (code == '?' && optopt > 0 && optopt < FIRST_LONG_OPTION && !strchr(letters + 1, optopt))
            return usage_error(chosen, "%s has no option '-%c'", chosen->name, optopt);
        if (code == '?')
            return usage_error(chosen, "%s has no option '%s'", chosen->name, argv[optind - 1]);
        size_t index = 0;
        while (table[index + 1].val != code)
            index++;
        given[call.option_count++] = (given_option){index, optarg};
    }

    const size_t operand_count = (size_t)(argc - optind);
    if (operand_count < chosen->operand_count)
        return usage_error(chosen, "%s needs %s", chosen->name, chosen->operands);
    if (operand_count > chosen->operand_count)
        return usage_error(chosen, "%s does not know what to do with '%s'", chosen->name,
                           argv[optind + (int)chosen->operand_count]);
    call.operands = argv + optind;
    return chosen->run(&call);
}

static exit_status dispatch(int argc, char **argv)
{
    if (argc == 0)
        return print_overview(stderr, STATUS_USAGE);
    if (strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0 || strcmp(*argv, "help") == 0)
        return print_overview(stdout, STATUS_OK);
    if (strcmp(*argv, "--version") == 0) {
        printf("abele %s\n", abele_version());
        return STATUS_OK;
    }

    const command *const *chosen = commands;
    while (*chosen && strcmp((*chosen)->name, *argv) != 0)
        chosen++;
    if (!*chosen)
        return usage_error(NULL, "there is no command '%s'", *argv);

    size_t characters = 0;
    for (int i = 0; i < argc; i++)
        characters += strlen(argv[i]);
    given_option *given = allocate(characters, sizeof *given);
    const exit_status status = given ? parse_and_run(*chosen, argc, argv, given) : STATUS_FAILED;
    free(given);
    return status;
}

int main(int argc, char **argv)
{
    exit_status status = dispatch(argc > 0 ? argc - 1 : 0, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        abele_error_raise(ABELE_ERROR_FILE, "cannot write the output: %s", strerror(errno));
        status = STATUS_FAILED;
    }
    abele_error error;
    if (abele_error_take(&error) != ABELE_OK)
        fprintf(stderr, "abele: %s\n", error.message);
    return (int)status;
}
