#include "host/specialise.h"

#include "base/text.h"
#include "host/speculation.h"
#include "tensor/region.h"

#include <string.h>

/* Each version costs compile time. A type with more busy forms leaves the sizes that differ open. */
enum { MOST_VERSIONS = 6 };

/* The vertices of one type that have the same shapes. */
typedef struct form {
    uint32_t type;
    ab_specialisation shapes;
    double work_ns;       /* a guess, for one run */
    double plain_work_ns; /* the part of that which will not start in lanes */
    ab_callee *callee;
} form;

typedef struct versions {
    const ab_vertex_type *type;
    size_t count;
    ab_specialisation shapes[MOST_VERSIONS];
    ab_callee *callees[MOST_VERSIONS];
} versions;

typedef struct chooser {
    ab_host *host;
    ab_table numbers;
    AB_ARRAY(ab_field_shape) key;
    AB_ARRAY(form *) forms;
    AB_ARRAY(form *) of_vertices;
} chooser;

/* ---- Forms ---- */

static bool fields_are_disjoint(const ab_vertex_type *type, const ab_vertex *vertex)
{
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_field *field = &vertex->fields[f];
        for (size_t other = 0; field->binding == AB_BIND_SHARED && other < f; other++)
            if (vertex->fields[other].binding == AB_BIND_SHARED &&
                ab_views_overlap(&field->view, &vertex->fields[other].view, NULL))
                return false;
    }
    return true;
}

static form *form_of(chooser *self, const ab_bound_vertex *bound)
{
    /* The key is the shapes, and one more in which the type and the disjointness are put. */
    ab_host *host = self->host;
    const ab_vertex_type *type = &host->executable->vertex_types.items[bound->vertex->type];
    AB_RESERVE(&self->key, type->field_count + 1);
    ab_field_shape *key = memset(self->key.items, 0, (type->field_count + 1) * sizeof *key);
    for (size_t f = 0; f < type->field_count; f++) {
        const abele_rows_layout layout =
            ab_bound_layout(&type->fields[f], &bound->vertex->fields[f], &bound->fields[f], 1);
        key[f].size = layout.size;
        key[f].row_size = layout.row_size;
        key[f].stride = type->fields[f].form == ABELE_FORM_ROWS && !layout.table ? layout.stride : 0;
        key[f].has_table = layout.table != NULL;
    }
    const bool is_disjoint = fields_are_disjoint(type, bound->vertex);
    key[type->field_count].size = bound->vertex->type;
    key[type->field_count].row_size = is_disjoint;

    size_t *number = ab_table_slot(&self->numbers, key, (type->field_count + 1) * sizeof *key);
    if (*number == AB_ABSENT) {
        *number = self->forms.count;
        const form found = {
            .type = bound->vertex->type,
            .shapes = {type->index, AB_ARENA_COPY(&host->planning, key, type->field_count), is_disjoint}};
        AB_PUSH(&self->forms, AB_ARENA_COPY(&host->planning, &found, 1));
    }
    return self->forms.items[*number];
}

static void note_forms(chooser *self, const ab_bound_vertex *vertices, size_t count, double runs,
                       bool are_in_lanes)
{
    for (size_t v = 0; v < count; v++) {
        form *found = form_of(self, &vertices[v]);
        found->work_ns += runs * vertices[v].cost_ns;
        found->plain_work_ns += are_in_lanes ? 0 : runs * vertices[v].cost_ns;
        AB_PUSH(&self->of_vertices, found);
    }
}

/* ---- Versions ---- */

static bool covers(const ab_specialisation *general, const ab_specialisation *special, size_t field_count)
{
    for (size_t f = 0; f < field_count; f++) {
        const ab_field_shape *a = &general->fields[f], *b = &special->fields[f];
        if (a->size_varies ? a->has_table != b->has_table : memcmp(a, b, sizeof *a) != 0)
            return false;
    }
    return general->fields_are_disjoint == special->fields_are_disjoint;
}

/* Leaves open each field in which the type's forms differ. */
static void loosen(ab_field_shape *fields, size_t field_count, form *const *forms, size_t count)
{
    for (size_t f = 0; f < field_count; f++)
        for (size_t c = 0; c < count && !fields[f].size_varies; c++)
            if (memcmp(&forms[c]->shapes.fields[f], &fields[f], sizeof *fields) != 0)
                fields[f] = (ab_field_shape){.has_table = fields[f].has_table, .size_varies = true};
}

