/* What the hooks pass on: accesses that the shadow does not simply allow, and subscripts out of range.
 *
 * An access that lands between fields is counted and goes ahead, as nothing is there. One that would leave
 * the sandbox, or that a subscript would take into another row, stops its vertex. */
#include "check/access.h"

#include "check/connections.h"
#include "check/finite.h"
#include "check/phrases.h"
#include "codelet/types/layout.h"
#include "runtime/crash.h"
#include "runtime/vertex_object.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <inttypes.h>
#include <stdarg.h>

static _Thread_local ab_watch *attached;

void ab_watch_attach(ab_watch *watch)
{
    attached = watch;
    if (watch) {
        watch->unset.count = watch->variables.count = 0;
        watch->first_variable = SIZE_MAX;
    }
}

static ab_boxed_field *field_at(const ab_watch *watch, size_t field)
{
    return &watch->box.fields.items[field];
}

/* ---- Findings ---- */

/* If the access is in a function of some header that was not inlined, the user's line is further up. */
static ab_source_line find_line(const ab_watch *watch, const void *caller)
{
    ab_checked_module *module = watch->checker->modules[watch->vertex->type];
    ab_source_line line = ab_checked_module_line(module, caller);
    void *frames[64];
    const int count = line.file ? 0 : backtrace(frames, AB_COUNT_OF(frames));
    Dl_info own, other;
    for (int f = 0; f < count && !line.file; f++)
        if (dladdr(caller, &own) && dladdr(frames[f], &other) && own.dli_fbase == other.dli_fbase)
            line = ab_checked_module_line(module, frames[f]);
    return line;
}

static ab_tally_entry *count(ab_watch *watch, ab_fault kind, size_t field, const void *caller)
{
    ab_tally_entry *finding =
        ab_tally_count(&watch->findings, (ab_site){kind, watch->box.type, field, caller},
                       watch->checker->time + watch->number, 1);
    if (finding && caller)
        finding->line = find_line(watch, caller);
    return finding;
}

/* The sentence goes on from "Vertex Sum on tile 3". */
__attribute__((format(printf, 4, 5))) static void describe(const ab_watch *watch, ab_tally_entry *finding,
                                                           const char *hint, const char *format, ...)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    char *vertex = ab_vertex_describe(watch->checker, watch->vertex);
    if (finding->site.caller && watch->box.type->traits & AB_TRAIT_MULTI)
        fprintf(out, "Worker %u of vertex %s ", watch->worker, vertex);
    else
        fprintf(out, "Vertex %s ", vertex);
    free(vertex);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    finding->what = ab_text_close(&text);
    finding->hint = hint;
}

/* "reads in[3], which is x[1][3]", and then `rest`. */
static void describe_access(const ab_watch *watch, ab_tally_entry *finding, const char *verb, size_t place,
                            const char *rest, const char *hint)
{
    char *element = ab_field_place_describe(watch->checker, watch->vertex, finding->site.field, place);
    describe(watch, finding, hint, "%s %s%s", verb, element, rest);
    free(element);
}

void ab_watch_note_input_write(ab_watch *watch, size_t field, size_t place, const void *caller)
{
    field_at(watch, field)->is_written = true;
    ab_tally_entry *finding = ab_checker_seeks(watch->checker, AB_FAULT_INPUT_WRITE)
                                  ? count(watch, AB_FAULT_INPUT_WRITE, field, caller)
                                  : NULL;
    if (finding)
        describe_access(
            watch, finding, "writes", place, ", and the field is an Input",
            "Make the field InOut; on an IPU the write is lost if the data is on another tile, and "
            "may change what other vertices read");
}

static const char *undefined_hint(const ab_origins *origins, const ab_boxed_field *boxed, ab_mark origin)
{
    for (size_t place = 0; place < boxed->field->view.count; place++)
        if (!boxed->origins[place] && ab_origin_fault(origins, origin) == AB_FAULT_UNINITIALISED)
            return "Other elements of the field are defined, so look for a write or a copy that is missing "
                   "or leaves this one out: a halo cell, say, needs an exchange of this variable, with "
                   "corners if it is one";
    return ab_origin_hint(origins, origin);
}

