/* A graph: variables and vertices placed on tiles, and the ways in which data reaches the host.
 *
 * Everything added to a graph belongs to it. Names are copied. Those of variables and compute sets appear in
 * messages only, may repeat and may be NULL; the engine finds the others by name, so they must be unique. */
#ifndef ABELE_GRAPH_H
#define ABELE_GRAPH_H

#include <abele/tensor.h>

ABELE_BEGIN_DECLARATIONS

/* An empty graph for a copy of `target`. */
ABELE_API ABELE_MUST_USE abele_graph *abele_graph_create(const abele_target *target);

/* A graph that is built once, for an equal share of the target's IPUs, and runs `replicas` times side by
 * side, each replica with data of its own. */
ABELE_API ABELE_MUST_USE abele_graph *abele_graph_create_replicated(const abele_target *target,
                                                                    size_t replicas);

/* The same graph, seen as the listed tiles renumbered from 0. Subgraphs nest, tensors and programs pass
 * freely between them, and each keeps the whole graph alive. */
ABELE_API ABELE_MUST_USE abele_graph *abele_graph_create_subgraph(abele_graph *graph, size_t count,
                                                                  const size_t *tiles);

/* Graphs are reference-counted. Retain returns its argument; both ignore NULL. */
ABELE_API abele_graph *abele_graph_retain(abele_graph *graph);
ABELE_API void abele_graph_release(abele_graph *graph);

/* The whole graph beneath a subgraph, or else `graph` itself. No reference is added. */
ABELE_API abele_graph *abele_graph_root(abele_graph *graph);

/* The target as this graph sees it: one replica's share, or a subgraph's tiles. */
ABELE_API const abele_target *abele_graph_target(const abele_graph *graph);

ABELE_API size_t abele_graph_replica_count(const abele_graph *graph);

/* The whole graph's number for `tile` of this graph. */
ABELE_API ptrdiff_t abele_graph_root_tile(const abele_graph *graph, size_t tile);

/* ---- Variables ---- */

/* A new variable. Every element needs a tile before the graph is compiled. It is zero at load, but would not
 * be on an IPU, so check mode reports a program that relies on that. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_add_variable(abele_graph *graph, const char *name,
                                                                      abele_type type, size_t rank,
                                                                      const size_t *shape);

/* Values on the host: `count` elements of `type`. They are copied and converted on the way in. */
typedef struct abele_values {
    abele_type type;
    size_t count;
    const void *data;
} abele_values;

/* One number, for an argument of type abele_values. */
#define ABELE_SCALAR(number) ((abele_values){ABELE_DOUBLE, 1, &(double){(number)}})

/* A variable that nothing may write. `values` holds every element, or one for all. It needs tiles too. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_add_constant(abele_graph *graph, const char *name,
                                                                      abele_type type, size_t rank,
                                                                      const size_t *shape,
                                                                      abele_values values);

/* A constant ABELE_UINT32 scalar that holds, in each replica, the replica's number. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_add_replica_index(abele_graph *graph,
                                                                           const char *name);

/* What `tensor` holds when the engine is loaded: every element, or one for all. Later calls win. */
ABELE_API bool abele_graph_set_initial(abele_graph *graph, const abele_tensor *tensor, abele_values values);

typedef enum abele_clone_order {
    ABELE_CLONE_DEFAULT, /* as ABELE_CLONE_SAME if the tensor has no aliases, else as ABELE_CLONE_ROW_MAJOR */
    ABELE_CLONE_SAME,    /* the same order in memory; aliases stay aliases */
    ABELE_CLONE_ROW_MAJOR, /* as a new variable; no aliases */
    ABELE_CLONE_BY_TILE    /* each tile's elements together; aliases stay aliases */
} abele_clone_order;

