/* Each sum has a term for every channel and tap. For a block of terms, the input that each meets at every
 * position is laid out as a row of patches, and one product with the block of the weights adds to a cell's
 * sums, which are {outputs, positions, images}. With one image and one output to a group, the groups fill the
 * vectors instead; see depthwise_gradient.h.
 *
 * If the cells are few, the terms are cut into segments, and a second stage adds up their sums in order. */
#include "ops/layer/correlation.h"

#include "base/integers.h"
#include "ops/layer/depthwise_gradient.h"
#include "ops/layer/dnn.h"

#include <string.h>

enum { TERMS, GROUPS, OUTS, IMAGES, SPACE_RANK };

enum {
    MOST_POSITIONS = 1024,
    CELL_OUTS = 256,
    CELL_COLUMNS = 576,
    FEW_COLUMNS = 128,
    CELL_GROUPS = 64,
    BATCH_GROUPS = 256, /* in a cell that can also be cut between channels */
    VECTOR = 16,
    ENOUGH_CELLS = 16,
    LEAST_SEGMENT = 512,
    PATCH_FLOATS = 1 << 16,
    MOST_TERMS_IN_BLOCK = 256
};

typedef struct cutting {
    abele_space space;
    bool is_depthwise;
    bool has_outs_last; /* in the sums, since the columns are too few to fill the library's vectors */
    size_t taps, positions;
    size_t segments, cells, cell_floats;
    size_t block_terms;
} cutting;

bool ab_correlation_fits(const ab_layer_sizes *sizes)
{
    return ab_field_places(sizes->shapes[AB_OUTPUT]) <= MOST_POSITIONS;
}

static size_t even_share(size_t extent, size_t most)
{
    return AB_MIN(ab_round_up(ab_divide_up(extent, ab_divide_up(extent, most)), VECTOR), extent);
}

static cutting cutting_of(const ab_layer_sizes *sizes)
{
    const size_t *output = sizes->shapes[AB_OUTPUT], *filter = sizes->shapes[AB_WEIGHTS];
    cutting self = {.taps = ab_field_places(filter), .positions = ab_field_places(output), .cells = 1};
    const size_t terms = filter[AB_CHANNEL] * self.taps, groups = output[AB_GROUP];
    self.is_depthwise = ab_depthwise_gradient_fits(sizes);
    self.space = (abele_space){SPACE_RANK,
                               {terms, groups, output[AB_CHANNEL], output[AB_IMAGE]},
                               {terms,
                                !self.is_depthwise        ? 1
                                : filter[AB_CHANNEL] >= 4 ? even_share(groups, BATCH_GROUPS)
                                                          : AB_MIN(groups, CELL_GROUPS),
                                even_share(output[AB_CHANNEL], CELL_OUTS),
                                even_share(output[AB_IMAGE], AB_MAX(CELL_COLUMNS / self.positions, VECTOR))},
                               (double)self.positions};
    size_t *grains = self.space.grains;
    for (size_t d = GROUPS; d < SPACE_RANK; d++)
        self.cells *= ab_divide_up(self.space.extents[d], grains[d]);
    const size_t most_segments = terms * ab_divide_up(grains[GROUPS], VECTOR) / LEAST_SEGMENT,
                 segments = AB_MAX(AB_MIN(ENOUGH_CELLS / self.cells, most_segments), 1);
    grains[TERMS] = ab_round_up(ab_divide_up(terms, segments), self.is_depthwise ? self.taps : 1);
    self.has_outs_last = self.positions * grains[IMAGES] < AB_MIN(grains[OUTS], FEW_COLUMNS);
    self.segments = ab_divide_up(terms, grains[TERMS]);
    self.cell_floats = ab_round_up(grains[GROUPS] * grains[OUTS] * self.positions * grains[IMAGES], VECTOR);
    self.block_terms =
        even_share(grains[TERMS], AB_MIN(AB_MAX(PATCH_FLOATS / (self.positions * grains[IMAGES]), VECTOR),
                                         MOST_TERMS_IN_BLOCK));
    return self;
}

/* The scratch memory holds a cell's sums, and then what is gathered of the input and of the weights. */
static size_t gathered_floats(const cutting *cut, size_t operand)
{
    const size_t *grains = cut->space.grains;
    return ab_round_up(
        cut->block_terms * (operand == AB_WEIGHTS ? grains[OUTS] : cut->positions * grains[IMAGES]), VECTOR);
}

