/* See bounds.h. */
#include "check/bounds.h"

#include "check/connections.h"
#include "check/notes.h"
#include "check/phrases.h"

#include <inttypes.h>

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
    const ab_boxed_field *boxed = ab_watch_field(watch, spot.field);
    const bool has_rows = boxed->described->form == ABELE_FORM_ROWS;
    const size_t length = spot.row->bytes / boxed->element_bytes;
    ab_watch_describe(watch, finding, bounds_hint, "%s %s%s[%td], but the %s has %zu element%s%s%s", verb,
                      boxed->described->name,
                      has_rows ? ab_phrase_of("[%td]", spot.row - boxed->rows).text : "", spot.index,
                      has_rows ? "row" : "field", length, length == 1 ? "" : "s",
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
        ab_watch_count(watch, AB_FAULT_OUT_OF_BOUNDS, is_near(spot) ? spot.field : AB_ABSENT, caller);
    if (finding && is_near(spot))
        describe_spot(watch, finding, verb, spot, end);
    else if (finding)
        ab_watch_describe(
            watch, finding, "Look for a pointer that was never set, or an index that is far out of range",
            "%s address 0x%" PRIxPTR ", which is near none of its fields%s", verb, address, end);
}

void ab_watch_note_stray(ab_watch *watch, uintptr_t address, bool is_write, const void *caller)
{
    if (ab_checker_seeks(watch->checker, AB_FAULT_OUT_OF_BOUNDS))
        note_stray(watch, address, is_write, caller, "");
}

void ab_watch_stop_at_stray(ab_watch *watch, uintptr_t address, bool is_write, const void *caller)
{
    note_stray(watch, address, is_write, caller, stopped);
    longjmp(watch->stop, 1);
}

static void stop_at_row_number(ab_watch *watch, uintptr_t data, uint32_t size, ptrdiff_t index,
                               const void *caller)
{
    for (size_t f = 0; f < watch->box.fields.count; f++) {
        const ab_boxed_field *boxed = ab_watch_field(watch, f);
        if ((uintptr_t)boxed->data != data || boxed->row_count != size ||
            boxed->described->form != ABELE_FORM_ROWS)
            continue;
        ab_tally_entry *finding = ab_watch_count(watch, AB_FAULT_OUT_OF_BOUNDS, f, caller);
        if (finding)
            ab_watch_describe(watch, finding, bounds_hint,
                              "asks for row %s[%td], but the field has %u row%s%s%s", boxed->described->name,
                              index, size, size == 1 ? "" : "s",
                              extent_phrase(watch, boxed, 0, boxed->field->view.count).text, stopped);
        longjmp(watch->stop, 1);
    }
}

/* Finds the row that a subscript was applied to. Overlapping rows can be told apart only by their sizes. */
static ab_spot find_row(const ab_watch *watch, uintptr_t data, uint32_t size)
{
    const ab_spot spot = ab_sandbox_locate(&watch->box, data, false);
    if (spot.row && (uintptr_t)spot.row->data == data &&
        spot.row->bytes == size * ab_watch_field(watch, spot.field)->element_bytes)
        return spot;
    for (size_t f = 0; f < watch->box.fields.count; f++) {
        const ab_boxed_field *boxed = ab_watch_field(watch, f);
        for (const ab_boxed_row *row = boxed->rows; row < boxed->rows + boxed->row_count; row++)
            if ((uintptr_t)row->data == data && row->bytes == size * boxed->element_bytes)
                return (ab_spot){.field = f, .row = row};
    }
    return (ab_spot){.field = AB_ABSENT};
}

/* Code may take the address of an element that is not there, such as `&v[v.size()]`. So while an access would
 * still be caught, and be put down to this row, the subscript alone is no fault. */
void ab_watch_subscript(ab_watch *watch, uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row,
                        const void *caller)
{
    if (!ab_checker_seeks(watch->checker, AB_FAULT_OUT_OF_BOUNDS) || (!is_row && index == size))
        return;
    const ptrdiff_t shown = index > INT32_MAX && index <= UINT32_MAX ? (int32_t)index : index;
    if (is_row) {
        stop_at_row_number(watch, data, size, shown, caller);
        return;
    }
    ab_spot spot = find_row(watch, data, size);
    if (!spot.row)
        return;
    const uintptr_t address = data + (uintptr_t)index * ab_watch_field(watch, spot.field)->element_bytes;
    const ab_spot landing = ab_sandbox_locate(&watch->box, address, false);
    if (is_near(landing) && landing.distance > 0 && landing.row->data == spot.row->data)
        return;
    spot.index = shown;
    ab_tally_entry *finding = ab_watch_count(watch, AB_FAULT_OUT_OF_BOUNDS, spot.field, caller);
    if (finding)
        describe_spot(watch, finding, "asks for", spot, stopped);
    longjmp(watch->stop, 1);
}
