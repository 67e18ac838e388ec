/* Variables, constants and their values at load. */
#include "base/error.h"
#include "graph/graph.h"

#include <abele/binding.h>
#include <abele/float_mode.h>

bool ab_check_type(const char *what, abele_type type)
{
    return abele_type_size(type) ||
           ab_fail(ABELE_ERROR_TYPE, "%s: %d is not an element type", what, (int)type);
}

bool ab_check_writable(const char *writer, const abele_tensor *tensor)
{
    const ab_contents *contents = tensor->space->graph->contents;
    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    ab_element at;
    const char *fault = NULL;
    for (size_t b = 0; b < view.block_count && !fault; b++)
        if (tensor->space->labels.items[view.blocks[b].variable].is_constant) {
            at = (ab_element){view.blocks[b].variable, view.blocks[b].offset};
            fault = ", which is a constant";
        }
    if (!fault && ab_view_has_aliases(&view, &at))
        fault = " more than once; write to a view without aliases";
    ab_arena_free(&arena);
    return !fault || ab_fail(ABELE_ERROR_WRITE_CONFLICT, "%s writes %s%s", writer,
                             ab_element_phrase(contents, at).text, fault);
}

/* Zero is the one number that has the same bits in every type, and in FP8 whatever its metadata. */
static bool are_zeros(abele_values values)
{
    const char *bytes = values.data;
    for (size_t i = 0; i < values.count * abele_type_size(values.type); i++)
        if (bytes[i])
            return false;
    return true;
}

void *ab_graph_keep_values(ab_contents *contents, const char *what, abele_type type, size_t count,
                           abele_values values)
{
    if (!ab_check_type(what, values.type))
        return NULL;
    if (values.count != count && values.count != 1)
        return ab_fail(ABELE_ERROR_SHAPE,
                       "%s has %zu elements, but was given %zu values; give that many, or one for all", what,
                       count, values.count);
    if (values.count && !values.data)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: the values are null", what);
    void *kept = ab_arena_alloc_shareable(&contents->space.arena, values.count * abele_type_size(type));
    if (values.count == 0 || (type == ABELE_QUARTER && are_zeros(values)) ||
        (ab_catalog_saturates(contents->catalog) ? abele_type_convert_saturating : abele_type_convert)(
            type, kept, values.type, values.data, values.count))
        return kept;
    ab_error_prefix("%s", what);
    return NULL;
}

/* A new variable of ABELE_QUARTER has metadata of its own. */
static void add_metadata(abele_graph *graph, const abele_tensor *whole)
{
    const abele_tensor *metadata = abele_graph_add_variable(
        graph, ab_phrase_of("%s/metadata", abele_tensor_name(whole)).text, ABELE_UINT8, 0, NULL);
    abele_graph_map(graph, metadata, 0);
    abele_graph_set_initial(graph, metadata, ABELE_SCALAR(0));
    graph->contents->variables.items[whole->variable].metadata = metadata;
}

static const abele_tensor *add_variable(abele_graph *graph, ab_variable_kind kind, const char *name,
                                        abele_type type, size_t rank, const size_t *shape,
                                        const abele_values *values)
{
    if (!ab_given(graph))
        return NULL;
    ab_contents *contents = graph->contents;
    const ab_phrase what = ab_phrase_of("%s '%s'", values ? "constant" : "variable", name ? name : "");
    size_t count;
    if (!ab_check_type(what.text, type) || !ab_shape_count(what.text, rank, shape, &count))
        return NULL;
    const void *kept = values ? ab_graph_keep_values(contents, what.text, type, count, *values) : NULL;
    if (values && !kept)
        return NULL;

    const uint32_t number = (uint32_t)contents->variables.count;
    const char *label =
        ab_arena_strdup(&contents->space.arena, name && *name ? name : ab_phrase_of("#%u", number).text);
    const abele_tensor *whole = ab_tensor_of_variable(&contents->space, number, type, rank, shape);
    AB_PUSH(&contents->space.labels,
            (ab_variable_label){label, kind == AB_VARIABLE_CONSTANT || kind == AB_VARIABLE_REPLICA_INDEX});
    AB_PUSH(&contents->variables, (ab_graph_variable){.whole = whole, .kind = kind});
    if (values)
        AB_PUSH(&contents->initial_values, (ab_initial_values){whole, values->count, kept});
    else if (type == ABELE_QUARTER)
        add_metadata(graph, whole);
    return whole;
}

