/* Mapping elements to the tiles that use them.
 *
 * The ends of all uses cut the elements into stretches, each with one set of users. Stretches with the same
 * set are then shared out together. Places are counted in units, which no cut divides. */
#include "base/integers.h"
#include "ops/common.h"

#include <abele/poputil.h>

typedef AB_ARRAY(size_t) tile_set; /* ascending */

typedef struct stretch {
    size_t begin, end;
    const tile_set *users;
} stretch;

typedef AB_ARRAY(abele_span) span_list;

static int compare_sets(const tile_set *a, const tile_set *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (a->items[i] != b->items[i])
            return AB_COMPARE(a->items[i], b->items[i]);
    return AB_COMPARE(a->count, b->count);
}

static int by_users(const void *left, const void *right)
{
    const stretch *a = left, *b = right;
    const int order = compare_sets(a->users, b->users);
    return order ? order : AB_COMPARE(a->begin, b->begin);
}

static bool is_within(const tile_set *part, const tile_set *whole)
{
    bool is = part->count > 0 && part->count < whole->count;
    for (size_t i = 0; is && i < part->count; i++)
        is = bsearch(&part->items[i], whole->items, whole->count, sizeof(size_t), ab_compare_sizes) != NULL;
    return is;
}

/* The distinct ends of the uses, with 0 and `units`. Returns how many. */
static size_t find_cuts(size_t count, const abele_span *uses, size_t units, size_t *cuts)
{
    for (size_t i = 0; i < count; i++) {
        cuts[2 * i] = uses[i].begin;
        cuts[2 * i + 1] = uses[i].end;
    }
    cuts[2 * count] = 0;
    cuts[2 * count + 1] = units;
    AB_SORT(cuts, 2 * count + 2, ab_compare_sizes);
    size_t distinct = 1;
    for (size_t i = 1; i < 2 * count + 2; i++)
        if (cuts[i] != cuts[distinct - 1])
            cuts[distinct++] = cuts[i];
    return distinct;
}

static void choose_users(size_t count, const tile_set *sets, const abele_use_rule *rule, stretch *stretches)
{
    for (size_t s = 0; s < count && rule->method == ABELE_USE_NARROWS_HALOS; s++)
        if (s > 0 && is_within(&sets[s - 1], &sets[s]))
            stretches[s].users = &sets[s - 1];
        else if (s + 1 < count && is_within(&sets[s + 1], &sets[s]))
            stretches[s].users = &sets[s + 1];
    for (size_t s = 0; s < count && rule->extends; s++)
        if (sets[s].count == 0 && count > 1)
            stretches[s].users = stretches[s ? s - 1 : 1].users;
}

/* The stretches ascend, and have the same users. */
static bool share_out(size_t count, const stretch *stretches, abele_split split, span_list *mapping)
{
    const tile_set *users = stretches->users;
    abele_span *spans = AB_NEW(abele_span, count);
    for (size_t s = 0; s < count; s++)
        spans[s] = (abele_span){stretches[s].begin, stretches[s].end, 0};
    split.parts = users->count;
    abele_piece *pieces = NULL;
    const ptrdiff_t piece_count =
        abele_spans_split(abele_poputil_merge_spans(count, spans), spans, split, &pieces);
    for (ptrdiff_t p = 0; p < piece_count; p++)
        AB_PUSH(mapping, (abele_span){pieces[p].begin, pieces[p].end, users->items[pieces[p].part]});
    abele_free(pieces);
    free(spans);
    return piece_count >= 0;
}

/* The uses are merged, and so in the order of their tiles. */
static bool map_units(size_t use_count, const abele_span *uses, size_t units, const abele_use_rule *rule,
                      abele_split split, span_list *mapping)
{
    size_t *cuts = AB_NEW(size_t, 2 * use_count + 2);
    const size_t count = find_cuts(use_count, uses, units, cuts) - 1;
    tile_set *sets = AB_NEW(tile_set, count);
    for (size_t u = 0; u < use_count; u++)
        for (const size_t *cut = bsearch(&uses[u].begin, cuts, count, sizeof *cuts, ab_compare_sizes);
             cut && *cut < uses[u].end; cut++)
            AB_PUSH(&sets[cut - cuts], uses[u].group);

    stretch *stretches = AB_NEW(stretch, count);
    for (size_t s = 0; s < count; s++)
        stretches[s] = (stretch){cuts[s], cuts[s + 1], &sets[s]};
    choose_users(count, sets, rule, stretches);
    AB_SORT(stretches, count, by_users);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && compare_sets(stretches[end].users, stretches[first].users) == 0)
            end++;
        ok = stretches[first].users->count == 0 || share_out(end - first, stretches + first, split, mapping);
    }
    for (size_t s = 0; s < count; s++)
        free(sets[s].items);
    free(sets);
    free(stretches);
    free(cuts);
    return ok;
}