void ab_watch_note_undefined(ab_watch *watch, size_t field, size_t place, const void *caller)
{
    const ab_origins *origins = &watch->checker->origins;
    const ab_boxed_field *boxed = field_at(watch, field);
    const ab_mark origin = boxed->origins[place];
    ab_tally_entry *finding = count(watch, ab_origin_fault(origins, origin), field, caller);
    if (!finding)
        return;
    const ab_element element = ab_view_element(ab_connected_view(watch->checker, boxed->field), place);
    char *cause = ab_origin_describe(origins, origin, element.variable);
    char *rest = ab_format("%s, but %s", caller ? "" : " (the rest of the field is undefined too)", cause);
    describe_access(watch, finding, caller ? "reads" : "is given", place, rest,
                    undefined_hint(origins, boxed, origin));
    free(cause);
    free(rest);
}

/* ---- Out of bounds ---- */

static const char bounds_hint[] = "Check the index against the size (size() in C++; .size or ABELE_ROW_SIZE "
                                  "in C), and what the field is connected to";

/* " (x[1][0] to x[1][7])" */
static ab_phrase extent_phrase(const ab_watch *watch, const ab_boxed_field *boxed, size_t place,
                               size_t length)
{
    if (length == 0 || !boxed->field->view.block_count)
        return (ab_phrase){""};
    const abele_executable *executable = watch->checker->executable;
    const ab_view *view = ab_connected_view(watch->checker, boxed->field);
    const ab_phrase first = ab_place_phrase(executable, view, place);
    return length == 1 ? ab_phrase_of(" (%s)", first.text)
                       : ab_phrase_of(" (%s to %s)", first.text,
                                      ab_place_phrase(executable, view, place + length - 1).text);
}

static void describe_spot(const ab_watch *watch, ab_tally_entry *finding, const char *verb, ab_spot spot,
                          const char *end)
{
    const ab_boxed_field *boxed = field_at(watch, spot.field);
    const bool has_rows = boxed->described->form == ABELE_FORM_ROWS;
    const size_t length = spot.row->bytes / boxed->element_bytes;
    describe(watch, finding, bounds_hint, "%s %s%s[%td], but the %s has %zu element%s%s%s", verb,
             boxed->described->name, has_rows ? ab_phrase_of("[%td]", spot.row - boxed->rows).text : "",
             spot.index, has_rows ? "row" : "field", length, length == 1 ? "" : "s",
             extent_phrase(watch, boxed, spot.row->place, length).text, end);
}

static bool is_near(ab_spot spot)
{
    return spot.row && spot.distance < AB_FIELD_GAP / 2;
}

/* An unsigned index that has gone below zero lands 2^32 elements further on. */
static ab_spot locate_stray(const ab_watch *watch, uintptr_t address, bool is_write)
{
    const ab_spot spot = ab_sandbox_locate(&watch->box, address, is_write);
    for (uint64_t size = 1; !is_near(spot) && size <= 16; size *= 2) {
        const ab_spot wrapped = ab_sandbox_locate(&watch->box, address - (size << 32), is_write);
        if (is_near(wrapped) && wrapped.distance > 0)
            return wrapped;
    }
    return spot;
}

static const char stopped[] = "; the run stops after this compute set";

static void note_stray(ab_watch *watch, uintptr_t address, bool is_write, const void *caller, const char *end)
{
    const ab_spot spot = locate_stray(watch, address, is_write);
    const char *verb = is_write ? "writes" : "reads";
    ab_tally_entry *finding =
        count(watch, AB_FAULT_OUT_OF_BOUNDS, is_near(spot) ? spot.field : AB_ABSENT, caller);
    if (finding && is_near(spot))
        describe_spot(watch, finding, verb, spot, end);
    else if (finding)
        describe(watch, finding,
                 "Look for a pointer that was never set, or an index that is far out of range",
                 "%s address 0x%" PRIxPTR ", which is near none of its fields%s", verb, address, end);
}

void ab_watch_note_stray(ab_watch *watch, uintptr_t address, bool is_write, const void *caller)
{
    if (ab_checker_seeks(watch->checker, AB_FAULT_OUT_OF_BOUNDS))
        note_stray(watch, address, is_write, caller, "");
}