const abele_tensor *abele_graph_add_variable(abele_graph *graph, const char *name, abele_type type,
                                             size_t rank, const size_t *shape)
{
    return add_variable(graph, AB_VARIABLE_PLAIN, name, type, rank, shape, NULL);
}

const abele_tensor *abele_graph_add_constant(abele_graph *graph, const char *name, abele_type type,
                                             size_t rank, const size_t *shape, abele_values values)
{
    return add_variable(graph, AB_VARIABLE_CONSTANT, name, type, rank, shape, &values);
}

const abele_tensor *abele_graph_add_replica_index(abele_graph *graph, const char *name)
{
    return add_variable(graph, AB_VARIABLE_REPLICA_INDEX, name, ABELE_UINT32, 0, NULL, NULL);
}

const abele_tensor *abele_graph_random_state(abele_graph *graph)
{
    if (!ab_given(graph))
        return NULL;
    ab_contents *contents = graph->contents;
    if (!contents->random_state) {
        const uint64_t *target = graph->root->target.values;
        const int64_t per_tile = (int64_t)target[ABELE_TARGET_WORKERS] * 4;
        contents->random_state =
            add_variable(graph, AB_VARIABLE_RANDOM_STATE, "random state", ABELE_UINT32,
                         ABELE_DIMS(target[ABELE_TARGET_TILES], target[ABELE_TARGET_WORKERS], 4), NULL);
        for (uint32_t tile = 0; tile < target[ABELE_TARGET_TILES]; tile++) {
            const ab_nest places = ab_nest_of_range(tile * per_tile, 0, per_tile);
            ab_graph_assign(contents, contents->random_state, &places, tile);
        }
    }
    return contents->random_state;
}

bool abele_graph_set_initial(abele_graph *graph, const abele_tensor *tensor, abele_values values)
{
    if (!ab_graph_takes("set initial value", graph, tensor))
        return false;
    const ab_phrase what = ab_tensor_phrase(tensor);
    if (abele_tensor_has_constants(tensor))
        return ab_fail(ABELE_ERROR_WRITE_CONFLICT, "%s holds constants, which cannot be given new values",
                       what.text);
    if (values.count > 1 && abele_tensor_has_aliases(tensor))
        return ab_fail(ABELE_ERROR_WRITE_CONFLICT,
                       "%s holds an element twice, so it can only be given one value for all", what.text);
    const void *kept = ab_graph_keep_values(graph->contents, what.text, tensor->type, tensor->count, values);
    if (kept)
        AB_PUSH(&graph->contents->initial_values, (ab_initial_values){tensor, values.count, kept});
    return kept != NULL;
}

const void *abele_tensor_constant_value(const abele_tensor *scalar)
{
    if (abele_tensor_count(scalar) != 1)
        return NULL;
    ab_arena arena = {0};
    const ab_block element = *ab_tensor_lower(scalar, &arena).blocks;
    ab_arena_free(&arena);
    const ab_contents *contents = scalar->space->graph->contents;
    const ab_graph_variable *variable = &contents->variables.items[element.variable];
    for (size_t i = contents->initial_values.count; variable->kind == AB_VARIABLE_CONSTANT && i-- > 0;) {
        const ab_initial_values *given = &contents->initial_values.items[i];
        if (given->tensor == variable->whole)
            return (const char *)given->values +
                   (given->value_count > 1 ? (size_t)element.offset : 0) * abele_type_size(scalar->type);
    }
    return NULL;
}

const abele_tensor *abele_graph_variable(const abele_graph *graph, size_t variable)
{
    if (!ab_given(graph))
        return NULL;
    if (variable >= graph->contents->variables.count)
        return ab_fail(ABELE_ERROR_INDEX, "there is no variable %zu; the graph has %zu", variable,
                       graph->contents->variables.count);
    return graph->contents->variables.items[variable].whole;
}
