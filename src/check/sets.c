/* Compute sets under the checker.
 *
 * An Input that overlaps what its set may write has been turned into a snapshot by the compiler. That is only
 * a race if the vertex loads an element that another one stores to, so both are recorded, and compared when
 * the set is over. */
#include "check/sets.h"

#include "base/pages.h"
#include "check/access.h"
#include "check/connections.h"
#include "check/phrases.h"
#include "check/vertex.h"
#include "codelet/words.h"
#include "runtime/machine.h"

/* Below this many elements in its fields, a set takes less time than waking a thread. */
enum { SHARE_ABOVE = 4096 };

typedef struct ab_set_facts {
    bool is_shared, has_snapshots;
} ab_set_facts;

static const ab_vertex_type *type_of(const ab_checker *checker, const ab_vertex *vertex)
{
    return &checker->executable->vertex_types.items[vertex->type];
}

/* ---- Preparing ---- */

/* Returns the most that any of the set's vertices needs of a sandbox. */
static size_t survey_set(ab_checker *self, size_t index)
{
    const ab_compute_set *set = &self->executable->sets.items[index];
    ab_set_facts *facts = &self->sets[index];
    size_t bytes = 0, elements = 0;
    bool is_serial = false;
    for (size_t v = 0; v < set->vertex_count; v++) {
        const ab_vertex *vertex = &set->vertices[v];
        const ab_vertex_type *type = type_of(self, vertex);
        bytes = AB_MAX(bytes, ab_sandbox_bytes(type, vertex));
        self->has_kept_pointers |= type->keeps_pointers;
        /* A registered function cannot be inspected, but the operators' own are known to keep to their
         * fields. */
        is_serial |=
            type->traits & AB_TRAIT_IN_ORDER ||
            (!ab_type_is_watched(self, type) && (type->module || !ab_starts_with(type->name, "abele_")));
        for (size_t f = 0; f < type->field_count; f++) {
            elements += vertex->fields[f].view.count + vertex->fields[f].row_count;
            ab_find_snapshot_part(self, &vertex->fields[f]);
            facts->has_snapshots |= ab_snapshot_source(self, &vertex->fields[f]) != NULL;
        }
    }
    facts->is_shared = !is_serial && elements > SHARE_ABOVE && self->watch_count > 1;
    facts->has_snapshots &= ab_checker_seeks(self, AB_FAULT_VERTEX_RACE);
    return bytes;
}

static size_t region_bytes(const ab_checker *self)
{
    return 2 * self->hooks.bytes + AB_CACHE_LINE;
}

static bool make_watches(ab_checker *self, size_t box_bytes)
{
    self->hooks = (ab_hooks){
        0, box_bytes * self->watch_count, ab_hook_access, ab_hook_variable, ab_hook_unset, ab_hook_subscript};
    char *region = ab_pages_reserve(region_bytes(self), AB_PAGES_SPARSE, "the checker's copies of fields");
    self->hooks.region = (uintptr_t)region;
    for (size_t w = 0; region && w < self->watch_count; w++) {
        self->watches[w].checker = self;
        self->watches[w].box = (ab_sandbox){.memory = region + w * box_bytes,
                                            .bytes = box_bytes,
                                            .shadow_distance = self->hooks.bytes,
                                            .packs_rows = !ab_checker_seeks(self, AB_FAULT_OUT_OF_BOUNDS)};
    }
    return region != NULL;
}

static size_t first_type_of(const ab_checker *self, const ab_module *module)
{
    size_t type = 0;
    while (self->executable->vertex_types.items[type].module != module)
        type++;
    return type;
}

static ab_library *load_checked(void *context, ab_module *module)
{
    ab_checker *self = context;
    return ab_checked_module_load(self->modules[first_type_of(self, module)], &self->hooks);
}

static bool load_code(ab_checker *self)
{
    for (size_t t = 0; t < self->executable->vertex_types.count; t++) {
        ab_module *module = self->executable->vertex_types.items[t].module;
        const size_t first = first_type_of(self, module);
        self->modules[t] = first < t || !module ? self->modules[first] : ab_checked_module_create(module);
        if (module && !self->modules[t])
            return false;
    }
    self->code = ab_vertex_code_load_with(self->executable, &self->options, self->watch_count,
                                          (ab_library_loader){load_checked, self});
    return self->code != NULL;
}

bool ab_sets_prepare(ab_checker *checker)
{
    const abele_executable *executable = checker->executable;
    const size_t threads = checker->options.threads ? checker->options.threads : ab_machine_here().cores;
    checker->watch_count = AB_MIN(threads, ab_executable_tiles(executable));
    checker->watches = AB_ARENA_NEW(&checker->arena, ab_watch, checker->watch_count);
    checker->sets = AB_ARENA_NEW(&checker->arena, ab_set_facts, executable->sets.count);
    checker->modules = AB_ARENA_NEW(&checker->arena, ab_checked_module *, executable->vertex_types.count);
    ab_find_snapshots(checker);

    size_t box_bytes = 0;
    bool any_is_shared = false, any_has_snapshots = false;
    for (size_t s = 0; s < executable->sets.count; s++) {
        const size_t bytes = survey_set(checker, s);
        box_bytes = AB_MAX(box_bytes, bytes);
        any_is_shared |= checker->sets[s].is_shared;
        any_has_snapshots |= checker->sets[s].has_snapshots;
    }
    checker->pool = any_is_shared ? ab_pool_create(checker->watch_count) : NULL;
    return (checker->pool || !any_is_shared) && make_watches(checker, box_bytes) &&
           (!any_has_snapshots || ab_marks_create(&checker->writers, executable, 1)) && load_code(checker);
}

