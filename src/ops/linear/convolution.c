/* Most convolutions are fast layers (layer/layer.h). Those of other types, of odd windows or of little work
 * become matrix products here. For a run of output positions of one image and group, the kernel lays out
 * the input that each tap meets as one row of a patch matrix, small enough to stay in cache, and multiplies
 * the group's weights by it. The space is {batch, groups, positions, output channels}, and a run is a grain.
 */
#include "ops/linear/convolution.h"

#include "base/integers.h"
#include "ops/box.h"
#include "ops/layer/method.h"
#include "ops/linear/blas.h"
#include "ops/linear/cycles.h"
#include "ops/window.h"

#include <string.h>

/* A patch matrix aims at this many elements, half a typical L2 cache of floats... */
#define PATCH_ELEMENTS ((size_t)1 << 16)

/* ...but the BLAS packs the weights again for each, so it has at least this many columns. */
#define LEAST_POSITIONS 192

/* How many output channels one call of the BLAS takes, if it does not pack them. */
#define CHANNELS_PER_CALL 128

enum { OUTPUT, INPUT, WEIGHTS };
enum { WIDEN, CONVOLVE };
enum { IMAGES, GROUPS, POSITIONS, CHANNELS, SPACE_RANK };

/* The dimensions before the spatial ones: {batch, channels} and {groups, out, in}. */
enum { IMAGE_DIMS = 2, WEIGHT_DIMS = 3 };

typedef struct geometry {
    abele_type type; /* to compute in */
    size_t rank;     /* spatial, at least 1 */
    const ab_slide *slides;
    const size_t *input_field, *tap_field, *output_field;
    size_t input_places, taps, positions; /* the products of those three */
    size_t groups, out_channels, in_channels, depth;
    size_t run; /* positions per patch matrix */
    size_t channel_grain;
    ab_product whole; /* of one run, without its matrices */
} geometry;

/* For a call that has been checked, and whose output is not empty. */
static geometry geometry_of(const abele_kernel_call *call)
{
    const abele_array *out = &call->operands[OUTPUT], *in = &call->operands[INPUT],
                      *weights = &call->operands[WEIGHTS];
    geometry g = {.type = ab_product_type(in->type, weights->type, out->type),
                  .rank = out->rank - IMAGE_DIMS,
                  .slides = call->parameters,
                  .input_field = in->shape + IMAGE_DIMS,
                  .tap_field = weights->shape + WEIGHT_DIMS,
                  .output_field = out->shape + IMAGE_DIMS,
                  .groups = weights->shape[0],
                  .out_channels = weights->shape[1],
                  .in_channels = weights->shape[2]};
    g.input_places = ab_product_of(g.rank, g.input_field);
    g.taps = ab_product_of(g.rank, g.tap_field);
    g.positions = ab_product_of(g.rank, g.output_field);
    g.depth = g.in_channels * g.taps;
    const size_t runs =
        ab_divide_up(g.positions, AB_MAX(PATCH_ELEMENTS / AB_MAX(g.depth, g.out_channels), LEAST_POSITIONS));
    g.run = ab_divide_up(g.positions, runs);
    g.whole = (ab_product){.type = g.type,
                           .rows = g.out_channels,
                           .columns = g.run,
                           .depth = g.depth,
                           .scale = 1,
                           .has_half_partials = call->parameter_bytes % sizeof(ab_slide) != 0};
    g.channel_grain = CHANNELS_PER_CALL;
    g.whole.is_packed = ab_product_packs(&g.whole, &g.channel_grain, &(size_t){0});
    return g;
}

static bool operands_fit(const abele_kernel_call *call)
{
    if (call->operand_count != 3)
        return false;
    const abele_array *out = &call->operands[OUTPUT], *in = &call->operands[INPUT],
                      *weights = &call->operands[WEIGHTS];
    const size_t rank = call->parameter_bytes / sizeof(ab_slide);
    bool fit = rank >= 1 && rank <= ABELE_MAX_FIELD_RANK && out->rank == IMAGE_DIMS + rank &&
               in->rank == out->rank && weights->rank == WEIGHT_DIMS + rank &&
               in->shape[0] == out->shape[0] &&
               ab_is_product(out->shape[1], weights->shape[0], weights->shape[1]) &&
               ab_is_product(in->shape[1], weights->shape[0], weights->shape[2]);
    for (size_t dim = 0; fit && dim < rank; dim++)
        fit = in->shape[IMAGE_DIMS + dim] < AB_MAX_FIELD &&
              weights->shape[WEIGHT_DIMS + dim] < AB_MAX_FIELD &&
              ab_slide_is_sound((const ab_slide *)call->parameters + dim, weights->shape[WEIGHT_DIMS + dim],
                                out->shape[IMAGE_DIMS + dim]);
    return fit;
}

