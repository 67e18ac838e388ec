/* Values that leave or reach the tiles other than through work.
 *
 * Remote buffers and collectives only pass origins on. A predicate, a row number and an equality check use a
 * value, and so does handing it to the host, where it cannot be followed any further. Printing is how people
 * look at an unfinished program, so it only draws a warning. */
#include "check/transfers.h"

#include "check/finite.h"
#include "check/phrases.h"

#include <abele/binding.h>

/* ---- Uses ---- */

static const char *handle_name(size_t count, const ab_host_handle *handles, const ab_view *view)
{
    for (size_t h = 0; h < count; h++)
        if (&handles[h].view == view)
            return handles[h].name;
    return "";
}

/* What is at the other end of a transfer. `*subject` is the same for all steps that go there. */
static ab_phrase party_phrase(const ab_checker *self, const ab_step *step, const ab_view *view,
                              const void **subject)
{
    const abele_executable *executable = self->executable;
    *subject = view;
    if (!step) {
        const char *name = handle_name(executable->host_reads.count, executable->host_reads.items, view);
        return *name ? ab_phrase_of("The host read '%s'", name)
                     : ab_phrase_of("The host write '%s'", handle_name(executable->host_writes.count,
                                                                       executable->host_writes.items, view));
    }
    switch (step->kind) {
    case AB_STEP_SEND:
    case AB_STEP_RECEIVE:
        *subject = &executable->streams.items[step->index];
        return ab_phrase_of("Stream '%s'", executable->streams.items[step->index].name);
    case AB_STEP_CALL_HOST:
        *subject = &executable->host_functions.items[step->index];
        return ab_phrase_of("Host function '%s'", executable->host_functions.items[step->index].name);
    case AB_STEP_LOAD_ROWS:
    case AB_STEP_STORE_ROWS:
        *subject = &executable->remote_buffers.items[step->index];
        return ab_phrase_of("Remote buffer '%s'", executable->remote_buffers.items[step->index].name);
    default: {
        const char *name = step->kind == AB_STEP_PRINT ? step->text : step->name;
        return *name ? ab_phrase_of("The %s step '%s'", ab_step_kind_name(step->kind), name)
                     : ab_phrase_of("The %s step", ab_step_kind_name(step->kind));
    }
    }
}

static void use(ab_checker *self, const ab_step *step, const ab_view *view, size_t replica, bool is_delivery)
{
    if (is_delivery && !ab_checker_seeks(self, AB_FAULT_UNDEFINED_DELIVERY))
        return;
    ab_mark *origins = ab_checker_scratch(self, view->count);
    ab_marks_gather(&self->origins.marks, replica, view, origins);
    const size_t first = ab_marks_first(origins, view->count);
    if (first == view->count)
        return;
    size_t undefined = 0;
    for (size_t place = first; place < view->count; place++)
        undefined += origins[place] != 0;

    ab_site site = {is_delivery ? AB_FAULT_UNDEFINED_DELIVERY
                                : ab_origin_fault(&self->origins, origins[first]),
                    .field = AB_ABSENT};
    const ab_phrase party = party_phrase(self, step, view, &site.subject);
    const bool is_shown = step && step->kind == AB_STEP_PRINT;
    ab_tally_entry *finding =
        is_shown ? NULL : ab_tally_count(&self->findings, site, self->time++, undefined);
    if (!finding && !is_shown)
        return;
    char *cause = ab_origin_describe(&self->origins, origins[first], ab_view_element(view, first).variable);
    char *what = ab_format("%s %s %s%s, but %s", party.text,
                           is_shown      ? "shows"
                           : is_delivery ? "hands the host"
                                         : "depends on",
                           ab_place_phrase(self->executable, view, first).text,
                           ab_replica_phrase(self->executable, replica).text, cause);
    free(cause);
    if (finding) {
        finding->what = what;
        finding->hint = ab_origin_hint(&self->origins, origins[first]);
    } else {
        abele_warn_once("%s", what);
        free(what);
    }
}

void ab_seek_non_finite(ab_checker *checker, const char *author, const ab_view *view, size_t replica,
                        const void *values)
{
    const size_t place =
        checker->seeks_non_finite ? ab_first_non_finite(view->type, values, view->count) : view->count;
    if (place == view->count)
        return;
    checker->seeks_non_finite = false;
    ab_tally_entry *finding = ab_tally_count(
        &checker->findings, (ab_site){AB_FAULT_NON_FINITE, view, AB_ABSENT, NULL}, checker->time++, 1);
    if (!finding)
        return;
    finding->what =
        ab_format("%s writes %s to %s%s", author,
                  ab_non_finite_name(view->type, (const char *)values + place * abele_type_size(view->type)),
                  ab_place_phrase(checker->executable, view, place).text,
                  ab_replica_phrase(checker->executable, replica).text);
    finding->hint = "Look at the values that go into it";
}

/* ---- Remote buffers ---- */

