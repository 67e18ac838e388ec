/* Regions of interest. One kernel visits each bin's points, and either reads the four pixels around each or
 * adds to them. It works on floats, and halves are converted on either side of it. */
#include "ops/box.h"
#include "ops/cast.h"

#include <abele/popnn.h>
#include <math.h>
#include <string.h>

enum { IMAGES, BINS, BOXES, SAMPLES, OPERANDS };

#define MOST_POINTS 1024
#define OPERATIONS_PER_POINT 32

typedef struct parameters {
    double scale;
    uint32_t points;
    uint16_t is_aligned, is_backward; /* then IMAGES is written, and otherwise BINS */
} parameters;

static bool plan_regions(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const parameters *how = call->parameters;
    const abele_array *images = &call->operands[IMAGES], *bins = &call->operands[BINS];
    if (call->operand_count != OPERANDS || call->parameter_bytes != sizeof *how || how->points == 0 ||
        how->points > MOST_POINTS || images->type != ABELE_FLOAT || bins->type != ABELE_FLOAT ||
        call->operands[BOXES].type != ABELE_FLOAT || call->operands[SAMPLES].type != ABELE_INT64 ||
        images->rank != 4 || bins->rank != 4 || images->count == 0 || bins->count == 0 ||
        images->shape[1] != bins->shape[1] || call->operands[BOXES].count != 4 * bins->shape[0] ||
        call->operands[SAMPLES].count != bins->shape[0])
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "ROI align: the parameters are malformed, or do not fit the operands");
    const size_t *shape = how->is_backward ? images->shape : bins->shape;
    plan->cycles = bins->count * how->points * how->points * OPERATIONS_PER_POINT;
    plan->spaces[0] = (abele_space){
        2, {shape[0], shape[1]}, .operations = 8 * (double)plan->cycles / (double)(shape[0] * shape[1])};
    return true;
}

static void touch_regions(const abele_kernel_call *call, size_t stage, const abele_box *box,
                          abele_region_visitor *visit, void *context)
{
    (void)stage;
    const size_t written = ((const parameters *)call->parameters)->is_backward ? IMAGES : BINS;
    for (size_t o = IMAGES; o <= BINS; o++) {
        const size_t *shape = call->operands[o].shape;
        visit(context,
              &(abele_region){
                  o, 4, shape, (size_t[]){o == written ? box->begin[0] : 0, box->begin[1], 0, 0},
                  (size_t[]){o == written ? box->end[0] : shape[0], box->end[1], shape[2], shape[3]}});
    }
    for (size_t o = BOXES; o < OPERANDS; o++)
        ab_touch_range(call, o, 0, call->operands[o].count, visit, context);
}

/* The two pixels on either side of a point, along one axis. */
typedef struct neighbours {
    size_t pixels[2];
    float weights[2];
} neighbours;

/* `edges` are the box's along this axis. A point before the image is at its edge, and one after it is 0. */
static bool locate(const parameters *how, const float *edges, size_t pixels, size_t bins, size_t point,
                   neighbours *found)
{
    const double begin = edges[0] * how->scale - (how->is_aligned ? 0.5 : 0);
    const double length = fmax(((double)edges[2] - edges[0]) * how->scale, how->is_aligned ? 0 : 1);
    const double place = begin + ((double)point + 0.5) * length / (double)(bins * how->points);
    if (!(place <= (double)pixels))
        return false;
    const double within = fmin(fmax(place, 0), (double)(pixels - 1));
    const size_t before = (size_t)within;
    const float fraction = (float)(within - (double)before);
    *found = (neighbours){{before, AB_MIN(before + 1, pixels - 1)}, {1 - fraction, fraction}};
    return true;
}

static float *plane_of(const abele_array *array, size_t index, size_t channel)
{
    return (float *)array->data + (index * array->shape[1] + channel) * array->shape[2] * array->shape[3];
}

static void run_region(const abele_kernel_call *call, const abele_box *box, size_t region, size_t sample)
{
    const parameters *how = call->parameters;
    const abele_array *images = &call->operands[IMAGES], *bins = &call->operands[BINS];
    const float *edges = (const float *)call->operands[BOXES].data + 4 * region;
    const float share = 1 / (float)(how->points * how->points);
    neighbours down, across;
    for (size_t y = 0; y < bins->shape[2] * how->points; y++) {
        if (!locate(how, edges + 1, images->shape[2], bins->shape[2], y, &down))
            continue;
        for (size_t x = 0; x < bins->shape[3] * how->points; x++) {
            if (!locate(how, edges, images->shape[3], bins->shape[3], x, &across))
                continue;
            const size_t place = y / how->points * bins->shape[3] + x / how->points;
            for (size_t channel = box->begin[1]; channel < box->end[1]; channel++) {
                float *image = plane_of(images, sample, channel),
                      *bin = plane_of(bins, region, channel) + place;
                for (size_t corner = 0; corner < 4; corner++) {
                    float *pixel =
                        image + down.pixels[corner / 2] * images->shape[3] + across.pixels[corner % 2];
                    const float weight = down.weights[corner / 2] * across.weights[corner % 2] * share;
                    *(how->is_backward ? pixel : bin) += weight * *(how->is_backward ? bin : pixel);
                }
            }
        }
    }
}

