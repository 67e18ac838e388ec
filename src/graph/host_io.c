/* The named ways in which data passes between a graph and the host. */
#include "base/error.h"
#include "graph/graph.h"

#include <string.h>

/* Reserves a name among those of one kind, and returns the graph's copy of it. */
static const char *claim_name(ab_contents *contents, const char *kind, const char *name)
{
    char *key = ab_format("%s:%s", kind, name);
    size_t *claimed = ab_table_slot(&contents->host_names, key, strlen(key));
    free(key);
    if (*claimed != AB_ABSENT)
        return ab_fail(ABELE_ERROR_STREAM, "there is already a %s named '%s'; choose another name", kind,
                       name);
    *claimed = 0;
    return ab_arena_strdup(&contents->space.arena, name);
}

static bool add_handle(ab_named_tensors *handles, ab_contents *contents, const char *kind, const char *name,
                       const abele_tensor *tensor)
{
    const char *kept = claim_name(contents, kind, name);
    if (kept)
        AB_PUSH(handles, (ab_named_tensor){kept, tensor});
    return kept != NULL;
}

bool abele_graph_add_host_read(abele_graph *graph, const char *name, const abele_tensor *tensor)
{
    return ab_graph_takes("host read", graph, tensor) && ab_given(name) &&
           add_handle(&graph->contents->host_reads, graph->contents, "host read", name, tensor);
}

bool abele_graph_add_host_write(abele_graph *graph, const char *name, const abele_tensor *tensor)
{
    return ab_graph_takes("host write", graph, tensor) && ab_given(name) &&
           ab_check_writable(ab_phrase_of("host write '%s'", name).text, tensor) &&
           add_handle(&graph->contents->host_writes, graph->contents, "host write", name, tensor);
}

static bool check_elements(const char *kind, const char *name, abele_type type, size_t rank,
                           const size_t *shape)
{
    const ab_phrase what = ab_phrase_of("%s '%s'", kind, name);
    return ab_check_type(what.text, type) && ab_shape_count(what.text, rank, shape, &(size_t){0});
}

const abele_stream *abele_graph_add_stream(abele_graph *graph, const char *name, abele_stream_kind kind,
                                           abele_type type, size_t count)
{
    if (!ab_given(graph) || !ab_given(name) || !check_elements("stream", name, type, 1, &count))
        return NULL;
    if (kind > ABELE_STREAM_OUT)
        return ab_fail(ABELE_ERROR_ARGUMENT, "stream '%s': %d is not a kind of stream", name, (int)kind);
    ab_contents *contents = graph->contents;
    const char *kept = claim_name(contents, "stream", name);
    if (!kept)
        return NULL;
    abele_stream *stream = AB_ARENA_NEW(&contents->space.arena, abele_stream, 1);
    *stream = (abele_stream){graph->root, (uint32_t)contents->streams.count, {kept, kind, type, count}};
    AB_PUSH(&contents->streams, stream);
    return stream;
}

const abele_remote_buffer *abele_graph_add_remote_buffer(abele_graph *graph, const char *name,
                                                         abele_type type, size_t count, size_t rows)
{
    if (!ab_given(graph) || !ab_given(name) ||
        !check_elements("remote buffer", name, type, ABELE_DIMS(rows, count)))
        return NULL;
    if (rows == 0 || count == 0)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "remote buffer '%s' has %zu rows of %zu elements; it needs at least one of each", name,
                       rows, count);
    ab_contents *contents = graph->contents;
    const char *kept = claim_name(contents, "remote buffer", name);
    if (!kept)
        return NULL;
    abele_remote_buffer *buffer = AB_ARENA_NEW(&contents->space.arena, abele_remote_buffer, 1);
    *buffer = (abele_remote_buffer){
        graph->root, (uint32_t)contents->remote_buffers.count, {kept, type, count, rows}};
    AB_PUSH(&contents->remote_buffers, buffer);
    return buffer;
}

const abele_host_function *abele_graph_add_host_function(abele_graph *graph, const char *name,
                                                         size_t input_count,
                                                         const abele_host_argument *inputs,
                                                         size_t output_count,
                                                         const abele_host_argument *outputs)
{
    if (!ab_given(graph) || !ab_given(name) || (input_count && !ab_given(inputs)) ||
        (output_count && !ab_given(outputs)))
        return NULL;
    ab_contents *contents = graph->contents;
    abele_host_argument *arguments =
        AB_ARENA_NEW(&contents->space.arena, abele_host_argument, input_count + output_count);
    for (size_t a = 0; a < input_count + output_count; a++) {
        arguments[a] = a < input_count ? inputs[a] : outputs[a - input_count];
        if (!check_elements("host function", name, arguments[a].type, 1, &arguments[a].count))
            return NULL;
    }
    const char *kept = claim_name(contents, "host function", name);
    if (!kept)
        return NULL;
    abele_host_function *function = AB_ARENA_NEW(&contents->space.arena, abele_host_function, 1);
    *function = (abele_host_function){
        graph->root, (uint32_t)contents->host_functions.count, {kept, input_count, output_count, arguments}};
    AB_PUSH(&contents->host_functions, function);
    return function;
}
