#include "engine/handles.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

static const char *const nouns[AB_HANDLE_KINDS] = {"host read", "host write", "stream", "remote buffer",
                                                   "host function"};

static void add(ab_handles *handles, ab_handle_kind kind, const char *name)
{
    *ab_table_slot(&handles->kinds[kind].indices, name, strlen(name)) = handles->kinds[kind].names.count;
    AB_PUSH(&handles->kinds[kind].names, name);
}

void ab_handles_index(ab_handles *handles, const abele_executable *executable)
{
    for (size_t i = 0; i < executable->host_reads.count; i++)
        add(handles, AB_HANDLE_READ, executable->host_reads.items[i].name);
    for (size_t i = 0; i < executable->host_writes.count; i++)
        add(handles, AB_HANDLE_WRITE, executable->host_writes.items[i].name);
    for (size_t i = 0; i < executable->streams.count; i++)
        add(handles, AB_HANDLE_STREAM, executable->streams.items[i].name);
    for (size_t i = 0; i < executable->remote_buffers.count; i++)
        add(handles, AB_HANDLE_REMOTE_BUFFER, executable->remote_buffers.items[i].name);
    for (size_t i = 0; i < executable->host_functions.count; i++)
        add(handles, AB_HANDLE_FUNCTION, executable->host_functions.items[i].name);
}

void ab_handles_free(ab_handles *handles)
{
    for (ab_handle_kind kind = 0; kind < AB_HANDLE_KINDS; kind++) {
        free(handles->kinds[kind].names.items);
        ab_table_free(&handles->kinds[kind].indices);
    }
}

static size_t look_up(const ab_handles *handles, ab_handle_kind kind, const char *name)
{
    return ab_table_get(&handles->kinds[kind].indices, name, strlen(name));
}

static ab_phrase advice(const ab_handles *handles, ab_handle_kind kind, const char *name)
{
    for (ab_handle_kind other = 0; other < AB_HANDLE_KINDS; other++)
        if (look_up(handles, other, name) != AB_ABSENT)
            return ab_phrase_of("; that is the name of a %s", nouns[other]);
    ab_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < handles->kinds[kind].names.count; i++)
        ab_suggestion_offer(&suggestion, handles->kinds[kind].names.items[i]);
    return suggestion.nearest ? ab_suggestion_phrase(&suggestion)
                              : ab_phrase_of("; add one to the graph before compiling it");
}

bool ab_handles_find(const ab_handles *handles, ab_handle_kind kind, const char *name, size_t *index)
{
    if (!name)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the name of the %s is null", nouns[kind]);
    *index = look_up(handles, kind, name);
    return *index != AB_ABSENT || ab_fail(ABELE_ERROR_STREAM, "there is no %s '%s'%s", nouns[kind], name,
                                          advice(handles, kind, name).text);
}