static void stop_at_row_number(ab_watch *watch, uintptr_t data, uint32_t size, ptrdiff_t index,
                               const void *caller)
{
    for (size_t f = 0; f < watch->box.fields.count; f++) {
        const ab_boxed_field *boxed = field_at(watch, f);
        if ((uintptr_t)boxed->data != data || boxed->row_count != size ||
            boxed->described->form != ABELE_FORM_ROWS)
            continue;
        ab_tally_entry *finding = count(watch, AB_FAULT_OUT_OF_BOUNDS, f, caller);
        if (finding)
            describe(watch, finding, bounds_hint, "asks for row %s[%td], but the field has %u row%s%s%s",
                     boxed->described->name, index, size, size == 1 ? "" : "s",
                     extent_phrase(watch, boxed, 0, boxed->field->view.count).text, stopped);
        longjmp(watch->stop, 1);
    }
}

/* Finds the row that a subscript was applied to. Overlapping rows can be told apart only by their sizes. */
static ab_spot find_row(const ab_watch *watch, uintptr_t data, uint32_t size)
{
    const ab_spot spot = ab_sandbox_locate(&watch->box, data, false);
    if (spot.row && (uintptr_t)spot.row->data == data &&
        spot.row->bytes == size * field_at(watch, spot.field)->element_bytes)
        return spot;
    for (size_t f = 0; f < watch->box.fields.count; f++) {
        const ab_boxed_field *boxed = field_at(watch, f);
        for (const ab_boxed_row *row = boxed->rows; row < boxed->rows + boxed->row_count; row++)
            if ((uintptr_t)row->data == data && row->bytes == size * boxed->element_bytes)
                return (ab_spot){.field = f, .row = row};
    }
    return (ab_spot){.field = AB_ABSENT};
}

/* Code may take the address of an element that is not there, such as `&v[v.size()]`. So while an access would
 * still be caught, and be put down to this row, the subscript alone is no fault. */
void ab_hook_subscript(uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row, const void *caller)
{
    ab_watch *watch = attached;
    if (!watch || !ab_checker_seeks(watch->checker, AB_FAULT_OUT_OF_BOUNDS) || (!is_row && index == size))
        return;
    const ptrdiff_t shown = index > INT32_MAX && index <= UINT32_MAX ? (int32_t)index : index;
    if (is_row) {
        stop_at_row_number(watch, data, size, shown, caller);
        return;
    }
    ab_spot spot = find_row(watch, data, size);
    if (!spot.row)
        return;
    const uintptr_t address = data + (uintptr_t)index * field_at(watch, spot.field)->element_bytes;
    const ab_spot landing = ab_sandbox_locate(&watch->box, address, false);
    if (is_near(landing) && landing.distance > 0 && landing.row->data == spot.row->data)
        return;
    spot.index = shown;
    ab_tally_entry *finding = count(watch, AB_FAULT_OUT_OF_BOUNDS, spot.field, caller);
    if (finding)
        describe_spot(watch, finding, "asks for", spot, stopped);
    longjmp(watch->stop, 1);
}

/* ---- Between workers ---- */

/* "worker 2", from a shadow kind that is LOADED or OWNED. */
static ab_phrase worker_phrase(unsigned kind)
{
    const unsigned worker = (kind - (kind >= AB_SHADOW_OWNED ? AB_SHADOW_OWNED : AB_SHADOW_LOADED)) / 8;
    return ab_phrase_of("worker %u%s", worker, worker == AB_LAST_NAMED_WORKER ? " or a later one" : "");
}

/* One of the worker in hand and that of `kind` has loaded the element, and the other has stored to it. */
static void note_worker_read(ab_watch *watch, size_t field, size_t place, unsigned kind, const void *caller)
{
    const bool is_load = kind >= AB_SHADOW_OWNED;
    ab_tally_entry *finding = count(watch, AB_FAULT_WORKER_READ, field, caller);
    if (finding)
        describe_access(
            watch, finding, is_load ? "reads" : "writes", place,
            ab_phrase_of(", and %s %s it", worker_phrase(kind).text, is_load ? "writes" : "reads").text,
            "Write to another tensor, or read in a later compute set; on an IPU the workers run at the same "
            "time, so either value may be read");
}

void ab_watch_report_load(ab_watch *watch)
{
    if (watch->load.data)
        note_worker_read(watch, watch->load.field, watch->load.place, watch->load.kind, watch->load.caller);
    watch->load.data = NULL;
}

