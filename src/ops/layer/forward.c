/* See forward.h. Weights that do not come packed are packed by each box, a chunk at a time. */
#include "ops/layer/forward.h"

#include "ops/layer/depthwise.h"
#include "ops/layer/recipe.h"

#include <string.h>

enum { MOST_PHASES = 64, MOST_IN_CELL = 1 << 28, FEW_USES = 64, LARGE_INPUT = 1 << 21 };

static size_t outputs_in_cell(const ab_layer_sizes *sizes, const abele_space *cells)
{
    const size_t *output = sizes->shapes[AB_OUTPUT];
    return ab_round_up(cells->grains[AB_CELL_IMAGES] * cells->grains[AB_CELL_ROWS] *
                           cells->grains[AB_CELL_OUTS] * output[AB_GROUP] * output[AB_FIELD + 1] *
                           output[AB_FIELD + 2],
                       AB_CACHE_LINE);
}

bool ab_forward_fits(const ab_layer_sizes *sizes)
{
    if (ab_phase_count(sizes) > (double)MOST_PHASES)
        return false;
    const size_t *filter = sizes->shapes[AB_WEIGHTS];
    const abele_space cells = ab_cells_of(sizes);
    return outputs_in_cell(sizes, &cells) <= MOST_IN_CELL &&
           ab_phase_most_inputs(sizes, &cells) <= (double)MOST_IN_CELL &&
           cells.grains[AB_CELL_OUTS] * filter[AB_GROUP] * filter[AB_CHANNEL] * ab_field_places(filter) <=
               MOST_IN_CELL;
}

/* The scratch memory holds a cell's sums, its old outputs and then its input. */
void ab_forward_plan(const ab_layer *layer, abele_kernel_plan *plan)
{
    plan->spaces[0] = ab_cells_of(&layer->sizes);
    plan->scratch_bytes = (2 * outputs_in_cell(&layer->sizes, plan->spaces) +
                           (size_t)ab_phase_most_inputs(&layer->sizes, plan->spaces)) *
                          sizeof(float);
}

static ab_layer_part outputs_of(const ab_layer *layer, const abele_box *box)
{
    static const size_t dims[] = {
        [AB_CELL_IMAGES] = AB_IMAGE, [AB_CELL_ROWS] = AB_FIELD, [AB_CELL_OUTS] = AB_CHANNEL};
    ab_layer_part part = ab_layer_whole(layer, AB_OUTPUT);
    for (size_t d = 0; d < AB_CELL_RANK; d++) {
        part.begin[dims[d]] = box->begin[d];
        part.end[dims[d]] = box->end[d];
    }
    return part;
}

void ab_forward_touch(const ab_layer *layer, const abele_box *box, abele_region_visitor *visit, void *context)
{
    const ab_layer_sizes *sizes = &layer->sizes;
    const ab_layer_part outputs = outputs_of(layer, box);
    ab_layer_visit(layer, AB_OUTPUT, &outputs, visit, context);

    ab_layer_part inputs = ab_layer_whole(layer, AB_INPUT), weights = ab_layer_whole(layer, AB_WEIGHTS);
    const abele_span rows = ab_slide_sources(sizes->slides, inputs.end[AB_FIELD], weights.end[AB_FIELD],
                                             box->begin[AB_CELL_ROWS], box->end[AB_CELL_ROWS]);
    inputs.begin[AB_IMAGE] = box->begin[AB_CELL_IMAGES];
    inputs.end[AB_IMAGE] = box->end[AB_CELL_IMAGES];
    inputs.begin[AB_FIELD] = rows.begin;
    inputs.end[AB_FIELD] = rows.end;
    ab_layer_visit(layer, AB_INPUT, &inputs, visit, context);

    if (layer->packed_floats) {
        const size_t chunk = ab_cells_of(sizes).grains[AB_CELL_OUTS];
        visit(context,
              &(abele_region){AB_WEIGHTS, 2,
                              (size_t[]){ab_divide_up(weights.end[AB_IMAGE], chunk), layer->packed_floats},
                              (size_t[]){box->begin[AB_CELL_OUTS] / chunk, 0},
                              (size_t[]){ab_divide_up(box->end[AB_CELL_OUTS], chunk), layer->packed_floats}});
        return;
    }
    weights.begin[AB_IMAGE] = box->begin[AB_CELL_OUTS];
    weights.end[AB_IMAGE] = box->end[AB_CELL_OUTS];
    ab_layer_visit(layer, AB_WEIGHTS, &weights, visit, context);
}

