/* Connecting, sizing and setting the fields of a vertex. */
#include "base/error.h"
#include "codelet/types/layout.h"
#include "graph/copy.h"
#include "graph/graph.h"
#include "tensor/pieces.h"

#include <abele/binding.h>
#include <string.h>

/* A field of one vertex. It is false, with an error recorded, if `description` is NULL. */
typedef struct field {
    abele_vertex *vertex;
    const abele_field *description;
    ab_connection *connection;
} field;

static ab_phrase field_phrase(field at)
{
    return ab_phrase_of("field '%s' of %s", at.description->name, ab_vertex_phrase(at.vertex).text);
}

#define refuse(at, format, ...)                                                                              \
    ab_fail(ABELE_ERROR_CONNECTION, "%s " format, field_phrase(at).text, ##__VA_ARGS__)

static const abele_field *describe_field(const ab_vertex_type *type, const char *name)
{
    for (size_t f = 0; f < type->field_count; f++)
        if (strcmp(type->fields[f].name, name) == 0)
            return &type->fields[f];

    ab_suggestion suggestion = {.wanted = name};
    for (size_t f = 0; f < type->field_count; f++)
        ab_suggestion_offer(&suggestion, type->fields[f].name);
    return ab_fail(ABELE_ERROR_UNKNOWN_FIELD, "vertex type %s has no field '%s'%s", type->name, name,
                   ab_suggestion_phrase(&suggestion).text);
}

static field find_field(const abele_vertex *vertex, const char *name)
{
    const abele_field *description =
        ab_given(vertex) && ab_given(name) ? describe_field(vertex->type, name) : NULL;
    if (!description)
        return (field){0};
    return (field){(abele_vertex *)vertex, description,
                   (ab_connection *)&vertex->connections[description - vertex->type->fields]};
}

static ab_contents *contents_of(field at)
{
    return at.vertex->set->graph->contents;
}

/* Sizes in a codelet are 32 bits wide. */
static bool size_fits(field at, size_t size)
{
    return size <= UINT32_MAX || ab_fail(ABELE_ERROR_OVERFLOW, "%s cannot hold %zu entries; the limit is %u",
                                         field_phrase(at).text, size, UINT32_MAX);
}

/* Gives the field `size` rows or elements of state. Those that are new are zero. */
static bool resize(field at, size_t size)
{
    /* These are bookkeeping, whose allocation cannot fail, so a wild size is refused here. */
    enum { MOST_ITEMS = 1 << 28 };
    if (size > MOST_ITEMS)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%s cannot be given %zu separate entries; the limit is %d",
                       field_phrase(at).text, size, MOST_ITEMS);
    ab_connection *connection = at.connection;
    const size_t item =
        at.description->role == ABELE_STATE ? abele_type_size(at.description->type) : sizeof(abele_tensor *);
    if (size > connection->capacity) {
        connection->capacity = AB_MAX(size, 2 * connection->capacity);
        void *items = ab_arena_alloc(&contents_of(at)->space.arena, connection->capacity, item);
        connection->items =
            connection->size ? memcpy(items, connection->items, connection->size * item) : items;
    } else if (size < connection->size) {
        memset((char *)connection->items + size * item, 0, (connection->size - size) * item);
    }
    connection->size = size;
    return true;
}

/* Checks a tensor for a field, or for one of its rows, that takes the given rank. */
static bool tensor_fits(field at, const abele_tensor *tensor, size_t rank)
{
    if (!ab_graph_takes("connect", at.vertex->set->graph, tensor))
        return false;
    if (at.description->role == ABELE_STATE)
        return refuse(at,
                      "is state, so it takes a value and not a tensor; make it an input, or set its value");

    const abele_type type = at.description->type;
    const bool both_signed_bytes = (type == ABELE_CHAR || type == ABELE_INT8) &&
                                   (tensor->type == ABELE_CHAR || tensor->type == ABELE_INT8);
    if (tensor->type != type && !both_signed_bytes)
        return refuse(at, "holds %s, but was given %s", abele_type_name(type), ab_tensor_phrase(tensor).text);
    if (rank == 0 ? tensor->count != 1 : tensor->rank != rank)
        return refuse(
            at, "takes %s, but was given %s",
            (const char *[]){"one element", "a tensor of rank 1 (flatten it)", "a tensor of rank 2"}[rank],
            ab_tensor_phrase(tensor).text);
    for (size_t d = 0; d < rank; d++)
        if (!size_fits(at, tensor->shape[d]))
            return false;
    /* Rows that may be unevenly spaced are listed one by one. */
    return rank < 2 || !tensor->join || tensor->shape[0] <= AB_UNCOUNTED_PIECES ||
           ab_intervals_fit(field_phrase(at).text, tensor->shape[0], 2 * sizeof(ab_element));
}

