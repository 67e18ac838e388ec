/* Putting views on tiles, and asking where they are. */
#include "base/error.h"
#include "graph/graph.h"
#include "tensor/pieces.h"

#include <abele/binding.h>
#include <string.h>

typedef struct assignment {
    ab_contents *contents;
    uint32_t tile;
} assignment;

static bool assign_block(void *context, const ab_block *block)
{
    const assignment *to = context;
    ab_graph_variable *variable = &to->contents->variables.items[block->variable];
    ab_mapping_assign(&variable->mapping, &to->contents->space.arena, block, variable->whole->count,
                      to->tile);
    return true;
}

void ab_graph_assign(ab_contents *contents, const abele_tensor *tensor, const ab_nest *places, uint32_t tile)
{
    ab_tensor_resolve(tensor, places, assign_block, &(assignment){contents, tile});
}

bool abele_graph_map(abele_graph *graph, const abele_tensor *tensor, size_t tile)
{
    return abele_graph_map_spans(graph, tensor, 1, &(abele_span){0, abele_tensor_count(tensor), tile});
}

/* Whether `count` spans are those from `first` on, moved up by `shift`. */
static bool repeat_spans(const abele_span *first, const abele_span *later, size_t count, size_t shift)
{
    for (size_t s = 0; s < count; s++)
        if (later[s].group != first->group || later[s].begin != first[s].begin + shift ||
            later[s].end != first[s].end + shift)
            return false;
    return true;
}

/* A mapping that has been asked for comes back as a span for each row of a tile's block. This makes the block
 * again from the first of `count` spans, which is not empty, and returns how many it has taken. */
static size_t fold_spans(const abele_span *spans, size_t count, ab_nest *places)
{
    enum { FEWEST_FOLDED = 4 }; /* single runs are the quickest to look up */
    const ab_nest first = ab_nest_of_range((int64_t)spans->begin, 0, (int64_t)(spans->end - spans->begin));
    *places = first;
    size_t taken = 1;
    while (taken < count && places->rank < AB_MAX_AXES && spans[taken].begin >= spans[taken - 1].end) {
        const size_t step = spans[taken].begin - spans->begin;
        size_t extent = 1;
        while ((extent + 1) * taken <= count &&
               repeat_spans(spans, spans + extent * taken, taken, extent * step))
            extent++;
        if (extent == 1)
            break;
        memmove(places->loops + 1, places->loops, places->rank++ * sizeof *places->loops);
        places->loops[0] =
            (ab_loop){(int64_t)extent, {[AB_TAG] = (int64_t)step, [AB_POSITION] = (int64_t)step}};
        taken *= extent;
    }
    if (taken >= FEWEST_FOLDED)
        return taken;
    *places = first;
    return 1;
}

bool abele_graph_map_spans(abele_graph *graph, const abele_tensor *tensor, size_t count,
                           const abele_span *spans)
{
    if (!ab_graph_owns("set tile mapping", graph, tensor) ||
        !ab_spans_fit("set tile mapping", tensor, count, spans))
        return false;
    for (size_t s = 0; s < count; s++)
        if (ab_graph_tile_for(graph, spans[s].group, ab_tensor_phrase(tensor).text) == AB_NO_TILE)
            return false;

    for (size_t s = 0, taken; s < count; s += taken) {
        taken = 1;
        if (spans[s].begin == spans[s].end)
            continue;
        ab_nest places;
        taken = fold_spans(spans + s, count - s, &places);
        ab_graph_assign(graph->contents, tensor, &places, ab_graph_tile_for(graph, spans[s].group, ""));
    }
    return true;
}

bool ab_graph_find_tiles(ab_contents *contents, const ab_view *view, ab_placement_visitor *visit,
                         void *context)
{
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++)
        if (!ab_mapping_find(&contents->variables.items[block->variable].mapping, block, visit, context))
            return false;
    return true;
}

bool ab_placement_collect(void *sink, const ab_block *piece, uint32_t tile)
{
    ab_placement_sink *into = sink;
    if (!ab_list_may_grow(into->placements.count))
        return false;
    AB_PUSH(&into->placements, (ab_placement){ab_block_keep(piece, into->arena), tile});
    into->covered += (size_t)ab_block_count(piece);
    return true;
}

typedef struct span_list {
    const abele_graph *graph;
    uint32_t tile;
    size_t covered;
    ab_element foreign; /* an element on a tile that the graph lacks */
    uint32_t foreign_tile;
    AB_ARRAY(abele_span) spans;
} span_list;

static bool add_span(void *context, const ab_block *run)
{
    span_list *list = context;
    const size_t count = (size_t)ab_block_count(run);
    AB_PUSH(&list->spans, (abele_span){(size_t)run->offset, (size_t)run->offset + count, list->tile});
    list->covered += count;
    return true;
}

/* Only the places matter, and they are often consecutive where the elements are not. */
static ab_block places_of(const ab_block *piece, ab_axis axes[AB_MAX_AXES])
{
    ab_nest nest = ab_nest_of_elements(piece);
    ab_nest_assign(&nest, AB_POSITION, AB_TAG, 0);
    return ab_nest_to_block(&nest, AB_TAG, 0, axes);
}

static bool count_spans(void *count, const ab_block *piece, uint32_t tile)
{
    (void)tile;
    ab_axis axes[AB_MAX_AXES];
    const ab_block places = places_of(piece, axes);
    return (*(size_t *)count += (size_t)ab_block_run_count(&places)) <= AB_MOST_INTERVALS;
}

