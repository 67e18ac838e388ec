/* Slices and updates: checking their arguments, mapping their tensors, and bringing any batch to the form
 * that the kernels take. */
#include "ops/indices.h"
#include "ops/slice/combine.h"
#include "ops/slice/slice_kernels.h"

#include <string.h>

/* A column of a table is cut across tiles only when a tile would otherwise hold more than this. */
#define MOST_COLUMN_BYTES ((size_t)16 << 10)

typedef struct window_shape {
    size_t rank, extents[ABELE_MAX_RANK];
    bool is_row[ABELE_MAX_RANK]; /* a sliced dimension, or one of the batch */
} window_shape;

/* Checks `slicing`, and describes a table of this shape and one window of it. */
static bool find_window(const char *what, size_t rank, const size_t *shape, const abele_slicing *slicing,
                        window_shape *table, window_shape *window)
{
    if (!ab_given(slicing) || (rank > 0 && !ab_given(shape)) ||
        (slicing->dim_count > 0 && !ab_given(slicing->dims)))
        return false;
    const size_t groups = slicing->grouped;
    if (rank > ABELE_MAX_RANK - 2)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%s: rank %zu is above the limit of %d", what, rank,
                       ABELE_MAX_RANK - 2);
    if (rank < groups)
        return ab_fail(ABELE_ERROR_SHAPE, "%s: a scalar has no dimension for groups", what);
    if ((size_t)slicing->rule.bad > ABELE_OFFSET_KEEPS)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: %d is not an abele_bad_offset", what,
                       (int)slicing->rule.bad);

    *table = (window_shape){.rank = rank};
    *window = (window_shape){.rank = rank - groups};
    for (size_t dim = 0; dim < rank; dim++)
        table->extents[dim] = shape[dim];
    memcpy(window->extents, table->extents + groups, window->rank * sizeof(size_t));
    for (size_t i = 0; i < slicing->dim_count; i++) {
        const size_t dim = slicing->dims[i], size = slicing->sizes ? slicing->sizes[i] : 1;
        if (dim >= window->rank)
            return ab_fail(ABELE_ERROR_INDEX, "%s: there is no dimension %zu to slice in %s", what, dim,
                           ab_shape_phrase(window->rank, table->extents + groups).text);
        if (window->is_row[dim])
            return ab_fail(ABELE_ERROR_INDEX, "%s: dimension %zu is sliced twice", what, dim);
        if (size > window->extents[dim])
            return ab_fail(ABELE_ERROR_SHAPE, "%s: a window of %zu does not fit dimension %zu, of extent %zu",
                           what, size, dim, window->extents[dim]);
        window->extents[dim] = size;
        window->is_row[dim] = table->is_row[dim + groups] = true;
    }
    return true;
}

/* Puts the dimensions of a batch before those of `window`. */
static bool add_batch(const char *what, const abele_slicing *slicing, size_t batch_rank, const size_t *batch,
                      window_shape *window)
{
    if (batch_rank > ABELE_MAX_RANK - window->rank)
        return ab_fail(ABELE_ERROR_OVERFLOW,
                       "%s: %zu dimensions of batch and %zu of window are above the limit of %d", what,
                       batch_rank, window->rank, ABELE_MAX_RANK);
    window_shape all = {.rank = batch_rank + window->rank};
    for (size_t dim = 0; dim < all.rank; dim++) {
        all.extents[dim] = dim < batch_rank ? batch[dim] : window->extents[dim - batch_rank];
        all.is_row[dim] = dim < batch_rank ? dim > 0 || !slicing->grouped : window->is_row[dim - batch_rank];
    }
    *window = all;
    return true;
}

/* ---- Mapping ---- */

/* A variable in which each row is contiguous. The first `kept` dimensions keep their places. */
static const abele_tensor *add_rows(abele_graph *graph, const char *name, abele_type type,
                                    const window_shape *shape, size_t kept)
{
    size_t order[ABELE_MAX_RANK] = {0}, stored[ABELE_MAX_RANK] = {0}, placed = 0;
    for (int is_inner = 0; is_inner < 2; is_inner++)
        for (size_t dim = 0; dim < shape->rank; dim++)
            if ((dim >= kept && !shape->is_row[dim]) == is_inner) {
                order[dim] = placed;
                stored[placed++] = shape->extents[dim];
            }
    return abele_tensor_permute(abele_graph_add_variable(graph, name, type, shape->rank, stored), shape->rank,
                                order);
}

/* A variable whose columns are shared out between the tiles, each with all its rows. Windows then move within
 * tiles, and keep all of them busy. The tiles that are left over take parts of long columns. */