static bool feed_constant(field at, abele_values values);

/* If the code asks for a field's metadata, it gets that of the first tensor that has any, and else zero.
 * The others' must then agree with it. */
static bool connect_metadata(field at, const abele_tensor *tensor)
{
    const field next = {at.vertex, at.description + 1, at.connection + 1};
    const ab_vertex_type *type = at.vertex->type;
    if (at.description->type != ABELE_QUARTER || next.description == type->fields + type->field_count ||
        !strstr(next.description->name, AB_METADATA_SUFFIX))
        return true;
    const abele_tensor *metadata = tensor ? abele_tensor_metadata(tensor) : NULL;
    if (metadata && (!next.connection->tensor || next.connection->follows_vertex))
        *next.connection = (ab_connection){.tensor = metadata};
    if (metadata && !ab_set_require_metadata((abele_compute_set *)at.vertex->set, field_phrase(at).text,
                                             next.connection->tensor, tensor))
        return false;
    return next.connection->tensor || feed_constant(next, ABELE_SCALAR(0));
}

static bool connect_whole(field at, const abele_tensor *tensor)
{
    ab_connection *connection = at.connection;
    if (!tensor_fits(at, tensor, at.description->form))
        return false;
    bool is_connected = connection->tensor != NULL;
    for (size_t row = 0; row < connection->size; row++)
        is_connected |= ((const abele_tensor **)connection->items)[row] != NULL;
    if (is_connected)
        return refuse(at, "is already connected");
    if (connection->is_sized && connection->size != tensor->shape[0])
        return refuse(at, "was given size %zu, but then %s", connection->size, ab_tensor_phrase(tensor).text);
    *connection = (ab_connection){.tensor = tensor};
    return connect_metadata(at, tensor);
}

bool abele_vertex_connect(abele_vertex *vertex, const char *name, const abele_tensor *tensor)
{
    const field at = find_field(vertex, name);
    return at.description && connect_whole(at, tensor);
}

static bool has_entries(field at)
{
    return at.description &&
           (at.description->form != ABELE_FORM_SCALAR || refuse(at, "is a scalar, and has no entries"));
}

bool abele_vertex_connect_row(abele_vertex *vertex, const char *name, size_t row, const abele_tensor *tensor)
{
    const field at = find_field(vertex, name);
    if (!has_entries(at) || !tensor_fits(at, tensor, at.description->form - 1) || !size_fits(at, row))
        return false;
    ab_connection *connection = at.connection;
    if (connection->tensor || (row < connection->size && ((const abele_tensor **)connection->items)[row]))
        return refuse(at, "already has entry %zu connected", row);
    if (row >= connection->size && !resize(at, row + 1))
        return false;
    ((const abele_tensor **)connection->items)[row] = tensor;
    return connect_metadata(at, tensor);
}

bool abele_vertex_resize(abele_vertex *vertex, const char *name, size_t size)
{
    const field at = find_field(vertex, name);
    if (!has_entries(at))
        return false;
    const abele_tensor *tensor = at.connection->tensor;
    if (tensor)
        return tensor->shape[0] == size || refuse(at, "cannot have size %zu, as it is connected to %s", size,
                                                  ab_tensor_phrase(tensor).text);
    if (!resize(at, size))
        return false;
    at.connection->is_sized = true;
    return connect_metadata(at, NULL);
}

static bool feed_constant(field at, abele_values values)
{
    if (at.description->role != ABELE_INPUT || at.description->form == ABELE_FORM_ROWS)
        return refuse(
            at, "needs a tensor; only state, and inputs that are scalars or vectors, take plain values");
    if (at.connection->tensor || at.connection->size)
        return refuse(at, "is already connected");

    abele_graph *graph = at.vertex->set->graph;
    const abele_tensor *constant = abele_graph_add_constant(graph, at.description->name, at.description->type,
                                                            at.description->form, &values.count, values);
    if (!constant) {
        ab_error_prefix("%s", ab_vertex_phrase(at.vertex).text);
        return false;
    }
    abele_graph_map(graph, constant, at.vertex->tile == AB_NO_TILE ? 0 : at.vertex->tile);
    *at.connection = (ab_connection){.tensor = constant, .follows_vertex = true};
    return true;
}

