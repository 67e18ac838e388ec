/* The `abele` command. */
#include "command.h"

static const command *const commands[] = {
    &inspect_command, &run_command,   &launch_command, &report_command,
    &diff_command,    &cache_command, &doctor_command, NULL,
};

int main(int argc, char **argv)
{
    return subcommand_main("abele", "Inspects, runs and profiles tile-graph programs.", commands, argc, argv);
}