typedef struct worker {
    const ab_layer *layer;
    const ab_layer_recipe *recipe;
    const ab_strided *arrays;
    float *sums, *old, *inputs; /* in scratch memory */
    float *packed;              /* the weights of the chunk in hand */
    abele_box cell;
} worker;

/* The library reads many rows at once, a float at a time, which hides from the CPU what comes next. That
 * shows where there is little to do with each, and the input is too large for the caches. Loads in order
 * stream it faster than hints to prefetch do. */
static void *fetched_ahead(const worker *self, const size_t *shape, char *dense)
{
    const size_t *input = self->layer->sizes.shapes[AB_INPUT],
                 *filter = self->layer->sizes.shapes[AB_WEIGHTS];
    const size_t channels = shape[AB_GROUP] * shape[AB_CHANNEL],
                 bytes = shape[AB_IMAGE] * ab_field_places(shape) * channels * sizeof(float);
    if (filter[AB_GROUP] == 1 && filter[AB_IMAGE] * ab_field_places(filter) <= FEW_USES &&
        input[AB_IMAGE] * ab_field_places(input) * channels > LARGE_INPUT)
        for (size_t at = 0; at < bytes; at += AB_CACHE_LINE)
            (void)*(volatile char *)(dense + at);
    return dense;
}

/* The entries of the layer's input that a phase has, and their shape. */
static ab_strided input_of(const worker *self, const ab_layer_phase *phase, size_t *shape)
{
    ab_strided from = self->arrays[AB_INPUT];
    ab_strided_skip(&from, AB_IMAGE, (ptrdiff_t)self->cell.begin[AB_CELL_IMAGES]);
    shape[AB_IMAGE] = phase->problem.images;
    shape[AB_GROUP] = phase->problem.groups;
    shape[AB_CHANNEL] = phase->problem.ins;
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        shape[AB_FIELD + d] = phase->axes[d].inputs;
        ab_strided_skip(&from, AB_FIELD + d, (ptrdiff_t)phase->axes[d].first_input);
    }
    return from;
}

/* The phase's input as the library needs it: where it lies, or else gathered. */
static void *dense_input(const worker *self, const ab_layer_phase *phase)
{
    const ab_dnn_problem *problem = &phase->problem;
    size_t shape[AB_LAYER_RANK] = {problem->images, problem->groups, problem->ins}, present[AB_LAYER_RANK];
    const ab_strided from = input_of(self, phase, present);
    for (size_t d = 0; d < AB_MOST_FIELDS; d++)
        shape[AB_FIELD + d] = problem->axes[d].inputs;
    ab_strided dense = ab_dense_floats(self->inputs, shape, AB_CHANNELS_LAST);
    if (memcmp(shape, present, sizeof shape) != 0)
        ab_transfer(AB_LAYER_RANK, shape, &dense, NULL);
    else if (ab_lie_alike(shape, &from, &dense))
        return fetched_ahead(self, shape, from.data);
    for (size_t d = 0; d < AB_MOST_FIELDS; d++)
        ab_strided_skip(&dense, AB_FIELD + d, (ptrdiff_t)phase->axes[d].zeros);
    ab_transfer(AB_LAYER_RANK, present, &dense, &from);
    return self->inputs;
}

static void convolve_depthwise(const worker *self, const ab_layer_phase *phase, const ab_strided *to,
                               float *weights)
{
    size_t shape[AB_LAYER_RANK];
    const ab_strided from = input_of(self, phase, shape),
                     dense = ab_dense_floats(self->inputs, shape, AB_CHANNELS_LAST);
    const bool gathers = !ab_depthwise_takes(&from);
    if (gathers)
        ab_transfer(AB_LAYER_RANK, shape, &dense, &from);
    ab_dnn_problem problem = phase->problem;
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        problem.axes[d].inputs = phase->axes[d].inputs;
        problem.axes[d].pad_lower += phase->axes[d].zeros;
    }
    ab_best_depthwise_loops()->convolve(&problem, to, gathers ? &dense : &from, weights);
}