void ab_correlation_plan(const ab_layer *layer, abele_kernel_plan *plan)
{
    const cutting cut = cutting_of(&layer->sizes);
    plan->spaces[0] = cut.space;
    const size_t spare = cut.is_depthwise
                             ? ab_depthwise_gradient_scratch_floats(&layer->sizes, cut.space.grains[GROUPS])
                             : gathered_floats(&cut, AB_INPUT) + gathered_floats(&cut, AB_WEIGHTS);
    plan->scratch_bytes = (cut.cell_floats + spare) * sizeof(float);
    if (cut.segments == 1)
        return;
    plan->spaces[1] = cut.space;
    plan->spaces[1].extents[TERMS] = plan->spaces[1].grains[TERMS] = 1;
    plan->spaces[1].operations *= 8 * (double)cut.segments;
    plan->workspace_bytes = cut.cells * cut.segments * cut.cell_floats * sizeof(float);
}

static void narrow(ab_layer_part *part, size_t dim, const abele_box *box, size_t along)
{
    part->begin[dim] = box->begin[along];
    part->end[dim] = box->end[along];
}

void ab_correlation_touch(const ab_layer *layer, size_t stage, const abele_box *box,
                          abele_region_visitor *visit, void *context)
{
    const cutting cut = cutting_of(&layer->sizes);
    for (size_t o = stage == 1 || cut.segments == 1 ? AB_OUTPUT : AB_INPUT;
         o <= (stage ? AB_OUTPUT : AB_WEIGHTS); o++) {
        ab_layer_part part = ab_layer_whole(layer, o);
        narrow(&part, AB_GROUP, box, GROUPS);
        narrow(&part, AB_IMAGE, box, o == AB_WEIGHTS ? OUTS : IMAGES);
        part.begin[AB_CHANNEL] = o == AB_OUTPUT ? box->begin[OUTS] : box->begin[TERMS] / cut.taps;
        part.end[AB_CHANNEL] = o == AB_OUTPUT ? box->end[OUTS] : ab_divide_up(box->end[TERMS], cut.taps);
        ab_layer_visit(layer, o, &part, visit, context);
    }
}

/* ---- One cell ---- */

typedef struct worker {
    const ab_layer_sizes *sizes;
    cutting cut;
    ab_strided arrays[AB_LAYER_OPERANDS]; /* from the cell's first group, output and image on */
    size_t groups, outs, images;          /* of the cell */
    float *gathered[AB_LAYER_OPERANDS];
} worker;

/* Some terms that follow each other along the innermost spatial dimension. */
typedef struct line {
    size_t channel, taps[AB_MOST_FIELDS], length;
} line;

static line line_at(const worker *self, size_t term, size_t end)
{
    const size_t *field = self->sizes->shapes[AB_WEIGHTS] + AB_FIELD, inner = self->sizes->rank - 1;
    line found = {.channel = term / self->cut.taps};
    for (size_t d = self->sizes->rank, rest = term % self->cut.taps; d-- > 0; rest /= field[d])
        found.taps[d] = rest % field[d];
    found.length = AB_MIN(field[inner] - found.taps[inner], end - term);
    return found;
}

/* The terms of a line that meet the input at one position: `count` of them, `step` apart from `first` on. */
typedef struct meeting {
    size_t first, step, count;
    ptrdiff_t offset, pitch; /* in a channel of the input: of the first, and from each to the next */
} meeting;

static meeting meet(const worker *self, const ab_strided *input, const line *terms, const size_t *position)
{
    const size_t inner = self->sizes->rank - 1, *field = self->sizes->shapes[AB_INPUT] + AB_FIELD;
    const ab_slide *slide = &self->sizes->slides[inner];
    meeting found = {.step = slide->dilation == 1
                                 ? 1
                                 : (size_t)slide->dilation /
                                       ab_gcd((size_t)slide->dilation, (size_t)labs(slide->per_tap))};
    for (size_t d = 0; d < inner; d++) {
        const int64_t source =
            ab_slide_source(&self->sizes->slides[d], field[d], position[d], terms->taps[d]);
        if (source < 0)
            return found;
        found.offset += source * input->strides[AB_FIELD + d];
    }
    int64_t source = -1;
    for (; found.first < terms->length; found.first++)
        if ((source = ab_slide_source(slide, field[inner], position[inner],
                                      terms->taps[inner] + found.first)) >= 0)
            break;
    if (source < 0)
        return (meeting){.step = 1};
    const int64_t jump = (int64_t)found.step * slide->per_tap / slide->dilation,
                  room = jump > 0 ? ((int64_t)field[inner] - 1 - source) / jump : source / -jump;
    found.count = AB_MIN((size_t)room + 1, ab_divide_up(terms->length - found.first, found.step));
    found.offset += source * input->strides[AB_FIELD + inner];
    found.pitch = jump * input->strides[AB_FIELD + inner];
    return found;
}

static void next_position(const worker *self, size_t *position)
{
    for (size_t d = self->sizes->rank;
         d-- > 0 && ++position[d] == self->sizes->shapes[AB_OUTPUT][AB_FIELD + d];)
        position[d] = 0;
}

