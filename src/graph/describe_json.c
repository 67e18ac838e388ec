/* The graph as JSON. Views and mappings are lists of blocks, so its size does not depend on the tensors'. */
#include "graph/describe.h"

#include "base/json.h"

enum { FORMAT_VERSION = 1 };

static json_t *block_of(const ab_block *block, bool with_places)
{
    json_t *axes = json_array();
    for (const ab_axis *axis = block->axes; axis < block->axes + block->rank; axis++) {
        json_t *entry =
            json_pack("{sIsI}", "extent", (json_int_t)axis->extent, "stride", (json_int_t)axis->stride);
        if (with_places)
            json_object_set_new(entry, "placeStride", json_integer(axis->place_stride));
        json_array_append_new(axes, entry);
    }
    json_t *object = json_pack("{sIso}", "offset", (json_int_t)block->offset, "axes", axes);
    if (with_places)
        json_object_update_new(object, json_pack("{sIsI}", "variable", (json_int_t)block->variable, "place",
                                                 (json_int_t)block->place));
    return object;
}

static bool add_placement(void *list, const ab_block *piece, uint32_t tile)
{
    json_t *placement = block_of(piece, false);
    json_object_set_new(placement, "tile", json_integer(tile));
    return json_array_append_new(list, placement) == 0;
}

static json_t *variable_of(ab_contents *contents, const abele_tensor *whole)
{
    json_t *shape = json_array(), *mapping = json_array();
    for (size_t d = 0; d < whole->rank; d++)
        json_array_append_new(shape, json_integer((json_int_t)whole->shape[d]));
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(whole, &arena);
    ab_graph_find_tiles(contents, &view, add_placement, mapping);
    ab_arena_free(&arena);

    const ab_variable_label *label = &contents->space.labels.items[whole->variable];
    return json_pack("{sosssbsoso}", "name", ab_json_text(label->name), "type", abele_type_name(whole->type),
                     "constant", label->is_constant, "shape", shape, "mapping", mapping);
}

static json_t *view_of(const abele_tensor *tensor)
{
    if (!tensor)
        return json_null();
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    json_t *blocks = json_array();
    for (size_t b = 0; b < view.block_count; b++)
        json_array_append_new(blocks, block_of(&view.blocks[b], true));
    ab_arena_free(&arena);
    return blocks;
}

static json_t *vertex_of(const abele_vertex *vertex)
{
    json_t *fields = json_object();
    for (size_t f = 0; f < vertex->type->field_count; f++) {
        size_t count;
        const abele_tensor *const *tensors = ab_vertex_tensors(vertex, f, &count);
        json_t *views = json_array();
        for (size_t t = 0; t < count; t++)
            json_array_append_new(views, view_of(tensors[t]));
        json_object_set_new(fields, vertex->type->fields[f].name, views);
    }
    return json_pack("{sososo}", "type", ab_json_text(vertex->type->name), "tile",
                     vertex->tile == AB_NO_TILE ? json_null() : json_integer(vertex->tile), "fields", fields);
}

static json_t *handles_of(const ab_named_tensors *handles)
{
    json_t *list = json_array();
    for (size_t h = 0; h < handles->count; h++)
        json_array_append_new(list, json_pack("{soso}", "name", ab_json_text(handles->items[h].name), "view",
                                              view_of(handles->items[h].tensor)));
    return list;
}

void ab_graph_write_json(ab_contents *contents, FILE *file)
{
    json_t *variables = json_array(), *sets = json_array(), *streams = json_array();
    for (size_t v = 0; v < contents->variables.count; v++)
        json_array_append_new(variables, variable_of(contents, contents->variables.items[v].whole));
    for (size_t s = 0; s < contents->sets.count; s++) {
        const abele_compute_set *set = contents->sets.items[s];
        json_t *vertices = json_array();
        for (size_t v = 0; v < set->vertices.count; v++)
            json_array_append_new(vertices, vertex_of(set->vertices.items[v]));
        json_array_append_new(sets,
                              json_pack("{soso}", "name", ab_json_text(set->name), "vertices", vertices));
    }
    for (size_t s = 0; s < contents->streams.count; s++) {
        const ab_stream *stream = &contents->streams.items[s]->description;
        json_array_append_new(streams,
                              json_pack("{sosssssI}", "name", ab_json_text(stream->name), "kind",
                                        (const char *[]){"in", "broadcast", "out"}[stream->kind], "type",
                                        abele_type_name(stream->type), "count", (json_int_t)stream->count));
    }

    const uint64_t *target = contents->target.values;
    json_t *graph = json_pack(
        "{sssis{sssIsIsI}sososososo}", "format", "abele graph", "version", FORMAT_VERSION, "target",
        "architecture", contents->target.architecture, "ipus", (json_int_t)target[ABELE_TARGET_IPUS],
        "tilesPerIpu", (json_int_t)target[ABELE_TARGET_TILES_PER_IPU], "replicas",
        (json_int_t)contents->replica_count, "variables", variables, "computeSets", sets, "streams", streams,
        "hostReads", handles_of(&contents->host_reads), "hostWrites", handles_of(&contents->host_writes));
    json_dumpf(graph, file, JSON_COMPACT);
    fputc('\n', file);
    json_decref(graph);
}