static const abele_tensor *add_by_columns(abele_graph *graph, const char *name, abele_type type,
                                          const window_shape *shape, size_t kept)
{
    const abele_tensor *variable = add_rows(graph, name, type, shape, kept);
    if (abele_tensor_count(variable) == 0)
        return variable;

    size_t order[ABELE_MAX_RANK], placed = 0, columns = 1;
    for (int rows_last = 0; rows_last < 2; rows_last++)
        for (size_t dim = 0; dim < shape->rank; dim++)
            if (shape->is_row[dim] == rows_last) {
                order[placed++] = dim;
                columns *= rows_last ? 1 : shape->extents[dim];
            }
    const size_t rows = abele_tensor_count(variable) / columns, element_bytes = abele_type_size(type);
    const abele_tensor *matrix =
        abele_tensor_reshape(abele_tensor_permute(variable, shape->rank, order), ABELE_DIMS(columns, rows));

    const abele_target *target = abele_graph_target(graph);
    const size_t tiles = (size_t)abele_target_get(target, ABELE_TARGET_TILES),
                 grain = ab_divide_up((size_t)abele_target_get(target, ABELE_TARGET_ATOMIC_STORE_BYTES),
                                      element_bytes),
                 width = AB_MIN(ab_round_up(ab_divide_up(columns, tiles), grain), columns),
                 across = ab_divide_up(columns, width),
                 down = AB_MIN(tiles / across, ab_divide_up(rows * width * element_bytes, MOST_COLUMN_BYTES)),
                 most_height = ab_round_up(ab_divide_up(rows, down), grain);

    abele_span *spans = AB_NEW(abele_span, across);
    bool ok = true;
    for (size_t top = 0, tile = 0; ok && top < rows; top += most_height) {
        const size_t height = AB_MIN(most_height, rows - top);
        for (size_t i = 0; i < across; i++)
            spans[i] = (abele_span){i * width * height, AB_MIN((i + 1) * width, columns) * height, tile++};
        ok = abele_graph_map_spans(graph, abele_tensor_slice(matrix, 1, top, top + height), across, spans);
    }
    free(spans);
    return ok ? variable : NULL;
}

const abele_tensor *abele_graph_add_sliceable(abele_graph *graph, const char *name, abele_type type,
                                              size_t rank, const size_t *shape, const abele_slicing *slicing)
{
    window_shape table, window;
    return find_window("sliceable tensor", rank, shape, slicing, &table, &window)
               ? add_by_columns(graph, name, type, &table, slicing->grouped)
               : NULL;
}

const abele_tensor *abele_graph_add_windows(abele_graph *graph, const char *name, abele_type type,
                                            size_t rank, const size_t *shape, const abele_slicing *slicing,
                                            size_t batch_rank, const size_t *batch)
{
    const char *what = "tensor for slices";
    window_shape table, windows;
    return (batch_rank == 0 || ab_given(batch)) &&
                   find_window(what, rank, shape, slicing, &table, &windows) &&
                   add_batch(what, slicing, batch_rank, batch, &windows)
               ? add_by_columns(graph, name, type, &windows, windows.rank)
               : NULL;
}

/* ---- Steps ---- */

/* Checks a tensor against its offsets, and finds the shape of all their windows. */
static bool find_windows(const char *verb, const abele_tensor *tensor, const abele_tensor *offsets,
                         const abele_slicing *slicing, window_shape *windows)
{
    if (!ab_given(tensor) || !ab_given(offsets))
        return false;
    const ab_phrase what = ab_phrase_of("%s of %s", verb, ab_operand_phrase(tensor).text);
    window_shape table;
    if (!find_window(what.text, abele_tensor_rank(tensor), abele_tensor_shape(tensor), slicing, &table,
                     windows))
        return false;

    const size_t rank = abele_tensor_rank(offsets), *shape = abele_tensor_shape(offsets);
    if (!ab_is_index_type(abele_tensor_type(offsets)))
        return ab_fail(ABELE_ERROR_TYPE, "%s: the offsets, %s, must be integers", what.text,
                       ab_operand_phrase(offsets).text);
    if (rank == 0 || shape[rank - 1] != slicing->dim_count)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "%s: the offsets, %s, must end in a dimension of %zu: one for each that is sliced",
                       what.text, ab_operand_phrase(offsets).text, slicing->dim_count);
    if (slicing->grouped && (rank == 1 || shape[0] != table.extents[0]))
        return ab_fail(ABELE_ERROR_SHAPE, "%s: the offsets, %s, must begin with a dimension of %zu groups",
                       what.text, ab_operand_phrase(offsets).text, table.extents[0]);
    return add_batch(what.text, slicing, rank - 1, shape, windows);
}

static bool check_windows(const char *verb, const abele_tensor *tensor, const abele_tensor *windows,
                          const abele_tensor *offsets, const abele_slicing *slicing)
{
    window_shape wanted;
    if (!ab_given(windows) || !find_windows(verb, tensor, offsets, slicing, &wanted))
        return false;
    const bool types_agree = abele_tensor_type(windows) == abele_tensor_type(tensor);
    return (types_agree && ab_has_shape(windows, wanted.rank, wanted.extents)) ||
           ab_fail(types_agree ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                   "%s of %s: its windows are %s %s, not %s", verb, ab_operand_phrase(tensor).text,
                   abele_type_name(abele_tensor_type(tensor)),
                   ab_shape_phrase(wanted.rank, wanted.extents).text, ab_operand_phrase(windows).text);
}