static void hold_load(ab_watch *watch, const char *at, size_t field, size_t place, const void *caller)
{
    ab_watch_report_load(watch);
    watch->load.data = at;
    watch->load.field = field;
    watch->load.place = place;
    watch->load.kind = *ab_shadow_of(&watch->box, at) & AB_SHADOW_KIND;
    watch->load.caller = caller;
}

/* A store at `at`, where no earlier worker has stored, though one may have elsewhere in the word. */
static void judge_word(ab_watch *watch, const char *at, size_t field, size_t place, const void *caller)
{
    const size_t word = ab_watch_contested_word(watch, field_at(watch, field));
    if (word == 0 || word > AB_FIELD_GAP)
        return;
    const uint8_t *shadow = ab_shadow_of(&watch->box, at - (uintptr_t)at % word), *end = shadow + word;
    while (shadow < end && *shadow < AB_SHADOW_OWNED)
        shadow++;
    ab_tally_entry *finding = shadow < end ? count(watch, AB_FAULT_SUBWORD_RACE, field, caller) : NULL;
    if (finding)
        describe_access(watch, finding, "writes", place,
                        ab_phrase_of(", and %s writes another element of the same %zu-byte word",
                                     worker_phrase(*shadow & AB_SHADOW_KIND).text, word)
                            .text,
                        "Give each worker whole words; an IPU stores part of a word by rewriting all of it, "
                        "so one of the writes can be lost");
}

/* ---- Within fields ---- */

void ab_watch_inspect_store(ab_watch *watch)
{
    const char *data = watch->store.data;
    watch->store.data = NULL;
    if (!data || !watch->checker->seeks_non_finite || watch->has_non_finite)
        return;
    const ab_spot spot = ab_sandbox_locate(&watch->box, (uintptr_t)data, true);
    if (spot.distance > 0)
        return;
    const ab_boxed_field *boxed = field_at(watch, spot.field);
    const abele_type type = boxed->described->type;
    const size_t size = boxed->element_bytes, begin = (size_t)spot.index;

    /* Part of an element may be only the first part. */
    const size_t end = AB_MIN((size_t)(data - spot.row->data) + watch->store.bytes, spot.row->bytes) / size;
    const size_t found = begin + ab_first_non_finite(type, spot.row->data + begin * size, end - begin);
    watch->has_non_finite = found < end;
    ab_tally_entry *finding =
        found < end ? count(watch, AB_FAULT_NON_FINITE, spot.field, watch->store.caller) : NULL;
    if (finding)
        describe_access(
            watch, finding,
            ab_phrase_of("writes %s to", ab_non_finite_name(type, spot.row->data + found * size)).text,
            spot.row->place + found, "",
            "Look there for an overflow, a division by zero, or the root or logarithm of a negative number");
}

static void log_snapshot_read(ab_watch *watch, size_t field, size_t place, const void *caller)
{
    AB_RESERVE(&watch->reads, watch->reads.count + 1);
    ab_snapshot_read *last = &watch->reads.items[AB_MAX(watch->reads.count, 1) - 1];
    if (watch->reads.count > 0 && last->vertex == watch->number && last->field == field &&
        last->caller == caller && last->place + last->count == place)
        last->count++;
    else
        watch->reads.items[watch->reads.count++] = (ab_snapshot_read){watch->number, field, place, 1, caller};
}

static void judge_load(ab_watch *watch, ab_spot spot, size_t place, const void *caller)
{
    const ab_boxed_field *boxed = field_at(watch, spot.field);
    const size_t at = (size_t)spot.index * boxed->element_bytes;
    if (memcmp(spot.row->data + at, spot.row->home + at, boxed->element_bytes) != 0)
        return; /* code without hooks has written it */
    if (ab_watch_starts_empty(watch, boxed)) {
        ab_tally_entry *finding = count(watch, AB_FAULT_UNWRITTEN_OUTPUT, spot.field, caller);
        if (finding)
            describe_access(
                watch, finding, "reads", place, ", before writing it, and the field is an Output",
                "Make the field InOut, or write the element first; an IPU does not bring an Output's "
                "old values to its vertex");
        return;
    }
    if (boxed->described->role != ABELE_STATE && boxed->origins[place])
        ab_watch_note_undefined(watch, spot.field, place, caller);
    if (watch->checker->seeks_races && ab_snapshot_source(watch->checker, boxed->field))
        log_snapshot_read(watch, spot.field, place, caller);
}

