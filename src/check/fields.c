/* See fields.h. */
#include "check/fields.h"

#include "check/bounds.h"
#include "check/connections.h"
#include "check/finite.h"
#include "check/notes.h"
#include "codelet/types/layout.h"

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
    ab_tally_entry *finding = ab_watch_count(watch, AB_FAULT_WORKER_READ, field, caller);
    if (finding)
        ab_watch_describe_access(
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
    const size_t word = ab_watch_contested_word(watch, ab_watch_field(watch, field));
    if (word == 0 || word > AB_FIELD_GAP)
        return;
    const uint8_t *shadow = ab_shadow_of(&watch->box, at - (uintptr_t)at % word), *end = shadow + word;
    while (shadow < end && *shadow < AB_SHADOW_OWNED)
        shadow++;
    ab_tally_entry *finding =
        shadow < end ? ab_watch_count(watch, AB_FAULT_SUBWORD_RACE, field, caller) : NULL;
    if (finding)
        ab_watch_describe_access(
            watch, finding, "writes", place,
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
    const ab_boxed_field *boxed = ab_watch_field(watch, spot.field);
    const abele_type type = boxed->described->type;
    const size_t size = boxed->element_bytes, begin = (size_t)spot.index;

    /* Part of an element may be only the first part. */
    const size_t end = AB_MIN((size_t)(data - spot.row->data) + watch->store.bytes, spot.row->bytes) / size;
    const size_t found = begin + ab_first_non_finite(type, spot.row->data + begin * size, end - begin);
    watch->has_non_finite = found < end;
    ab_tally_entry *finding =
        found < end ? ab_watch_count(watch, AB_FAULT_NON_FINITE, spot.field, watch->store.caller) : NULL;
    if (finding)
        ab_watch_describe_access(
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
    const ab_boxed_field *boxed = ab_watch_field(watch, spot.field);
    const size_t at = (size_t)spot.index * boxed->element_bytes;
    if (memcmp(spot.row->data + at, spot.row->home + at, boxed->element_bytes) != 0)
        return; /* code without hooks has written it */
    if (ab_watch_starts_empty(watch, boxed)) {
        ab_tally_entry *finding = ab_watch_count(watch, AB_FAULT_UNWRITTEN_OUTPUT, spot.field, caller);
        if (finding)
            ab_watch_describe_access(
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
            ? ab_watch_count(watch, AB_FAULT_WORKER_RACE, field, caller)
            : NULL;
    if (finding)
        ab_watch_describe_access(watch, finding, "writes", place,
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
    const size_t size = ab_watch_field(watch, spot.field)->element_bytes,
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
        const ab_boxed_field *boxed = ab_watch_field(watch, f);
        const char *number = box->object + boxed->described->offset;
        if (ab_field_is_inline(boxed->described) && at >= number && at < number + boxed->element_bytes) {
            judge_store(watch, f, 0, kind, caller);
            memset(ab_shadow_of(box, number), AB_SHADOW_READABLE | AB_SHADOW_WRITABLE | AB_SHADOW_FRESH,
                   boxed->element_bytes);
        }
    }
}

void ab_watch_judge(ab_watch *watch, const char *at, size_t bytes, bool is_write, const void *caller)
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
            ab_watch_stop_at_stray(watch, (uintptr_t)at, true, caller);
        } else {
            ab_watch_note_stray(watch, (uintptr_t)at, is_write, caller);
            return;
        }
    }
}
