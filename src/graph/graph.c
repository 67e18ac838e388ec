/* The life of a graph, and its subgraphs. */
#include "graph/graph.h"

#include "base/error.h"

abele_graph *abele_graph_create(const abele_target *target)
{
    return abele_graph_create_replicated(target, 1);
}

abele_graph *abele_graph_create_replicated(const abele_target *target, size_t replicas)
{
    if (!ab_given(target))
        return NULL;
    const size_t ipus = target->values[ABELE_TARGET_IPUS];
    if (replicas == 0 || ipus % replicas != 0)
        return ab_fail(
            ABELE_ERROR_REPLICATION,
            "%zu replicas cannot share the target's %zu IPUs equally; choose a number that divides it",
            replicas, ipus);

    abele_graph *graph = AB_NEW(abele_graph, 1);
    atomic_init(&graph->references, 1);
    graph->root = graph;
    graph->target = ab_target_part(target, ipus / replicas, target->values[ABELE_TARGET_TILES] / replicas);
    graph->contents = AB_NEW(ab_contents, 1);
    *graph->contents = (ab_contents){.space.graph = graph,
                                     .target = *target,
                                     .replica_count = replicas,
                                     .catalog = ab_catalog_create(target->values[ABELE_TARGET_WORKERS])};
    pthread_rwlock_init(&graph->contents->compiling, NULL);
    return graph;
}

static int compare_root_tiles(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_tile_pair *)a)->root, ((const ab_tile_pair *)b)->root);
}

static bool number_tiles(abele_graph *subgraph, const abele_graph *parent, size_t count, const size_t *tiles)
{
    for (size_t t = 0; t < count; t++) {
        subgraph->root_tiles[t] = ab_graph_tile_for(parent, tiles[t], "a virtual graph");
        if (subgraph->root_tiles[t] == AB_NO_TILE)
            return false;
        subgraph->by_root[t] = (ab_tile_pair){subgraph->root_tiles[t], (uint32_t)t};
    }
    AB_SORT(subgraph->by_root, count, compare_root_tiles);

    const size_t per_ipu = parent->contents->target.values[ABELE_TARGET_TILES_PER_IPU];
    size_t ipus = 1;
    for (size_t t = 1; t < count; t++) {
        const ab_tile_pair *pair = &subgraph->by_root[t];
        if (pair->root == pair[-1].root)
            return ab_fail(ABELE_ERROR_MAPPING, "a virtual graph lists tile %zu twice", tiles[pair->local]);
        ipus += pair->root / per_ipu != pair[-1].root / per_ipu;
    }
    subgraph->target = ab_target_part(&parent->target, ipus, count);
    return true;
}

abele_graph *abele_graph_create_subgraph(abele_graph *graph, size_t count, const size_t *tiles)
{
    if (!ab_given(graph))
        return NULL;
    if (count == 0 || !tiles)
        return ab_fail(ABELE_ERROR_MAPPING, "a virtual graph needs at least one tile");

    abele_graph *subgraph = AB_NEW(abele_graph, 1);
    atomic_init(&subgraph->references, 1);
    subgraph->root = abele_graph_retain(graph->root);
    subgraph->contents = graph->contents;
    subgraph->root_tiles = AB_NEW(uint32_t, count);
    subgraph->by_root = AB_NEW(ab_tile_pair, count);
    if (number_tiles(subgraph, graph, count, tiles))
        return subgraph;
    abele_graph_release(subgraph);
    return NULL;
}

abele_graph *abele_graph_retain(abele_graph *graph)
{
    if (graph)
        atomic_fetch_add_explicit(&graph->references, 1, memory_order_relaxed);
    return graph;
}

ab_graph_extent ab_graph_measure(const ab_contents *contents)
{
    return (ab_graph_extent){contents->variables.count, contents->initial_values.count, contents->sets.count,
                             contents->estimators.count, contents->random_state};
}

