/* Tensors that come from the host: their layouts, and the first step of an image. */
#include "ops/common.h"

#include <abele/popops.h>

enum { PACKET_BYTES = 1024, CHANNELS = 3 };

const abele_tensor *abele_popops_add_packets(abele_graph *graph, const char *name, abele_type type,
                                             size_t rank, const size_t *shape, size_t offset,
                                             const abele_tensor **indices)
{
    const abele_tensor *matrix = abele_graph_add_variable(graph, name, type, rank, shape);
    if (!matrix || !ab_given(indices))
        return NULL;
    if (rank != 2)
        return ab_fail(ABELE_ERROR_SHAPE, "%s is to be sliced by the host, so it must have rank 2",
                       ab_operand_phrase(matrix).text);
    *indices = ab_add_spread(graph, name, ABELE_UINT32, 1, shape);
    const size_t length = PACKET_BYTES / abele_type_size(type), in_row = ab_divide_up(shape[1], length);
    const size_t tiles = ab_target_size(graph, ABELE_TARGET_TILES);
    const size_t packets = shape[0] * in_row, first = ab_divide_up(offset, PACKET_BYTES);
    bool ok = *indices != NULL;
    for (size_t t = 0, begin = 0; ok && begin < packets; t++) {
        const size_t end = begin + packets / tiles + (t < packets % tiles), tile = (first + t) % tiles;
        ok = abele_graph_map(graph,
                             abele_tensor_slice(abele_tensor_flatten(matrix), 0,
                                                begin / in_row * shape[1] + begin % in_row * length,
                                                end / in_row * shape[1] + end % in_row * length),
                             tile) &&
             abele_graph_map(
                 graph,
                 abele_tensor_slice(*indices, 0, ab_divide_up(begin, in_row), ab_divide_up(end, in_row)),
                 tile);
        begin = end;
    }
    return ok ? matrix : NULL;
}

static bool check_image(const abele_tensor *image)
{
    if (!ab_given(image))
        return false;
    const abele_type type = abele_tensor_type(image);
    const size_t rank = abele_tensor_rank(image);
    if (type != ABELE_UINT8 && type != ABELE_HALF && type != ABELE_FLOAT)
        return ab_fail(ABELE_ERROR_TYPE, "the image %s must hold unsigned chars, halves or floats",
                       ab_operand_phrase(image).text);
    return (rank >= 2 && abele_tensor_shape(image)[rank - 1] == CHANNELS) ||
           ab_fail(ABELE_ERROR_SHAPE, "the image %s needs two dimensions or more, and 3 channels in the last",
                   ab_operand_phrase(image).text);
}

/* Gives each worker at least one group of pixels that fills whole words of `type`. */
static bool map_pixels(abele_graph *graph, const abele_tensor *image, abele_type type)
{
    const size_t grain =
        abele_tensor_shape(image)[abele_tensor_rank(image) - 1] * (4 / abele_type_size(type));
    const size_t workers = ab_target_size(graph, ABELE_TARGET_WORKERS);
    return abele_graph_map_linearly(graph, image, &(abele_linear_layout){grain, grain * workers, 0, false});
}

const abele_tensor *abele_popops_add_image(abele_graph *graph, const char *name, abele_type type, size_t rank,
                                           const size_t *shape)
{
    const abele_tensor *image = abele_graph_add_variable(graph, name, type, rank, shape);
    return check_image(image) && map_pixels(graph, image, type) ? image : NULL;
}

const abele_tensor *abele_popops_normalise_image(abele_graph *graph, const char *name,
                                                 const abele_tensor *image, float scale,
                                                 const abele_tensor *offsets, const abele_tensor *scales,
                                                 abele_program **steps)
{
    if (!check_image(image) || !ab_given(offsets) || !ab_given(scales))
        return NULL;
    const abele_type type = abele_tensor_type(image) == ABELE_FLOAT ? ABELE_FLOAT : ABELE_HALF;
    if (abele_tensor_type(offsets) != type || abele_tensor_type(scales) != type || scale == 0 ||
        abele_tensor_count(offsets) < CHANNELS || abele_tensor_count(scales) < CHANNELS)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "normalising %s takes a scale other than 0, and 3 offsets and 3 scales of type %s",
                       ab_operand_phrase(image).text, abele_type_name(type));
    const size_t last = abele_tensor_rank(image) - 1;
    size_t shape[ABELE_MAX_RANK];
    for (size_t dim = 0; dim <= last; dim++)
        shape[dim] = abele_tensor_shape(image)[dim] + (dim == last);
    const abele_tensor *result = abele_graph_add_variable(graph, name, type, last + 1, shape);
    if (!result || !map_pixels(graph, result, abele_tensor_type(image)))
        return NULL;

    offsets = abele_tensor_slice(abele_tensor_flatten(offsets), 0, 0, CHANNELS);
    scales = abele_tensor_slice(abele_tensor_flatten(scales), 0, 0, CHANNELS);
    const abele_expr *scaled =
        ABELE_APPLY(MULTIPLY, ABELE_CAST(type, ABELE_TENSOR(image)), ABELE_NUMBER(scale));
    const abele_expr *normal =
        ABELE_APPLY(MULTIPLY, ABELE_APPLY(SUBTRACT, scaled, ABELE_TENSOR(offsets)), ABELE_TENSOR(scales));
    return ab_add_named(steps, name,
                        abele_op_assign(abele_tensor_slice(result, last, 0, CHANNELS), normal)) &&
                   ab_add_named(steps, name,
                                abele_op_fill(abele_tensor_slice(result, last, CHANNELS, CHANNELS + 1),
                                              ABELE_SCALAR(0)))
               ? result
               : NULL;
}
