/* Lists of spans, and questions about tile mappings. */
#include "ops/common.h"

#include <abele/poputil.h>

static int by_place(const void *left, const void *right)
{
    const abele_span *a = left, *b = right;
    return a->begin != b->begin ? AB_COMPARE(a->begin, b->begin) : AB_COMPARE(a->group, b->group);
}

static int by_group(const void *left, const void *right)
{
    const abele_span *a = left, *b = right;
    return a->group != b->group ? AB_COMPARE(a->group, b->group) : AB_COMPARE(a->begin, b->begin);
}

size_t abele_poputil_merge_spans(size_t count, abele_span *spans)
{
    AB_SORT(spans, count, by_group);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        abele_span *last = kept ? &spans[kept - 1] : NULL;
        if (last && last->group == spans[i].group && last->end >= spans[i].begin)
            last->end = AB_MAX(last->end, spans[i].end);
        else if (spans[i].begin < spans[i].end)
            spans[kept++] = spans[i];
    }
    return kept;
}

void abele_poputil_unshuffle_spans(size_t count, abele_span *spans)
{
    for (size_t i = 0, joined = 0; i < count; i++) {
        spans[i].group = joined;
        joined += spans[i].end - spans[i].begin;
    }
    AB_SORT(spans, count, by_place);
    for (size_t i = 0; i < count; i++)
        spans[i] = (abele_span){spans[i].group, spans[i].group + spans[i].end - spans[i].begin, 0};
}

size_t abele_poputil_imbalance(size_t count, const abele_span *spans, size_t tiles, size_t least)
{
    size_t *held = AB_NEW(size_t, tiles), total = 0, most = 0;
    for (size_t i = 0; i < count; i++)
        if (spans[i].group < tiles) {
            total += spans[i].end - spans[i].begin;
            held[spans[i].group] += spans[i].end - spans[i].begin;
            most = AB_MAX(most, held[spans[i].group]);
        }
    free(held);
    const size_t share = tiles ? AB_MAX(ab_divide_up(total, tiles), least) : 0;
    return most > share ? most - share : 0;
}

ptrdiff_t abele_poputil_choose_tile(size_t tiles, size_t rank, const size_t *shape, uint64_t seed)
{
    if (tiles == 0) {
        abele_error_raise(ABELE_ERROR_ARGUMENT, "a tile cannot be chosen from none");
        return -1;
    }
    /* A round of MurmurHash2 for each extent, which gives the tiles that PopLibs chooses. */
    const uint64_t multiplier = UINT64_C(0xc6a4a7935bd1e995);
    for (size_t dim = 0; dim < rank; dim++) {
        const uint64_t mixed = shape[dim] * multiplier;
        seed = (seed ^ (mixed ^ mixed >> 47) * multiplier) * multiplier + 0xe6546b64;
    }
    return (ptrdiff_t)(seed % tiles);
}

ptrdiff_t abele_poputil_is_split(const abele_graph *graph, const abele_tensor *tensor, size_t dim,
                                 size_t tiles)
{
    const size_t last = abele_tensor_rank(tensor) - 1;
    abele_span *spans = NULL;
    const ptrdiff_t count =
        abele_graph_mapping(graph, abele_tensor_move_dims(tensor, 1, &dim, &last), &spans, NULL);
    if (count < 0)
        return -1;
    for (ptrdiff_t i = 0; i < count; i++)
        spans[i].group /= AB_MAX(tiles, 1);
    bool is_split = false;
    for (size_t i = abele_poputil_merge_spans((size_t)count, spans); i-- > 0;)
        is_split |= spans[i].begin % abele_tensor_shape(tensor)[dim] != 0;
    abele_free(spans);
    return is_split;
}

/* A view of the places of `clone` at which `tensor` has an element that it has had before. */
static const abele_tensor *repeats_in(const abele_tensor *clone, const abele_tensor *tensor)
{
    abele_span *spans = NULL;
    size_t *firsts = NULL;
    const ptrdiff_t count = abele_tensor_sort_spans(
        tensor, 1, &(abele_span){.end = abele_tensor_count(tensor)}, false, &spans, &firsts);
    if (count < 0)
        return NULL;
    AB_ARRAY(const abele_tensor *) parts = {0};
    clone = abele_tensor_flatten(clone);
    for (ptrdiff_t i = 0; i < count; i++)
        if (firsts[i] != spans[i].begin)
            AB_PUSH(&parts, abele_tensor_slice(clone, 0, spans[i].begin, spans[i].end));
    const abele_tensor *repeats = abele_tensor_concat(0, parts.count, parts.items);
    free(parts.items);
    abele_free(spans);
    abele_free(firsts);
    return repeats;
}

const abele_tensor *abele_poputil_clone_expanded(abele_graph *graph, const char *name,
                                                 const abele_tensor *tensor, size_t *tile)
{
    const abele_type type = abele_tensor_type(tensor);
    const abele_tensor *clone = abele_graph_clone(graph, name, type, tensor, ABELE_CLONE_DEFAULT);
    if (!clone || !ab_given(tile))
        return NULL;
    if (!abele_tensor_has_aliases(tensor))
        return clone;
    const abele_tensor *repeats = repeats_in(clone, tensor);
    abele_linear_layout layout = abele_linear_layout_default(abele_graph_target(graph), type);
    layout.first_tile = *tile;
    const ptrdiff_t used =
        abele_graph_map_linearly(graph, repeats, &layout) ? abele_graph_count_tiles(graph, repeats) : -1;
    if (used < 0)
        return NULL;
    *tile = (*tile + (size_t)used) % ab_target_size(graph, ABELE_TARGET_TILES);
    return clone;
}
