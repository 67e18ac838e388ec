/* One vertex under the checker. Before it runs, the shadow of its fields is painted so that only the accesses
 * that are suspect reach access.c. Afterwards the shadow says what it wrote.
 *
 * Code without hooks is judged from outside instead: by guard bytes, and by what has changed. */
#include "check/vertex.h"

#include "check/access.h"
#include "check/bounds.h"
#include "check/connections.h"
#include "check/fields.h"
#include "check/finite.h"
#include "check/notes.h"
#include "codelet/words.h"
#include "runtime/crash.h"

static ab_boxed_field *end_of_fields(const ab_watch *watch)
{
    return watch->box.fields.items + watch->box.fields.count;
}

static size_t index_of(const ab_watch *watch, const ab_boxed_field *boxed)
{
    return (size_t)(boxed - watch->box.fields.items);
}

static void gather_origins(const ab_watch *watch, const ab_boxed_field *boxed)
{
    const ab_checker *checker = watch->checker;
    ab_marks_gather(&checker->origins.marks, checker->replica, &boxed->field->view, boxed->origins);
}

/* ---- With hooks ---- */

static void paint(ab_watch *watch, ab_boxed_field *boxed)
{
    const ab_checker *checker = watch->checker;
    const abele_field *described = boxed->described;
    const bool is_input = described->role == ABELE_INPUT, is_empty = ab_watch_starts_empty(watch, boxed);
    const bool is_writable = is_input
                                 ? !ab_checker_seeks(checker, AB_FAULT_INPUT_WRITE)
                                 : !(checker->seeks_non_finite && ab_may_be_non_finite(described->type)) &&
                                       !ab_watch_contested_word(watch, boxed);
    const bool is_readable = is_input
                                 ? !(checker->seeks_races && ab_snapshot_source(checker, boxed->field))
                                 : !is_empty && !ab_watch_seeks_among_workers(watch, AB_FAULT_WORKER_READ);
    const int shadow = (is_input ? AB_SHADOW_INPUT : AB_SHADOW_OPEN) | (is_writable ? AB_SHADOW_WRITABLE : 0);
    boxed->is_written |= is_writable;

    const size_t count = boxed->field->view.count, size = boxed->element_bytes;
    const bool has_origins = described->role != ABELE_STATE && !is_empty;
    if (has_origins)
        gather_origins(watch, boxed);
    const bool is_defined = !has_origins || ab_marks_first(boxed->origins, count) == count;
    for (const ab_boxed_row *row = boxed->rows; row < boxed->rows + boxed->row_count; row++) {
        uint8_t *bytes = ab_shadow_of(&watch->box, row->data);
        memset(bytes, shadow | (is_readable ? AB_SHADOW_READABLE : 0), row->bytes);
        for (size_t at = 0, place = row->place; !is_defined && at < row->bytes; at += size)
            if (boxed->origins[place++])
                memset(bytes + at, shadow, size);
    }
}

/* Gives what the worker has written to it, so that a store by a later one is noticed, and a load unless it
 * `is_readable`. The last word may reach past the `bytes`, where no byte is fresh unless it is to be sealed
 * too. */
static void seal_bytes(const ab_watch *watch, const char *data, size_t bytes, bool is_readable)
{
    const uint64_t ones = UINT64_MAX / 255;
    const uint64_t owned =
        ones * (ab_shadow_of_worker(AB_SHADOW_OWNED, watch->worker) | (is_readable ? AB_SHADOW_READABLE : 0));
    uint8_t *shadow = ab_shadow_of(&watch->box, data);
    for (size_t at = 0; at < bytes; at += sizeof ones) {
        uint64_t word;
        memcpy(&word, shadow + at, sizeof word);
        const uint64_t fresh = (word / AB_SHADOW_FRESH & ones) * 255;
        word = (word & ~fresh) | (owned & fresh);
        memcpy(shadow + at, &word, sizeof word);
    }
}

static void seal(const ab_watch *watch)
{
    seal_bytes(watch, watch->box.object, watch->box.type->size, true);
    for (const ab_boxed_field *boxed = watch->box.fields.items; boxed < end_of_fields(watch); boxed++)
        for (size_t r = 0; boxed->described->role != ABELE_INPUT && r < boxed->row_count; r++)
            seal_bytes(watch, boxed->rows[r].data, boxed->rows[r].bytes,
                       !ab_checker_seeks(watch->checker, AB_FAULT_WORKER_READ));
}

/* Returns false if a hook stopped the vertex. */
__attribute__((noinline)) static bool run_watched(ab_watch *watch)
{
    ab_checker *checker = watch->checker;
    watch->stack_top = (uintptr_t)__builtin_frame_address(0);
    if (setjmp(watch->stop)) {
        ab_running_end_vertices();
        ab_watch_report_load(watch);
        return false;
    }
    const bool is_multi = watch->box.type->traits & AB_TRAIT_MULTI;
    const uint64_t workers = is_multi ? checker->executable->target.values[ABELE_TARGET_WORKERS] : 1;
    for (watch->worker = 0; watch->worker < workers; watch->worker++) {
        ab_vertex_code_run_worker(checker->code, watch->vertex->type, watch->box.object, checker->replica,
                                  watch->worker);
        ab_watch_inspect_store(watch);
        ab_watch_report_load(watch);
        if (watch->worker + 1 < workers)
            seal(watch);
    }
    return true;
}

