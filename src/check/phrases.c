#include "check/phrases.h"

#include <assert.h>

/* A block's places need not be consecutive, so each axis tries every index that could lead to the place. */
static bool find_offset(const ab_axis *axes, uint32_t rank, int64_t place, int64_t *offset)
{
    if (rank == 0)
        return place == 0;
    int64_t low = 0, high = 0; /* what the inner axes can add */
    for (uint32_t d = 1; d < rank; d++)
        *(axes[d].place_stride < 0 ? &low : &high) += (axes[d].extent - 1) * axes[d].place_stride;
    const int64_t stride = axes->place_stride ? axes->place_stride : 1;
    const int64_t a = (place - high) / stride, b = (place - low) / stride;
    for (int64_t i = AB_MAX(AB_MIN(a, b), 0); i <= AB_MAX(a, b) && i < axes->extent; i++)
        if (find_offset(axes + 1, rank - 1, place - i * axes->place_stride, offset)) {
            *offset += i * axes->stride;
            return true;
        }
    return false;
}

ab_element ab_view_element(const ab_view *view, size_t place)
{
    assert(view->block_count > 0);
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++) {
        int64_t offset = block->offset;
        if (find_offset(block->axes, block->rank, (int64_t)place - block->place, &offset))
            return (ab_element){block->variable, offset};
    }
    return (ab_element){view->blocks->variable, view->blocks->offset}; /* a file's view may have gaps */
}

ab_phrase ab_variable_phrase(const abele_executable *executable, uint32_t variable)
{
    const char *name = executable->variables.items[variable].name;
    return *name ? ab_phrase_of("%.120s", name) : ab_phrase_of("variable %u", variable);
}

ab_phrase ab_place_phrase(const abele_executable *executable, const ab_view *view, size_t place)
{
    const ab_element element = ab_view_element(view, place);
    const ab_variable *variable = &executable->variables.items[element.variable];
    ab_phrase indices = {""};
    size_t rest = (size_t)element.offset;
    for (size_t d = variable->rank; d-- > 0; rest /= variable->shape[d])
        indices = ab_phrase_of("[%zu]%s", rest % variable->shape[d], indices.text);
    return ab_phrase_of("%s%s", ab_variable_phrase(executable, element.variable).text, indices.text);
}

ab_phrase ab_set_phrase(const ab_compute_set *set)
{
    return *set->name ? ab_phrase_of(" in compute set '%.200s'", set->name) : (ab_phrase){""};
}

ab_phrase ab_replica_phrase(const abele_executable *executable, size_t replica)
{
    return executable->replica_count > 1 ? ab_phrase_of(" of replica %zu", replica) : (ab_phrase){""};
}