/* New storage of `type` with the shape and the tile mapping of `tensor`. No data is copied. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_clone(abele_graph *graph, const char *name,
                                                               abele_type type, const abele_tensor *tensor,
                                                               abele_clone_order order);

/* The state of the generators behind codelets' random builtins: ABELE_UINT32 {tiles, workers, 4} over the
 * whole graph, already mapped. Copy to it to seed them. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_random_state(abele_graph *graph);

/* ---- Tile mapping ---- */

/* Puts the elements beneath `tensor` on `tile`, wherever they were before. */
ABELE_API bool abele_graph_map(abele_graph *graph, const abele_tensor *tensor, size_t tile);

/* Puts each span of the flattened tensor on the tile that is its group. */
ABELE_API bool abele_graph_map_spans(abele_graph *graph, const abele_tensor *tensor, size_t count,
                                     const abele_span *spans);

/* Lists where the flattened tensor lies, sorted by tile (the group) and then by element, and returns the
 * number of spans. Free `*spans` with abele_free. If `complete` is NULL, an element that is on none of this
 * graph's tiles is an error. Otherwise such elements are left out, and `*complete` says if there were none.
 */
ABELE_API ptrdiff_t abele_graph_mapping(const abele_graph *graph, const abele_tensor *tensor,
                                        abele_span **spans, bool *complete);

/* ---- Vertices ---- */

/* Compiles codelet sources (.c, .cpp) or reads .gp files, and makes their vertex types available.
 * `flags` are popc's, separated by spaces, or NULL. The compiler's errors are in the message. */
ABELE_API bool abele_graph_add_codelets(abele_graph *graph, const char *flags, size_t count,
                                        const char *const *paths);

/* A list of paths: abele_graph_add_codelets(graph, NULL, ABELE_PATHS("heat.c")). */
#define ABELE_PATHS(...) ABELE_LIST(const char *, __VA_ARGS__)

/* The same for source text. `file_name` chooses the language by its ending and appears in errors. */
ABELE_API bool abele_graph_add_codelet_text(abele_graph *graph, const char *flags, const char *file_name,
                                            const char *text);

/* Whether a vertex type of this name has been added or registered. */
ABELE_API bool abele_graph_has_vertex_type(const abele_graph *graph, const char *type_name);

/* A set of vertices that run as one step. Each sees the values from before the step in what the others
 * write, and no two may write one element. */
ABELE_API ABELE_MUST_USE abele_compute_set *abele_graph_add_compute_set(abele_graph *graph, const char *name);

/* Adds a vertex to `set`. It needs a tile, and a tensor for each input and output. */
ABELE_API ABELE_MUST_USE abele_vertex *abele_graph_add_vertex(abele_graph *graph, abele_compute_set *set,
                                                              const char *type_name);

/* Puts `vertex` on `tile`. */
ABELE_API bool abele_graph_map_vertex(abele_graph *graph, abele_vertex *vertex, size_t tile);

/* Connects any view to a field: one element for a scalar, rank 1 for a vector and rank 2 for rows. The vertex
 * sees contiguous rows, wherever the elements lie. What it leaves unwritten in an output is kept. */
ABELE_API bool abele_vertex_connect(abele_vertex *vertex, const char *field, const abele_tensor *tensor);

/* Connects one row of a field of rows, or one element of a vector. The field grows to hold it. */
ABELE_API bool abele_vertex_connect_row(abele_vertex *vertex, const char *field, size_t row,
                                        const abele_tensor *tensor);

/* Sets the number of rows of a field of rows, or the length of a vector. */
ABELE_API bool abele_vertex_resize(abele_vertex *vertex, const char *field, size_t size);

/* Gives a state field its value at load, or feeds an input from constant values. A vector takes its length
 * from `values`. State that is never set is zero, and a vertex's changes to its state last. */
ABELE_API bool abele_vertex_set(abele_vertex *vertex, const char *field, abele_values values);

/* Sets one element of a state vector, which grows to hold it. */
ABELE_API bool abele_vertex_set_element(abele_vertex *vertex, const char *field, size_t index,
                                        abele_values value);