static void judge_store(ab_watch *watch, size_t field, size_t place, unsigned kind, const void *caller)
{
    if (kind == AB_SHADOW_INPUT)
        ab_watch_note_input_write(watch, field, place, caller);
    else if (kind >= AB_SHADOW_LOADED && kind < AB_SHADOW_OWNED &&
             kind != ab_shadow_of_worker(AB_SHADOW_LOADED, watch->worker))
        note_worker_read(watch, field, place, kind, caller);
    ab_tally_entry *finding =
        kind >= AB_SHADOW_OWNED && ab_checker_seeks(watch->checker, AB_FAULT_WORKER_RACE)
            ? count(watch, AB_FAULT_WORKER_RACE, field, caller)
            : NULL;
    if (finding)
        describe_access(watch, finding, "writes", place,
                        ab_phrase_of(", and so does %s", worker_phrase(kind).text).text,
                        "Give each worker elements of its own; on an IPU they run at the same time");
}

/* Judges the bytes from `at` that lie in one element and before `end`, and returns how many those are. An
 * element counts once for each run of a vertex, or of a worker. */
static size_t judge_element(ab_watch *watch, const char *at, const char *end, bool is_write,
                            const void *caller)
{
    uint8_t *shadow = ab_shadow_of(&watch->box, at);
    const ab_spot spot = ab_sandbox_locate(&watch->box, (uintptr_t)at, is_write);
    const size_t size = field_at(watch, spot.field)->element_bytes,
                 place = spot.row->place + (size_t)spot.index;
    const size_t bytes = (size_t)(AB_MIN(end, spot.row->data + (size_t)(spot.index + 1) * size) - at);
    const unsigned kind = *shadow & AB_SHADOW_KIND;
    if (!is_write && kind >= AB_SHADOW_OWNED) {
        hold_load(watch, at, spot.field, place, caller);
    } else if (!is_write) {
        judge_load(watch, spot, place, caller);
        if (kind == AB_SHADOW_OPEN && ab_watch_seeks_among_workers(watch, AB_FAULT_WORKER_READ))
            memset(shadow, (int)ab_shadow_of_worker(AB_SHADOW_LOADED, watch->worker), bytes);
    } else if (!(*shadow & AB_SHADOW_FRESH)) {
        if (watch->load.data == at)
            watch->load.data = NULL;
        judge_store(watch, spot.field, place, kind, caller);
        if (kind != AB_SHADOW_INPUT && kind < AB_SHADOW_OWNED)
            judge_word(watch, at, spot.field, place, caller);
    }
    for (size_t i = 0; i < bytes; i++)
        shadow[i] |= AB_SHADOW_READABLE | (is_write ? AB_SHADOW_FRESH : 0);
    return bytes;
}

/* A store to a byte of the vertex's object that an earlier worker has stored to. */
static void judge_state(ab_watch *watch, const char *at, const void *caller)
{
    const ab_sandbox *box = &watch->box;
    const unsigned kind = *ab_shadow_of(box, at) & AB_SHADOW_KIND;
    for (size_t f = 0; f < box->fields.count; f++) {
        const ab_boxed_field *boxed = field_at(watch, f);
        const char *number = box->object + boxed->described->offset;
        if (ab_field_is_inline(boxed->described) && at >= number && at < number + boxed->element_bytes) {
            judge_store(watch, f, 0, kind, caller);
            memset(ab_shadow_of(box, number), AB_SHADOW_READABLE | AB_SHADOW_WRITABLE | AB_SHADOW_FRESH,
                   boxed->element_bytes);
        }
    }
}

