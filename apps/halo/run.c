#include "run.h"

#include "progress.h"

/* The iterations run in laps, so that progress can be shown between them. A lap is long enough to be blocked
 * in time, and on a large grid takes a good part of a second. */
enum { LEAST_LAP = 20, MOST_LAP = 1000, CELL_ITERATIONS_PER_LAP = 1 << 29 };

typedef struct laps {
    size_t length, count, rest;
} laps;

static laps laps_of(const job *work)
{
    const size_t wanted = LEAST_LAP + CELL_ITERATIONS_PER_LAP / field_area(&work->input),
                 length = wanted < MOST_LAP ? wanted : MOST_LAP;
    if (work->iterations < 2 * length)
        return (laps){work->iterations, 1, 0};
    for (size_t even = length; even < 2 * length; even++) /* with no rest there is one loop fewer to plan */
        if (work->iterations % even == 0)
            return (laps){even, work->iterations / even, 0};
    return (laps){length, work->iterations / length, work->iterations % length};
}

static bool iterate(abele_engine *engine, laps plan, progress *meter, size_t done)
{
    for (size_t lap = 1; lap <= plan.count; lap++) {
        if (!abele_engine_run(engine, PROGRAM_LAP))
            return false;
        progress_update(meter, done + lap * plan.length);
    }
    return plan.rest == 0 || abele_engine_run(engine, PROGRAM_REST);
}

static bool run_channels(abele_engine *engine, const job *work, laps plan, field *output, outcome *result)
{
    const size_t area = field_area(&work->input), bytes = area * sizeof(float);
    progress meter = progress_start("iterations", work->input.channels * work->iterations);
    bool ok = abele_engine_run(engine, PROGRAM_FILL);
    for (size_t c = 0; ok && c < work->input.channels; c++) {
        ok = !work->input.values || abele_engine_write(engine, "cells", work->input.values + c * area, bytes);
        const double start = seconds_now();
        ok = ok && iterate(engine, plan, &meter, c * work->iterations);
        result->run_seconds += seconds_now() - start;
        ok = ok && (!output->values || abele_engine_read(engine, "cells", output->values + c * area, bytes));
    }
    progress_clear(&meter);
    return ok;
}

static bool read_cycles(const abele_profile *profile, int program, double *cycles)
{
    char path[64];
    snprintf(path, sizeof path, "programs/%d/time/cycles", program);
    return abele_profile_number(profile, path, cycles);
}

static bool ask_model(abele_engine *engine, const job *work, laps plan, outcome *result)
{
    abele_profile *profile = abele_engine_profile(engine);
    double lap = 0, rest = 0, exchanges = 0;
    uint64_t *bytes = NULL;
    const ptrdiff_t tiles = abele_profile_series(profile, "memory/bytes", &bytes);
    const bool ok = tiles >= 0 && read_cycles(profile, PROGRAM_LAP, &lap) &&
                    (plan.rest == 0 || read_cycles(profile, PROGRAM_REST, &rest)) &&
                    abele_profile_number(profile, "graph/exchanges", &exchanges);
    result->cycles = (double)work->input.channels * ((double)plan.count * lap + rest);
    const double steps = (double)(work->input.channels * work->iterations * STEPS_PER_ITERATION);
    result->halo_cycles = result->cycles - steps * (double)stencil_compute_cycles(work->target, &work->grid);
    result->exchanges_per_step = exchanges / (double)STEPS_PER_ITERATION;
    for (ptrdiff_t tile = 0; tile < tiles; tile++)
        result->tile_bytes = bytes[tile] > result->tile_bytes ? bytes[tile] : result->tile_bytes;
    abele_free(bytes);
    abele_profile_destroy(profile);
    return ok;
}

static bool print_summary(const abele_engine *engine, FILE *stream)
{
    char *summary = abele_engine_summary(engine);
    if (!summary)
        return false;
    fprintf(stream, "%s\n", summary);
    abele_free(summary);
    return true;
}

bool run_strategy(const job *work, const strategy *way, field *output, outcome *result)
{
    const laps plan = laps_of(work);
    const abele_settings settings = {.struct_size = sizeof settings,
                                     .option_count = work->on_model,
                                     .options = &(abele_option){"abele.mode", "model"}};
    const double start = seconds_now();
    abele_engine *engine = abele_engine_create(
        stencil_compile(work->target, &work->grid, way, plan.length, plan.rest), &settings);
    *result = (outcome){.strategy = way->name, .build_seconds = seconds_now() - start};

    const bool ok = run_channels(engine, work, plan, output, result) &&
                    (!work->wants_model || ask_model(engine, work, plan, result)) &&
                    (!work->summary_stream || print_summary(engine, work->summary_stream));
    abele_engine_destroy(engine);
    return ok;
}
