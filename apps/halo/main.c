/* abele-halo: the nine-point average, with five ways to exchange its halos. This file turns the command line
 * into a job; strategies.c and stencil.c are the Abele program. */
#include "command_line.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_SIDE = 100, MOST_SIDE = 1 << 16, MOST_ITERATIONS = 1000000000 };

enum {
    STRATEGY,
    ITERATIONS,
    SIDE,
    IPUS,
    TILES,
    ARCHITECTURE,
    INPUT,
    OUTPUT,
    VERIFY,
    COMPARE,
    MODEL,
    DEBUG,
    COMPILE_ONLY,
    JSON
};

static const command_option options[] = {
    [STRATEGY] = {"strategy", 'h', "NAME", "how halos are exchanged (implicit)"},
    [ITERATIONS] = {"num-iters", 'n', "N", "iterations, of two steps each (1)"},
    [SIDE] = {"block-size", 'b', "N", "the side of a tile's block (100, or more if the input needs it)"},
    [IPUS] = {"num-ipus", 0, "N", "1 to 64 (1)"},
    [TILES] = {"tiles", 0, "N", "tiles of each IPU (all)"},
    [ARCHITECTURE] = {"arch", 0, "NAME", "ipu1, ipu2, bow or ipu21 (ipu2)"},
    [INPUT] = {"input", 'i', "FILE", "the grid to start from, as .png or .npy"},
    [OUTPUT] = {"output", 'o', "FILE", "where the result goes, as .png or .npy"},
    [VERIFY] = {"verify", 0, NULL, "check every cell against a plain loop"},
    [COMPARE] = {"compare", 0, NULL, "run all five strategies, and check that they agree"},
    [MODEL] = {"ipu-model", 'm', NULL, "run on the IPU model, and print its figures"},
    [DEBUG] = {"debug", 'd', NULL, "print the engine's summary of memory and cycles"},
    [COMPILE_ONLY] = {"compile-only", 0, NULL,
                      "save the executable as the output (graph.exe), and do not run it"},
    [JSON] = {"json", 0, NULL, "print JSON instead of text"}};

static bool has(const invocation *call, size_t option)
{
    return option_text(call, option) != NULL;
}

/* ---- From the command line to a job ---- */

static exit_status check_combination(const invocation *call)
{
    for (size_t option = VERIFY; option <= COMPARE; option++)
        if (has(call, COMPILE_ONLY) && has(call, option))
            return usage_error(call->command, "--%s needs a run, so it cannot go with --compile-only",
                               options[option].name);
    if (has(call, COMPARE) && has(call, STRATEGY))
        return usage_error(call->command, "--compare runs every strategy, so it cannot go with --strategy");
    for (size_t option = INPUT; option <= OUTPUT; option++) {
        const char *path = option_text(call, option);
        const bool is_grid = option == INPUT || !has(call, COMPILE_ONLY);
        if (path && field_knows_format(path) != is_grid)
            return usage_error(call->command,
                               is_grid ? "--%s needs a name that ends in .png or .npy, not '%s'"
                                       : "with --compile-only, --%s is an executable, so it cannot be '%s'",
                               options[option].name, path);
    }
    return STATUS_OK;
}

static exit_status choose_target(const invocation *call, job *work)
{
    static const char *const architectures[] = {"ipu2", "ipu1", "bow", "ipu21", NULL};
    tiling *grid = &work->grid;
    size_t architecture = 0;
    if (!option_choice(call, ARCHITECTURE, architectures, &architecture) ||
        !option_number(call, IPUS, 1, ABELE_MAX_IPUS, &grid->ipus))
        return STATUS_USAGE;
    work->target = abele_target_create(architectures[architecture], grid->ipus);
    grid->tiles_per_ipu = abele_target_get(work->target, ABELE_TARGET_TILES_PER_IPU);
    if (!option_number(call, TILES, 2, grid->tiles_per_ipu, &grid->tiles_per_ipu))
        return STATUS_USAGE;
    return abele_target_set(work->target, ABELE_TARGET_TILES_PER_IPU, grid->tiles_per_ipu) ? STATUS_OK
                                                                                           : STATUS_FAILED;
}

