#include "check/check.h"

#include "base/pages.h"
#include "check/checker.h"
#include "check/kernels.h"
#include "check/sets.h"
#include "check/transfers.h"
#include "codelet/words.h"
#include "executable/kernel_registry.h"

#include <abele/binding.h>

static ab_checker *checker_of(ab_backend *backend)
{
    return (ab_checker *)ab_replay_observer_of(backend);
}

static void list_name(FILE *out, ab_table *listed, const char *kind, const char *name)
{
    if (ab_kernel_is_built_in(name) || ab_starts_with(name, "abele_"))
        return; /* the operator library's code is Abele's to answer for */
    size_t *slot = ab_table_slot(listed, name, strlen(name));
    if (*slot == AB_ABSENT)
        fprintf(out, "%s%s %s", ftell(out) ? ", " : "", kind, name);
    *slot = 0;
}

static void warn_of_unwatched_code(const ab_checker *self)
{
    const abele_executable *executable = self->executable;
    ab_table listed = {0};
    ab_text text;
    FILE *out = ab_text_open(&text);
    for (size_t t = 0; t < executable->vertex_types.count; t++) {
        const ab_vertex_type *type = &executable->vertex_types.items[t];
        if (type->keeps_pointers)
            abele_warn_once("vertex type %s keeps pointers into its fields, so it runs on the real tensors "
                            "and is not checked",
                            type->name);
        else if (!ab_type_is_watched(self, type))
            list_name(out, &listed,
                      type->module ? "the simultaneous workers of" : "the registered vertex type",
                      type->name);
    }
    for (size_t s = 0; s < executable->steps.count; s++)
        if (executable->steps.items[s].kind == AB_STEP_KERNEL)
            list_name(out, &listed, "the kernel", executable->steps.items[s].kernel->name);
    char *names = ab_text_close(&text);
    if (*names)
        abele_warn_once(
            "the checker cannot see inside %s. For these it finds changed inputs and writes just "
            "outside a field, but no read out of bounds, no skipped output and not every use of an "
            "undefined value",
            names);
    free(names);
    ab_table_free(&listed);
}

static bool prepare(ab_replay_observer *observer)
{
    ab_checker *self = (ab_checker *)observer;
    if (!ab_origins_create(&self->origins, self->executable, self->options.ignored_faults) ||
        !ab_sets_prepare(self))
        return false;
    warn_of_unwatched_code(self);
    return true;
}

static void reset(ab_replay_observer *observer)
{
    ab_checker *self = (ab_checker *)observer;
    ab_origins_reset(&self->origins);
    ab_transfers_reset(self);
    ab_vertex_code_reset(self->code);
    ab_tally_free(&self->findings);
    ab_checker_seek_non_finite_again(self);
}

static void follow(ab_replay_observer *observer, const ab_step *step, size_t replica)
{
    ab_origins_follow(&((ab_checker *)observer)->origins, step, replica);
}

static void destroy(ab_replay_observer *observer)
{
    ab_checker *self = (ab_checker *)observer;
    ab_sets_free(self);
    ab_transfers_reset(self);
    for (size_t replica = 0; replica < self->executable->replica_count; replica++)
        free(self->contributions[replica].items);
    free(self->row_numbers.items);
    free(self->remote_rows.items);
    free(self->scratch.items);
    ab_pages_release(self->kernel_pages, self->kernel_bytes);
    ab_tally_free(&self->findings);
    ab_origins_free(&self->origins);
    ab_arena_free(&self->arena);
    free(self);
}

ab_backend *ab_check_create(const abele_executable *executable, const ab_backend_options *options)
{
    ab_checker *self = AB_NEW(ab_checker, 1);
    self->observer = (ab_replay_observer){.prepare = prepare,
                                          .reset = reset,
                                          .follow = follow,
                                          .run_vertices = ab_sets_run,
                                          .run_kernel = ab_kernels_run,
                                          .read = ab_transfers_read,
                                          .write = ab_transfers_write,
                                          .destroy = destroy};
    self->executable = executable;
    self->options = *options;
    self->contributions = AB_ARENA_NEW(&self->arena, ab_mark_list, executable->replica_count);
    return ab_replay_create_observed(executable, &self->observer);
}

bool ab_check_conclude(ab_backend *backend)
{
    return ab_checker_conclude(checker_of(backend));
}

void ab_check_define_row(ab_backend *backend, size_t buffer, size_t replica, size_t row)
{
    ab_transfers_store_row(checker_of(backend), buffer, replica, row, NULL);
}