void ab_graph_roll_back(ab_contents *contents, ab_graph_extent extent)
{
    for (size_t v = extent.variables; v < contents->variables.count; v++)
        ab_mapping_free(&contents->variables.items[v].mapping);
    for (size_t s = extent.sets; s < contents->sets.count; s++) {
        abele_compute_set *set = contents->sets.items[s];
        for (size_t i = 0; i < set->steps.count; i++)
            abele_program_release(set->steps.items[i]);
        free(set->steps.items);
        free(set->vertices.items);
    }
    contents->variables.count = contents->space.labels.count = extent.variables;
    contents->initial_values.count = extent.initial_values;
    contents->sets.count = extent.sets;
    contents->estimators.count = extent.estimators;
    contents->random_state = extent.random_state;
}

static void destroy_contents(ab_contents *contents)
{
    for (size_t e = 0; e < contents->estimators.count; e++) {
        const abele_estimator *estimator = &contents->estimators.items[e].estimator;
        if (estimator->destroy)
            estimator->destroy(estimator->context);
    }
    ab_graph_roll_back(contents, (ab_graph_extent){0});
    pthread_rwlock_destroy(&contents->compiling);
    free(contents->variables.items);
    free(contents->initial_values.items);
    free(contents->sets.items);
    free(contents->estimators.items);
    free(contents->host_reads.items);
    free(contents->host_writes.items);
    free(contents->streams.items);
    free(contents->remote_buffers.items);
    free(contents->host_functions.items);
    free(contents->space.labels.items);
    ab_table_free(&contents->host_names);
    ab_catalog_destroy(contents->catalog);
    ab_arena_free(&contents->space.arena);
    free(contents);
}

void abele_graph_release(abele_graph *graph)
{
    if (!graph || atomic_fetch_sub_explicit(&graph->references, 1, memory_order_acq_rel) > 1)
        return;
    if (graph->root == graph)
        destroy_contents(graph->contents);
    else
        abele_graph_release(graph->root);
    free(graph->root_tiles);
    free(graph->by_root);
    free(graph);
}

abele_graph *abele_graph_root(abele_graph *graph)
{
    return graph ? graph->root : NULL;
}

const abele_target *abele_graph_target(const abele_graph *graph)
{
    return graph ? &graph->target : NULL;
}

size_t abele_graph_replica_count(const abele_graph *graph)
{
    return graph ? graph->contents->replica_count : 0;
}

ptrdiff_t abele_graph_root_tile(const abele_graph *graph, size_t tile)
{
    const uint32_t root_tile =
        ab_given(graph) ? ab_graph_tile_for(graph, tile, "a tile of the whole graph") : AB_NO_TILE;
    return root_tile == AB_NO_TILE ? -1 : (ptrdiff_t)root_tile;
}

uint32_t ab_graph_local_tile(const abele_graph *graph, uint32_t root_tile)
{
    if (!graph->by_root)
        return root_tile;
    const ab_tile_pair *pair =
        bsearch(&(ab_tile_pair){.root = root_tile}, graph->by_root, graph->target.values[ABELE_TARGET_TILES],
                sizeof *pair, compare_root_tiles);
    return pair ? pair->local : AB_NO_TILE;
}

uint32_t ab_graph_refuse_tile(const abele_graph *graph, size_t tile, const char *what)
{
    abele_error_raise(ABELE_ERROR_MAPPING, "Invalid tile number %zu for %s: the %s has tiles 0 to %zu", tile,
                      what, graph->root == graph ? "graph" : "virtual graph",
                      (size_t)graph->target.values[ABELE_TARGET_TILES] - 1);
    return AB_NO_TILE;
}

bool ab_graph_owns(const char *verb, const abele_graph *graph, const abele_tensor *tensor)
{
    if (!graph || !tensor)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: the %s is null", verb, graph ? "tensor" : "graph");
    return tensor->space->graph == graph->root ||
           ab_fail(ABELE_ERROR_ARGUMENT, "%s: %s belongs to another graph", verb,
                   ab_tensor_phrase(tensor).text);
}

bool ab_graph_takes(const char *verb, const abele_graph *graph, const abele_tensor *tensor)
{
    return ab_graph_owns(verb, graph, tensor) && ab_tensor_pieces_fit(verb, tensor);
}

ab_phrase ab_element_phrase(const ab_contents *contents, ab_element element)
{
    return ab_phrase_of("element %ld of %s", (long)element.offset,
                        ab_tensor_phrase(contents->variables.items[element.variable].whole).text);
}