static void judge(ab_watch *watch, const char *at, size_t bytes, bool is_write, const void *caller)
{
    const uint64_t ones = UINT64_MAX / 255;
    const uint8_t wanted = is_write ? AB_SHADOW_WRITABLE : AB_SHADOW_READABLE,
                  marks = is_write ? AB_SHADOW_READABLE | AB_SHADOW_FRESH : 0;
    for (const char *end = at + bytes; at < end;) {
        uint8_t *shadow = ab_shadow_of(&watch->box, at);
        uint64_t word;
        memcpy(&word, shadow, sizeof word);
        if (end - at >= (ptrdiff_t)sizeof word && (word & ones * wanted) == ones * wanted) {
            word |= ones * marks;
            memcpy(shadow, &word, sizeof word);
            at += sizeof word;
        } else if (*shadow & wanted) {
            *shadow |= marks;
            at++;
        } else if (*shadow & AB_SHADOW_KIND && at < watch->box.object + watch->box.object_bytes) {
            judge_state(watch, at++, caller);
        } else if (*shadow & AB_SHADOW_KIND) {
            at += judge_element(watch, at, end, is_write, caller);
        } else if (is_write && (*shadow || end - at > AB_LEAST_ROW_GAP)) {
            /* It is in a table of rows, or long enough to reach one or another row. */
            note_stray(watch, (uintptr_t)at, true, caller, stopped);
            longjmp(watch->stop, 1);
        } else {
            ab_watch_note_stray(watch, (uintptr_t)at, is_write, caller);
            return;
        }
    }
}

/* ---- Locals and statics ---- */

void ab_hook_unset(uintptr_t address, size_t bytes, const char *name)
{
    ab_watch *watch = attached;
    if (!watch || !ab_checker_seeks(watch->checker, AB_FAULT_UNINITIALISED))
        return;
    size_t number = 0;
    while (number < watch->local_names.count && watch->local_names.items[number] != name)
        number++;
    if (number == watch->local_names.count && number < UINT8_MAX - 1)
        AB_PUSH(&watch->local_names, name);

    const size_t end = watch->stack_top - address, known = watch->unset.count;
    if (end > known) {
        memset(AB_RESERVE(&watch->unset, end) + known, 0, end - known);
        watch->unset.count = end;
    }
    memset(watch->unset.items + end - bytes, (int)number + 1, bytes);
}

/* Code without hooks may have set a local, so its bytes must agree with their marks. A value that is partly
 * set is most often a vector, of which the code goes on to use only that part. */
static void judge_local(ab_watch *watch, uintptr_t address, size_t bytes, ab_access_kind kind,
                        const void *caller)
{
    const size_t end = watch->stack_top - address, first = end - bytes;
    if (first >= watch->unset.count || kind == AB_ACCESS_COPY)
        return;
    uint8_t *marks = watch->unset.items + first;
    const unsigned number = *marks;
    if (kind == AB_ACCESS_USE) {
        const uint8_t *data =
            (const uint8_t *)address; /* NOLINT(performance-no-int-to-ptr): it is on the stack */
        if (!number || end > watch->unset.count || *data != AB_UNSET_BYTE || !ab_is_uniform(data, bytes) ||
            !ab_is_uniform(marks, bytes))
            return;
        ab_tally_entry *finding = count(watch, AB_FAULT_UNINITIALISED, AB_ABSENT, caller);
        if (finding)
            describe(
                watch, finding, "Give it a value where it is declared; it holds whatever was on the stack",
                "reads %s before setting it",
                number > watch->local_names.count
                    ? "a local variable"
                    : ab_phrase_of("the local variable '%s'", watch->local_names.items[number - 1]).text);
    }
    memset(marks, 0, AB_MIN(end, watch->unset.count) - first);
}

static void note_variable_race(ab_watch *watch, ab_fault kind, size_t offset, bool is_write, unsigned other,
                               const void *caller)
{
    if (!ab_checker_seeks(watch->checker, kind))
        return;
    const ab_phrase name = ab_checked_module_variable(watch->checker->modules[watch->vertex->type], offset);
    ab_tally_entry *finding = *name.text ? count(watch, kind, AB_ABSENT, caller) : NULL;
    if (finding)
        describe(watch, finding,
                 "Make it a local, or give each worker a part of its own; the workers of a tile share its "
                 "statics and "
                 "globals, and on an IPU they run at the same time",
                 "%s the variable '%s', and worker %u %s it", is_write ? "writes" : "reads", name.text,
                 other - 1,
                 kind == AB_FAULT_WORKER_RACE ? "also writes"
                 : is_write                   ? "reads"
                                              : "writes");
}