/* ---- Without hooks ---- */

/* Calls `visit` for the gap on each side of each row, as far as no other row is there. */
static void each_guard(ab_watch *watch, void (*visit)(ab_watch *watch, char *guard, size_t bytes))
{
    const ab_sandbox *box = &watch->box;
    for (const ab_boxed_row *row = box->rows.items; row < box->rows.items + box->rows.count; row++) {
        char *before = row->data - AB_LEAST_ROW_GAP / 2, *after = row->data + row->bytes;
        const size_t sizes[] = {AB_LEAST_ROW_GAP / 2, AB_LEAST_ROW_GAP / 2 + row->bytes};
        for (size_t side = 0; side < 2; side++) {
            char *guard = side ? after : before;
            if (!*ab_shadow_of(box, guard) && ab_is_uniform(ab_shadow_of(box, guard), sizes[side]))
                visit(watch, guard, sizes[side]);
        }
    }
}

static void set_guard(ab_watch *watch, char *guard, size_t bytes)
{
    (void)watch;
    memset(guard, AB_GUARD, bytes);
}

static void inspect_guard(ab_watch *watch, char *guard, size_t bytes)
{
    const size_t at = ab_first_breach(guard, bytes);
    if (at == bytes)
        return;
    ab_watch_note_stray(watch, (uintptr_t)(guard + at), true, NULL);
    set_guard(watch, guard, bytes); /* overlapping rows share guards */
}

/* Whether this is the operator library's copy from one field to the other, which uses no value. */
static bool only_copies(const ab_watch *watch)
{
    const ab_boxed_field *fields = watch->box.fields.items;
    return !watch->box.type->module && ab_starts_with(watch->box.type->name, "abele_copy") &&
           watch->box.fields.count == 2 && fields[0].field->view.count == fields[1].field->view.count;
}

/* Which elements the code reads is unknown, so only an Input that has nothing defined in it is a fault. */
static void inspect_input(ab_watch *watch, const ab_boxed_field *boxed)
{
    const size_t count = boxed->field->view.count, field = index_of(watch, boxed);
    size_t undefined = 0;
    while (undefined < count && boxed->origins[undefined])
        undefined++;
    if (count > 0 && undefined == count && !only_copies(watch))
        ab_watch_note_undefined(watch, field, 0, NULL);
    if (watch->checker->seeks_races && ab_snapshot_source(watch->checker, boxed->field))
        AB_PUSH(&watch->reads, (ab_snapshot_read){watch->number, field, 0, count, NULL});
}

static void inspect_changes(ab_watch *watch, ab_boxed_field *boxed, const ab_boxed_row *row)
{
    if (boxed->described->role != ABELE_INPUT) {
        watch->store.data = row->data;
        watch->store.bytes = row->bytes;
        watch->store.caller = NULL;
        ab_watch_inspect_store(watch);
        return;
    }
    if (memcmp(row->data, row->home, row->bytes) == 0)
        return;
    const size_t size = boxed->element_bytes;
    for (size_t at = 0; at < row->bytes; at += size)
        if (*ab_shadow_of(&watch->box, row->data + at) == AB_SHADOW_INPUT &&
            memcmp(row->data + at, row->home + at, size) != 0)
            ab_watch_note_input_write(watch, index_of(watch, boxed), row->place + at / size, NULL);
}

static void run_unwatched(ab_watch *watch)
{
    ab_checker *checker = watch->checker;
    ab_sandbox *box = &watch->box;
    for (int is_input = 1; is_input >= 0; is_input--)
        for (const ab_boxed_field *boxed = box->fields.items; boxed < end_of_fields(watch); boxed++) {
            if ((boxed->described->role == ABELE_INPUT) != is_input)
                continue;
            gather_origins(watch, boxed);
            if (is_input)
                inspect_input(watch, boxed);
            for (const ab_boxed_row *row = boxed->rows; row < boxed->rows + boxed->row_count; row++)
                memset(ab_shadow_of(box, row->data), is_input ? AB_SHADOW_INPUT : AB_SHADOW_OPEN, row->bytes);
        }
    const bool has_guards = ab_checker_seeks(checker, AB_FAULT_OUT_OF_BOUNDS);
    if (has_guards)
        each_guard(watch, set_guard);
    ab_vertex_code_run(checker->code, watch->vertex->type, (void *[]){box->object}, 1, checker->replica);
    if (has_guards)
        each_guard(watch, inspect_guard);
    for (ab_boxed_field *boxed = box->fields.items; boxed < end_of_fields(watch); boxed++)
        for (size_t r = 0; r < boxed->row_count; r++)
            inspect_changes(watch, boxed, &boxed->rows[r]);
}

/* ---- Afterwards ---- */

static bool is_stored(uint8_t shadow)
{
    return shadow & AB_SHADOW_FRESH || shadow >= AB_SHADOW_OWNED;
}

