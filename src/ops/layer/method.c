#include "ops/layer/method.h"

#include "ops/layer/correlation.h"
#include "ops/layer/forward.h"

/* Multiplications. With fewer, making the library's code would take as long as very many runs. */
static const double least_work = 1 << 16;

/* Of an extent, a slide's steps and an operand's elements, so that the library's 32-bit numbers hold them. */
static const int64_t most_extent = 1 << 28, most_step = 1 << 16;

static bool has_modest_window(const ab_layer_sizes *sizes, size_t dim)
{
    const ab_slide *slide = &sizes->slides[dim];
    return ab_slide_is_sound(slide, sizes->shapes[AB_WEIGHTS][AB_FIELD + dim],
                             sizes->shapes[AB_OUTPUT][AB_FIELD + dim]) &&
           slide->per_output > 0 && slide->per_output <= most_step && slide->per_tap != 0 &&
           labs(slide->per_tap) <= most_step && slide->dilation <= most_step;
}

bool ab_layer_is_fast(const ab_layer *layer, const abele_kernel_call *call)
{
    const ab_layer_sizes *sizes = &layer->sizes;
    double counts[AB_LAYER_OPERANDS] = {1, 1, 1};
    for (size_t o = 0; o < AB_LAYER_OPERANDS; o++) {
        for (size_t d = 0; d < AB_LAYER_RANK; d++) {
            if (sizes->shapes[o][d] == 0 || sizes->shapes[o][d] > (size_t)most_extent)
                return false;
            counts[o] *= (double)sizes->shapes[o][d];
        }
        if (counts[o] > 0x1p40 || (call && !ab_is_half_or_float(call->operands[o].type)))
            return false;
    }
    for (size_t d = 0; d < AB_MOST_FIELDS; d++)
        if (!has_modest_window(sizes, d))
            return false;
    const size_t *filter = sizes->shapes[AB_WEIGHTS];
    return counts[AB_OUTPUT] * (double)(filter[AB_CHANNEL] * ab_field_places(filter)) >= least_work &&
           (ab_layer_is_correlation(sizes) || ab_forward_fits(sizes));
}

bool ab_layer_is_correlation(const ab_layer_sizes *sizes)
{
    /* An ordinary layer whose filter covers a small image has more channels than images. */
    enum { SMALL_FILTER = 9, LARGEST_FILTER = 121 };
    const size_t *output = sizes->shapes[AB_OUTPUT], *filter = sizes->shapes[AB_WEIGHTS];
    const size_t taps = ab_field_places(filter), positions = ab_field_places(output);
    const bool is_depthwise = output[AB_IMAGE] == 1 && output[AB_CHANNEL] == 1 && filter[AB_CHANNEL] > 1;
    return taps > AB_MAX(positions, SMALL_FILTER) && ab_correlation_fits(sizes) &&
           (taps > LARGEST_FILTER || output[AB_IMAGE] > filter[AB_CHANNEL] || is_depthwise);
}

void ab_layer_plan(const ab_layer *layer, abele_kernel_plan *plan)
{
    (ab_layer_is_correlation(&layer->sizes) ? ab_correlation_plan : ab_forward_plan)(layer, plan);
}

bool ab_layer_run(const ab_layer *layer, const abele_kernel_call *call, bool is_strided, size_t stage,
                  const abele_box *box)
{
    ab_strided arrays[AB_LAYER_OPERANDS];
    for (size_t o = 0; o < AB_LAYER_OPERANDS; o++)
        arrays[o] = ab_layer_array(layer, &call->operands[o], o, is_strided);
    if (ab_layer_is_correlation(&layer->sizes))
        return ab_correlation_run(layer, arrays, call, stage, box);
    ab_layer scaled = *layer;
    const abele_array *scale = &call->operands[AB_LAYER_OPERANDS];
    return (call->operand_count == AB_LAYER_OPERANDS ||
            abele_type_convert(ABELE_DOUBLE, &scaled.scale, scale->type, scale->data, 1)) &&
           ab_forward_run(&scaled, arrays, call->scratch, box);
}

void ab_layer_touch(const ab_layer *layer, size_t stage, const abele_box *box, abele_region_visitor *visit,
                    void *context)
{
    if (ab_layer_is_correlation(&layer->sizes))
        ab_correlation_touch(layer, stage, box, visit, context);
    else
        ab_forward_touch(layer, box, visit, context);
}
