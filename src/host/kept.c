#include "host/kept.h"

#include "executable/footprint.h"

#include <string.h>
#include <unistd.h>

typedef AB_ARRAY(ab_kept_step *) step_array;

struct ab_kept_steps {
    step_array all;
    ab_table numbers;     /* by step */
    step_array *readers;  /* by variable */
    bool *has_other_uses; /* by variable: than being read by kept steps */

    /* Of the search in hand. */
    size_t searches, *met_in; /* by variable */
    step_array found;
    ab_kept_step *reader; /* or NULL for any other work */
};

ab_kept_step *ab_kept_step_for(ab_host *host, size_t step)
{
    struct ab_kept_steps *self = host->kept = host->kept ? host->kept : AB_NEW(struct ab_kept_steps, 1);
    size_t *number = ab_table_slot(&self->numbers, &step, sizeof step);
    if (*number == AB_ABSENT) {
        ab_kept_step *kept = AB_ARENA_NEW(&host->arena, ab_kept_step, 1);
        *kept = (ab_kept_step){AB_ARENA_NEW(&host->arena, ab_work, 1),
                               .is_fresh = AB_ARENA_NEW(&host->arena, bool, host->executable->replica_count)};
        kept->work->stretch = (ab_stretch){1, AB_ARENA_COPY(&host->arena, &step, 1), 1, 1};
        AB_PUSH(&host->works, kept->work);
        *number = self->all.count;
        AB_PUSH(&self->all, kept);
    }
    return self->all.items[*number];
}

static bool is_first_meeting(struct ab_kept_steps *self, uint32_t variable)
{
    const bool is_first = self->met_in[variable] != self->searches;
    self->met_in[variable] = self->searches;
    return is_first;
}

static bool note_reader(void *context, const ab_block *block, ab_use use)
{
    struct ab_kept_steps *self = context;
    if (use == AB_USE_READ && is_first_meeting(self, block->variable))
        AB_PUSH(&self->readers[block->variable], self->reader);
    return true;
}

static bool find_readers(void *context, const ab_block *block, ab_use use)
{
    struct ab_kept_steps *self = context;
    const step_array *readers = &self->readers[block->variable];
    self->has_other_uses[block->variable] |= use != AB_USE_READ || !self->reader;
    if (use != AB_USE_READ && is_first_meeting(self, block->variable))
        for (size_t r = 0; r < readers->count; r++)
            AB_PUSH(&self->found, readers->items[r]);
    return true;
}

static ab_kept_list end_search(ab_host *host)
{
    struct ab_kept_steps *self = host->kept;
    const ab_kept_list list = {self->found.count,
                               AB_ARENA_COPY(&host->arena, self->found.items, self->found.count)};
    for (; self->found.count > 0; self->found.count--)
        self->found.items[self->found.count - 1]->can_spoil = true;
    self->searches++;
    return list;
}

static void visit_work(ab_host *host, const ab_work *work, ab_use_visitor *visit)
{
    for (size_t s = 0; s < work->stretch.step_count; s++)
        ab_step_footprint(host->executable, &host->executable->steps.items[work->stretch.steps[s]], visit,
                          host->kept);
}

void ab_kept_steps_link(ab_host *host)
{
    struct ab_kept_steps *self = host->kept;
    if (!self)
        return;
    self->readers = AB_NEW(step_array, host->executable->variables.count);
    self->met_in = AB_NEW(size_t, host->executable->variables.count);
    self->has_other_uses = AB_NEW(bool, host->executable->variables.count);
    self->searches = 1;
    for (size_t k = 0; k < self->all.count; k++, self->searches++) {
        self->reader = self->all.items[k];
        visit_work(host, self->reader->work, note_reader);
    }
    for (size_t w = 0; w < host->works.count; w++) {
        ab_work *work = host->works.items[w];
        const size_t number = work->stretch.step_count
                                  ? ab_table_get(&self->numbers, work->stretch.steps, sizeof(size_t))
                                  : AB_ABSENT;
        self->reader = number == AB_ABSENT ? NULL : self->all.items[number];
        visit_work(host, work, find_readers);
        work->spoiled = end_search(host);
    }
}

ab_kept_list ab_kept_steps_reading(ab_host *host, const ab_view *view)
{
    if (!host->kept)
        return (ab_kept_list){0};
    ab_view_footprint(view, AB_USE_OVERWRITE, find_readers, host->kept);
    return end_search(host);
}

void ab_kept_steps_spoil(ab_kept_list steps, size_t replica)
{
    for (size_t k = 0; k < steps.count; k++)
        steps.items[k]->is_fresh[replica] = false;
}

void ab_kept_steps_reset(ab_host *host)
{
    for (size_t k = 0; host->kept && k < host->kept->all.count; k++)
        memset(host->kept->all.items[k]->is_fresh, 0, host->executable->replica_count * sizeof(bool));
}

/* Gives back the memory of a variable that only kept steps use, once they all have. A reset fills it again.
 */
static bool drop_if_spent(void *context, const ab_block *block, ab_use use)
{
    (void)use;
    const ab_frame *frame = context;
    const struct ab_kept_steps *self = frame->host->kept;
    const ab_variable *variable = &frame->host->executable->variables.items[block->variable];
    const step_array *readers = &self->readers[block->variable];
    bool is_spent = !self->has_other_uses[block->variable] && variable->residence == AB_RESIDENT;
    for (size_t r = 0; is_spent && r < readers->count; r++)
        is_spent = readers->items[r]->is_fresh[frame->replica] && !readers->items[r]->can_spoil;
    char *first = ab_storage_address(&frame->host->storage, frame->replica, (ab_element){block->variable, 0});
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), lead = -(uintptr_t)first % page,
                 bytes = variable->count * abele_type_size(variable->type);
    if (is_spent && bytes >= lead + page)
        ab_pages_clear(first + lead, (bytes - lead) / page * page);
    return true;
}

bool ab_kept_steps_refresh(ab_kept_list steps, const ab_frame *frame)
{
    for (size_t k = 0; k < steps.count; k++) {
        const ab_kept_step *kept = steps.items[k];
        if (kept->is_fresh[frame->replica])
            continue;
        if (!ab_work_run(kept->work, frame))
            return false;
        kept->is_fresh[frame->replica] = true;
        const abele_executable *executable = frame->host->executable;
        if (!kept->can_spoil)
            ab_step_footprint(executable, &executable->steps.items[*kept->work->stretch.steps], drop_if_spent,
                              (void *)frame);
    }
    return true;
}

void ab_kept_steps_free(ab_host *host)
{
    struct ab_kept_steps *self = host->kept;
    if (!self)
        return;
    for (size_t v = 0; self->readers && v < host->executable->variables.count; v++)
        free(self->readers[v].items);
    free(self->readers);
    free(self->has_other_uses);
    free(self->met_in);
    free(self->found.items);
    free(self->all.items);
    ab_table_free(&self->numbers);
    free(self);
}
