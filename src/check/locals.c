/* See locals.h. */
#include "check/locals.h"

#include "check/notes.h"

void ab_watch_unset(ab_watch *watch, uintptr_t address, size_t bytes, const char *name)
{
    if (!ab_checker_seeks(watch->checker, AB_FAULT_UNINITIALISED))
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
void ab_watch_judge_local(ab_watch *watch, uintptr_t address, size_t bytes, ab_access_kind kind,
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
        ab_tally_entry *finding = ab_watch_count(watch, AB_FAULT_UNINITIALISED, AB_ABSENT, caller);
        if (finding)
            ab_watch_describe(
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
    ab_tally_entry *finding = *name.text ? ab_watch_count(watch, kind, AB_ABSENT, caller) : NULL;
    if (finding)
        ab_watch_describe(
            watch, finding,
            "Make it a local, or give each worker a part of its own; the workers of a tile share its "
            "statics and "
            "globals, and on an IPU they run at the same time",
            "%s the variable '%s', and worker %u %s it", is_write ? "writes" : "reads", name.text, other - 1,
            kind == AB_FAULT_WORKER_RACE ? "also writes"
            : is_write                   ? "reads"
                                         : "writes");
}

/* A byte's `reader` is the first that found it unwritten, or the last that has been named for reading it. */
void ab_watch_variable(ab_watch *watch, size_t offset, size_t bytes, ab_access_kind kind, const void *caller)
{
    if (!(watch->box.type->traits & AB_TRAIT_MULTI))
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
