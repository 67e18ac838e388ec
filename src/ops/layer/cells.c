/* See cells.h. Changing how cells are chosen may change how sums are rounded. */
#include "ops/layer/cells.h"

#include "base/integers.h"

enum {
    /* In floats. A cell's weights, input and output stay in a core's cache together. */
    MOST_WEIGHTS = 1 << 17,
    MOST_INPUTS = 1 << 17,
    MOST_OUTPUTS = 1 << 16,

    /* The library works on so many output channels at a time, or on a multiple of the smaller number. */
    CHANNEL_BLOCK = 64,
    CHANNEL_VECTOR = 16,

    /* Cells are halved for the sake of threads until there are so many, while they have work enough. */
    ENOUGH_CELLS = 16,
    FEWEST_TO_HALVE = 48, /* positions */
    WORK_TO_HALVE = 1 << 22,
    WORK_TO_SHARE = 1 << 19
};

static size_t cell_count(const abele_space *cells)
{
    size_t count = 1;
    for (size_t d = 0; d < AB_CELL_RANK; d++)
        count *= ab_divide_up(cells->extents[d], cells->grains[d]);
    return count;
}

static size_t half_of_outs(const abele_space *cells)
{
    const size_t outs = cells->grains[AB_CELL_OUTS];
    const bool is_by_blocks = cells->extents[AB_CELL_OUTS] % CHANNEL_BLOCK == 0 && outs > CHANNEL_BLOCK;
    return ab_round_up(ab_divide_up(outs, 2), is_by_blocks ? CHANNEL_BLOCK : CHANNEL_VECTOR);
}

/* Each cell reads its weights anew, so the more those are, the more positions it needs. */
static size_t least_positions(size_t weights)
{
    return weights > MOST_WEIGHTS / 2 ? 192 : weights > MOST_WEIGHTS / 8 ? 96 : 16;
}

/* Returns false if the cells are as they should be. */
static bool halve_cells(const ab_layer_sizes *sizes, abele_space *cells)
{
    const size_t *output = sizes->shapes[AB_OUTPUT], *filter = sizes->shapes[AB_WEIGHTS];
    size_t *images = &cells->grains[AB_CELL_IMAGES], *rows = &cells->grains[AB_CELL_ROWS],
           *outs = &cells->grains[AB_CELL_OUTS];
    const size_t groups = output[AB_GROUP], row = ab_field_places(output) / output[AB_FIELD],
                 positions = *images * *rows * row, count = cell_count(cells),
                 weights = groups * *outs * filter[AB_CHANNEL] * ab_field_places(filter);
    const double work = (double)(positions * *outs) * cells->operations;
    const bool is_large = positions * groups * *outs > MOST_OUTPUTS,
               has_large_input = positions * groups * filter[AB_CHANNEL] > MOST_INPUTS,
               is_alone = count == 1 && work > (double)WORK_TO_SHARE,
               are_few = is_alone || (count < ENOUGH_CELLS && work > (double)WORK_TO_HALVE),
               can_halve_outs = groups == 1 && *outs >= (is_alone ? 1 : 2) * (size_t)CHANNEL_BLOCK;
    /* Cells of unequal sizes would leave threads waiting. */
    size_t *outer = *images > 1 ? images : rows;
    const bool halves_evenly = *outer % 2 == 0 || *outer > ENOUGH_CELLS,
               has_positions = *outer > 1 && positions / 2 >= least_positions(weights);

    /* A filter of several taps uses its input often enough to do with half a block. */
    const bool overflows_cache = groups == 1 && *outs >= CHANNEL_BLOCK && ab_field_places(filter) > 1 &&
                                 weights > 2 * (size_t)MOST_WEIGHTS;

    const bool must_halve_outs = overflows_cache || (can_halve_outs && weights > MOST_WEIGHTS),
               prefers_outer = has_positions && (is_large || has_large_input || (are_few && halves_evenly)),
               takes_outs = can_halve_outs && (is_large || are_few),
               takes_outer =
                   *outer > 1 && are_few && (is_alone || halves_evenly) && positions >= FEWEST_TO_HALVE;
    if (must_halve_outs || (takes_outs && !prefers_outer))
        *outs = half_of_outs(cells);
    else if (prefers_outer || takes_outer)
        *outer = ab_divide_up(*outer, 2);
    else
        return false;
    return true;
}