/* The C library has no hooks, so an element has also been written if it has changed. */
static bool was_written(const ab_watch *watch, const ab_boxed_row *row, size_t at, size_t size)
{
    const uint8_t *shadow = ab_shadow_of(&watch->box, row->data);
    for (size_t byte = at; byte < at + size; byte++)
        if (is_stored(shadow[byte]) || row->data[byte] != row->home[byte])
            return true;
    return false;
}

/* Sets the field's marks to `written` where the vertex wrote, and elsewhere to `*skipped` unless that is
 * NULL. */
static void mark_writes(const ab_watch *watch, const ab_boxed_field *boxed, ab_mark written,
                        const ab_mark *skipped)
{
    const size_t size = boxed->element_bytes;
    for (const ab_boxed_row *row = boxed->rows; row < boxed->rows + boxed->row_count; row++) {
        const uint8_t *shadow = ab_shadow_of(&watch->box, row->data);
        ab_mark *mark = boxed->origins + row->place;
        if (written == 0 && is_stored(*shadow) && ab_is_uniform(shadow, row->bytes)) {
            memset(mark, 0, row->bytes / size * sizeof *mark);
            continue;
        }
        for (size_t at = 0; at < row->bytes; at += size, mark++)
            if (was_written(watch, row, at, size))
                *mark = written;
            else if (skipped)
                *mark = *skipped;
    }
}

/* Unless the vertex was seen to its end, all that it could have written counts as defined. */
static void record_writes(const ab_watch *watch, const ab_boxed_field *boxed, bool was_seen)
{
    const ab_checker *checker = watch->checker;
    const ab_view *view = &boxed->field->view;
    const bool is_input = boxed->described->role == ABELE_INPUT;
    if (!boxed->is_written || !view->block_count || (is_input && boxed->field->binding != AB_BIND_SHARED))
        return;
    if (!was_seen && !is_input) {
        ab_origins_define(&checker->origins, view, checker->replica);
    } else if (ab_watch_starts_empty(watch, boxed) ||
               ab_marks_first(boxed->origins, view->count) < view->count) {
        const ab_mark skipped = ab_origin_of_skipped(&checker->origins, checker->set, watch->vertex->type,
                                                     index_of(watch, boxed));
        mark_writes(watch, boxed, 0, ab_watch_starts_empty(watch, boxed) ? &skipped : NULL);
        ab_marks_scatter(&checker->origins.marks, checker->replica, view, boxed->origins);
    }
    if (checker->seeks_races) {
        ab_marks_gather(&checker->writers, 0, view, boxed->origins);
        mark_writes(watch, boxed, (ab_mark)watch->number + 1, NULL);
        ab_marks_scatter(&checker->writers, 0, view, boxed->origins);
    }
}

/* A pointer into a sandbox would dangle, so such a vertex is trusted with its real fields. */
static void run_in_place(const ab_watch *watch, const ab_vertex_type *type)
{
    const ab_checker *checker = watch->checker;
    ab_vertex_code_run(checker->code, watch->vertex->type, &checker->objects[watch->number], 1,
                       checker->replica);
    for (size_t f = 0; f < type->field_count; f++)
        if (ab_type_may_write(type, f) && watch->vertex->fields[f].view.block_count)
            ab_origins_define(&checker->origins, &watch->vertex->fields[f].view, checker->replica);
}

void ab_watch_run(ab_watch *watch, size_t number)
{
    const ab_checker *checker = watch->checker;
    watch->number = number;
    watch->vertex = &checker->executable->sets.items[checker->set].vertices[number];
    watch->store.data = NULL;
    const ab_vertex_type *type = &checker->executable->vertex_types.items[watch->vertex->type];
    if (type->keeps_pointers) {
        run_in_place(watch, type);
        return;
    }
    ab_sandbox_enter(&watch->box, type, watch->vertex, checker->objects[number]);

    bool was_seen = false;
    if (ab_type_is_watched(checker, type) &&
        (type->writes || !ab_checked_module_waits(checker->modules[watch->vertex->type], type))) {
        /* Inputs go first, so that where fields overlap, the one that may be written decides. */
        for (int is_input = 1; is_input >= 0; is_input--)
            for (ab_boxed_field *boxed = watch->box.fields.items; boxed < end_of_fields(watch); boxed++)
                if ((boxed->described->role == ABELE_INPUT) == is_input)
                    paint(watch, boxed);
        ab_watch_attach(watch);
        was_seen = run_watched(watch);
        ab_watch_attach(NULL);
        watch->has_stopped_vertex |= !was_seen;
    } else {
        run_unwatched(watch);
    }
    for (const ab_boxed_field *boxed = watch->box.fields.items; boxed < end_of_fields(watch); boxed++)
        record_writes(watch, boxed, was_seen);
    const ab_boxed_field *fields = watch->box.fields.items;
    if (only_copies(watch))
        ab_marks_scatter(&checker->origins.marks, checker->replica, &fields[1].field->view,
                         fields[0].origins);
    ab_sandbox_leave(&watch->box);
}
