/* `abele cache` */
#include "command.h"

#include <abele/binding.h>
#include <stdio.h>
#include <string.h>

enum { JSON };

static const command_option options[] = {
    [JSON] = {"json", 0, NULL, "write JSON instead of text"},
};

static exit_status print_json(const abele_system *system)
{
    char *directory = abele_json_quote(system->cache_directory);
    if (!directory)
        return STATUS_FAILED;
    printf("{\"directory\": %s, \"entries\": %zu, \"bytes\": %zu, \"limitBytes\": %zu}\n",
           *system->cache_directory ? directory : "null", system->cache_entries, system->cache_bytes,
           system->cache_limit_bytes);
    abele_free(directory);
    return STATUS_OK;
}

static exit_status print_text(const abele_system *system)
{
    printf("directory  %s\nentries    %zu\nsize       %s\nlimit      %s%s\n",
           *system->cache_directory ? system->cache_directory : "none; set HOME or ABELE_CACHE_DIR",
           system->cache_entries, size_in_words(system->cache_bytes).text,
           size_in_words(system->cache_limit_bytes).text, system->cache_limit_bytes ? "" : " (turned off)");
    return STATUS_OK;
}

static exit_status cache(const invocation *call)
{
    const char *action = call->operand_count ? call->operands[0] : "show";
    const bool clears = strcmp(action, "clear") == 0;
    if (!clears && strcmp(action, "show") != 0)
        return usage_error(call->command, "cache can show or clear, but not '%s'", action);
    abele_system system = {.struct_size = sizeof system};
    if ((clears && !abele_system_clear_cache()) || !abele_system_describe(&system))
        return STATUS_FAILED;
    return option_text(call, JSON) ? print_json(&system) : print_text(&system);
}

const command cache_command = {
    .name = "cache",
    .operands = "[show | clear]",
    .extra_operands = 1,
    .summary = "show or clear the cache of compiled codelets",
    .details =
        "Shows where compiled codelets are kept and how much room they take. 'clear' first removes\n"
        "them, and any that a killed process left unfinished, but no other files.\n"
        "\n"
        "Environment:\n"
        "  ABELE_CACHE_DIR           the cache; $XDG_CACHE_HOME/abele or ~/.cache/abele unless it is set\n"
        "  ABELE_CACHE_LIMIT         its size, such as 2G; 256M unless it is set, and 0 turns it off",
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .run = cache,
};
