/* Tensors as a blob. Each is two fields: "shape", whose text is its type, and "tiles", with its spans. */
#include "base/error.h"
#include "base/memory.h"

#include <abele/abele.h>
#include <abele/popef.h>
#include <abele/poplar.h>
#include <string.h>

enum { FIELDS = 2, SPAN_NUMBERS = 3 };

static bool describe(const abele_graph *graph, const abele_tensor *tensor, abele_blob_field *fields)
{
    abele_span *spans = NULL;
    bool is_complete;
    const ptrdiff_t count = abele_graph_mapping(graph, tensor, &spans, &is_complete);
    if (count < 0)
        return false;
    const size_t rank = abele_tensor_rank(tensor);
    int64_t *shape = AB_NEW(int64_t, rank), *tiles = AB_NEW(int64_t, SPAN_NUMBERS * (size_t)count);
    for (size_t dim = 0; dim < rank; dim++)
        shape[dim] = (int64_t)abele_tensor_shape(tensor)[dim];
    for (ptrdiff_t i = 0; i < count; i++) {
        tiles[SPAN_NUMBERS * i] = (int64_t)spans[i].begin;
        tiles[SPAN_NUMBERS * i + 1] = (int64_t)spans[i].end;
        tiles[SPAN_NUMBERS * i + 2] = (int64_t)spans[i].group;
    }
    abele_free(spans);
    fields[0] = (abele_blob_field){"shape", abele_type_name(abele_tensor_type(tensor)), rank, shape};
    fields[1] = (abele_blob_field){"tiles", "", SPAN_NUMBERS * (size_t)count, tiles};
    return true;
}

void *abele_tensors_encode(const abele_graph *graph, size_t count, const abele_tensor *const *tensors,
                           size_t *size)
{
    if (count > 0 && !ab_given(tensors))
        return NULL;
    abele_blob_field *fields = AB_NEW(abele_blob_field, FIELDS * count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = describe(graph, tensors[i], &fields[FIELDS * i]);
    const abele_blob blob = {sizeof blob, ABELE_BLOB_OPAQUE, FIELDS * count, fields, 0, NULL};
    void *bytes = ok ? abele_blob_encode(&blob, size) : NULL;
    for (size_t i = 0; i < FIELDS * count; i++)
        free((void *)fields[i].numbers);
    free(fields);
    return bytes;
}

static const abele_tensor *add_described(abele_graph *graph, const abele_blob_field *fields, size_t available)
{
    if (available < FIELDS || strcmp(fields[0].key, "shape") != 0 || strcmp(fields[1].key, "tiles") != 0 ||
        fields[1].count % SPAN_NUMBERS != 0)
        return ab_fail(ABELE_ERROR_FILE, "the file holds something other than saved tensors");
    abele_type type = ABELE_BOOL;
    while (type < ABELE_DOUBLE && strcmp(abele_type_name(type), fields[0].text) != 0)
        type++;
    if (strcmp(abele_type_name(type), fields[0].text) != 0)
        return ab_fail(ABELE_ERROR_FILE, "a saved tensor has an unknown type");
    const size_t count = fields[1].count / SPAN_NUMBERS;
    size_t *shape = AB_NEW(size_t, fields[0].count);
    abele_span *spans = AB_NEW(abele_span, count);
    for (size_t dim = 0; dim < fields[0].count; dim++)
        shape[dim] = (size_t)fields[0].numbers[dim];
    for (size_t i = 0; i < count; i++) {
        const int64_t *span = &fields[1].numbers[SPAN_NUMBERS * i];
        spans[i] = (abele_span){(size_t)span[0], (size_t)span[1], (size_t)span[2]};
    }
    const abele_tensor *tensor =
        abele_graph_add_variable(graph, "saved tensor", type, fields[0].count, shape);
    const bool is_mapped = abele_graph_map_spans(graph, tensor, count, spans);
    free(shape);
    free(spans);
    return is_mapped ? tensor : NULL;
}

ptrdiff_t abele_tensors_decode(abele_graph *graph, const void *data, size_t size,
                               const abele_tensor ***tensors)
{
    abele_blob *blob = ab_given(tensors) ? abele_blob_decode(data, size, NULL) : NULL;
    if (!blob)
        return -1;
    const size_t count = ab_divide_up(blob->field_count, FIELDS);
    const abele_tensor **added = AB_NEW(const abele_tensor *, count);
    for (size_t i = 0; added && i < count; i++) {
        added[i] = add_described(graph, &blob->fields[FIELDS * i], blob->field_count - FIELDS * i);
        if (!added[i]) {
            free(added);
            added = NULL;
        }
    }
    abele_blob_destroy(blob);
    *tensors = added;
    return added ? (ptrdiff_t)count : -1;
}