static void scale_and_add(const worker *self, const size_t *shape, const ab_strided *outputs)
{
    const size_t count = shape[AB_IMAGE] * shape[AB_GROUP] * shape[AB_CHANNEL] * ab_field_places(shape);
    const float scale = (float)self->layer->scale;
    float *sums = self->sums;
    if (scale != 1) {
        self->old[0] = scale;
        for (size_t done = 1; done < count; done *= 2)
            memcpy(self->old + done, self->old, AB_MIN(done, count - done) * sizeof scale);
        ab_primitive_for(ABELE_OP_MULTIPLY, ABELE_FLOAT)(sums, sums, self->old, sums, count);
    }
    if (!self->layer->accumulates)
        return;
    const ab_strided old = ab_dense_floats(self->old, shape, AB_CHANNELS_LAST);
    ab_transfer(AB_LAYER_RANK, shape, &old, outputs);
    ab_primitive_for(ABELE_OP_ADD, ABELE_FLOAT)(sums, sums, self->old, sums, count);
}

static bool run_phase(const worker *self, size_t number)
{
    const ab_layer_phase phase = ab_phase_of(&self->layer->sizes, &self->cell, number);
    if (!phase.has_outputs || !phase.has_taps)
        return true;
    size_t shape[AB_LAYER_RANK] = {phase.problem.images, phase.problem.groups, phase.problem.outs};
    ab_strided to = self->arrays[AB_OUTPUT];
    ab_strided_skip(&to, AB_IMAGE, (ptrdiff_t)self->cell.begin[AB_CELL_IMAGES]);
    ab_strided_skip(&to, AB_CHANNEL, (ptrdiff_t)self->cell.begin[AB_CELL_OUTS]);
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        shape[AB_FIELD + d] = phase.problem.axes[d].outputs;
        ab_strided_skip(&to, AB_FIELD + d, phase.axes[d].first_output);
        to.strides[AB_FIELD + d] *= phase.axes[d].output_step;
    }
    const ab_strided sums = ab_dense_floats(self->sums, shape, AB_CHANNELS_LAST);
    const ab_method *method = ab_layer_recipe_find(self->recipe, &phase.problem, number);
    const bool is_in_place = !self->layer->accumulates && self->layer->scale == 1 &&
                             (method->code ? ab_lie_alike(shape, &to, &sums) : ab_depthwise_takes(&to));
    float *weights = self->packed + method->offset;
    if (!method->code)
        convolve_depthwise(self, &phase, is_in_place ? &to : &sums, weights);
    else if (!ab_dnn_convolve(method->code, is_in_place ? to.data : sums.data, dense_input(self, &phase),
                              weights))
        return false;
    if (!is_in_place) {
        scale_and_add(self, shape, &to);
        ab_transfer(AB_LAYER_RANK, shape, &to, &sums);
    }
    return true;
}

static bool run_cell(const worker *self)
{
    if (self->recipe->has_zeros && !self->layer->accumulates) {
        ab_layer_part part = outputs_of(self->layer, &self->cell);
        ab_strided to = self->arrays[AB_OUTPUT];
        for (size_t d = 0; d < AB_LAYER_RANK; d++) {
            ab_strided_skip(&to, d, (ptrdiff_t)part.begin[d]);
            part.end[d] -= part.begin[d];
        }
        ab_transfer(AB_LAYER_RANK, part.end, &to, NULL);
    }
    for (size_t number = 0; number < self->recipe->phase_count; number++)
        if (!run_phase(self, number))
            return false;
    return true;
}

bool ab_forward_run(const ab_layer *layer, const ab_strided *arrays, void *scratch, const abele_box *box)
{
    const ab_layer_recipe *recipe = ab_layer_recipe_for(&layer->sizes);
    if (!recipe)
        return false;
    const abele_space *cells = &recipe->cells;
    const size_t outputs = outputs_in_cell(&layer->sizes, cells), chunk = cells->grains[AB_CELL_OUTS];
    worker self = {
        layer, recipe, arrays, scratch, (float *)scratch + outputs, .inputs = (float *)scratch + 2 * outputs};
    bool ok = true;
    for (size_t first = box->begin[AB_CELL_OUTS]; ok && first < box->end[AB_CELL_OUTS]; first += chunk) {
        if (layer->packed_floats) {
            self.packed = (float *)arrays[AB_WEIGHTS].data + first / chunk * layer->packed_floats;
        } else if (recipe->methods.count) {
            self.packed = ab_dnn_room_for_weights(recipe->chunk_floats);
            if (!self.packed)
                return false;
            ab_layer_recipe_pack(recipe, &arrays[AB_WEIGHTS], first, self.packed);
        }
        self.cell =
            ab_cell_at(cells, (size_t[]){box->begin[AB_CELL_IMAGES], box->begin[AB_CELL_ROWS], first});
        do
            ok = run_cell(&self);
        while (ok && ab_cell_next(cells, box, &self.cell));
    }
    return ok;
}