static bool spans_fit(ab_contents *contents, const abele_tensor *tensor, const ab_view *view)
{
    if (tensor->count <= AB_MOST_BLOCKS)
        return true;
    size_t count = 0;
    const bool is_counted = ab_graph_find_tiles(contents, view, count_spans, &count);
    const ab_phrase what = ab_phrase_of("get tile mapping: %s", ab_tensor_phrase(tensor).text);
    return ab_intervals_fit(what.text, count, 2 * sizeof(abele_span)) && is_counted;
}

static bool add_spans(void *context, const ab_block *piece, uint32_t tile)
{
    span_list *list = context;
    list->tile = ab_graph_local_tile(list->graph, tile);
    if (list->tile == AB_NO_TILE) {
        list->foreign = (ab_element){piece->variable, piece->offset};
        list->foreign_tile = tile;
        return true;
    }
    ab_axis axes[AB_MAX_AXES];
    const ab_block places = places_of(piece, axes);
    return ab_block_each_run(&places, add_span, list);
}

static int compare_spans(const void *a, const void *b)
{
    const abele_span *x = a, *y = b;
    return x->group != y->group ? AB_COMPARE(x->group, y->group) : AB_COMPARE(x->begin, y->begin);
}

/* Where each tile has one block, its spans are in order already. So many spans are dealt out by tile first.
 */
static void sort_spans(span_list *list)
{
    const size_t tiles = abele_target_get(abele_graph_target(list->graph), ABELE_TARGET_TILES),
                 count = list->spans.count;
    if (count <= tiles) {
        AB_SORT(list->spans.items, count, compare_spans);
        return;
    }
    size_t *next = AB_NEW(size_t, tiles + 1);
    abele_span *spans = list->spans.items, *dealt = ab_resize(NULL, count, sizeof *dealt);
    for (size_t s = 0; s < count; s++)
        next[spans[s].group + 1]++;
    for (size_t tile = 0; tile < tiles; tile++)
        next[tile + 1] += next[tile];
    for (size_t s = 0; s < count; s++)
        dealt[next[spans[s].group]++] = spans[s];
    free(spans);
    list->spans.items = dealt;
    for (size_t tile = 0, begin = 0; tile < tiles; begin = next[tile++]) {
        size_t sorted = begin + 1;
        while (sorted < next[tile] && dealt[sorted - 1].begin < dealt[sorted].begin)
            sorted++;
        if (sorted < next[tile])
            AB_SORT(dealt + begin, next[tile] - begin, compare_spans);
    }
    free(next);
}

static size_t merge_spans(abele_span *spans, size_t count)
{
    size_t kept = 0;
    for (size_t s = 0; s < count; s++) {
        if (kept && spans[kept - 1].group == spans[s].group && spans[kept - 1].end == spans[s].begin)
            spans[kept - 1].end = spans[s].end;
        else
            spans[kept++] = spans[s];
    }
    return kept;
}

static void explain_gap(const span_list *list, const ab_view *view)
{
    ab_contents *contents = list->graph->contents;
    ab_element gap;
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++)
        if (ab_mapping_find_gap(&contents->variables.items[block->variable].mapping, block, &gap)) {
            abele_error_raise(ABELE_ERROR_MAPPING, "get tile mapping: %s is not mapped to a tile",
                              ab_element_phrase(contents, gap).text);
            return;
        }
    abele_error_raise(ABELE_ERROR_MAPPING,
                      "get tile mapping: %s is on tile %u of the whole graph, outside this virtual graph; "
                      "ask the whole graph",
                      ab_element_phrase(contents, list->foreign).text, list->foreign_tile);
}

ptrdiff_t abele_graph_mapping(const abele_graph *graph, const abele_tensor *tensor, abele_span **spans,
                              bool *complete)
{
    if (!ab_graph_takes("get tile mapping", graph, tensor) || !ab_given(spans))
        return -1;
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    span_list list = {.graph = graph};
    const bool is_listed = spans_fit(graph->contents, tensor, &view) &&
                           ab_graph_find_tiles(graph->contents, &view, add_spans, &list);

    const bool is_refused = !is_listed || (list.covered != tensor->count && !complete);
    if (is_listed && is_refused)
        explain_gap(&list, &view);
    ab_arena_free(&arena);
    if (is_refused) {
        free(list.spans.items);
        return -1;
    }
    if (complete)
        *complete = list.covered == tensor->count;
    sort_spans(&list);
    *spans = list.spans.items;
    return (ptrdiff_t)merge_spans(list.spans.items, list.spans.count);
}

typedef struct tile_census {
    const abele_graph *graph;
    bool *is_used; /* by the graph's own tiles */
    size_t tiles, covered;
    bool is_foreign;
} tile_census;

static bool count_piece(void *context, const ab_block *piece, uint32_t root_tile)
{
    tile_census *census = context;
    const uint32_t tile = ab_graph_local_tile(census->graph, root_tile);
    census->is_foreign = tile == AB_NO_TILE;
    if (census->is_foreign)
        return false;
    census->tiles += !census->is_used[tile];
    census->is_used[tile] = true;
    census->covered += (size_t)ab_block_count(piece);
    return true;
}

ptrdiff_t abele_graph_count_tiles(const abele_graph *graph, const abele_tensor *tensor)
{
    if (!ab_graph_takes("count tiles", graph, tensor))
        return -1;
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    tile_census census = {.graph = graph,
                          .is_used =
                              AB_NEW(bool, abele_target_get(abele_graph_target(graph), ABELE_TARGET_TILES))};
    const bool is_counted = ab_graph_find_tiles(graph->contents, &view, count_piece, &census);
    free(census.is_used);
    ab_arena_free(&arena);
    if (!is_counted && !census.is_foreign)
        return -1;
    return census.covered == tensor->count ? (ptrdiff_t)census.tiles : 0;
}
