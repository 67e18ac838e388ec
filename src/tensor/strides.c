/* Whether the blocks of a view make one strided array. */
#include "tensor/nest.h"

/* The offset of the element at `place`. */
static int64_t offset_at(const ab_view *view, int64_t place)
{
    for (size_t b = 0; b < view->block_count && view->blocks[b].place <= place; b++) {
        const ab_block *block = &view->blocks[b];
        int64_t rest = place - block->place, offset = block->offset;
        for (uint32_t d = 0; d < block->rank && block->axes[d].place_stride > 0; d++) {
            const int64_t i = AB_MIN(rest / block->axes[d].place_stride, block->axes[d].extent - 1);
            rest -= i * block->axes[d].place_stride;
            offset += i * block->axes[d].stride;
        }
        if (rest == 0)
            return offset;
    }
    return 0;
}

static bool agrees(void *context, ab_nest *piece)
{
    (void)context;
    return ab_nest_channels_equal(piece, AB_TAG, AB_POSITION);
}

bool ab_block_has_strides(const ab_block *block, size_t rank, const size_t *shape, const int64_t *strides,
                          int64_t offset)
{
    const ab_nest places = ab_nest_of_places(block);
    return ab_nest_translate(&places, rank, shape, strides, offset, agrees, NULL);
}

bool ab_view_is_strided(const ab_view *view, size_t rank, const size_t *shape, ab_element *first,
                        int64_t *strides)
{
    /* Guess the strides from the first element's neighbours, then hold every block to the guess. */
    *first = (ab_element){view->blocks->variable, view->blocks->offset};
    int64_t place_stride = 1;
    for (size_t d = rank; d-- > 0;) {
        strides[d] = shape[d] > 1 ? offset_at(view, place_stride) - first->offset : 0;
        place_stride *= (int64_t)shape[d];
        if (shape[d] > 1 && labs(strides[d]) > (int64_t)(ABELE_MAX_ELEMENTS / (shape[d] - 1)))
            return false;
    }
    for (size_t b = 0; b < view->block_count; b++)
        if (view->blocks[b].variable != first->variable ||
            !ab_block_has_strides(&view->blocks[b], rank, shape, strides, first->offset))
            return false;
    return true;
}

bool ab_view_is_contiguous(const ab_view *view)
{
    ab_element first;
    int64_t stride;
    return view->count < 2 || (ab_view_is_strided(view, 1, &view->count, &first, &stride) && stride == 1);
}
