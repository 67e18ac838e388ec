/* One estimated run of each program, phase by phase, as the model's clock sees it. */
#include "profile/writer.h"

typedef struct row {
    size_t step, starts;
    uint64_t phase, begin, end;
} row;

typedef struct recorder {
    ab_writer *writer;
    AB_ARRAY(row) rows;
    size_t allowance;
    bool is_cut;
} recorder;

/* A row that stands for what is left out grows, rather than being followed by another. */
static void leave_out(recorder *self, uint64_t begin, uint64_t end)
{
    const size_t count = self->rows.count;
    if (count > 0 && self->rows.items[count - 1].step == AB_ABSENT && self->rows.items[count - 1].phase == 0)
        self->rows.items[count - 1].end = AB_MAX(self->rows.items[count - 1].end, end);
    else
        AB_PUSH(&self->rows, (row){AB_ABSENT, ab_series_end(&self->writer->series, 1), 0, begin, end});
    self->is_cut = true;
}

static void note_phase(void *context, const ab_ipu_clock *clock, const ab_ipu_stage *stage,
                       const ab_ipu_phase *phase)
{
    recorder *self = context;
    if (phase->kind == AB_PHASE_PRELOAD)
        return;
    row next = {.step = self->writer->step_numbers[stage - clock->plan->stages.items], .begin = UINT64_MAX};
    for (const ab_ipu_load *load = phase->loads; load < phase->loads + phase->load_count; load++) {
        next.begin = AB_MIN(next.begin, clock->tiles[load->tile]);
        next.end = AB_MAX(next.end, ab_ipu_after(clock->tiles[load->tile], load->cycles));
    }
    if (phase->load_count == 0) { /* a meeting, which the clock has already passed */
        next.end = clock->time.cycles;
        next.begin = next.end - AB_MIN(phase->cycles, next.end);
    }
    if (next.step == AB_ABSENT || self->rows.count >= self->allowance) {
        leave_out(self, next.begin, next.end);
        return;
    }

    for (const ab_ipu_phase *earlier = stage->phases; earlier < phase; earlier++)
        next.phase += earlier->kind != AB_PHASE_PRELOAD;
    for (const ab_ipu_load *load = phase->loads; load < phase->loads + phase->load_count; load++)
        ab_series_fill(&self->writer->series, load->tile, clock->tiles[load->tile] - next.begin);
    next.starts = ab_series_end(&self->writer->series, 1);
    AB_PUSH(&self->rows, next);
}

static void note_skip(void *context, uint64_t begin, uint64_t end, uint64_t times)
{
    recorder *self = context;
    if (self->rows.count >= self->allowance)
        leave_out(self, begin, end);
    else
        AB_PUSH(&self->rows, (row){AB_ABSENT, ab_series_end(&self->writer->series, 1), times, begin, end});
}

static json_t *timeline_json(const recorder *self)
{
    json_t *step = json_array(), *phase = json_array(), *begin = json_array(), *end = json_array();
    json_t *starts = json_array();
    for (size_t r = 0; r < self->rows.count; r++) {
        const row *next = &self->rows.items[r];
        json_array_append_new(step, ab_index(next->step));
        ab_append_count(phase, (double)next->phase);
        ab_append_count(begin, (double)next->begin);
        ab_append_count(end, (double)next->end);
        ab_append_count(starts, (double)next->starts);
    }
    return AB_OBJECT({"step", step}, {"phase", phase}, {"begin", begin}, {"end", end}, {"starts", starts});
}

void ab_write_timelines(ab_writer *writer)
{
    const size_t programs = writer->plan->executable->programs.count;
    json_t *timelines = json_array();
    recorder self = {.writer = writer};
    for (size_t p = 0, left = writer->budget.timeline_rows; p < programs; p++) {
        /* A program may take half of what is left, so that the costly one need not come first. */
        self.allowance = p + 1 == programs ? left : left / 2;
        self.rows.count = 0;
        ab_ipu_estimate_observed(writer->plan, p, (ab_ipu_observer){note_phase, note_skip, &self});
        left -= AB_MIN(left, self.rows.count);
        json_array_append_new(timelines, timeline_json(&self));
    }
    if (self.is_cut)
        ab_writer_note_cut(writer,
                           "The timelines leave out steps that are not listed, and all after %s rows.",
                           ab_grouped(writer->budget.timeline_rows).text);
    free(self.rows.items);
    ab_writer_set(writer, "timelines", timelines);
}