abele_space ab_cells_of(const ab_layer_sizes *sizes)
{
    const size_t *output = sizes->shapes[AB_OUTPUT], *filter = sizes->shapes[AB_WEIGHTS];
    /* With one channel to a group, each multiplication needs a load of its own. */
    const double depth =
        (double)(filter[AB_CHANNEL] * ab_field_places(filter)) * (filter[AB_CHANNEL] == 1 ? 3 : 1);
    abele_space cells = {AB_CELL_RANK,
                         {output[AB_IMAGE], output[AB_FIELD], output[AB_CHANNEL]},
                         {output[AB_IMAGE], output[AB_FIELD], output[AB_CHANNEL]},
                         (double)output[AB_GROUP] * depth / ab_phase_count(sizes)};
    while (halve_cells(sizes, &cells))
        continue;
    cells.operations *= (double)(output[AB_FIELD + 1] * output[AB_FIELD + 2]);
    return cells;
}

abele_box ab_cell_at(const abele_space *cells, const size_t *begin)
{
    abele_box cell = {0};
    for (size_t d = 0; d < AB_CELL_RANK; d++) {
        cell.begin[d] = begin[d];
        cell.end[d] = AB_MIN(begin[d] + cells->grains[d], cells->extents[d]);
    }
    return cell;
}

bool ab_cell_next(const abele_space *cells, const abele_box *box, abele_box *cell)
{
    size_t begin[] = {cell->begin[AB_CELL_IMAGES], cell->end[AB_CELL_ROWS], cell->begin[AB_CELL_OUTS]};
    if (begin[AB_CELL_ROWS] >= box->end[AB_CELL_ROWS]) {
        begin[AB_CELL_ROWS] = box->begin[AB_CELL_ROWS];
        begin[AB_CELL_IMAGES] = cell->end[AB_CELL_IMAGES];
    }
    *cell = ab_cell_at(cells, begin);
    return begin[AB_CELL_IMAGES] < box->end[AB_CELL_IMAGES];
}

/* ---- Phases ---- */

/* After so many steps of that length, a slide is at an entry of the input again. */
static int64_t period_of(const ab_slide *slide, int64_t step)
{
    return slide->dilation == 1
               ? 1
               : slide->dilation / (int64_t)ab_gcd((size_t)slide->dilation, (size_t)labs(step));
}

double ab_phase_count(const ab_layer_sizes *sizes)
{
    double count = 1;
    for (size_t d = 0; d < AB_MOST_FIELDS; d++)
        count *= (double)period_of(&sizes->slides[d], sizes->slides[d].per_output);
    return count;
}

double ab_phase_most_inputs(const ab_layer_sizes *sizes, const abele_space *cells)
{
    const size_t *filter = sizes->shapes[AB_WEIGHTS];
    double count = (double)(cells->grains[AB_CELL_IMAGES] * filter[AB_GROUP] * filter[AB_CHANNEL]);
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        const ab_slide *slide = &sizes->slides[d];
        const int64_t outputs =
                          (int64_t)(d ? sizes->shapes[AB_OUTPUT][AB_FIELD + d] : cells->grains[AB_CELL_ROWS]),
                      reach = (outputs - 1 + period_of(slide, slide->per_output)) * slide->per_output +
                              (int64_t)(filter[AB_FIELD + d] - 1) * labs(slide->per_tap);
        const int64_t entries = reach / slide->dilation;
        count *= (double)entries;
    }
    return count;
}

/* Finds the phase's outputs within [begin, end), and its taps in the order in which they meet the input.
 * Returns the entry of the input that the first of each meet, which may be outside it. */
