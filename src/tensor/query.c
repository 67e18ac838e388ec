/* Questions about what lies beneath a view. */
#include "base/error.h"
#include "tensor/region.h"
#include "tensor/tensor.h"

#include <abele/binding.h>
#include <string.h>

bool abele_tensor_is_within_limits(const abele_tensor *tensor)
{
    return ab_given(tensor) && ab_tensor_pieces_fit("looking beneath a view", tensor);
}

bool abele_tensor_is_contiguous(const abele_tensor *tensor)
{
    if (!tensor || !abele_tensor_is_within_limits(tensor))
        return false;
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    const bool is_contiguous = ab_view_is_contiguous(&view);
    ab_arena_free(&arena);
    return is_contiguous;
}

bool abele_tensor_has_aliases(const abele_tensor *tensor)
{
    if (!tensor || !abele_tensor_is_within_limits(tensor))
        return false;
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    const bool has_aliases = ab_view_has_aliases(&view, NULL);
    ab_arena_free(&arena);
    return has_aliases;
}

static bool is_variable(void *space, const ab_block *block)
{
    return !((const ab_view_space *)space)->labels.items[block->variable].is_constant;
}

bool abele_tensor_has_constants(const abele_tensor *tensor)
{
    return tensor && abele_tensor_is_within_limits(tensor) &&
           !ab_tensor_each_block(tensor, is_variable, tensor->space);
}

bool abele_tensor_overlaps(const abele_tensor *a, const abele_tensor *b)
{
    if (!a || !b || a->space != b->space || !abele_tensor_is_within_limits(a) ||
        !abele_tensor_is_within_limits(b))
        return false;
    ab_arena arena = {0};
    const ab_view first = ab_tensor_lower(a, &arena), second = ab_tensor_lower(b, &arena);
    const bool overlap = ab_views_overlap(&first, &second, NULL);
    ab_arena_free(&arena);
    return overlap;
}

/* The piece's places are the other tensor's elements, of the variable that is the context. */
static bool is_identity(void *variable, const ab_block *piece)
{
    const ab_nest nest = ab_nest_of_elements(piece);
    return piece->variable == *(const uint32_t *)variable &&
           ab_nest_channels_equal(&nest, AB_TAG, AB_POSITION);
}

static bool is_also_in(void *other, const ab_block *block)
{
    const ab_nest places = ab_nest_of_places(block);
    return ab_tensor_resolve(other, &places, is_identity, (void *)&block->variable);
}

bool abele_tensor_equal(const abele_tensor *a, const abele_tensor *b)
{
    if (!a || !b || a == b)
        return a == b;
    return a->space == b->space && a->type == b->type && a->rank == b->rank &&
           memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0 && abele_tensor_is_within_limits(a) &&
           abele_tensor_is_within_limits(b) && ab_tensor_each_block(a, is_also_in, (void *)b);
}
