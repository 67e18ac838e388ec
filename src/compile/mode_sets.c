/* See mode_sets.h. A vertex that the mode affects gets the second form of its type (codelet/mode_forms.h),
 * whose two more fields are connected to the mode and to an element that takes its fault. */
#include "compile/mode_sets.h"

#include "codelet/mode_forms.h"

#include <abele/ops.h>
#include <string.h>

ab_mode_sets ab_mode_sets_begin(const abele_graph *graph, unsigned asked)
{
    const size_t count = graph->contents->sets.count;
    return (ab_mode_sets){count, asked, AB_NEW(unsigned, count + 1), AB_NEW(abele_program *, count + 1)};
}

void ab_mode_sets_free(ab_mode_sets *sets)
{
    for (size_t s = 0; s < sets->count; s++)
        abele_program_release(sets->copies[s]);
    free(sets->copies);
    free(sets->possible);
}

static void warn_of_registered(const ab_vertex_type *type, unsigned possible)
{
    const bool is_built_in = strncmp(type->name, "abele_", strlen("abele_")) == 0;
    for (size_t f = 0; f < type->field_count && !is_built_in; f++)
        if (type->fields[f].role != ABELE_INPUT &&
            (possible & ABELE_TRAP_ALL ? ab_is_floating(type->fields[f].type)
                                       : type->fields[f].type == ABELE_HALF))
            abele_warn_once("the registered vertex type %s rounds to nearest and never traps, whatever the "
                            "floating-point mode; add its source as a codelet",
                            type->name);
}

/* Types that share globals must all come from one build, wherever they run. */
static const ab_vertex_type *type_in_mode(const ab_mode_sets *sets, const abele_vertex *vertex)
{
    const ab_vertex_type *type = vertex->type;
    const bool is_tied = type->module && type->traits & AB_TRAIT_GLOBALS;
    const unsigned possible = is_tied ? sets->asked : sets->possible[vertex->set->number];
    const unsigned built_in = abele_graph_saturates_halves(vertex->set->graph) ? ABELE_SATURATE : 0;
    if (!(possible & AB_MODE_OF_VERTICES & ~built_in))
        return type;
    if (!type->module) {
        warn_of_registered(type, possible);
        return type;
    }
    const ab_vertex_type *form =
        ab_catalog_mode_form(vertex->set->graph->contents->catalog, type, sets->asked & ABELE_TRAP_ALL);
    return !form || is_tied || possible & ABELE_TRAP_ALL || form->traits & AB_TRAIT_RANDOM ? form : type;
}

static void share_estimator(ab_contents *contents, const ab_vertex_type *type, const ab_vertex_type *form)
{
    for (size_t e = contents->estimators.count; e-- > 0 && contents->estimators.items[e].type != form;)
        if (contents->estimators.items[e].type == type) {
            const ab_type_estimator shared = {form, contents->estimators.items[e].estimator};
            AB_PUSH(&contents->estimators, shared);
            return;
        }
}

static bool copy_vertex(const ab_mode_zones *zones, abele_compute_set *set, const abele_vertex *source,
                        const ab_vertex_type *type, const abele_tensor *fault)
{
    ab_contents *contents = zones->graph->contents;
    const size_t own = source->type->field_count, tile = source->tile == AB_NO_TILE ? 0 : source->tile;
    abele_vertex *vertex =
        ab_arena_alloc(&contents->space.arena, 1, sizeof *vertex + type->field_count * sizeof(ab_connection));
    memcpy(vertex, source, sizeof *vertex + own * sizeof(ab_connection));
    vertex->set = set;
    vertex->type = type;
    AB_PUSH(&set->vertices, vertex);
    if (type != source->type) {
        vertex->connections[own + AB_MODE_FIELD].tensor =
            abele_tensor_index(zones->modes, zones->of_tile[tile]);
        vertex->connections[own + AB_FAULT_FIELD].tensor = fault;
        share_estimator(contents, source->type, type);
    }
    return abele_graph_map(zones->graph, fault, tile) &&
           (!(type->traits & AB_TRAIT_RANDOM) || abele_graph_random_state(zones->graph));
}

static abele_program *copy_set(const ab_mode_sets *sets, const ab_mode_zones *zones,
                               const abele_compute_set *set)
{
    const size_t count = set->vertices.count;
    if (count == 0)
        return abele_program_sequence(0, NULL);
    abele_compute_set *copy = abele_graph_add_compute_set(zones->graph, set->name);
    const abele_tensor *faults = abele_graph_add_variable(zones->graph, "faults", ABELE_UINT32, 1, &count);
    ab_text text;
    FILE *out = ab_text_open(&text);
    fprintf(out, "%.*s", (int)strcspn(set->name, "\n"), set->name);
    bool ok = copy && faults;
    for (size_t v = 0; ok && v < count; v++) {
        const abele_vertex *vertex = set->vertices.items[v];
        const ab_vertex_type *type = type_in_mode(sets, vertex);
        ok = type && copy_vertex(zones, copy, vertex, type, abele_tensor_index(faults, v));
        fprintf(out, "\n%s on tile %u", vertex->type->name, vertex->tile == AB_NO_TILE ? 0 : vertex->tile);
    }
    char *names = ab_text_close(&text);
    ok = ok && abele_graph_set_initial(zones->graph, faults, ABELE_SCALAR(0));
    const ab_mode_context context = ab_mode_in_zone(zones, 0, sets->possible[set->number]);
    abele_program *steps = ok ? abele_program_execute(copy) : NULL;
    if (ok && context.possible & ABELE_TRAP_ALL)
        steps = abele_program_sequence(ABELE_PROGRAMS(abele_op_fill(faults, ABELE_SCALAR(0)), steps,
                                                      ab_trap_vertices(&context, faults, names)));
    free(names);
    return steps;
}

abele_program *ab_set_in_mode(ab_mode_sets *sets, const ab_mode_zones *zones, const abele_compute_set *set,
                              bool is_needed)
{
    abele_program **copy = &sets->copies[set->number];
    for (size_t v = 0; !*copy && !is_needed && v < set->vertices.count; v++)
        is_needed = type_in_mode(sets, set->vertices.items[v]) != set->vertices.items[v]->type;
    if (!*copy && is_needed && !ab_error_pending())
        *copy = copy_set(sets, zones, set);
    return abele_program_retain(*copy);
}