static int64_t choose_taps(const ab_slide *slide, size_t taps, int64_t phase, abele_span outputs,
                           struct ab_phase_axis *axis, struct ab_dnn_axis *sizes)
{
    const int64_t period = period_of(slide, slide->per_output), tap_period = period_of(slide, slide->per_tap);
    const int64_t begin = AB_MAX((int64_t)outputs.begin - slide->begin, 0),
                  end = AB_MIN((int64_t)outputs.end, slide->end) - slide->begin,
                  first = begin + (phase + period - begin % period) % period,
                  place = slide->origin + first * slide->per_output;
    int64_t tap = 0;
    while (tap < AB_MIN(tap_period, (int64_t)taps) && (place + tap * slide->per_tap) % slide->dilation != 0)
        tap++;
    sizes->outputs = first < end ? ab_divide_up((size_t)(end - first), (size_t)period) : 0;
    sizes->taps = tap < tap_period ? ab_divide_up(taps - (size_t)tap, (size_t)tap_period) : 0;
    sizes->stride = (size_t)(period * slide->per_output / slide->dilation);
    sizes->dilation = sizes->taps > 1 ? (size_t)(tap_period * labs(slide->per_tap) / slide->dilation) : 1;
    *axis = (struct ab_phase_axis){slide->begin + first, period, tap, .tap_step = tap_period};
    if (slide->per_tap < 0) {
        axis->first_tap += ((int64_t)sizes->taps - 1) * tap_period;
        axis->tap_step = -tap_period;
    }
    return (place + axis->first_tap * slide->per_tap) / slide->dilation;
}

/* The library pads, unless some output could then miss the input altogether. */
static void choose_inputs(int64_t start, int64_t inputs, bool may_run_on, struct ab_phase_axis *axis,
                          struct ab_dnn_axis *sizes)
{
    const int64_t filter = (int64_t)((sizes->taps - 1) * sizes->dilation) + 1,
                  span = (int64_t)((sizes->outputs - 1) * sizes->stride) + filter, first = AB_MAX(start, 0),
                  end = AB_MIN(start + span, inputs), lower = first - start, upper = start + span - end;
    axis->first_input = first < end ? (size_t)first : 0;
    axis->inputs = (size_t)AB_MAX(end - first, 0);
    if (lower >= filter || upper >= filter || axis->inputs < sizes->dilation) {
        axis->zeros = axis->inputs ? (size_t)lower : 0;
        sizes->inputs = (size_t)span;
        return;
    }
    if (may_run_on &&
        inputs - end < (int64_t)sizes->stride) /* with entries that no output meets, rows stay whole */
        axis->inputs = (size_t)(inputs - first);
    sizes->inputs = axis->inputs;
    sizes->pad_lower = (size_t)lower;
    sizes->pad_upper = (size_t)upper;
}

ab_layer_phase ab_phase_of(const ab_layer_sizes *sizes, const abele_box *cell, size_t number)
{
    const size_t *filter = sizes->shapes[AB_WEIGHTS];
    ab_layer_phase phase = {{.images = cell->end[AB_CELL_IMAGES] - cell->begin[AB_CELL_IMAGES],
                             .groups = filter[AB_GROUP],
                             .outs = cell->end[AB_CELL_OUTS] - cell->begin[AB_CELL_OUTS],
                             .ins = filter[AB_CHANNEL],
                             .rank = sizes->rank},
                            .has_outputs = true,
                            .has_taps = true};
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        const ab_slide *slide = &sizes->slides[d];
        const size_t period = (size_t)period_of(slide, slide->per_output);
        const abele_span outputs = {.begin = d ? 0 : cell->begin[AB_CELL_ROWS],
                                    .end =
                                        d ? sizes->shapes[AB_OUTPUT][AB_FIELD + d] : cell->end[AB_CELL_ROWS]};
        struct ab_dnn_axis *axis = &phase.problem.axes[d];
        const int64_t start = choose_taps(slide, filter[AB_FIELD + d], (int64_t)(number % period), outputs,
                                          &phase.axes[d], axis);
        number /= period;
        phase.has_outputs &= axis->outputs > 0;
        phase.has_taps &= axis->taps > 0;
        if (phase.has_outputs && phase.has_taps)
            choose_inputs(start, (int64_t)sizes->shapes[AB_INPUT][AB_FIELD + d], d > 0, &phase.axes[d], axis);
    }
    return phase;
}