void ab_transfers_store_row(ab_checker *checker, size_t buffer, size_t replica, size_t row,
                            const ab_mark *origins)
{
    const size_t key[] = {buffer, replica, row},
                 count = checker->executable->remote_buffers.items[buffer].count;
    const bool is_defined = !origins || ab_marks_first(origins, count) == count;
    size_t index = ab_table_get(&checker->remote_index, key, sizeof key);
    if (index == AB_ABSENT && is_defined)
        return;
    if (index == AB_ABSENT) {
        index = *ab_table_slot(&checker->remote_index, key, sizeof key) = checker->remote_rows.count;
        AB_PUSH(&checker->remote_rows, NULL);
    }
    free(checker->remote_rows.items[index]);
    checker->remote_rows.items[index] = is_defined ? NULL : ab_duplicate(origins, count * sizeof *origins);
}

void ab_transfers_reset(ab_checker *checker)
{
    for (size_t r = 0; r < checker->remote_rows.count; r++)
        free(checker->remote_rows.items[r]);
    checker->remote_rows.count = 0;
    ab_table_free(&checker->remote_index);
}

static void copy_rows(ab_checker *self, const ab_step *step, size_t replica)
{
    const ab_view *view = step->views;
    const size_t length = self->executable->remote_buffers.items[step->index].count;
    ab_mark *origins = ab_checker_scratch(self, view->count);
    if (step->kind == AB_STEP_STORE_ROWS)
        ab_marks_gather(&self->origins.marks, replica, view, origins);
    else
        memset(origins, 0, view->count * sizeof *origins);
    for (size_t r = 0; r * length < view->count; r++) {
        const size_t key[] = {step->index, replica,
                              step->views[1].count ? (size_t)self->row_numbers.items[r] : r};
        const size_t index = ab_table_get(&self->remote_index, key, sizeof key);
        if (step->kind == AB_STEP_STORE_ROWS)
            ab_transfers_store_row(self, key[0], key[1], key[2], origins + r * length);
        else if (index != AB_ABSENT && self->remote_rows.items[index])
            memcpy(origins + r * length, self->remote_rows.items[index], length * sizeof *origins);
    }
    if (step->kind == AB_STEP_LOAD_ROWS)
        ab_marks_scatter(&self->origins.marks, replica, view, origins);
}

/* ---- Collectives ---- */

/* A group's members have all been read before any is written. */
static void receive_collective(ab_checker *self, const ab_step *step, size_t replica)
{
    const abele_collective *collective = step->collective;
    const size_t members = collective->members, own = replica / collective->stride % members;
    const size_t given = step->views[0].count, taken = step->views[1].count,
                 share = ab_divide_up(given, members);
    ab_mark *result = ab_checker_scratch(self, AB_MAX(taken, members * AB_MAX(given, share)));
    memset(result, 0, taken * sizeof *result);
    for (size_t member = 0; member < members; member++) {
        const ab_mark *origins = self->contributions[replica + (member - own) * collective->stride].items;
        const bool is_whole = collective->kind == ABELE_ALL_GATHER || collective->kind == ABELE_ALL_REDUCE;
        const bool is_reduced =
            collective->kind == ABELE_ALL_REDUCE || collective->kind == ABELE_REDUCE_SCATTER;
        const size_t first = is_whole ? 0 : own * share, length = is_whole ? given : share;
        ab_mark *to = result + (is_reduced ? 0 : member * length);
        for (size_t i = 0; i < length && first + i < given; i++)
            to[i] = origins[first + i] ? origins[first + i] : to[i];
    }
    ab_marks_scatter(&self->origins.marks, replica, &step->views[1], result);
}

/* ---- Either way ---- */

void ab_transfers_read(ab_replay_observer *observer, const ab_step *step, const ab_view *view, size_t replica,
                       const void *values)
{
    ab_checker *self = (ab_checker *)observer;
    const ab_step_kind kind = step ? step->kind : AB_STEP_SEND;
    if (kind == AB_STEP_STORE_ROWS && view == step->views) {
        copy_rows(self, step, replica);
    } else if (kind == AB_STEP_COLLECTIVE && step->collective->kind != ABELE_ASSERT_EQUAL) {
        ab_marks_gather(&self->origins.marks, replica, view,
                        AB_RESERVE(&self->contributions[replica], view->count + 1));
    } else if (kind != AB_STEP_ABORT) { /* which shows values only to explain itself */
        use(self, step, view, replica,
            kind == AB_STEP_SEND || kind == AB_STEP_CALL_HOST || kind == AB_STEP_PRINT);
        if (kind == AB_STEP_LOAD_ROWS || kind == AB_STEP_STORE_ROWS)
            abele_type_convert(ABELE_INT64, AB_RESERVE(&self->row_numbers, view->count + 1), view->type,
                               values, view->count);
    }
}

void ab_transfers_write(ab_replay_observer *observer, const ab_step *step, const ab_view *view,
                        size_t replica, const void *values)
{
    ab_checker *self = (ab_checker *)observer;
    if (step && step->kind == AB_STEP_LOAD_ROWS)
        copy_rows(self, step, replica);
    else if (step && step->kind == AB_STEP_COLLECTIVE)
        receive_collective(self, step, replica);
    else
        ab_origins_define(&self->origins, view, replica);
    const void *subject;
    if (self->seeks_non_finite)
        ab_seek_non_finite(self, party_phrase(self, step, view, &subject).text, view, replica, values);
}