/* Whether entry i of the input meets just entry i of `partner`, the output or the weights, and the other has
 * one entry. Such dimensions can be merged. */
static bool is_one_to_one(const ab_slide *slide, const size_t extents[AB_LAYER_OPERANDS], size_t partner)
{
    const int64_t step = partner == OUTPUT ? slide->per_output : slide->per_tap;
    return extents[partner] == extents[INPUT] && extents[OUTPUT + WEIGHTS - partner] == 1 &&
           slide->origin == 0 && slide->dilation == 1 && slide->begin == 0 &&
           slide->end == (int64_t)extents[OUTPUT] && (step == 1 || extents[INPUT] == 1);
}

static bool add_field(ab_layer_sizes *sizes, ab_slide slide, const size_t extents[AB_LAYER_OPERANDS])
{
    slide.per_tap = extents[WEIGHTS] == 1 ? 1 : slide.per_tap;
    slide.per_output = slide.end - slide.begin <= 1 ? 1 : slide.per_output;
    size_t dim = sizes->rank - 1, before[AB_LAYER_OPERANDS];
    for (size_t o = 0; o < AB_LAYER_OPERANDS; o++)
        before[o] = sizes->shapes[o][AB_FIELD + dim];
    ab_slide *last = &sizes->slides[dim];
    if (extents[INPUT] == 1 && is_one_to_one(&slide, extents, OUTPUT))
        return true;
    if ((is_one_to_one(last, before, OUTPUT) && is_one_to_one(&slide, extents, OUTPUT)) ||
        (is_one_to_one(last, before, WEIGHTS) && is_one_to_one(&slide, extents, WEIGHTS))) {
        last->end *= slide.end;
    } else {
        dim += before[INPUT] != 1 || !is_one_to_one(last, before, OUTPUT);
        if (dim == AB_MOST_FIELDS)
            return false;
        sizes->slides[dim] = slide;
        sizes->rank = dim + 1;
    }
    for (size_t o = 0; o < AB_LAYER_OPERANDS; o++)
        sizes->shapes[o][AB_FIELD + dim] *= extents[o];
    return true;
}

bool ab_convolution_as_layer(const abele_kernel_call *call, ab_layer *layer)
{
    const size_t *output = call->operands[OUTPUT].shape, *input = call->operands[INPUT].shape,
                 *filter = call->operands[WEIGHTS].shape;
    *layer = (ab_layer){{{{output[0], filter[0], filter[1], 1, 1, 1},
                          {input[0], filter[0], filter[2], 1, 1, 1},
                          {filter[1], filter[0], filter[2], 1, 1, 1}},
                         1,
                         {ab_layer_unit_slide, ab_layer_unit_slide, ab_layer_unit_slide},
                         call->operands[INPUT].type == ABELE_HALF},
                        {AB_CHANNELS_FIRST, AB_CHANNELS_FIRST, AB_GROUPS_FIRST},
                        .scale = 1};
    if (call->parameter_bytes % sizeof(ab_slide) != 0 || call->operands[INPUT].count == 0 ||
        call->operands[WEIGHTS].count == 0)
        return false;
    for (size_t dim = 0; dim < call->parameter_bytes / sizeof(ab_slide); dim++)
        if (!add_field(
                &layer->sizes, ((const ab_slide *)call->parameters)[dim],
                (size_t[]){output[IMAGE_DIMS + dim], input[IMAGE_DIMS + dim], filter[WEIGHT_DIMS + dim]}))
            return false;
    return ab_layer_is_fast(layer, call);
}

static bool plan_convolution(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->never_fails = true;
    const abele_array *operands = call->operands;
    if (!operands_fit(call) ||
        !ab_product_type(operands[INPUT].type, operands[WEIGHTS].type, operands[OUTPUT].type))
        return false;
    if (operands[OUTPUT].count == 0)
        return true;
    const geometry g = geometry_of(call);
    plan->cycles = ab_product_cycles(operands[INPUT].type, operands[OUTPUT].count, g.depth);
    ab_layer layer;
    if (ab_convolution_as_layer(call, &layer)) {
        ab_layer_plan(&layer, plan);
        return true;
    }
    ab_widening_plan(call, g.type, plan, WIDEN);
    plan->spaces[CONVOLVE] = (abele_space){SPACE_RANK,
                                           {operands[OUTPUT].shape[0], g.groups, g.positions, g.out_channels},
                                           {1, 1, g.run, g.channel_grain},
                                           .operations = (double)g.depth};
    plan->scratch_bytes = (g.depth + g.out_channels) * g.run * abele_type_size(g.type);
    return true;
}