static ab_strided weights_of(const ab_strided *weights, const line *terms)
{
    ab_strided first = *weights;
    ab_strided_skip(&first, AB_CHANNEL, (ptrdiff_t)terms->channel);
    for (size_t d = 0; d < AB_MOST_FIELDS; d++)
        ab_strided_skip(&first, AB_FIELD + d, (ptrdiff_t)terms->taps[d]);
    return first;
}

static void clear_rows(float *first, size_t pitch, size_t rows, size_t length)
{
    for (size_t row = 0; row < rows; row++)
        memset(first + row * pitch, 0, length * sizeof *first);
}

static void lay_out_factors(const worker *self, const line *terms, float *factors)
{
    const ab_strided weights = weights_of(&self->arrays[AB_WEIGHTS], terms);
    ab_transfer(
        2, (size_t[]){terms->length, self->outs},
        &(ab_strided){(char *)factors, ABELE_FLOAT, {(ptrdiff_t)self->outs, 1}},
        &(ab_strided){weights.data,
                      weights.type,
                      {weights.strides[AB_FIELD + self->sizes->rank - 1], weights.strides[AB_IMAGE]}});
}

static void lay_out_patches(const worker *self, const line *terms, float *patches)
{
    const ab_strided *input = &self->arrays[AB_INPUT];
    const size_t pitch = self->cut.positions * self->images;
    size_t position[AB_MOST_FIELDS] = {0};
    for (float *to = patches; to < patches + pitch; to += self->images, next_position(self, position)) {
        const meeting met = meet(self, input, terms, position);
        const size_t end = met.step > 1 ? met.first : met.first + met.count;
        clear_rows(to, pitch, met.first, self->images);
        clear_rows(to + end * pitch, pitch, terms->length - end, self->images);
        const ptrdiff_t offset = (ptrdiff_t)terms->channel * input->strides[AB_CHANNEL] + met.offset;
        ab_transfer(
            2, (size_t[]){met.count, self->images},
            &(ab_strided){(char *)(to + met.first * pitch), ABELE_FLOAT, {(ptrdiff_t)(met.step * pitch), 1}},
            &(ab_strided){input->data + offset * (ptrdiff_t)abele_type_size(input->type),
                          input->type,
                          {met.pitch, input->strides[AB_IMAGE]}});
    }
}

/* Whether the cell's part of an operand is stored just as it would be laid out, `width` floats for each term.
 */
static bool is_laid_out(const worker *self, size_t operand, size_t width)
{
    const ab_layer_sizes *sizes = self->sizes;
    const ab_slide *slide = sizes->slides;
    size_t shape[AB_LAYER_RANK] = {width, 1};
    memcpy(shape + AB_CHANNEL, sizes->shapes[operand] + AB_CHANNEL, (1 + AB_MOST_FIELDS) * sizeof *shape);
    const ab_strided dense = ab_dense_floats(NULL, shape, AB_IMAGES_LAST);
    return ab_lie_alike(shape, &self->arrays[operand], &dense) &&
           (operand == AB_WEIGHTS ||
            (sizes->rank == 1 && self->cut.positions == 1 && shape[AB_FIELD] == self->cut.taps &&
             slide->begin < slide->end && slide->origin == 0 && slide->per_tap == 1 && slide->dilation == 1));
}

static bool sum_by_products(const worker *self, size_t begin, size_t end, float *sums)
{
    const size_t columns = self->cut.positions * self->images, outs = self->outs;
    const bool has_patches = is_laid_out(self, AB_INPUT, self->images),
               has_factors = is_laid_out(self, AB_WEIGHTS, outs);
    for (size_t first = begin; first < end; first += self->cut.block_terms) {
        const size_t count = AB_MIN(self->cut.block_terms, end - first);
        float *patches = has_patches ? (float *)self->arrays[AB_INPUT].data + first * columns
                                     : self->gathered[AB_INPUT],
              *factors = has_factors ? (float *)self->arrays[AB_WEIGHTS].data + first * outs
                                     : self->gathered[AB_WEIGHTS];
        for (size_t done = 0; done < count;) {
            const line terms = line_at(self, first + done, first + count);
            if (!has_patches)
                lay_out_patches(self, &terms, patches + done * columns);
            if (!has_factors)
                lay_out_factors(self, &terms, factors + done * outs);
            done += terms.length;
        }
        const bool turns = self->cut.has_outs_last;
        const size_t height = turns ? columns : outs, width = turns ? outs : columns;
        if (!ab_dnn_multiply(&(ab_product){ABELE_FLOAT,
                                           height,
                                           width,
                                           count,
                                           {turns ? patches : factors, 1, height},
                                           {turns ? factors : patches, width, 1},
                                           {sums, width, 1},
                                           1,
                                           .accumulate = first > begin}))
            return false;
    }
    return true;
}

