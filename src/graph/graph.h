/* A graph as the user built it. A handle is the whole graph or a subgraph; all share one ab_contents. */
#ifndef AB_GRAPH_GRAPH_H
#define AB_GRAPH_GRAPH_H

#include "base/table.h"
#include "codelet/catalog.h"
#include "executable/executable.h"
#include "graph/mapping.h"
#include "tensor/tensor.h"

#include <pthread.h>

typedef struct ab_graph_variable {
    const abele_tensor *whole;
    ab_variable_kind kind;
    ab_mapping mapping;
    const abele_tensor *metadata; /* of FP8 elements, or NULL */
} ab_graph_variable;

typedef struct ab_initial_values {
    const abele_tensor *tensor;
    size_t value_count;
    const void *values; /* of the tensor's type */
} ab_initial_values;

/* What a field has been given: one tensor, or a tensor for each row, or values for state. */
typedef struct ab_connection {
    const abele_tensor *tensor;
    void *items; /* `size` tensors, NULL where unconnected, or `size` elements of state */
    size_t size, capacity;
    bool is_sized;
    bool follows_vertex; /* `tensor` is a constant that goes wherever the vertex does */
} ab_connection;

struct abele_vertex {
    const abele_compute_set *set;
    const ab_vertex_type *type;
    size_t number; /* within the set */
    uint32_t tile; /* or AB_NO_TILE */
    bool has_estimate;
    abele_estimate estimate;
    ab_connection connections[]; /* one for each field of the type */
};

struct abele_compute_set {
    abele_graph *graph; /* the whole one, as in the handles below */
    const char *name;
    size_t number;
    AB_ARRAY(abele_vertex *) vertices;
    AB_ARRAY(abele_program *) steps; /* kernel steps and copies; see set_steps.c */
};

struct abele_stream {
    abele_graph *graph;
    uint32_t number;
    ab_stream description;
};

struct abele_remote_buffer {
    abele_graph *graph;
    uint32_t number;
    ab_remote_buffer description;
};

struct abele_host_function {
    abele_graph *graph;
    uint32_t number;
    ab_host_function description;
};

typedef struct ab_named_tensor {
    const char *name;
    const abele_tensor *tensor;
} ab_named_tensor;

typedef AB_ARRAY(ab_named_tensor) ab_named_tensors;

typedef struct ab_type_estimator {
    const ab_vertex_type *type;
    abele_estimator estimator;
} ab_type_estimator;

typedef struct ab_contents {
    ab_view_space space; /* its arena holds everything below that is not an array */
    abele_target target; /* of all replicas together */
    size_t replica_count;
    ab_catalog *catalog;
    ab_table host_names; /* each with its kind in front */
    const abele_tensor *random_state;
    pthread_rwlock_t compiling; /* held for writing by a compilation that adds to the graph for a while */

    AB_ARRAY(ab_graph_variable) variables;
    AB_ARRAY(ab_initial_values) initial_values;
    AB_ARRAY(abele_compute_set *) sets;
    AB_ARRAY(ab_type_estimator) estimators;
    bool estimates_are_advisory;
    ab_named_tensors host_reads, host_writes;
    AB_ARRAY(abele_stream *) streams;
    AB_ARRAY(abele_remote_buffer *) remote_buffers;
    AB_ARRAY(abele_host_function *) host_functions;
} ab_contents;

typedef struct ab_tile_pair {
    uint32_t root, local;
} ab_tile_pair;

struct abele_graph {
    atomic_size_t references;
    abele_graph *root; /* itself, for the whole graph */
    ab_contents *contents;
    abele_target target;
    uint32_t *root_tiles;  /* by local tile; NULL for the whole graph */
    ab_tile_pair *by_root; /* the same, sorted by root tile */
};

/* How much a graph holds. */
typedef struct ab_graph_extent {
    size_t variables, initial_values, sets, estimators;
    const abele_tensor *random_state;
} ab_graph_extent;

ab_graph_extent ab_graph_measure(const ab_contents *contents);

/* Removes what has been added since. Its estimators are not destroyed. */
void ab_graph_roll_back(ab_contents *contents, ab_graph_extent extent);

/* This graph's number for a tile of the whole graph, or AB_NO_TILE. */
uint32_t ab_graph_local_tile(const abele_graph *graph, uint32_t root_tile);

/* The whole graph's number for a tile. Fails with ABELE_ERROR_MAPPING, naming `what`, and gives AB_NO_TILE.
 */
#define ab_graph_tile_for(graph, tile, what)                                                                 \
    ((tile) < (graph)->target.values[ABELE_TARGET_TILES]                                                     \
         ? (graph)->root_tiles ? (graph)->root_tiles[tile] : (uint32_t)(tile)                                \
         : ab_graph_refuse_tile((graph), (tile), (what)))
uint32_t ab_graph_refuse_tile(const abele_graph *graph, size_t tile, const char *what);

/* Fails, naming `verb`, unless both are there and the tensor is one of the graph's. */
bool ab_graph_owns(const char *verb, const abele_graph *graph, const abele_tensor *tensor);

/* The same for a tensor that will be lowered, whose pieces must be within the limit too. */
bool ab_graph_takes(const char *verb, const abele_graph *graph, const abele_tensor *tensor);

/* Fails, naming `what`, unless `type` is an element type. */
bool ab_check_type(const char *what, abele_type type);

/* Fails with ABELE_ERROR_WRITE_CONFLICT, naming `writer`, if the tensor holds a constant or an element twice.
 */
bool ab_check_writable(const char *writer, const abele_tensor *tensor);

/* Converts values for `count` elements of `type` into the graph's arena. They must be that many, or one. */
void *ab_graph_keep_values(ab_contents *contents, const char *what, abele_type type, size_t count,
                           abele_values values);

/* Puts the elements of the nest's places in `tensor` on a tile of the whole graph. */
void ab_graph_assign(ab_contents *contents, const abele_tensor *tensor, const ab_nest *places, uint32_t tile);

/* Visits the pieces of a view that have a tile. Returns false if it was stopped, or if ab_mapping_find fails.
 */
bool ab_graph_find_tiles(ab_contents *contents, const ab_view *view, ab_placement_visitor *visit,
                         void *context);

/* A list that placed pieces are collected in, and the arena that their axes go to. */
typedef struct ab_placement_sink {
    ab_arena *arena;
    AB_ARRAY(ab_placement) placements;
    size_t covered; /* places in all of them */
} ab_placement_sink;

/* A visitor that appends to the ab_placement_sink that is its context. It fails as ab_list_may_grow does. */
bool ab_placement_collect(void *sink, const ab_block *piece, uint32_t tile);

/* "element 7 of 'name'" */
ab_phrase ab_element_phrase(const ab_contents *contents, ab_element element);

/* "vertex 3 (Scale<float>) of compute set 'step'" */
ab_phrase ab_vertex_phrase(const abele_vertex *vertex);

/* The tensors that a field of a vertex is connected to: one, or one for each row, some of which may be NULL.
 * State has none. */
const abele_tensor *const *ab_vertex_tensors(const abele_vertex *vertex, size_t field, size_t *count);

#endif
