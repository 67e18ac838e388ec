/* `abele inspect` */
#include "command.h"

#include <stdio.h>

enum { JSON, TILE, CHECK };

static const command_option options[] = {
    [JSON] = {"json", 0, NULL, "write JSON instead of text"},
    [TILE] = {"tile", 't', "N", "show only this tile's memory and transfers"},
    [CHECK] = {"check", 0, NULL, "exit with status 3 if some tile is over its memory"},
};

static exit_status inspect(const invocation *call)
{
    abele_inspect_format format = ABELE_INSPECT_TEXT;
    size_t tile = ABELE_ALL_TILES;
    bool wants_check = false, fits = false;
    for (const given_option *option = call->options; option < call->options + call->option_count; option++) {
        if (option->index == JSON)
            format = ABELE_INSPECT_JSON;
        else if (option->index == CHECK)
            wants_check = true;
        else if (!parse_number(option->value, &tile))
            return usage_error(call->command, "--tile needs the number of a tile, not '%s'", option->value);
    }

    abele_executable *executable = abele_executable_load(call->operands[0]);
    char *description = abele_executable_inspect(executable, format, tile, &fits);
    abele_executable_release(executable);
    if (!print_and_free(description))
        return STATUS_FAILED;
    return wants_check && !fits ? STATUS_UNMET : STATUS_OK;
}

const command inspect_command = {
    .name = "inspect",
    .operands = "FILE",
    .operand_count = 1,
    .summary = "show a saved executable's tile memory and exchange schedules",
    .details =
        "Plans a saved executable for its IPU, and shows its inputs and outputs, each tile's memory map,\n"
        "and each exchange's transfers. None of the file's code is compiled or run.",
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .run = inspect,
};