/* The stretch of outputs [*first, *last), within the one given, at which `tap` is inside the input. */
static void narrow_to_input(const ab_slide *slide, size_t inputs, size_t tap, size_t *first, size_t *last)
{
    while (*first < *last && ab_slide_source(slide, inputs, *first, tap) < 0)
        ++*first;
    while (*first < *last && ab_slide_source(slide, inputs, *last - 1, tap) < 0)
        --*last;
}

/* What one tap meets along the innermost dimension, at outputs [first, last), in one channel after another.
 */
typedef struct line {
    const ab_slide *slide;
    size_t inputs, tap, first, last;
    size_t channels, from_pitch, to_pitch;
} line;

#define DEFINE_GATHER(real)                                                                                  \
    static void gather_##real(const line *l, const real *from, real *to)                                     \
    {                                                                                                        \
        const size_t count = l->last - l->first;                                                             \
        const int64_t start = ab_slide_source(l->slide, l->inputs, l->first, l->tap);                        \
        for (size_t channel = 0; channel < l->channels; channel++) {                                         \
            const real *in = from + channel * l->from_pitch;                                                 \
            real *out = to + channel * l->to_pitch;                                                          \
            if (l->slide->dilation > 1)                                                                      \
                for (size_t i = 0; i < count; i++) {                                                         \
                    const int64_t source = ab_slide_source(l->slide, l->inputs, l->first + i, l->tap);       \
                    out[i] = source < 0 ? 0 : in[source];                                                    \
                }                                                                                            \
            else if (l->slide->per_output == 1)                                                              \
                memcpy(out, in + start, count * sizeof *out);                                                \
            else                                                                                             \
                for (size_t i = 0; i < count; i++)                                                           \
                    out[i] = in[start + (int64_t)i * l->slide->per_output];                                  \
        }                                                                                                    \
    }
DEFINE_GATHER(uint32_t)
DEFINE_GATHER(double)

/* Where, in a channel of the input, the line lies that `tap_line` meets at `output_line`; -1 for zeros. Lines
 * are numbered row-major over all spatial dimensions but the innermost. */
static int64_t source_line(const geometry *g, size_t output_line, size_t tap_line)
{
    int64_t offset = 0, pitch = (int64_t)g->input_field[g->rank - 1];
    for (size_t dim = g->rank - 1; dim-- > 0;) {
        const int64_t source =
            ab_slide_source(&g->slides[dim], g->input_field[dim], output_line % g->output_field[dim],
                            tap_line % g->tap_field[dim]);
        if (source < 0)
            return -1;
        offset += source * pitch;
        pitch *= (int64_t)g->input_field[dim];
        output_line /= g->output_field[dim];
        tap_line /= g->tap_field[dim];
    }
    return offset;
}

/* Fills the zeroed `patches`, {in_channels, taps, count}, for `count` positions from `begin` on. */
static void lay_out_patches(const geometry *g, const char *channels, size_t begin, size_t count,
                            char *patches)
{
    const size_t inner = g->rank - 1, width = g->output_field[inner], size = abele_type_size(g->type);
    for (size_t at = begin, length; at < begin + count; at += length) {
        length = AB_MIN(width - at % width, begin + count - at);
        for (size_t tap = 0; tap < g->taps; tap++) {
            const int64_t source = source_line(g, at / width, tap / g->tap_field[inner]);
            line l = {.slide = &g->slides[inner],
                      .inputs = g->input_field[inner],
                      .tap = tap % g->tap_field[inner],
                      .first = at % width,
                      .last = source < 0 ? at % width : at % width + length,
                      .channels = g->in_channels,
                      .from_pitch = g->input_places,
                      .to_pitch = g->taps * count};
            narrow_to_input(l.slide, l.inputs, l.tap, &l.first, &l.last);
            if (l.first == l.last)
                continue;
            const void *from = channels + (size_t)source * size;
            void *to = patches + (tap * count + at - begin + l.first - at % width) * size;
            if (g->type != ABELE_DOUBLE)
                gather_uint32_t(&l, from, to);
            else
                gather_double(&l, from, to);
        }
    }
}

static bool is_padding(const geometry *g, size_t position)
{
    bool outside = false;
    for (size_t dim = g->rank; dim-- > 0; position /= g->output_field[dim]) {
        const int64_t output = (int64_t)(position % g->output_field[dim]);
        outside |= output < g->slides[dim].begin || output >= g->slides[dim].end;
    }
    return outside;
}

/* The output's padding is zero even if a weight is not finite. The product's columns start at `begin`. */
static void clear_padding(const geometry *g, size_t begin, const ab_product *product)
{
    if (!is_padding(g, 0) && !is_padding(g, g->positions - 1))
        return;
    const size_t size = abele_type_size(g->type);
    for (size_t column = 0; column < product->columns; column++)
        for (size_t row = is_padding(g, begin + column) ? product->rows : 0; row-- > 0;)
            memset((char *)product->c.data + (row * product->c.row_stride + column) * size, 0, size);
}

