/* See validator.h. */
#include "executable/validator.h"

ab_flaw ab_validate_shape(size_t rank, const size_t *extents, size_t count)
{
    AB_REQUIRE(rank <= ABELE_MAX_RANK, "has too many dimensions");
    size_t product = 1;
    bool overflows = false, is_empty = false;
    for (size_t dim = 0; dim < rank; dim++) {
        overflows |= __builtin_mul_overflow(product, extents[dim], &product);
        is_empty |= extents[dim] == 0;
    }
    AB_REQUIRE(is_empty ? count == 0 : !overflows && product == count,
               "has a shape that does not match its size");
    return NULL;
}

bool ab_block_is_within(const ab_block *block, bool places, size_t limit)
{
    int64_t lowest = places ? block->place : block->offset, highest = lowest;
    for (uint32_t d = 0; d < block->rank; d++) {
        const ab_axis *axis = &block->axes[d];
        int64_t span;
        if (__builtin_mul_overflow(places ? axis->place_stride : axis->stride, axis->extent - 1, &span) ||
            __builtin_add_overflow(lowest, AB_MIN(span, 0), &lowest) ||
            __builtin_add_overflow(highest, AB_MAX(span, 0), &highest))
            return false;
    }
    return lowest >= 0 && highest < (int64_t)limit;
}

ab_flaw ab_validate_elements(const ab_validator *self, const ab_block *block, abele_type type,
                             size_t *unclaimed)
{
    AB_REQUIRE(block->variable < self->executable->variables.count,
               "refers to a variable that does not exist");
    const ab_variable *variable = &self->executable->variables.items[block->variable];
    AB_REQUIRE(abele_type_size(variable->type) == abele_type_size(type),
               "has elements of another size than its variable's");
    size_t count = 1;
    for (uint32_t d = 0; d < block->rank; d++)
        AB_REQUIRE(block->axes[d].extent >= 2 &&
                       !__builtin_mul_overflow(count, block->axes[d].extent, &count),
                   "has a block with an impossible extent");
    AB_REQUIRE(count <= *unclaimed, "has blocks that hold more elements than it has");
    *unclaimed -= count;
    AB_REQUIRE(ab_block_is_within(block, false, variable->count), "reaches outside a variable");
    return NULL;
}

ab_flaw ab_validate_view(const ab_validator *self, const ab_view *view)
{
    AB_REQUIRE(view->type != ABELE_NO_TYPE, "has a view without a type");
    size_t unclaimed = view->count;
    ab_cover places = {.point = &self->cover_point};
    for (size_t i = 0; i < view->block_count; i++) {
        const ab_block *block = &view->blocks[i];
        AB_CHECK(ab_validate_elements(self, block, view->type, &unclaimed));
        AB_REQUIRE(ab_block_is_within(block, true, view->count), "has a block outside its view");
        AB_REQUIRE(i == 0 || block[-1].place < block->place, "has blocks out of order");
        for (uint32_t d = 0; d < block->rank; d++)
            AB_REQUIRE(block->axes[d].place_stride >
                           (d + 1 < block->rank ? block->axes[d + 1].place_stride : 0),
                       "has axes out of order");
        ab_cover_add(&places, block, true);
    }
    AB_REQUIRE(unclaimed == 0 && ab_cover_is_exact(&places, view->count),
               "has blocks that do not make up its view");
    return NULL;
}

bool ab_view_holds(const ab_view *view, abele_type type, size_t count)
{
    return abele_type_size(view->type) == abele_type_size(type) && view->count == count;
}
