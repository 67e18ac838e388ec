/* `abele report` */
#include "command.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { OUTPUT };

static const command_option options[] = {
    [OUTPUT] = {"output", 'o', "PAGE", "write this file instead of report.html; - is standard output"},
};

static bool is_same_file(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static exit_status report(const invocation *call)
{
    const char *input = call->operands[0];
    const char *page = option_text(call, OUTPUT) ? option_text(call, OUTPUT) : "report.html";
    if (is_same_file(input, page))
        return usage_error(call->command, "the page would replace '%s'; name another file with -o", input);

    abele_profile *profile = abele_profile_load(input);
    const bool is_piped = strcmp(page, "-") == 0;
    const bool succeeded = is_piped ? print_and_free(abele_profile_render(profile, ABELE_PROFILE_PAGE))
                                    : abele_profile_save(profile, ABELE_PROFILE_PAGE, page) &&
                                          print_and_free(abele_profile_render(profile, ABELE_PROFILE_TEXT));
    if (succeeded && !is_piped)
        printf("\nWrote %s\n", page);
    abele_profile_destroy(profile);
    return succeeded ? STATUS_OK : STATUS_FAILED;
}

const command report_command = {
    .name = "report",
    .operands = "FILE",
    .operand_count = 1,
    .summary = "make an HTML report from a profile or a saved executable",
    .details =
        "Writes one self-contained page, and prints its findings. FILE is a profile, a folder that holds a\n"
        "profile.json, or a saved executable, none of whose code is compiled or run.",
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .run = report,
};