/* Does the box's channels for one image and group, at the run of positions that starts at `begin`. */
static bool convolve_run(const abele_kernel_call *call, const geometry *g, const abele_box *box, size_t image,
                         size_t group, size_t begin)
{
    const abele_array *out = &call->operands[OUTPUT];
    const size_t image_group = image * g->groups + group, size = abele_type_size(g->type);
    const size_t count = AB_MIN(g->run, g->positions - begin), end = box->end[CHANNELS];
    char *patches = memset(call->scratch, 0, g->depth * count * size);
    if (call->operands[INPUT].count > 0)
        lay_out_patches(
            g, ab_widened(call, g->type, INPUT) + image_group * g->in_channels * g->input_places * size,
            begin, count, patches);

    char *filters = ab_widened(call, g->type, WEIGHTS);
    ab_product product = g->whole;
    product.columns = count;
    product.b = (ab_matrix){patches, count, 1};
    for (size_t channel = box->begin[CHANNELS]; channel < end; channel += product.rows) {
        const ab_matrix result = {
            ab_element_at(out, (image_group * g->out_channels + channel) * g->positions + begin),
            g->positions, 1};
        product.rows = product.is_packed ? end - channel : AB_MIN(g->channel_grain, end - channel);
        product.a = (ab_matrix){
            g->depth ? filters + (group * g->out_channels + channel) * g->depth * size : NULL, g->depth, 1};
        product.c = out->type == g->type ? result : (ab_matrix){patches + g->depth * count * size, count, 1};
        if (!ab_multiply(product))
            return false;
        clear_padding(g, begin, &product);
        if (out->type != g->type &&
            !ab_convert_block(out->type, result, g->type, product.c, product.rows, count))
            return false;
    }
    return true;
}

static bool run_convolution(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    ab_layer layer;
    if (ab_convolution_as_layer(call, &layer))
        return ab_layer_run(&layer, call, false, stage, box);
    const geometry g = geometry_of(call);
    if (stage == WIDEN) {
        ab_widening_run(call, g.type, box);
        return true;
    }
    for (size_t image = box->begin[IMAGES]; image < box->end[IMAGES]; image++)
        for (size_t group = box->begin[GROUPS]; group < box->end[GROUPS]; group++)
            for (size_t begin = box->begin[POSITIONS]; begin < box->end[POSITIONS]; begin += g.run)
                if (!convolve_run(call, &g, box, image, group, begin))
                    return false;
    return true;
}

static void touch_convolution(const abele_kernel_call *call, size_t stage, const abele_box *box,
                              abele_region_visitor *visit, void *context)
{
    ab_layer fast;
    if (ab_convolution_as_layer(call, &fast)) {
        ab_layer_touch(&fast, stage, box, visit, context);
        return;
    }
    if (stage == WIDEN) {
        ab_widening_touch(call, box, visit, context);
        return;
    }
    const geometry g = geometry_of(call);
    const size_t *begin = box->begin, *end = box->end, images = call->operands[OUTPUT].shape[0];
    visit(context,
          &(abele_region){OUTPUT, 4, (size_t[]){images, g.groups, g.out_channels, g.positions},
                          (size_t[]){begin[IMAGES], begin[GROUPS], begin[CHANNELS], begin[POSITIONS]},
                          (size_t[]){end[IMAGES], end[GROUPS], end[CHANNELS], end[POSITIONS]}});

    /* All of a group's weights. With only the box's own, a cut between channels would look the cheapest, when
     * it is the one cut that makes two boxes lay out the same patches. */
    ab_touch_matrix(call, WEIGHTS, g.groups, begin[GROUPS], end[GROUPS], 0, SIZE_MAX, visit, context);

    /* Of the input, whole layers along the outermost spatial dimension. */
    const size_t per_layer = g.positions / g.output_field[0],
                 layer = ab_product_of(g.rank - 1, g.input_field + 1);
    const abele_span layers =
        ab_slide_sources(&g.slides[0], g.input_field[0], g.tap_field[0], begin[POSITIONS] / per_layer,
                         ab_divide_up(end[POSITIONS], per_layer));
    visit(context, &(abele_region){INPUT, 4, (size_t[]){images, g.groups, g.in_channels, g.input_places},
                                   (size_t[]){begin[IMAGES], begin[GROUPS], 0, layers.begin * layer},
                                   (size_t[]){end[IMAGES], end[GROUPS], g.in_channels, layers.end * layer}});
}

static const abele_kernel convolution_kernel = {.struct_size = sizeof(abele_kernel),
                                                .name = AB_CONVOLUTION_KERNEL,
                                                .plan = plan_convolution,
                                                .run_box = run_convolution,
                                                .touch = touch_convolution};

__attribute__((constructor)) static void register_convolution(void)
{
    abele_kernel_register(&convolution_kernel);
}
