#include "report.h"

#include "json_output.h"

#include <inttypes.h>

static double cells_per_second(const job *work, const outcome *result)
{
    const double cells = (double)(field_area(&work->input) * work->input.channels);
    return result->run_seconds > 0
               ? cells * (double)STEPS_PER_ITERATION * (double)work->iterations / result->run_seconds
               : 0;
}

static bool fits(const job *work, const outcome *result)
{
    return result->tile_bytes <= abele_target_get(work->target, ABELE_TARGET_BYTES_PER_TILE);
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void report_heading(const report *self)
{
    const job *work = self->work;
    const tiling *grid = &work->grid;
    printf("%zu x %zu cells", grid->shape[Y], grid->shape[X]);
    if (work->input.channels > 1)
        printf(" in %zu channels", work->input.channels);
    printf(", as %zu x %zu blocks of %zu on %zu IPU%s (%s); %zu iteration%s of %d steps\n",
           blocks_along(grid, Y), blocks_along(grid, X), grid->side, grid->ipus, plural(grid->ipus),
           abele_target_architecture(work->target), work->iterations, plural(work->iterations),
           STEPS_PER_ITERATION);
    fflush(stdout);
}

void report_outcome(const report *self, const outcome *result)
{
    const bool has_model = self->work->wants_model;
    if (result == self->outcomes || self->work->summary_stream)
        printf("\n%-28s %8s %8s %8s%s%s\n", "strategy", "build s", "run s", "Gcell/s",
               has_model ? "   IPU cycles  halo cycles  exchanges/step  tile bytes" : "",
               self->checked_by ? "  bits" : "");
    printf("%-28s %8.3f %8.3f %8.2f", result->strategy, result->build_seconds, result->run_seconds,
           1e-9 * cells_per_second(self->work, result));
    if (has_model)
        printf(" %12.0f %12.0f %15g %11" PRIu64, result->cycles, result->halo_cycles,
               result->exchanges_per_step, result->tile_bytes);
    static const char *const verdicts[] = {[UNCHECKED] = "", [SAME] = "  same", [DIFFERENT] = "  DIFFERENT"};
    printf("%s%s\n", verdicts[result->verdict], has_model && !fits(self->work, result) ? "  (overfull)" : "");
    fflush(stdout);
}

void report_ending(const report *self)
{
    if (self->checked_by)
        printf("\nEvery cell was compared with that of %s.\n", self->checked_by);
    if (self->saved)
        printf("Wrote %s.\n", self->saved);
}

static json_t *outcome_json(const job *work, const outcome *result)
{
    json_t *model = !work->wants_model
                        ? NULL
                        : json_pack("{sIsIsIsIsb}", "cycles", (json_int_t)result->cycles, "haloCycles",
                                    (json_int_t)result->halo_cycles, "exchangesPerStep",
                                    (json_int_t)result->exchanges_per_step, "tileBytes",
                                    (json_int_t)result->tile_bytes, "fits", fits(work, result));
    json_t *same = result->verdict == UNCHECKED ? NULL : json_boolean(result->verdict == SAME);
    return json_pack("{sssfsfsfso?so?}", "strategy", result->strategy, "buildSeconds", result->build_seconds,
                     "runSeconds", result->run_seconds, "cellsPerSecond", cells_per_second(work, result),
                     "model", model, "sameBits", same);
}

void report_json(const report *self)
{
    const job *work = self->work;
    const tiling *grid = &work->grid;
    json_t *runs = json_array();
    for (size_t i = 0; i < self->count; i++)
        json_array_append_new(runs, outcome_json(work, &self->outcomes[i]));
    print_json(json_pack("{sssIs[II]sIs[II]sIsIso?ss?so}", "architecture",
                         abele_target_architecture(work->target), "ipus", (json_int_t)grid->ipus, "shape",
                         (json_int_t)grid->shape[Y], (json_int_t)grid->shape[X], "channels",
                         (json_int_t)work->input.channels, "blocks", (json_int_t)blocks_along(grid, Y),
                         (json_int_t)blocks_along(grid, X), "blockSize", (json_int_t)grid->side, "iterations",
                         (json_int_t)work->iterations, "output", text_json(self->saved), "comparedWith",
                         self->checked_by, "runs", runs));
}