/* Stores `values` as the state's elements from `first` on, and makes it `size` long. */
static bool store_state(field at, size_t first, size_t size, abele_values values)
{
    const abele_type type = at.description->type;
    const void *kept =
        ab_graph_keep_values(contents_of(at), at.description->name, type, values.count, values);
    if (!kept)
        ab_error_prefix("%s", ab_vertex_phrase(at.vertex).text);
    if (!kept || !resize(at, size))
        return false;
    if (values.count)
        memcpy((char *)at.connection->items + first * abele_type_size(type), kept,
               values.count * abele_type_size(type));
    return true;
}

bool abele_vertex_set(abele_vertex *vertex, const char *name, abele_values values)
{
    const field at = find_field(vertex, name);
    if (!at.description)
        return false;
    if (at.description->form == ABELE_FORM_SCALAR && values.count != 1)
        return refuse(at, "is a scalar, but was given %zu values", values.count);
    return at.description->role == ABELE_STATE ? store_state(at, 0, values.count, values)
                                               : feed_constant(at, values) && connect_metadata(at, NULL);
}

bool abele_vertex_set_element(abele_vertex *vertex, const char *name, size_t index, abele_values value)
{
    const field at = find_field(vertex, name);
    if (!has_entries(at) || !size_fits(at, index))
        return false;
    if (at.description->role != ABELE_STATE || value.count != 1)
        return refuse(at, "cannot have entry %zu set to %zu values; that takes a state vector and one value",
                      index, value.count);
    return store_state(at, index, AB_MAX(at.connection->size, index + 1), value);
}

static size_t size_of(field at)
{
    if (at.description->form == ABELE_FORM_SCALAR)
        return 1;
    return at.connection->tensor ? at.connection->tensor->shape[0] : at.connection->size;
}

ptrdiff_t abele_vertex_size(const abele_vertex *vertex, const char *name)
{
    const field at = find_field(vertex, name);
    return at.description ? (ptrdiff_t)size_of(at) : -1;
}

ptrdiff_t abele_vertex_row_size(const abele_vertex *vertex, const char *name, size_t row)
{
    const field at = find_field(vertex, name);
    if (!at.description)
        return -1;
    if (at.description->form != ABELE_FORM_ROWS || row >= size_of(at)) {
        abele_error_raise(ABELE_ERROR_INDEX, "%s has no row %zu", field_phrase(at).text, row);
        return -1;
    }
    if (at.connection->tensor)
        return (ptrdiff_t)at.connection->tensor->shape[1];
    return (ptrdiff_t)abele_tensor_count(((const abele_tensor **)at.connection->items)[row]);
}

bool abele_vertex_get(const abele_vertex *vertex, const char *name, abele_type type, void *values)
{
    const field at = find_field(vertex, name);
    if (!at.description || !ab_given(values) || !ab_check_type(name, type))
        return false;
    if (at.description->role != ABELE_STATE)
        return refuse(at, "is not state, so it has no value before the run");
    const bool is_default = at.connection->size == 0 && at.description->form == ABELE_FORM_SCALAR;
    const ab_vertex_type *linked = vertex->type; /* another file may define its constructor */
    if (is_default && linked->module && ((const ab_codelet_type *)linked)->problem_code == ABELE_OK &&
        !ab_catalog_link(contents_of(at)->catalog, 1, &linked))
        return false;
    const bool *needs_value = linked->module ? ((const ab_codelet_type *)linked)->needs_value : NULL;
    if (is_default && needs_value && needs_value[at.description - vertex->type->fields])
        return refuse(at, "has no known value, as constructors are not run; set it first");
    if (is_default && linked->initial)
        return abele_type_convert(type, values, at.description->type,
                                  linked->initial + at.description->offset, 1);
    if (at.connection->size == 0) {
        memset(values, 0, size_of(at) * abele_type_size(type));
        return true;
    }
    return abele_type_convert(type, values, at.description->type, at.connection->items, at.connection->size);
}

const abele_tensor *const *ab_vertex_tensors(const abele_vertex *vertex, size_t field_index, size_t *count)
{
    const ab_connection *connection = &vertex->connections[field_index];
    *count = vertex->type->fields[field_index].role == ABELE_STATE ? 0
             : connection->tensor                                  ? 1
                                                                   : connection->size;
    return connection->tensor ? &connection->tensor : connection->items;
}

const abele_field *abele_graph_field(const abele_graph *graph, const char *type_name, const char *name)
{
    if (!ab_given(graph) || !ab_given(type_name) || !ab_given(name))
        return NULL;
    const ab_vertex_type *type = ab_catalog_find(graph->contents->catalog, type_name);
    return type ? describe_field(type, name) : NULL;
}