void ab_sets_free(ab_checker *checker)
{
    ab_pool_destroy(checker->pool);
    ab_vertex_code_unload(checker->code);
    for (size_t t = 0; checker->modules && t < checker->executable->vertex_types.count; t++)
        if (first_type_of(checker, checker->executable->vertex_types.items[t].module) == t)
            ab_checked_module_destroy(checker->modules[t]);
    if (checker->watches)
        ab_pages_release(checker->watches->box.memory, region_bytes(checker));
    for (size_t w = 0; checker->watches && w < checker->watch_count; w++) {
        ab_sandbox_free(&checker->watches[w].box);
        ab_tally_free(&checker->watches[w].findings);
        free(checker->watches[w].reads.items);
        free(checker->watches[w].local_names.items);
        free(checker->watches[w].unset.items);
        free(checker->watches[w].variables.items);
    }
    ab_marks_free(&checker->writers);
    ab_table_free(&checker->part_numbers);
    free(checker->parts.items);
}

/* ---- Races ---- */

static void note_race(ab_checker *self, const ab_snapshot_read *read, size_t place, size_t writer)
{
    const ab_vertex *vertices = self->executable->sets.items[self->set].vertices,
                    *vertex = &vertices[read->vertex];
    const ab_site site = {AB_FAULT_VERTEX_RACE, type_of(self, vertex), read->field, read->caller};
    ab_tally_entry *finding = ab_tally_count(&self->findings, site, self->time + read->vertex, 1);
    if (!finding)
        return;
    char *reader = ab_vertex_describe(self, vertex),
         *element = ab_field_place_describe(self, vertex, read->field, place);
    finding->what = ab_format("Vertex %s %s %s, and vertex %s on tile %u writes that in the same set", reader,
                              read->caller ? "reads" : "is given", element,
                              type_of(self, &vertices[writer])->name, vertices[writer].tile);
    finding->hint =
        "Put the two in separate compute sets, or write to a second tensor; on an IPU, which value is "
        "read can depend on the tile mapping and on timing";
    if (read->caller)
        finding->line = ab_checked_module_line(self->modules[vertex->type], read->caller);
    free(reader);
    free(element);
}

/* The reads are all of one vertex. */
static void find_races(ab_checker *self, const ab_snapshot_read *reads, size_t count)
{
    const ab_vertex *vertex = &self->executable->sets.items[self->set].vertices[reads->vertex];
    for (size_t f = 0; f < type_of(self, vertex)->field_count; f++) {
        const ab_view *source = ab_snapshot_source(self, &vertex->fields[f]);
        if (!source)
            continue;
        ab_mark *writers = ab_checker_scratch(self, source->count);
        ab_marks_gather(&self->writers, 0, source, writers);
        for (const ab_snapshot_read *read = reads; read < reads + count; read++)
            for (size_t place = read->place; read->field == f && place < read->place + read->count; place++)
                if (writers[place] && writers[place] - 1 != read->vertex)
                    note_race(self, read, place, writers[place] - 1);
    }
}

static void settle_races(ab_checker *self, const ab_compute_set *set)
{
    for (ab_watch *watch = self->watches; watch < self->watches + self->watch_count; watch++) {
        const ab_snapshot_read *reads = watch->reads.items;
        for (size_t first = 0, end = 0; first < watch->reads.count; first = end) {
            while (end < watch->reads.count && reads[end].vertex == reads[first].vertex)
                end++;
            find_races(self, reads + first, end - first);
        }
        watch->reads.count = 0;
    }
    for (const ab_vertex *vertex = set->vertices; vertex < set->vertices + set->vertex_count; vertex++)
        for (size_t f = 0; f < type_of(self, vertex)->field_count; f++) {
            const ab_field *field = &vertex->fields[f];
            if (type_of(self, vertex)->fields[f].role != ABELE_INPUT || field->binding == AB_BIND_SHARED)
                for (size_t b = 0; b < field->view.block_count; b++)
                    ab_marks_fill(&self->writers, 0, &field->view.blocks[b], 0);
        }
}

/* ---- Running ---- */

static void run_watch(void *context, size_t number, size_t thread)
{
    (void)thread;
    ab_checker *self = context;
    const ab_compute_set *set = &self->executable->sets.items[self->set];
    for (size_t v = 0; v < set->vertex_count; v++)
        if (set->vertices[v].tile % self->watch_count == number)
            ab_watch_run(&self->watches[number], v);
}

bool ab_sets_run(ab_replay_observer *observer, size_t index, void *const *objects, size_t replica)
{
    ab_checker *self = (ab_checker *)observer;
    const ab_compute_set *set = &self->executable->sets.items[index];
    self->set = index;
    self->replica = replica;
    self->objects = objects;
    self->seeks_races = self->sets[index].has_snapshots;
    if (self->sets[index].is_shared)
        ab_pool_for(self->pool, self->watch_count, run_watch, self);
    else
        for (size_t v = 0; v < set->vertex_count; v++)
            ab_watch_run(&self->watches[set->vertices[v].tile % self->watch_count], v);
    if (self->seeks_races)
        settle_races(self, set);
    self->time += set->vertex_count;

    bool any_was_stopped = false;
    for (ab_watch *watch = self->watches; watch < self->watches + self->watch_count; watch++) {
        any_was_stopped |= watch->has_stopped_vertex;
        self->seeks_non_finite &= !watch->has_non_finite;
        watch->has_stopped_vertex = watch->has_non_finite = false;
    }
    return ab_vertex_code_check(self->code) && (!any_was_stopped || ab_checker_conclude(self));
}
