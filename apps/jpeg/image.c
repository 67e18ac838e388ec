#include "image.h"

#include <string.h>

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

void image_count_mcus(image *picture)
{
    strip_format *format = &picture->format;
    picture->mcus_across = (picture->width + format->mcu_width - 1) / format->mcu_width;
    picture->mcus_down = (picture->height + format->mcu_height - 1) / format->mcu_height;

    size_t blocks = 0;
    for (size_t c = 0; c < format->component_count; c++)
        blocks += (size_t)format->components[c].across * format->components[c].down;
    const size_t fitting =
        least(STRIP_BLOCKS / (blocks ? blocks : 1), STRIP_PIXEL_BYTES / pixel_layout(format).mcu_bytes);
    format->mcus = (uint16_t)least(fitting, (size_t)STRIP_WIDEST / format->mcu_width);
}

layout input_layout(const strip_format *format)
{
    layout shape = {.plane_count = format->component_count};
    for (size_t c = 0; c < shape.plane_count; c++) {
        const size_t across = format->components[c].across, down = format->components[c].down;
        shape.planes[c] = format->has_samples ? (plane_shape){down * BLOCK_SIDE, across * BLOCK_SIDE}
                                              : (plane_shape){down, across * BLOCK_AREA * sizeof(int16_t)};
        shape.mcu_bytes += shape.planes[c].rows * shape.planes[c].bytes;
    }
    return shape;
}

layout pixel_layout(const strip_format *format)
{
    const plane_shape plane = {format->mcu_height, (size_t)format->mcu_width * format_channels(format)};
    return (layout){1, {plane}, plane.rows * plane.bytes};
}

size_t copy_mcus(const layout *shape, mcu_row *from, mcu_row *to, size_t most)
{
    const size_t count = least(most, least(from->length - from->position, to->length - to->position));
    const unsigned char *source = from->bytes;
    unsigned char *target = to->bytes;
    for (const plane_shape *plane = shape->planes; plane < shape->planes + shape->plane_count; plane++)
        for (size_t row = 0; row < plane->rows; row++) {
            memcpy(target + to->position * plane->bytes, source + from->position * plane->bytes,
                   count * plane->bytes);
            source += from->length * plane->bytes;
            target += to->length * plane->bytes;
        }
    from->position += count;
    to->position += count;
    return count;
}
