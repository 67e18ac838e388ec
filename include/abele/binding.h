/* What language bindings and operator libraries need, and programs do not. abele.h leaves it out. Abele's
 * own Poplar headers and operators are built on it. Free any text that is returned with abele_free. */
#ifndef ABELE_BINDING_H
#define ABELE_BINDING_H

#include <abele/codelet.h>
#include <abele/engine.h>
#include <abele/executable.h>
#include <abele/ops.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Messages and JSON ---- */

/* Logs a warning, unless this process has already logged the same text. */
ABELE_API void abele_warn_once(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `text`, which must be UTF-8, as a JSON string. */
ABELE_API ABELE_MUST_USE char *abele_json_quote(const char *text);

/* A JSON number in any locale, or "null" for one that is not finite. */
ABELE_API ABELE_MUST_USE char *abele_json_number(double number);

/* Gives what each print step writes to `write`, in one call, instead of to stderr; NULL goes back to stderr.
 * If it returns false the run fails. It is called as a stream's callbacks are. */
ABELE_API bool abele_engine_redirect_prints(abele_engine *engine,
                                            bool (*write)(void *context, const char *text, size_t size),
                                            void *context);

/* ---- Files ---- */

/* Where to save what is meant for `path`, after any symbolic links. For an ordinary file, or one that is not
 * there yet, it sets `*replaced` to its name, which is to be freed with abele_free, and returns -1. A device,
 * a pipe or an open file such as /dev/stdout must not be replaced, so for those it sets NULL and returns a
 * new descriptor to write to. If that cannot be had it returns -1 with errno set, and records no error. */
ABELE_API int abele_file_destination(const char *path, char **replaced);

/* ---- Options ---- */

/* Reads an object whose members are strings, numbers or booleans, and returns how many there are. A member
 * that is null is left out. Their text is freed with the array. Anything else fails with ABELE_ERROR_OPTION.
 */
ABELE_API ptrdiff_t abele_json_read_options(const char *json, abele_option **options);

typedef enum abele_option_kind {
    ABELE_OPTION_TEXT,    /* anything */
    ABELE_OPTION_BOOLEAN, /* true or false in either case, or 1 or 0 */
    ABELE_OPTION_INTEGER, /* decimal, or hexadecimal after 0x */
    ABELE_OPTION_REAL,    /* finite */
    ABELE_OPTION_CHOICE,
    ABELE_OPTION_TYPE /* a choice among the names of types */
} abele_option_kind;

/* What one option may be set to. */
typedef struct abele_option_rule {
    const char *key; /* or a shell pattern of keys */
    abele_option_kind kind;
    const char *choices; /* of a choice or a type: "half|float" */
    double least, most;  /* of a number, inclusive; they may be infinite */
} abele_option_rule;

typedef struct abele_option_value {
    const char *text; /* as it was given, or NULL if it was not */
    int64_t integer;  /* or a boolean, or a choice's place in its list, or an abele_type */
    double real;
} abele_option_value;

/* Reads each option by the first rule for its key, into that rule's entry of `values`. An unknown key or a
 * bad value fails with ABELE_ERROR_OPTION, in a message that begins with `owner`. */
ABELE_API bool abele_options_read(const char *owner, size_t rule_count, const abele_option_rule *rules,
                                  size_t count, const abele_option *options, abele_option_value *values);

/* ---- Targets ---- */

/* How many elements fill the target's data path; at least 1. */
ABELE_API size_t abele_target_vector_width(const abele_target *target, abele_type type);

/* Devices are virtual, and numbered from 0: sixteen single IPUs, then eight pairs and so on, up to one of
 * ABELE_MAX_IPUS. Returns how many IPUs one has, or 0, with no error, after the last. */
ABELE_API size_t abele_device_ipus(size_t device);

/* Fails with ABELE_ERROR_TARGET, giving both, unless `device` has the IPUs and tiles that were compiled for.
 */
ABELE_API bool abele_executable_fits(const abele_executable *executable, const abele_target *device);

/* The subgraph of the listed tiles of every IPU. If the list reaches past the first IPU it is taken as it is.
 */
ABELE_API ABELE_MUST_USE abele_graph *abele_graph_create_per_ipu(abele_graph *graph, size_t count,
                                                                 const size_t *tiles);

/* Lists `count` tiles of one IPU from `first` on, such as those to set aside for IO. Free it with abele_free.
 */
ABELE_API ABELE_MUST_USE size_t *abele_graph_ipu_tiles(const abele_graph *graph, size_t first, size_t count);

/* ---- Where elements lie ---- */

/* The row-major coordinates of element `index` of a shape. Fails with ABELE_ERROR_INDEX if it has none. */
ABELE_API bool abele_shape_coordinates(size_t rank, const size_t *shape, size_t index, size_t *coordinates);

/* Fails with ABELE_ERROR_OVERFLOW if the view has too many pieces for abele_tensor_has_aliases and its like
 * to answer, or with ABELE_ERROR_MEMORY if they do not fit. */
ABELE_API bool abele_tensor_is_within_limits(const abele_tensor *tensor);

/* Elements [begin, end) of a flattened tensor, which are elements of one variable from `offset` on. */
typedef struct abele_run {
    size_t begin, end;
    size_t variable; /* see abele_graph_variable */
    size_t offset;
} abele_run;

/* Lists the longest runs in the tensor's order and returns how many there are. Free `*runs` with
 * abele_free. */
ABELE_API ptrdiff_t abele_tensor_runs(const abele_tensor *tensor, abele_run **runs);

/* The whole of the variable with this number. Variables are numbered from 0 as they are added. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_variable(const abele_graph *graph, size_t variable);

/* Sorts the elements that `count` spans select into memory order, and returns how many spans that takes.
 * The groups of the given spans are ignored. Those of `*sorted` count up from 0, and each group, joined,
 * is one contiguous piece of memory. With `drop_aliases` an element is listed only once. Unless `aliases`
 * is NULL it receives, for each sorted span, the `begin` of the first span with the same elements.
 * Free both arrays with abele_free. */
ABELE_API ptrdiff_t abele_tensor_sort_spans(const abele_tensor *tensor, size_t count, const abele_span *spans,
                                            bool drop_aliases, abele_span **sorted, size_t **aliases);

/* Flattens all `count` tensors, which have equally many elements, and applies to each the one permutation
 * that puts the first in memory order. The results replace the array's entries. */
ABELE_API bool abele_tensor_reorder(size_t count, const abele_tensor **tensors);

/* How many tiles `tensor` lies on; 0 if some element is on none of this graph's tiles. */
ABELE_API ptrdiff_t abele_graph_count_tiles(const abele_graph *graph, const abele_tensor *tensor);

/* The value of a tensor of one element, if that is a constant with the same value in every replica; or
 * else NULL, with no error. It has the tensor's type and lives as long as the graph. */
ABELE_API const void *abele_tensor_constant_value(const abele_tensor *scalar);

/* `extent` steps along dimension `dim`. */
typedef struct abele_grouping {
    size_t dim, extent;
} abele_grouping;

/* Finds the block at the tensor's origin that is contiguous, and whose size divides that of the longest piece
 * that a tile has of the line through it. Returns how many groupings describe it, innermost in memory first.
 * The extents divide their dimensions. Free `*groupings` with abele_free. */
ABELE_API ptrdiff_t abele_graph_groupings(const abele_graph *graph, const abele_tensor *tensor,
                                          abele_grouping **groupings);

/* A new, mapped variable with the tensor's type and shape, in which each `extent` steps along `dim` are
 * contiguous and on one tile. The extent must divide the dimension. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_graph_clone_grouped(abele_graph *graph, const char *name,
                                                                       const abele_tensor *tensor, size_t dim,
                                                                       size_t extent);

/* Whether an IPU gains by copying `tensor` to such a variable: its innermost grouping (see
 * abele_graph_groupings) is along another dimension, and both groupings are whole 64-bit words. */
ABELE_API bool abele_graph_should_regroup(const abele_graph *graph, const abele_tensor *tensor, size_t dim,
                                          size_t extent);

/* ---- FP8 metadata ----
 * One ABELE_UINT8 gives a variable of ABELE_QUARTER its format (bit 7) and scale (bits 0 to 5). Each new
 * variable or clone has its own, which is zero at load and lies on its graph's tile 0; a constant has none.
 * Views have the metadata of the variables beneath them, and abele_program_copy copies it. */

/* The metadata of the first element that has any; or else NULL, with no error, as for every other type. */
ABELE_API const abele_tensor *abele_tensor_metadata(const abele_tensor *tensor);

/* Makes `metadata` that of every variable beneath `tensor`, for programs that are built from now on, and
 * returns `tensor`. It changes nothing if `metadata` is NULL or the type is not ABELE_QUARTER. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_share_metadata(const abele_tensor *tensor,
                                                                         const abele_tensor *metadata);

/* `program`, followed by a copy of the metadata of `from` to that of each variable beneath `to`, if both have
 * any. With equally many elements they are paired place by place, and otherwise the first serves for all. */
ABELE_API ABELE_MUST_USE abele_program *
abele_program_copy_metadata(abele_program *program, const abele_tensor *from, const abele_tensor *to);

/* ---- Sharing out elements ---- */

typedef struct abele_split {
    size_t grain;          /* every part but the last has a multiple of this many elements */
    size_t parts;          /* at most, unless `most_per_part` needs more */
    size_t least_per_part; /* elements; less work makes fewer parts, even if they exceed `most_per_part` */
    size_t most_per_part, most_per_region; /* elements, rounded down to grains; 0 is no limit */
} abele_split;

/* Elements [begin, end), which are in this region of this part. Parts, and the regions of each, count from 0.
 */
typedef struct abele_piece {
    size_t begin, end;
    size_t part, region;
} abele_piece;

/* Shares regions out evenly and in order, and returns the number of pieces. A region is a run of spans with
 * the same group. Free `*pieces` with abele_free. */
ABELE_API ptrdiff_t abele_spans_split(size_t count, const abele_span *spans, abele_split split,
                                      abele_piece **pieces);

/* Lists where `count` elements would go, one span per tile, and returns the number of spans. Free `*spans`
 * with abele_free. */
ABELE_API ptrdiff_t abele_linear_layout_spans(abele_linear_layout layout, const abele_target *target,
                                              size_t count, abele_span **spans);

/* ---- poplin, popnn and poprand ----
 * Each is the operator of the same name in abele/ops.h, but for the rules of PopLibs that are stated here. */

/* `partials` is ABELE_FLOAT or ABELE_HALF. Where it and all the operands are halves, products are summed 16
 * at a time and added to a running sum that is a half. Otherwise it has no effect. */
ABELE_API ABELE_MUST_USE abele_program *abele_poplin_matmul_into(const abele_tensor *to,
                                                                 const abele_tensor *a, const abele_tensor *b,
                                                                 abele_type partials);
ABELE_API ABELE_MUST_USE abele_program *
abele_poplin_convolve_into(const abele_tensor *to, const abele_tensor *input, const abele_tensor *weights,
                           size_t window_count, const abele_window *windows, abele_type partials);

/* Also refuses a step of 0, and weights that are empty or longer than the input once both are transformed. */
ABELE_API bool abele_poplin_window_measure(const abele_window *window, size_t input, size_t weights,
                                           abele_window_extents *extents);

/* A label that is no class, ABELE_NO_LABEL included, stands for a row of zeros. Only cross entropy of several
 * rows then clears the deltas for ABELE_NO_LABEL. Cross entropy is NaN if any score of the row has no finite
 * logarithm, and it alone takes scales. `deltas` is mapped like `scores`, and `losses` too if it is unmapped.
 */
ABELE_API ABELE_MUST_USE abele_program *
abele_popnn_loss(abele_graph *graph, abele_loss loss, const abele_tensor *scores, const abele_tensor *labels,
                 const abele_loss_scales *scales, const abele_tensor *losses, const abele_tensor *deltas);

/* A NaN at the start of a row is its extreme, and a label that is no class is merely wrong. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popnn_find_extreme(abele_graph *graph, const char *name, const abele_tensor *tensor, bool greatest,
                         const abele_tensor **values, abele_program **steps);
ABELE_API ABELE_MUST_USE abele_program *
abele_popnn_count_correct(const abele_tensor *scores, const abele_tensor *labels, const abele_tensor *count);

/* The part of abele_graph_random_state that is on this graph's tiles, in their order. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poprand_state(abele_graph *graph);

/* Sets only that part. */
ABELE_API ABELE_MUST_USE abele_program *abele_poprand_set_seed(abele_graph *graph, abele_seed seed);

/* Probabilities are rounded down to 65,536ths, and more than 1 is 1. A deviation may be negative, a limit
 * zero, and a floating range backwards. The low end and the width of a range of integers are truncated, and
 * log-uniform integers stay below `high`. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_poprand_random(abele_graph *graph, const char *name, abele_type type, const abele_tensor *like,
                     abele_distribution distribution, const abele_seed *seed, abele_program **steps);

/* The product of `tensor` and a mask of 0 and `scale` in its type, so a dropped infinity or NaN gives NaN.
 * `tensor` and `like` are broadcast together. A `keep` of 1 draws nothing and does not scale. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_poprand_dropout(abele_graph *graph, const char *name,
                                                                   const abele_tensor *tensor,
                                                                   const abele_tensor *like, double keep,
                                                                   double scale, const abele_seed *seed,
                                                                   abele_program **steps);

/* ---- Compute sets and vertices ---- */

/* Describes a field of one of the graph's vertex types. The result lives as long as the graph. */
ABELE_API const abele_field *abele_graph_field(const abele_graph *graph, const char *type_name,
                                               const char *field);

/* Sets are numbered from 0 as they are added. */
ABELE_API ptrdiff_t abele_compute_set_number(const abele_compute_set *set);

/* Takes a vertex back out of its set, as when it turns out that it cannot be connected. */
ABELE_API bool abele_vertex_remove(abele_vertex *vertex);

/* Makes the IPU model count cycles from vertices' code where it can, even if they have estimates, as on
 * hardware. Estimates are still compared with the count. It holds for the root graph and all within it. */
ABELE_API bool abele_graph_make_estimates_advisory(abele_graph *graph);

/* Makes `steps`, which are kernel steps and copies, part of `set`. Whenever the set runs they run first, in
 * the order in which they were added, and then its vertices. */
ABELE_API bool abele_compute_set_add_steps(abele_compute_set *set, abele_program *steps);

/* Fills as abele_op_fill does, by vertices of `set`: each span of the flattened tensor is filled by the tile
 * that is its group.
 */
ABELE_API bool abele_op_fill_in_set(abele_graph *graph, abele_compute_set *set, const abele_tensor *tensor,
                                    size_t count, const abele_span *spans, abele_values value);

/* Copies as abele_program_copy does, by vertices of `set` on the tiles of `to`. */
ABELE_API bool abele_op_copy_in_set(abele_graph *graph, abele_compute_set *set, const abele_tensor *from,
                                    const abele_tensor *to);

ABELE_END_DECLARATIONS

#endif