/* The number of rows of a field of rows, the length of a vector, or 1. */
ABELE_API ptrdiff_t abele_vertex_size(const abele_vertex *vertex, const char *field);

/* The length of one row of a field of rows. */
ABELE_API ptrdiff_t abele_vertex_row_size(const abele_vertex *vertex, const char *field, size_t row);

/* Reads back a state field, converted to `type`. `values` has room for abele_vertex_size elements. */
ABELE_API bool abele_vertex_get(const abele_vertex *vertex, const char *field, abele_type type, void *values);

/* What a vertex is thought to cost on an IPU. No result depends on it. */
typedef struct abele_estimate {
    uint64_t cycles; /* of one worker */
    uint64_t flops;
} abele_estimate;

ABELE_API bool abele_vertex_set_estimate(abele_vertex *vertex, abele_estimate estimate);

typedef struct abele_estimator {
    /* Called during compilation; returns false to fail it. */
    bool (*estimate)(void *context, const abele_vertex *vertex, abele_estimate *estimate);
    void (*destroy)(void *context); /* may be NULL; also called if the estimator is refused */
    void *context;
} abele_estimator;

/* Estimates every vertex of a type that has no estimate of its own. */
ABELE_API bool abele_graph_set_estimator(abele_graph *graph, const char *type_name,
                                         abele_estimator estimator);

/* ---- The host ---- */

/* Lets abele_engine_read and abele_engine_write reach `tensor` by name. Reads and writes are named apart. */
ABELE_API bool abele_graph_add_host_read(abele_graph *graph, const char *name, const abele_tensor *tensor);
ABELE_API bool abele_graph_add_host_write(abele_graph *graph, const char *name, const abele_tensor *tensor);

typedef enum abele_stream_kind {
    ABELE_STREAM_IN,        /* from the host; each replica gets its own data */
    ABELE_STREAM_BROADCAST, /* from the host; all replicas get the same */
    ABELE_STREAM_OUT        /* to the host */
} abele_stream_kind;

/* A stream whose every transfer moves `count` elements. See abele_program_receive and abele_program_send. */
ABELE_API ABELE_MUST_USE const abele_stream *abele_graph_add_stream(abele_graph *graph, const char *name,
                                                                    abele_stream_kind kind, abele_type type,
                                                                    size_t count);

/* Memory off the tiles: `rows` rows of `count` elements per replica, zero at load. Only the pages that are
 * written take up memory. */
ABELE_API ABELE_MUST_USE const abele_remote_buffer *abele_graph_add_remote_buffer(abele_graph *graph,
                                                                                  const char *name,
                                                                                  abele_type type,
                                                                                  size_t count, size_t rows);

typedef struct abele_host_argument {
    abele_type type;
    size_t count;
} abele_host_argument;

/* A function on the host that programs can call. See abele_program_call_host. */
ABELE_API ABELE_MUST_USE const abele_host_function *
abele_graph_add_host_function(abele_graph *graph, const char *name, size_t input_count,
                              const abele_host_argument *inputs, size_t output_count,
                              const abele_host_argument *outputs);

/* ---- Descriptions ---- */

typedef enum abele_graph_format {
    ABELE_GRAPH_JSON,       /* variables, mappings, vertices and connections */
    ABELE_GRAPH_BINARY,     /* that JSON as a zstd frame */
    ABELE_GRAPH_VERTEX_DOT, /* for Graphviz: each vertex and the variables that it touches */
    ABELE_GRAPH_COMPUTE_DOT /* for Graphviz: each step and the variables that it touches */
} abele_graph_format;

/* Describes the graph in `*size` bytes, followed by a zero byte; free them with abele_free. The drawings
 * show what the `count` programs do, or every compute set if there are none. The programs are only read. */
ABELE_API ABELE_MUST_USE char *abele_graph_describe(const abele_graph *graph, abele_graph_format format,
                                                    size_t count, abele_program *const *programs,
                                                    size_t *size);

ABELE_END_DECLARATIONS

#endif