/* A byte's `reader` is the first that found it unwritten, or the last that has been named for reading it. */
void ab_hook_variable(size_t offset, size_t bytes, ab_access_kind kind, const void *caller)
{
    ab_watch *watch = attached;
    if (!watch || !(watch->box.type->traits & AB_TRAIT_MULTI))
        return;
    const size_t end = offset + bytes, size = sizeof *watch->variables.items;
    AB_RESERVE(&watch->variables, end);
    if (watch->first_variable == SIZE_MAX)
        watch->first_variable = watch->variables.count = offset;
    if (offset < watch->first_variable)
        memset(watch->variables.items + offset, 0, (watch->first_variable - offset) * size);
    if (end > watch->variables.count)
        memset(watch->variables.items + watch->variables.count, 0, (end - watch->variables.count) * size);
    watch->first_variable = AB_MIN(watch->first_variable, offset);
    watch->variables.count = AB_MAX(watch->variables.count, end);

    const uint8_t self = (uint8_t)(AB_MIN(watch->worker, UINT8_MAX - 1U) + 1);
    const bool is_write = kind == AB_ACCESS_WRITE;
    bool is_noted = false;
    for (size_t at = offset; at < end; at++) {
        uint8_t *writer = &watch->variables.items[at].writer, *reader = &watch->variables.items[at].reader;
        const unsigned other = *writer ? *writer : is_write ? *reader : 0;
        if (other && other != self && !is_noted && (is_write || *reader != self)) {
            note_variable_race(watch, is_write && *writer ? AB_FAULT_WORKER_RACE : AB_FAULT_WORKER_READ, at,
                               is_write, other, caller);
            is_noted = true;
        }
        if (is_write)
            *writer = self;
        else if (*writer || !*reader)
            *reader = self;
    }
}

/* ---- Elsewhere ---- */

static bool is_within(uintptr_t address, size_t bytes, uintptr_t begin, size_t length)
{
    return bytes <= length && address - begin <= length - bytes;
}

/* A codelet has the note of what is running, and its tile's random state. The inline parts of the C and C++
 * libraries also read those libraries' variables, and those that print write them. */
static bool is_allowed(const ab_watch *watch, uintptr_t address, size_t bytes, bool is_write)
{
    if (address == (uintptr_t)&ab_running.vertex || watch->checker->has_kept_pointers)
        return true;
    const uint32_t *random_state = ((const ab_vertex_header *)watch->box.home)[-1].random_state;
    const size_t random_bytes = ab_random_state_per_tile(watch->checker->executable) * sizeof *random_state;
    const void *pointer = (const void *)address; /* NOLINT(performance-no-int-to-ptr): it may be anything */
    Dl_info library;
    return (random_state && is_within(address, bytes, (uintptr_t)random_state, random_bytes)) ||
           address == (uintptr_t)&errno ||
           ((!is_write || watch->box.type->traits & AB_TRAIT_IN_ORDER) && dladdr(pointer, &library));
}

void ab_hook_access(uintptr_t address, size_t bytes, ab_access_kind kind, const void *caller)
{
    ab_watch *watch = attached;
    if (!watch)
        return;
    const uintptr_t memory = (uintptr_t)watch->box.memory, frame = (uintptr_t)__builtin_frame_address(0);
    const bool is_write = kind == AB_ACCESS_WRITE;
    if (is_within(address, bytes, frame, watch->stack_top - frame)) {
        judge_local(watch, address, bytes, kind, caller);
        return;
    }
    if (is_within(address, 1, memory, watch->box.bytes)) {
        const char *at = watch->box.memory + (address - memory);
        if (is_write && watch->checker->seeks_non_finite) {
            ab_watch_inspect_store(watch);
            watch->store.data = at;
            watch->store.bytes = bytes;
            watch->store.caller = caller;
        }
        judge(watch, at, AB_MIN(bytes, watch->box.bytes - (address - memory)), is_write, caller);
        if (is_within(address, bytes, memory, watch->box.bytes))
            return;
        if (ab_checker_seeks(watch->checker, AB_FAULT_OUT_OF_BOUNDS))
            longjmp(watch->stop, 1); /* its first stray byte has been counted */
    } else if (is_allowed(watch, address, bytes, is_write)) {
        return;
    }
    note_stray(watch, address, is_write, caller, stopped);
    longjmp(watch->stop, 1);
}
