/* The executable goes in its saved form, with its built code, and then a note with the rest. */
#include "cluster/shipping.h"

#include "cluster/registered.h"
#include "cluster/world.h"

#include <string.h>

static const ab_archive_format note_format = {"ABELEprt", 1, "part of an executable"};

static void archive_numbers(ab_archive *archive, ab_numbers *numbers)
{
    const size_t count = ab_archive_length(archive, numbers->count, sizeof(size_t));
    if (archive->reading)
        *numbers = (ab_numbers){AB_NEW(size_t, count), count, count};
    for (size_t n = 0; n < numbers->count; n++)
        AB_ARCHIVE(archive, numbers->items[n], UINT64_MAX);
}

/* Hosts register for themselves. */
static bool archive_note(ab_archive *archive, ab_part *part, ab_terms *terms)
{
    const ab_terms *copy = ab_archive_bytes(archive, terms, sizeof *terms);
    if (archive->reading && !archive->fault)
        memcpy(terms, copy, sizeof *terms);
    archive_numbers(archive, &part->works);
    archive_numbers(archive, &part->ports);
    archive_numbers(archive, &part->origins);
    return ab_world_get()->has_all_hosts || ab_registered_archive(archive, part->executable);
}

bool ab_ship_part(size_t rank, unsigned tag, const ab_part *part, const ab_terms *terms)
{
    size_t saved_bytes = 0, note_bytes = 0;
    void *saved = NULL, *note = NULL;
    if (part) {
        ab_archive archive = ab_archive_begin(&note_format);
        const bool is_noted = archive_note(&archive, (ab_part *)part, (ab_terms *)terms);
        note = ab_archive_finish(&archive, &note_bytes);
        saved = is_noted && note ? abele_executable_encode(part->executable, &saved_bytes) : NULL;
    }
    const bool is_sent = saved != NULL;
    ab_send_sized(rank, tag, saved, is_sent ? saved_bytes : 0);
    if (is_sent)
        ab_send_sized(rank, tag, note, note_bytes);
    free(saved);
    free(note);
    return is_sent || !part;
}

bool ab_receive_part(unsigned tag, ab_runner **runner)
{
    *runner = NULL;
    size_t saved_bytes, note_bytes = 0;
    void *saved = ab_receive_sized(0, tag, &saved_bytes),
         *note = saved_bytes ? ab_receive_sized(0, tag, &note_bytes) : NULL;
    ab_part part = {.executable = note ? abele_executable_decode(saved, saved_bytes, NULL) : NULL};
    free(saved);
    ab_arena arena = {0};
    ab_archive archive;
    ab_terms terms = {0};
    bool is_read = part.executable && ab_archive_open(&archive, &note_format, &arena, note, note_bytes, NULL);
    if (is_read) {
        const bool is_registered = archive_note(&archive, &part, &terms);
        is_read = ab_archive_close(&archive) && is_registered;
    }
    ab_arena_free(&arena);
    free(note);
    if (is_read)
        *runner = ab_runner_create(part, &terms, tag);
    else
        ab_part_free(&part);
    return *runner || saved_bytes == 0;
}