/* An input decides the grid's shape. Without one, the grid is two blocks wide and uses all the tiles. */
static exit_status choose_grid(const invocation *call, job *work)
{
    tiling *grid = &work->grid;
    const size_t tiles = grid->ipus * grid->tiles_per_ipu, asked = grid->side;
    const char *input = option_text(call, INPUT), *output = option_text(call, OUTPUT);
    work->input = (field){{tiles / 2 * grid->side, 2 * grid->side}, .channels = 1};
    if ((input && !field_read(input, &work->input)) ||
        (output && field_knows_format(output) && !field_can_write(output, &work->input)))
        return STATUS_FAILED;

    memcpy(grid->shape, work->input.shape, sizeof grid->shape);
    while (block_count(grid) > tiles)
        grid->side++;
    if (has(call, SIDE) && grid->side > asked)
        return usage_error(call->command,
                           "the %zu x %zu cells of '%s' make more blocks of %zu than the %zu tiles; use a "
                           "--block-size of %zu, or more IPUs",
                           grid->shape[Y], grid->shape[X], input, asked, tiles, grid->side);
    return STATUS_OK;
}

static bool choose_strategy(const invocation *call, size_t *choice)
{
    const char *names[STRATEGY_COUNT + 1] = {0};
    for (size_t s = 0; s < STRATEGY_COUNT; s++)
        names[s] = strategies[s].name;
    return option_choice(call, STRATEGY, names, choice);
}

/* ---- Doing it ---- */

static exit_status compile_only(const invocation *call, const strategy *way, report *out)
{
    const job *work = out->work;
    const char *path = has(call, OUTPUT) ? option_text(call, OUTPUT) : "graph.exe";
    abele_executable *executable = stencil_compile(work->target, &work->grid, way, work->iterations, 0);
    out->saved = abele_executable_save(executable, path) ? path : NULL;
    abele_executable_release(executable);
    return out->saved ? STATUS_OK : STATUS_FAILED;
}

/* Gives `expected` the plain loop's result. */
static bool run_plain_loop(const job *work, field *expected)
{
    if (work->input.values)
        memcpy(expected->values, work->input.values,
               field_area(expected) * expected->channels * sizeof(float));
    else
        field_number_blocks(expected, &work->grid);
    return field_average(expected, STEPS_PER_ITERATION * work->iterations);
}

/* Runs `count` strategies. Their results are compared with `expected` if that has values: those of the plain
 * loop, or else room for the first strategy's. */
static exit_status run_each(const invocation *call, const strategy *ways, size_t count, field *found,
                            field *expected, report *out)
{
    exit_status status = STATUS_OK;
    for (size_t s = 0; s < count; s++) {
        const bool is_standard = s == 0 && expected->values && !has(call, VERIFY);
        outcome *result = &out->outcomes[out->count++];
        if (!run_strategy(out->work, &ways[s], is_standard ? expected : found, result))
            return STATUS_FAILED;
        if (expected->values && !is_standard)
            result->verdict = field_equals(found, expected, ways[s].name) ? SAME : DIFFERENT;
        if (!has(call, JSON))
            report_outcome(out, result);
        if (result->verdict == DIFFERENT) {
            print_error();
            status = STATUS_UNMET;
        }
    }
    return status;
}

/* Memory that is not yet touched counts as free, so grids that each fit could together have the process
 * killed. The tiles hold two grids of one channel, and the host `copies` of all channels. */
