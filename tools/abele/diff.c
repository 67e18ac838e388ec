/* `abele diff` */
#include "command.h"

#include <stdio.h>

enum { JSON };

static const command_option options[] = {
    [JSON] = {"json", 0, NULL, "write JSON, with every change, instead of text"},
};

static exit_status diff(const invocation *call)
{
    abele_profile *before = abele_profile_load(call->operands[0]);
    abele_profile *after = before ? abele_profile_load(call->operands[1]) : NULL;
    char *text =
        abele_profile_diff(before, after, option_text(call, JSON) ? ABELE_PROFILE_JSON : ABELE_PROFILE_TEXT);
    abele_profile_destroy(before);
    abele_profile_destroy(after);
    return print_and_free(text) ? STATUS_OK : STATUS_FAILED;
}

const command diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .operand_count = 2,
    .summary = "compare two profiles",
    .details = "Shows what changed in cycles, memory, host time and findings. Each operand is a profile, its "
               "folder\n"
               "or a saved executable, none of whose code is compiled or run.",
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .run = diff,
};