static bool run_regions(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const bool is_backward = ((const parameters *)call->parameters)->is_backward;
    const abele_array *written = &call->operands[is_backward ? IMAGES : BINS];
    for (size_t index = box->begin[0]; index < box->end[0]; index++)
        memset(plane_of(written, index, box->begin[1]), 0,
               (box->end[1] - box->begin[1]) * written->shape[2] * written->shape[3] * sizeof(float));
    const size_t batch = call->operands[IMAGES].shape[0];
    for (size_t region = 0; region < call->operands[SAMPLES].count; region++) {
        const int64_t sample = ((const int64_t *)call->operands[SAMPLES].data)[region];
        if ((uint64_t)sample >= batch)
            return ab_fail(ABELE_ERROR_RUNTIME, "ROI align: region %zu is in image %lld, but there are %zu",
                           region, (long long)sample, batch);
        const size_t index = is_backward ? (size_t)sample : region;
        if (index >= box->begin[0] && index < box->end[0])
            run_region(call, box, region, (size_t)sample);
    }
    return true;
}

static const abele_kernel regions_kernel = {.struct_size = sizeof(abele_kernel),
                                            .name = "abele.roi_align",
                                            .plan = plan_regions,
                                            .run_box = run_regions,
                                            .touch = touch_regions};

__attribute__((constructor)) static void register_regions(void)
{
    abele_kernel_register(&regions_kernel);
}

/* ---- The operators ---- */

static bool is_real(const abele_tensor *tensor)
{
    return ab_is_half_or_float(abele_tensor_type(tensor));
}

/* Gives the shape of the bins. */
static bool check(const abele_tensor *const *tensors, abele_roi_align how, size_t *shape)
{
    const abele_tensor *images = tensors[IMAGES], *boxes = tensors[BOXES], *samples = tensors[SAMPLES];
    if (!ab_given(images) || !ab_given(boxes) || !ab_given(samples))
        return false;
    const size_t regions = abele_tensor_count(samples);
    const bool are_typed = is_real(images) && is_real(boxes) && !ab_is_floating(abele_tensor_type(samples));
    if (!are_typed || abele_tensor_rank(images) != 4 || abele_tensor_rank(samples) != 1 ||
        !ab_has_shape(boxes, ABELE_DIMS(regions, 4)))
        return ab_fail(are_typed ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "ROI align takes images {batch, channels, height, width} and boxes {regions, 4} of "
                       "half or float, and {regions} integers, but was given %s, %s and %s",
                       ab_operand_phrase(images).text, ab_operand_phrase(boxes).text,
                       ab_operand_phrase(samples).text);
    if (how.points == 0 || how.points > MOST_POINTS || !(how.scale > 0))
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "ROI align: the sampling ratio is %llu and the scale %g, but they must be from 1 to "
                       "%d and above 0",
                       (unsigned long long)how.points, how.scale, MOST_POINTS);
    memcpy(shape, (size_t[]){regions, abele_tensor_shape(images)[1], how.height, how.width},
           4 * sizeof *shape);
    return true;
}

/* Makes operand `written`, of `shape`, and gives it in the type of the one that is read. */
static const abele_tensor *add_step(abele_graph *graph, const char *name, const abele_tensor *const *tensors,
                                    size_t written, const size_t *shape, abele_roi_align how,
                                    abele_program **steps)
{
    name = name ? name : "ROI align";
    abele_operand operands[OPERANDS];
    for (size_t o = 0; o < OPERANDS; o++)
        operands[o] =
            o == written
                ? (abele_operand){ab_add_spread(graph, name, ABELE_FLOAT, 4, shape), ABELE_OPERAND_WRITE}
                : (abele_operand){
                      ab_cast_to(graph, name, o == SAMPLES ? ABELE_INT64 : ABELE_FLOAT, tensors[o], steps),
                      ABELE_OPERAND_READ};
    const abele_tensor *result = operands[written].tensor;
    const parameters given = {how.scale, (uint32_t)how.points, how.is_aligned, written == IMAGES};
    abele_program *step =
        abele_tensor_count(operands[IMAGES].tensor) && abele_tensor_count(operands[BINS].tensor)
            ? abele_program_kernel(regions_kernel.name, OPERANDS, operands, &given, sizeof given)
            : abele_op_fill(result, ABELE_SCALAR(0));
    return ab_add_named(steps, name, step)
               ? ab_cast_to(graph, name, abele_tensor_type(tensors[IMAGES + BINS - written]), result, steps)
               : NULL;
}

const abele_tensor *abele_popnn_roi_align(abele_graph *graph, const char *name, const abele_tensor *images,
                                          const abele_tensor *boxes, const abele_tensor *samples,
                                          abele_roi_align how, abele_program **steps)
{
    const abele_tensor *tensors[] = {images, NULL, boxes, samples};
    size_t shape[4];
    return check(tensors, how, shape) ? add_step(graph, name, tensors, BINS, shape, how, steps) : NULL;
}

const abele_tensor *abele_popnn_roi_align_gradient(abele_graph *graph, const char *name,
                                                   const abele_tensor *images, const abele_tensor *boxes,
                                                   const abele_tensor *samples, const abele_tensor *gradient,
                                                   abele_roi_align how, abele_program **steps)
{
    const abele_tensor *tensors[] = {images, gradient, boxes, samples};
    size_t shape[4];
    if (!check(tensors, how, shape) || !ab_given(gradient))
        return NULL;
    if (!is_real(gradient) || !ab_has_shape(gradient, 4, shape))
        return ab_fail(is_real(gradient) ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "ROI align: the gradient must be %s of half or float, but is %s",
                       ab_shape_phrase(4, shape).text, ab_operand_phrase(gradient).text);
    return add_step(graph, name, tensors, IMAGES, abele_tensor_shape(images), how, steps);
}
