#include "graph/describe.h"

#include "base/error.h"
#include "tensor/pieces.h"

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

static bool count_placement(void *count, const ab_block *piece, uint32_t tile)
{
    (void)piece, (void)tile;
    return ++*(size_t *)count <= AB_MOST_BLOCKS;
}

/* Each piece of a mapping becomes several JSON objects. */
static bool mappings_fit(ab_contents *contents)
{
    enum { BYTES_PER_PIECE = 1536 };
    size_t count = 0;
    bool is_counted = true;
    ab_arena arena = {0};
    for (size_t v = 0; v < contents->variables.count && is_counted; v++) {
        const ab_view view = ab_tensor_lower(contents->variables.items[v].whole, &arena);
        is_counted = ab_graph_find_tiles(contents, &view, count_placement, &count);
    }
    ab_arena_free(&arena);
    const char *what = "describe: the tile mapping";
    return ab_blocks_fit(what, count) && is_counted && ab_intervals_fit(what, count, BYTES_PER_PIECE);
}

char *abele_graph_describe(const abele_graph *graph, abele_graph_format format, size_t count,
                           abele_program *const *programs, size_t *size)
{
    if (!ab_given(graph) || !ab_given(size) || !ab_graph_owns_programs("describe", graph, count, programs))
        return NULL;
    if (format > ABELE_GRAPH_COMPUTE_DOT)
        return ab_fail(ABELE_ERROR_ARGUMENT, "describe: %d is not a format", (int)format);
    const bool is_json = format == ABELE_GRAPH_JSON || format == ABELE_GRAPH_BINARY;
    if (is_json && !mappings_fit(graph->contents))
        return NULL;

    ab_text text;
    ab_text_open(&text);
    if (is_json)
        ab_graph_write_json(graph->contents, text.file);
    else
        ab_graph_write_dot(graph->contents, count, programs, format == ABELE_GRAPH_VERTEX_DOT, text.file);
    char *description = ab_text_close(&text);
    *size = text.size;
    return format == ABELE_GRAPH_BINARY ? compress(description, size) : description;
}
