/* Choosing the vertex types to compile again with their shapes as constants. */
#include "base/error.h"
#include "base/log.h"
#include "host/vertices.h"

#include <string.h>

/* Each version costs compile time. A type with more hot shapes than this leaves the sizes that differ open.
 */
enum { MOST_VERSIONS = 6 };

typedef struct version {
    uint32_t type;
    ab_specialisation shapes;
    double work_ns;
    ab_vertex_entry *entry;
} version;

typedef AB_ARRAY(version) version_list;

static bool covers(const ab_specialisation *general, const ab_specialisation *special, size_t field_count)
{
    for (size_t f = 0; f < field_count; f++) {
        const ab_field_shape *a = &general->fields[f], *b = &special->fields[f];
        if (a->size_varies ? a->has_table != b->has_table : memcmp(a, b, sizeof *a) != 0)
            return false;
    }
    return general->fields_are_disjoint == special->fields_are_disjoint;
}

/* The shapes of `callee`, leaving open each field in which the type's callees differ. */
static ab_specialisation loosened(ab_host *host, const ab_callee *callee, ab_callee *const *all, size_t count,
                                  size_t field_count)
{
    ab_field_shape *fields = AB_ARENA_COPY(&host->arena, callee->shapes.fields, field_count);
    for (size_t f = 0; f < field_count; f++)
        for (size_t c = 0; c < count && !fields[f].size_varies; c++)
            if (memcmp(&all[c]->shapes.fields[f], &fields[f], sizeof *fields) != 0)
                fields[f] = (ab_field_shape){.has_table = fields[f].has_table, .size_varies = true};
    return (ab_specialisation){callee->shapes.type_index, fields, callee->shapes.fields_are_disjoint};
}

static version *find_version(const version_list *versions, const ab_callee *callee, size_t field_count)
{
    for (size_t v = 0; v < versions->count; v++)
        if (versions->items[v].type == callee->type &&
            covers(&versions->items[v].shapes, &callee->shapes, field_count))
            return &versions->items[v];
    return NULL;
}

/* `callees` are those of one type, the busiest first. */
static void choose_versions(ab_host *host, ab_callee *const *callees, size_t count, version_list *versions)
{
    const size_t field_count = host->executable->vertex_types.items[callees[0]->type].field_count;
    double total = 0, in_busiest = 0;
    for (size_t c = 0; c < count; c++) {
        total += callees[c]->work_ns;
        in_busiest += c < MOST_VERSIONS ? callees[c]->work_ns : 0;
    }
    const bool is_exact = in_busiest >= 0.8 * total;
    const size_t first = versions->count;
    for (size_t c = 0; c < count && total >= host->tuning.specialise_above_ns; c++) {
        version *found = find_version(versions, callees[c], field_count);
        if (found)
            found->work_ns += callees[c]->work_ns;
        else if (versions->count - first < MOST_VERSIONS && (!is_exact || callees[c]->work_ns >= total / 50))
            AB_PUSH(versions, (version){callees[c]->type,
                                        is_exact ? callees[c]->shapes
                                                 : loosened(host, callees[c], callees, count, field_count),
                                        callees[c]->work_ns, NULL});
    }
}

/* Builds, in one go, the versions of the module that version `first` belongs to. */
static void build_versions(ab_host *host, version_list *versions, size_t first, bool *is_tried)
{
    const ab_vertex_type *types = host->executable->vertex_types.items;
    ab_module *module = types[versions->items[first].type].module;
    AB_ARRAY(ab_specialisation) wanted = {0};
    for (size_t v = first; v < versions->count; v++)
        if (types[versions->items[v].type].module == module) {
            AB_PUSH(&wanted, versions->items[v].shapes);
            is_tried[v] = true;
        }

    /* A machine with no compiler can still run a saved executable, with the general entry points. */
    abele_error waiting, cause;
    abele_error_take(&waiting);
    ab_library *library = ab_library_specialise(module, wanted.count, wanted.items);
    if (abele_error_take(&cause) != ABELE_OK)
        ab_log(AB_LOG_INFO, "not specialising %s: %s", types[versions->items[first].type].name,
               cause.message);
    ab_error_restore(&waiting);
    free(wanted.items);
    if (!library)
        return;

    AB_PUSH(&host->specialised, library);
    for (size_t v = first, built = 0; v < versions->count; v++) {
        version *at = &versions->items[v];
        if (types[at->type].module != module)
            continue;
        at->entry = ab_library_entry(library, built++);
        host->choices->specialisations++;
        ab_log(AB_LOG_INFO, "specialised %s%s, as these shapes get about %.1f ms of work in a run",
               types[at->type].name, at->shapes.fields_are_disjoint ? " with no aliasing" : "",
               at->work_ns * 1e-6);
    }
}

static int compare_callees(const void *a, const void *b)
{
    const ab_callee *x = *(ab_callee *const *)a, *y = *(ab_callee *const *)b;
    return x->type != y->type ? AB_COMPARE(x->type, y->type) : AB_COMPARE(y->work_ns, x->work_ns);
}

void ab_choose_entries(ab_host *host)
{
    ab_callee **callees = host->callees.items;
    const size_t count = host->callees.count;
    AB_SORT(callees, count, compare_callees);

    version_list versions = {0};
    for (size_t begin = 0, end = 0; begin < count && host->options.specialise; begin = end) {
        while (end < count && callees[end]->type == callees[begin]->type)
            end++;
        if (ab_vertex_code_plain_entry(host->code, callees[begin]->type))
            choose_versions(host, callees + begin, end - begin, &versions);
    }
    bool *is_tried = AB_NEW(bool, versions.count);
    for (size_t v = 0; v < versions.count; v++)
        if (!is_tried[v])
            build_versions(host, &versions, v, is_tried);
    free(is_tried);

    ab_table by_entry = {0};
    for (size_t c = 0; c < count; c++) {
        ab_callee *callee = callees[c];
        const version *special =
            find_version(&versions, callee, host->executable->vertex_types.items[callee->type].field_count);
        callee->entry =
            special && special->entry ? special->entry : ab_vertex_code_plain_entry(host->code, callee->type);
        const uintptr_t key[] = {callee->type, (uintptr_t)callee->entry};
        size_t *first = ab_table_slot(&by_entry, key, sizeof key);
        *first = AB_MIN(*first, c);
        callee->same_as = callees[*first];
    }
    ab_table_free(&by_entry);
    free(versions.items);
}