static bool check_uses(size_t count, const abele_span *uses, size_t elements, const abele_use_rule *rule)
{
    if (rule->struct_size < sizeof *rule || rule->grain == 0 || (size_t)rule->method > ABELE_USE_BY_GRAINS)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "mapping by use needs a rule with its struct_size, a method and a grain of 1 or more");
    for (size_t i = 0; i < count; i++)
        if (uses[i].begin > uses[i].end || uses[i].end > elements)
            return ab_fail(ABELE_ERROR_INDEX,
                           "a use of elements %zu to %zu is not within the %zu that there are", uses[i].begin,
                           uses[i].end, elements);
    return true;
}

ptrdiff_t abele_poputil_map_by_use(size_t count, const abele_span *uses, size_t elements,
                                   const abele_use_rule *rule, abele_span **mapping)
{
    if (!ab_given(rule) || !ab_given(mapping) || (count && !ab_given(uses)) ||
        !check_uses(count, uses, elements, rule))
        return -1;
    const size_t unit = rule->method == ABELE_USE_KEEPS_TO_USERS ? 1 : rule->grain;
    abele_span *scaled = AB_NEW(abele_span, count);
    for (size_t i = 0; i < count; i++)
        if (uses[i].begin < uses[i].end)
            scaled[i] = (abele_span){uses[i].begin / unit, ab_divide_up(uses[i].end, unit), uses[i].group};
    const abele_split split = {.grain = rule->grain / unit,
                               .least_per_part = ab_divide_up(rule->least_per_tile, unit)};
    span_list spans = {0};
    const bool ok = map_units(abele_poputil_merge_spans(count, scaled), scaled, ab_divide_up(elements, unit),
                              rule, split, &spans);
    free(scaled);
    if (!ok) {
        free(spans.items);
        return -1;
    }
    for (size_t i = 0; i < spans.count; i++) {
        spans.items[i].begin *= unit;
        spans.items[i].end = AB_MIN(spans.items[i].end * unit, elements);
    }
    *mapping = spans.items;
    return (ptrdiff_t)abele_poputil_merge_spans(spans.count, spans.items);
}

/* Which entries of the last dimension, of so many, each tile has. */
static span_list uses_of_lines(size_t count, const abele_span *spans, size_t extent)
{
    span_list uses = {0};
    for (size_t i = 0; i < count; i++) {
        const size_t begin = spans[i].begin % extent,
                     end = begin + AB_MIN(spans[i].end - spans[i].begin, extent);
        AB_PUSH(&uses, (abele_span){begin, AB_MIN(end, extent), spans[i].group});
        if (end > extent)
            AB_PUSH(&uses, (abele_span){0, end - extent, spans[i].group});
    }
    return uses;
}

const abele_tensor *abele_poputil_add_broadcast_operand(abele_graph *graph, const char *name, abele_type type,
                                                        const abele_tensor *tensor, size_t dim, bool dithers)
{
    const size_t rank = abele_tensor_rank(tensor), *shape = abele_tensor_shape(tensor);
    const abele_tensor *lines = abele_tensor_move_dims(tensor, 1, &dim, &(size_t){rank - 1});
    const abele_tensor *operand = lines ? ab_add_spread(graph, name, type, 1, &shape[dim]) : NULL;
    abele_span *spans = NULL;
    ptrdiff_t count = operand ? abele_graph_mapping(graph, lines, &spans, NULL) : -1;
    if (count < 0)
        return NULL;
    span_list uses = uses_of_lines((size_t)count, spans, shape[dim]);
    abele_free(spans);
    spans = NULL;

    const abele_target *target = abele_graph_target(graph);
    const abele_use_rule rule = {sizeof rule, abele_linear_layout_default(target, type).grain, 0, false,
                                 ABELE_USE_KEEPS_TO_USERS};
    count = abele_poputil_map_by_use(uses.count, uses.items, shape[dim], &rule, &spans);
    const size_t tiles = (size_t)abele_target_get(target, ABELE_TARGET_TILES);
    const size_t shift =
        dithers ? (size_t)abele_poputil_choose_tile(tiles, rank, shape, ABELE_POPUTIL_USUAL_SEED) : 0;
    for (ptrdiff_t i = 0; spans && i < count; i++)
        spans[i].group = (spans[i].group + shift) % tiles;
    const bool ok = count == 0 || (count > 0 && abele_graph_map_spans(graph, operand, (size_t)count, spans));
    abele_free(spans);
    free(uses.items);
    return ok ? operand : NULL;
}
