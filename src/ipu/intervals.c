/* How many tiles do what, over the cycles of one estimated run. */
#include <abele/inspect.h>

#include "base/error.h"
#include "base/text.h"
#include "ipu/clock.h"

#include <inttypes.h>

typedef enum column { COMPUTE, EXCHANGE, EXTRAPOLATED, COLUMNS } column;

typedef struct change {
    uint64_t cycle;
    column column;
    int step;
} change;

typedef AB_ARRAY(change) changes;

static void add_span(changes *all, column counted, uint64_t begin, uint64_t end)
{
    AB_PUSH(all, (change){begin, counted, 1});
    AB_PUSH(all, (change){end, counted, -1});
}

static void note_phase(void *context, const ab_ipu_clock *clock, const ab_ipu_stage *stage,
                       const ab_ipu_phase *phase)
{
    (void)stage;
    const column counted =
        phase->kind == AB_PHASE_EXCHANGE || phase->kind == AB_PHASE_HOST ? EXCHANGE : COMPUTE;
    for (const ab_ipu_load *load = phase->loads; load < phase->loads + phase->load_count; load++)
        add_span(context, counted, clock->tiles[load->tile],
                 ab_ipu_after(clock->tiles[load->tile], load->cycles));
}

static void note_skip(void *context, uint64_t begin, uint64_t end, uint64_t times)
{
    (void)times;
    add_span(context, EXTRAPOLATED, begin, end);
}

static int compare_changes(const void *a, const void *b)
{
    return AB_COMPARE(((const change *)a)->cycle, ((const change *)b)->cycle);
}

static void write_rows(FILE *out, const changes *sorted, size_t tiles)
{
    ptrdiff_t counts[COLUMNS] = {0};
    uint64_t begin = 0;
    for (size_t i = 0; i < sorted->count; i++) {
        const change next = sorted->items[i];
        if (next.cycle > begin && counts[EXTRAPOLATED] == 0)
            fprintf(out, "%" PRIu64 ",%" PRIu64 ",%td,%td,%td\n", begin, next.cycle, counts[COMPUTE],
                    counts[EXCHANGE], (ptrdiff_t)tiles - counts[COMPUTE] - counts[EXCHANGE]);
        begin = next.cycle;
        counts[next.column] += next.step;
    }
}

char *abele_executable_intervals(const abele_executable *executable, size_t program)
{
    if (!ab_given(executable) || !ab_ipu_can_plan(executable))
        return NULL;
    if (program >= executable->programs.count)
        return ab_fail(ABELE_ERROR_INDEX, "there is no program %zu: the executable has %zu, numbered from 0",
                       program, executable->programs.count);

    ab_ipu_plan *plan = ab_ipu_plan_create(executable);
    if (!plan)
        return NULL;
    changes all = {0};
    const ab_ipu_time time =
        ab_ipu_estimate_observed(plan, program, (ab_ipu_observer){note_phase, note_skip, &all});
    AB_PUSH(&all, (change){.cycle = time.cycles}); /* a run may end in a sync */
    qsort(all.items, all.count, sizeof *all.items, compare_changes);

    ab_text text;
    FILE *out = ab_text_open(&text);
    fputs("begin,end,compute,exchange,sync\n", out);
    write_rows(out, &all, plan->tile_count);
    free(all.items);
    ab_ipu_plan_destroy(plan);
    return ab_text_close(&text);
}