static bool check_memory(const field *grid, size_t copies)
{
    abele_system system = {.struct_size = sizeof system, .free_memory_bytes = SIZE_MAX};
    if (!abele_system_describe(&system))
        abele_error_take(NULL); /* The engine reports what matters to it. */
    const size_t bytes = (2 + copies * grid->channels) * field_area(grid) * sizeof *grid->values;
    if (bytes > system.free_memory_bytes)
        abele_error_raise(
            ABELE_ERROR_MEMORY,
            "a grid of %zu x %zu cells needs %zu bytes of memory in all, and %zu are free; use a smaller one",
            grid->shape[Y], grid->shape[X], bytes, system.free_memory_bytes);
    return bytes <= system.free_memory_bytes;
}

static exit_status run_and_save(const invocation *call, const strategy *way, report *out)
{
    const bool compares = has(call, COMPARE), verifies = has(call, VERIFY);
    const char *path = option_text(call, OUTPUT);
    field found = out->work->input, expected = found;
    found.values = expected.values = NULL;
    out->checked_by = verifies ? "the plain loop" : compares ? way->name : NULL;

    exit_status status = STATUS_FAILED;
    const size_t copies = out->checked_by ? 2 : path ? 1 : 0;
    if (check_memory(&found, copies) && (copies < 1 || field_allocate(&found)) &&
        (copies < 2 || field_allocate(&expected)) && (!verifies || run_plain_loop(out->work, &expected)))
        status = run_each(call, way, compares ? STRATEGY_COUNT : 1, &found, &expected, out);
    if (status == STATUS_OK && path) {
        status = field_write(path, &found) ? STATUS_OK : STATUS_FAILED;
        out->saved = path;
    }
    free(found.values);
    free(expected.values);
    return status;
}

static exit_status carry_out(const invocation *call, const job *work, const strategy *way)
{
    report out = {.work = work};
    if (!has(call, JSON))
        report_heading(&out);
    const exit_status status = (has(call, COMPILE_ONLY) ? compile_only : run_and_save)(call, way, &out);
    if (status != STATUS_FAILED)
        (has(call, JSON) ? report_json : report_ending)(&out);
    return status;
}

static exit_status run(const invocation *call)
{
    job work = {.grid = {.side = USUAL_SIDE, .ipus = 1},
                .iterations = 1,
                .on_model = has(call, MODEL),
                .wants_model = has(call, MODEL) || has(call, COMPARE)};
    if (has(call, DEBUG))
        work.summary_stream = has(call, JSON) ? stderr : stdout;
    size_t choice = 0;
    if (!choose_strategy(call, &choice) ||
        !option_number(call, ITERATIONS, 0, MOST_ITERATIONS, &work.iterations) ||
        !option_number(call, SIDE, 1, MOST_SIDE, &work.grid.side))
        return STATUS_USAGE;

    exit_status status = check_combination(call);
    status = status ? status : choose_target(call, &work);
    status = status ? status : choose_grid(call, &work);
    status = status ? status : carry_out(call, &work, &strategies[choice]);
    free(work.input.values);
    abele_target_destroy(work.target);
    return status;
}

int main(int argc, char **argv)
{
    static const command halo = {
        .name = "abele-halo",
        .summary = "average a grid on tiles, with five ways to exchange halos",
        .details =
            "Replaces each cell of a grid by the mean of its 3 x 3 neighbourhood, again and again, with a "
            "block\n"
            "on each tile. Cells beyond the edge are zero. Without an input, the grid is two blocks wide "
            "and\n"
            "each block begins with its own number.\n\n"
            "Strategies:\n"
            "  implicit                      vertices read their neighbours' cells, and the compiler moves "
            "them\n"
            "  explicitManyTensors           a variable for each block and its halo; eight copies for each "
            "block\n"
            "  explicitOneTensor             the same in one variable\n"
            "  explicitOneTensor2Wave        one variable; rows first, and then columns with their corners\n"
            "  explicitOneTensorGroupedDirs  one variable; the copies in order of their direction\n\n"
            "The exit status is 0 for success, 1 for a bad file or a failed run, 2 for a bad command line,\n"
            "and 3 if --verify or --compare finds a difference.",
        .option_count = sizeof options / sizeof *options,
        .options = options,
        .run = run};
    return command_main(&halo, argc, argv);
}
