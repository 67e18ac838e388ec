/* The byte that gives FP8 elements their format and scale.
 *
 * It belongs to the variable, so no view can lose it, and a concatenation has that of each part. */
#include "base/error.h"
#include "graph/program.h"

#include <abele/binding.h>

static const abele_tensor **metadata_of(const ab_view_space *space, uint32_t variable)
{
    return &space->graph->contents->variables.items[variable].metadata;
}

const abele_tensor *abele_tensor_metadata(const abele_tensor *tensor)
{
    if (!tensor || tensor->type != ABELE_QUARTER || !ab_tensor_pieces_fit("metadata", tensor))
        return NULL;
    if (!tensor->join || tensor->count == 0)
        return *metadata_of(tensor->space, tensor->variable);
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    const abele_tensor *found = NULL;
    for (size_t b = 0; b < view.block_count && !found; b++)
        found = *metadata_of(tensor->space, view.blocks[b].variable);
    ab_arena_free(&arena);
    return found;
}

static bool attach(void *metadata, const ab_block *block)
{
    const abele_tensor *byte = metadata;
    *metadata_of(byte->space, block->variable) = byte;
    return true;
}

const abele_tensor *abele_tensor_share_metadata(const abele_tensor *tensor, const abele_tensor *metadata)
{
    if (!ab_given(tensor) || tensor->type != ABELE_QUARTER || !metadata)
        return tensor;
    if (!ab_graph_owns("metadata", tensor->space->graph, metadata) ||
        !ab_tensor_pieces_fit("metadata", tensor))
        return NULL;
    if (metadata->type != ABELE_UINT8 || metadata->count != 1)
        return ab_fail(ABELE_ERROR_TYPE, "the metadata of %s must be one unsigned char, but is %s",
                       ab_tensor_phrase(tensor).text, ab_tensor_phrase(metadata).text);
    if (tensor->count == 0)
        *metadata_of(tensor->space, tensor->variable) = metadata;
    ab_tensor_each_block(tensor, attach, (void *)metadata);
    return tensor;
}

void ab_graph_add_metadata(abele_graph *graph, const abele_tensor *whole)
{
    const abele_tensor *metadata = abele_graph_add_variable(
        graph, ab_phrase_of("%s/metadata", abele_tensor_name(whole)).text, ABELE_UINT8, 0, NULL);
    abele_graph_map(graph, metadata, 0);
    abele_graph_set_initial(graph, metadata, ABELE_SCALAR(0));
    *metadata_of(whole->space, whole->variable) = metadata;
}

/* ---- Copying ---- */

typedef struct search {
    const ab_view_space *space;
    const abele_tensor *found;
} search;

static bool lacks_metadata(void *context, const ab_block *block)
{
    search *self = context;
    self->found = *metadata_of(self->space, block->variable);
    return !self->found;
}

/* The metadata of what `from` has in the block's places, if any. */
static const abele_tensor *metadata_opposite(const abele_tensor *from, const ab_block *block)
{
    const ab_nest places = ab_nest_of_places(block);
    search self = {from->space, NULL};
    ab_tensor_resolve(from, &places, lacks_metadata, &self);
    return self.found;
}

static bool note_element(void *element, const ab_block *block)
{
    int64_t *address = element;
    address[0] = block->variable;
    address[1] = block->offset;
    return true;
}

/* Whether this is the first time that the byte is met. Many variables may share one. */
static bool is_new(ab_table *met, const abele_tensor *metadata)
{
    int64_t address[2];
    ab_tensor_each_block(metadata, note_element, address);
    size_t *slot = ab_table_slot(met, address, sizeof address);
    const bool is_first = *slot == AB_ABSENT;
    *slot = 0;
    return is_first;
}

static bool always_agree(const abele_tensor *a, const abele_tensor *b)
{
    const uint8_t *first = abele_tensor_constant_value(a), *second = abele_tensor_constant_value(b);
    return abele_tensor_overlaps(a, b) || (first && second && *first == *second);
}

abele_program *abele_program_copy_metadata(abele_program *program, const abele_tensor *from,
                                           const abele_tensor *to)
{
    if (!ab_given(program) || !ab_given(from) || !ab_graph_owns("copy", from->space->graph, to))
        return ab_program_discard(program);
    const abele_tensor *first = to->type == ABELE_QUARTER ? abele_tensor_metadata(from) : NULL;
    if (!first)
        return program;
    if (!ab_tensor_pieces_fit("copy", to))
        return ab_program_discard(program);

    ab_arena arena = {0};
    ab_table met = {0};
    AB_ARRAY(const abele_tensor *) sources = {0}, targets = {0};
    const ab_view view = ab_tensor_lower(to, &arena);
    for (size_t b = 0; b < view.block_count && program; b++) {
        const abele_tensor *target = *metadata_of(to->space, view.blocks[b].variable);
        const abele_tensor *source =
            from->count == to->count ? metadata_opposite(from, &view.blocks[b]) : first;
        if (!source || !target || !is_new(&met, target) || always_agree(source, target))
            continue;
        if (abele_tensor_has_constants(target)) {
            abele_error_raise(
                ABELE_ERROR_WRITE_CONFLICT,
                "a copy from %s also writes the metadata of %s, which is a constant; make that a "
                "variable, or reinterpret both as unsigned char to copy the bytes alone",
                ab_tensor_phrase(from).text, ab_tensor_phrase(to).text);
            program = ab_program_discard(program);
        }
        AB_PUSH(&sources, abele_tensor_flatten(source));
        AB_PUSH(&targets, abele_tensor_flatten(target));
    }
    if (program && targets.count)
        program = abele_program_append(program,
                                       abele_program_copy(ab_tensor_concat(0, sources.count, sources.items),
                                                          ab_tensor_concat(0, targets.count, targets.items)));
    free(sources.items);
    free(targets.items);
    ab_table_free(&met);
    ab_arena_free(&arena);
    return program;
}