static bool sum_segment(const worker *self, size_t begin, float *sums)
{
    const size_t end = AB_MIN(begin + self->cut.space.grains[TERMS], self->cut.space.extents[TERMS]);
    if (!self->cut.is_depthwise)
        return sum_by_products(self, begin, end, sums);
    ab_depthwise_gradient_sum(self->sizes, self->arrays, self->groups,
                              (abele_span){.begin = begin / self->cut.taps, .end = end / self->cut.taps},
                              sums, self->gathered[AB_INPUT]);
    return true;
}

static void store(const worker *self, float *sums)
{
    size_t shape[AB_LAYER_RANK] = {self->images, self->groups, self->outs};
    memcpy(shape + AB_FIELD, self->sizes->shapes[AB_OUTPUT] + AB_FIELD, AB_MOST_FIELDS * sizeof *shape);
    const ab_layer_order outs_last = {{AB_FIELD, AB_FIELD + 1, AB_FIELD + 2, AB_GROUP, AB_IMAGE, AB_CHANNEL}};
    const ab_strided dense =
        ab_dense_floats(sums, shape, self->cut.has_outs_last ? outs_last : AB_IMAGES_LAST);
    ab_transfer(AB_LAYER_RANK, shape, &self->arrays[AB_OUTPUT], &dense);
}

static bool run_cell(worker self, const abele_kernel_call *call, size_t stage, const abele_box *box,
                     const size_t *corner)
{
    const abele_space *space = &self.cut.space;
    self.groups = AB_MIN(space->grains[GROUPS], space->extents[GROUPS] - corner[GROUPS]);
    self.outs = AB_MIN(space->grains[OUTS], space->extents[OUTS] - corner[OUTS]);
    self.images = AB_MIN(space->grains[IMAGES], space->extents[IMAGES] - corner[IMAGES]);
    ab_strided_skip(&self.arrays[AB_OUTPUT], AB_CHANNEL, (ptrdiff_t)corner[OUTS]);
    for (size_t o = 0; o < AB_LAYER_OPERANDS; o++) {
        ab_strided_skip(&self.arrays[o], AB_GROUP, (ptrdiff_t)corner[GROUPS]);
        ab_strided_skip(&self.arrays[o], AB_IMAGE, (ptrdiff_t)corner[o == AB_WEIGHTS ? OUTS : IMAGES]);
    }
    if (self.cut.segments == 1) {
        const bool ok = sum_segment(&self, 0, call->scratch);
        store(&self, call->scratch);
        return ok;
    }

    size_t number = 0;
    for (size_t d = GROUPS; d < SPACE_RANK; d++)
        number = number * ab_divide_up(space->extents[d], space->grains[d]) + corner[d] / space->grains[d];
    float *partials = (float *)call->workspace + number * self.cut.segments * self.cut.cell_floats;
    for (size_t term = box->begin[TERMS]; stage == 0 && term < box->end[TERMS]; term += space->grains[TERMS])
        if (!sum_segment(&self, term, partials + term / space->grains[TERMS] * self.cut.cell_floats))
            return false;
    if (stage == 0)
        return true;
    ab_primitive *add = ab_primitive_for(ABELE_OP_ADD, ABELE_FLOAT);
    const float *so_far = partials;
    for (size_t segment = 1; segment < self.cut.segments; segment++, so_far = call->scratch)
        add(call->scratch, so_far, partials + segment * self.cut.cell_floats, so_far,
            self.groups * self.outs * self.cut.positions * self.images);
    store(&self, call->scratch);
    return true;
}

bool ab_correlation_run(const ab_layer *layer, const ab_strided *arrays, const abele_kernel_call *call,
                        size_t stage, const abele_box *box)
{
    worker self = {&layer->sizes, cutting_of(&layer->sizes), .arrays = {arrays[0], arrays[1], arrays[2]}};
    self.gathered[AB_INPUT] = (float *)call->scratch + self.cut.cell_floats;
    if (!self.cut.is_depthwise)
        self.gathered[AB_WEIGHTS] = self.gathered[AB_INPUT] + gathered_floats(&self.cut, AB_INPUT);
    const size_t *grains = self.cut.space.grains;
    for (size_t group = box->begin[GROUPS]; group < box->end[GROUPS]; group += grains[GROUPS])
        for (size_t out = box->begin[OUTS]; out < box->end[OUTS]; out += grains[OUTS])
            for (size_t image = box->begin[IMAGES]; image < box->end[IMAGES]; image += grains[IMAGES])
                if (!run_cell(self, call, stage, box, (size_t[]){0, group, out, image}))
                    return false;
    return true;
}