/* Gives a tensor that begins with `batch_rank` dimensions of batch the two that the kernels take. */
static const abele_tensor *in_groups(const abele_tensor *tensor, size_t batch_rank, bool grouped)
{
    tensor = abele_tensor_flatten_dims(tensor, grouped, batch_rank);
    return grouped ? tensor : abele_tensor_expand(tensor, ABELE_DIMS(0));
}

/* The arguments have been checked. `scale` is NULL if there is none. */
static abele_program *move_windows(bool is_update, const abele_tensor *tensor, const abele_tensor *windows,
                                   const abele_tensor *offsets, const abele_slicing *slicing,
                                   abele_combination combination, const abele_tensor *scale)
{
    ab_slice_parameters parameters = {.bad_offset = (uint8_t)slicing->rule.bad,
                                      .extent_skips = slicing->rule.extent_skips,
                                      .combination = (uint8_t)combination};
    for (size_t i = 0; i < slicing->dim_count; i++)
        parameters.dims[i] = (uint8_t)(slicing->dims[i] + 1);
    const size_t batch_rank = abele_tensor_rank(offsets) - 1;
    const unsigned window_use = is_update                                 ? ABELE_OPERAND_READ
                                : slicing->rule.bad == ABELE_OFFSET_KEEPS ? ABELE_OPERAND_UPDATE
                                                                          : ABELE_OPERAND_WRITE;
    const abele_operand operands[] = {{slicing->grouped ? tensor : abele_tensor_expand(tensor, ABELE_DIMS(0)),
                                       is_update ? ABELE_OPERAND_UPDATE : ABELE_OPERAND_READ},
                                      {in_groups(offsets, batch_rank, slicing->grouped), ABELE_OPERAND_READ},
                                      {in_groups(windows, batch_rank, slicing->grouped), window_use},
                                      {scale, ABELE_OPERAND_READ}};
    return abele_program_kernel(is_update ? ab_update_kernel.name : ab_slice_kernel.name, scale ? 4 : 3,
                                operands, &parameters, sizeof parameters);
}

abele_program *abele_op_slice_into(const abele_tensor *windows, const abele_tensor *tensor,
                                   const abele_tensor *offsets, const abele_slicing *slicing)
{
    if (!check_windows("slice", tensor, windows, offsets, slicing))
        return NULL;
    abele_program *step = move_windows(false, tensor, windows, offsets, slicing, ABELE_COMBINE_REPLACE, NULL);
    const abele_tensor *metadata = abele_tensor_metadata(windows);
    return metadata && !abele_tensor_has_constants(metadata)
               ? abele_program_copy_metadata(step, tensor, windows)
               : step;
}

const abele_tensor *abele_op_slice(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                   const abele_tensor *offsets, const abele_slicing *slicing,
                                   abele_program **steps)
{
    window_shape shape;
    if (!ab_given(steps) || !ab_given(*steps) || !find_windows("slice", tensor, offsets, slicing, &shape))
        return NULL;
    const abele_tensor *windows = add_by_columns(graph, name, abele_tensor_type(tensor), &shape, shape.rank);
    return ab_add_named(steps, name, abele_op_slice_into(windows, tensor, offsets, slicing)) ? windows : NULL;
}

static bool check_update(const abele_tensor *tensor, const abele_tensor *windows, const abele_tensor *offsets,
                         const abele_slicing *slicing, abele_combination combination)
{
    if (!check_windows("update", tensor, windows, offsets, slicing))
        return false;
    if ((size_t)combination > ABELE_COMBINE_MAX)
        return ab_fail(ABELE_ERROR_ARGUMENT, "update: %d is not an abele_combination", (int)combination);
    return ab_combiner_for(abele_tensor_type(tensor), combination) ||
           ab_fail(ABELE_ERROR_TYPE, "update of %s with %s: elements of that type can only be replaced",
                   ab_operand_phrase(tensor).text, ab_operand_phrase(windows).text);
}

abele_program *abele_op_update(const abele_tensor *tensor, const abele_tensor *windows,
                               const abele_tensor *offsets, const abele_slicing *slicing,
                               abele_combination combination)
{
    return check_update(tensor, windows, offsets, slicing, combination)
               ? move_windows(true, tensor, windows, offsets, slicing, combination, NULL)
               : NULL;
}

abele_program *abele_op_update_scaled(const abele_tensor *tensor, const abele_tensor *windows,
                                      const abele_tensor *offsets, const abele_slicing *slicing,
                                      const abele_tensor *scale)
{
    if (!ab_given(scale) || !check_update(tensor, windows, offsets, slicing, ABELE_COMBINE_ADD))
        return NULL;
    const abele_type type = abele_tensor_type(tensor), scale_type = abele_tensor_type(scale);
    const bool type_fits = scale_type == type || (ab_is_floating(type) && ab_is_floating(scale_type));
    if (!type_fits || abele_tensor_count(scale) != 1)
        return ab_fail(type_fits ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "update of %s: the scale must be one %s, not %s", ab_operand_phrase(tensor).text,
                       abele_type_name(type), ab_operand_phrase(scale).text);
    return move_windows(true, tensor, windows, offsets, slicing, ABELE_COMBINE_ADD, scale);
}
