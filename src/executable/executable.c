/* An executable's life, and what can be asked of one without running it. */
#include "executable/executable.h"

#include "base/error.h"
#include "base/stack.h"
#include "codelet/module.h"

#include <abele/binding.h>
#include <inttypes.h>

abele_executable *ab_executable_create(void)
{
    abele_executable *executable = AB_NEW(abele_executable, 1);
    atomic_init(&executable->references, 1);
    executable->random_state = AB_ABSENT;
    return executable;
}

abele_executable *abele_executable_retain(abele_executable *executable)
{
    if (executable)
        atomic_fetch_add(&executable->references, 1);
    return executable;
}

void abele_executable_release(abele_executable *executable)
{
    if (!executable || atomic_fetch_sub(&executable->references, 1) > 1)
        return;
    for (size_t i = 0; i < executable->vertex_types.count; i++)
        ab_module_release(executable->vertex_types.items[i].module);
    free(executable->options.items);
    free(executable->variables.items);
    free(executable->initialisers.items);
    free(executable->vertex_types.items);
    free(executable->sets.items);
    free(executable->host_reads.items);
    free(executable->host_writes.items);
    free(executable->streams.items);
    free(executable->remote_buffers.items);
    free(executable->host_functions.items);
    free(executable->steps.items);
    free(executable->programs.items);
    ab_arena_free(&executable->arena);
    free(executable);
}

const abele_target *abele_executable_target(const abele_executable *executable)
{
    return executable ? &executable->target : NULL;
}

uint32_t ab_variable_add(abele_executable *executable, ab_variable variable)
{
    if (variable.kind == AB_VARIABLE_RANDOM_STATE)
        executable->random_state = executable->variables.count;
    AB_PUSH(&executable->variables, variable);
    return (uint32_t)executable->variables.count - 1;
}

bool ab_executable_fits_stack(const abele_executable *executable)
{
    return ab_stack_allows(executable->depth, "a program");
}

size_t ab_executable_tiles(const abele_executable *executable)
{
    return executable->target.values[ABELE_TARGET_TILES] / executable->replica_count;
}

bool abele_executable_fits(const abele_executable *executable, const abele_target *device)
{
    if (!ab_given(executable) || !ab_given(device))
        return false;
    const uint64_t *wanted = executable->target.values, *offered = device->values;
    if (wanted[ABELE_TARGET_IPUS] == offered[ABELE_TARGET_IPUS] &&
        wanted[ABELE_TARGET_TILES] == offered[ABELE_TARGET_TILES])
        return true;
    return ab_fail(
        ABELE_ERROR_TARGET,
        "the executable was compiled for %" PRIu64 " x %" PRIu64 " tiles (%s), but the device has %" PRIu64
        " x %" PRIu64 " (%s); build the graph for the device's target",
        wanted[ABELE_TARGET_IPUS], wanted[ABELE_TARGET_TILES_PER_IPU], executable->target.architecture,
        offered[ABELE_TARGET_IPUS], offered[ABELE_TARGET_TILES_PER_IPU], device->architecture);
}

abele_print_format abele_print_format_default(void)
{
    return (abele_print_format){.summarise_above = 1000,
                                .edge_items = 3,
                                .line_width = 75,
                                .digits = 8,
                                .float_style = ABELE_FLOAT_AUTO,
                                .separator = ' ',
                                .open_bracket = '[',
                                .close_bracket = ']'};
}

const char *ab_step_kind_name(ab_step_kind kind)
{
    static const char *const names[] = {[AB_STEP_COPY] = "copy",
                                        [AB_STEP_EXECUTE] = "compute set",
                                        [AB_STEP_KERNEL] = "kernel",
                                        [AB_STEP_WRITE_UNDEF] = "write undef",
                                        [AB_STEP_SYNC] = "sync",
                                        [AB_STEP_SEQUENCE] = "sequence",
                                        [AB_STEP_REPEAT] = "repeat",
                                        [AB_STEP_WHILE] = "while",
                                        [AB_STEP_IF] = "if",
                                        [AB_STEP_SWITCH] = "switch",
                                        [AB_STEP_ABORT] = "abort",
                                        [AB_STEP_CYCLE_STAMP] = "cycle stamp",
                                        [AB_STEP_COUNT_CYCLES] = "cycle count",
                                        [AB_STEP_RECEIVE] = "receive",
                                        [AB_STEP_SEND] = "send",
                                        [AB_STEP_LOAD_ROWS] = "load rows",
                                        [AB_STEP_STORE_ROWS] = "store rows",
                                        [AB_STEP_CALL_HOST] = "host call",
                                        [AB_STEP_PRINT] = "print",
                                        [AB_STEP_COLLECTIVE] = "collective"};
    return names[kind];
}