static ab_library *make_versions(const ab_host *host, void *context)
{
    const versions *wanted = context;
    ab_library *library = ab_library_specialise(wanted->type->module, wanted->count, wanted->shapes);
    for (size_t v = 0; library && v < wanted->count; v++)
        wanted->callees[v]->entry = ab_library_entry(library, v);
    ab_count_choice(&host->choices->specialisations, library ? wanted->count : 0);
    return library;
}

static ab_callee *add_callee(ab_host *host, uint32_t type, ab_build *build)
{
    ab_callee *callee = AB_ARENA_NEW(&host->arena, ab_callee, 1);
    *callee =
        (ab_callee){.type = type, .entry = ab_vertex_code_plain_entry(host->code, type), .build = build};
    return callee;
}

static ab_callee *find_version(const versions *known, const form *wanted)
{
    for (size_t v = 0; v < known->count; v++)
        if (covers(&known->shapes[v], &wanted->shapes, known->type->field_count))
            return known->callees[v];
    return NULL;
}

/* `forms` are those of one type, the busiest first. Those that get no version are left without a callee. */
static void choose_versions(ab_host *host, form *const *forms, size_t count)
{
    versions *chosen = AB_ARENA_NEW(&host->arena, versions, 1);
    const ab_vertex_type *type = chosen->type = &host->executable->vertex_types.items[forms[0]->type];
    ab_build *build =
        ab_build_add(host, make_versions, chosen, ab_phrase_of("specialise %s", type->name).text);
    if (!build)
        return;
    double total = 0, in_busiest = 0;
    for (size_t c = 0; c < count; c++) {
        total += forms[c]->work_ns;
        in_busiest += c < MOST_VERSIONS ? forms[c]->work_ns : 0;
        build->guessed_ns += forms[c]->plain_work_ns;
    }
    const bool is_exact = in_busiest >= 0.8 * total;
    for (size_t c = 0; c < count; c++) {
        form *at = forms[c];
        at->callee = find_version(chosen, at);
        if (at->callee || chosen->count == MOST_VERSIONS || (is_exact && at->work_ns < total / 50))
            continue;
        ab_field_shape *fields = AB_ARENA_COPY(&host->arena, at->shapes.fields, type->field_count);
        if (!is_exact)
            loosen(fields, type->field_count, forms, count);
        ab_specialisation *shapes = &chosen->shapes[chosen->count];
        *shapes = (ab_specialisation){type->index, fields, at->shapes.fields_are_disjoint};
        at->callee = chosen->callees[chosen->count++] = add_callee(host, at->type, build);
        if (shapes->fields_are_disjoint)
            at->callee->speculation = ab_speculation_create(host, at->callee, shapes);
    }
}

static void choose_for_type(ab_host *host, form *const *forms, size_t count)
{
    if (ab_vertex_code_plain_entry(host->code, forms[0]->type))
        choose_versions(host, forms, count);
    ab_callee *general = add_callee(host, forms[0]->type, NULL);
    for (size_t c = 0; c < count; c++)
        if (!forms[c]->callee)
            forms[c]->callee = general;
}

static int compare_forms(const void *a, const void *b)
{
    const form *x = *(form *const *)a, *y = *(form *const *)b;
    return x->type != y->type ? AB_COMPARE(x->type, y->type) : AB_COMPARE(y->work_ns, x->work_ns);
}

void ab_choose_callees(ab_host *host)
{
    chooser self = {.host = host};
    const size_t set_count = host->executable->sets.count;
    for (size_t s = 0; s < set_count; s++) {
        const ab_bound_set *set = &host->sets[s];
        note_forms(&self, set->vertices, set->count - set->gang_count, set->runs, false);
        for (size_t g = set->count - set->gang_count; g < set->count; g++) {
            const ab_bound_vertex *gang = &set->vertices[g];
            note_forms(&self, gang->members, gang->member_count, set->runs,
                       ab_build_is_promising(host, gang->callee->build));
        }
    }

    form **forms = self.forms.items;
    AB_SORT(forms, self.forms.count, compare_forms);
    for (size_t begin = 0, end = 0; begin < self.forms.count; begin = end) {
        while (end < self.forms.count && forms[end]->type == forms[begin]->type)
            end++;
        choose_for_type(host, forms + begin, end - begin);
    }

    for (size_t s = 0, next = 0; s < set_count && self.of_vertices.count; s++) {
        const ab_bound_set *set = &host->sets[s];
        for (size_t v = 0; v < set->count - set->gang_count; v++)
            set->vertices[v].callee = self.of_vertices.items[next++]->callee;
        for (size_t m = 0; m < set->member_count; m++)
            set->members[m].callee = self.of_vertices.items[next++]->callee;
    }
    ab_table_free(&self.numbers);
    free(self.key.items);
    free(forms);
    free(self.of_vertices.items);
}
