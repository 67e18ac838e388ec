#include "graph/describe.h"

#include "base/error.h"

#include <zstd.h>

static char *compress(char *text, size_t *size)
{
    const size_t room = ZSTD_compressBound(*size);
    char *frame = ab_alloc(room + 1, 1);
    *size = ZSTD_compress(frame, room, text, *size, ZSTD_CLEVEL_DEFAULT);
    free(text);
    if (!ZSTD_isError(*size)) {
        frame[*size] = '\0';
        return frame;
    }
    free(frame);
    return ab_fail(ABELE_ERROR_MEMORY, "cannot compress the graph: %s", ZSTD_getErrorName(*size));
}

char *abele_graph_describe(const abele_graph *graph, abele_graph_format format, size_t count,
                           abele_program *const *programs, size_t *size)
{
    if (!ab_given(graph) || !ab_given(size) || !ab_graph_owns_programs("describe", graph, count, programs))
        return NULL;
    if (format > ABELE_GRAPH_COMPUTE_DOT)
        return ab_fail(ABELE_ERROR_ARGUMENT, "describe: %d is not a format", (int)format);

    ab_text text;
    ab_text_open(&text);
    if (format == ABELE_GRAPH_JSON || format == ABELE_GRAPH_BINARY)
        ab_graph_write_json(graph->contents, text.file);
    else
        ab_graph_write_dot(graph->contents, count, programs, format == ABELE_GRAPH_VERTEX_DOT, text.file);
    char *description = ab_text_close(&text);
    *size = text.size;
    return format == ABELE_GRAPH_BINARY ? compress(description, size) : description;
}
