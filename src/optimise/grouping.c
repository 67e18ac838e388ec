#include "optimise/grouping.h"

#include "base/integers.h"
#include "optimise/failures.h"

/* Groups are numbered from 1 here, so that zeroed it has none. */
struct ab_variable_users {
    size_t writer;
    AB_ARRAY(size_t) readers; /* since that write */
    bool is_used;
};

/* The outcome of the run is one more variable. A step that may fail writes it, and one whose results last
 * reads it. */
ab_grouping ab_grouping_create(ab_optimised *program)
{
    const size_t count = program->executable.variables.count;
    return (ab_grouping){program, .users = AB_NEW(struct ab_variable_users, count + 1),
                         .outcome.variable = (uint32_t)count};
}

void ab_grouping_destroy(ab_grouping *self)
{
    free(self->groups.items);
    free(self->needed.items);
    free(self->users);
    free(self->used_variables.items);
}

static size_t group_now(const ab_grouping *self, size_t number)
{
    if (number == 0)
        return AB_ABSENT;
    size_t group = number - 1;
    while (self->groups.items[group].absorber != group)
        group = self->groups.items[group].absorber;
    return group;
}

size_t ab_grouping_writer(ab_grouping *self, uint32_t variable)
{
    return group_now(self, self->users[variable].writer);
}

size_t ab_grouping_reader(ab_grouping *self, uint32_t variable)
{
    const struct ab_variable_users *users = &self->users[variable];
    return group_now(self, users->readers.count ? users->readers.items[users->readers.count - 1] : 0);
}

static void add_needed(ab_grouping *self, const ab_variable_use *use)
{
    const struct ab_variable_users *users = &self->users[use->variable];
    if (users->writer)
        AB_PUSH(&self->needed, group_now(self, users->writer));
    for (size_t r = 0; use->is_written && r < users->readers.count; r++)
        AB_PUSH(&self->needed, group_now(self, users->readers.items[r]));
}

void ab_grouping_consider(ab_grouping *self, size_t step)
{
    self->step = step;
    self->needed.count = 0;
    const ab_variable_uses uses = ab_uses_of(self->program, step);
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++)
        add_needed(self, use);
    self->outcome.is_written = ab_step_may_fail(self->program, step);
    self->outcome.is_read =
        self->program->has_kernels_that_may_fail && ab_step_writes_lasting(self->program, step);
    if (self->outcome.is_written || self->outcome.is_read)
        add_needed(self, &self->outcome);
    AB_SORT(self->needed.items, self->needed.count, ab_compare_sizes);
    size_t kept = 0;
    for (size_t n = 0; n < self->needed.count; n++)
        if (kept == 0 || self->needed.items[kept - 1] != self->needed.items[n])
            self->needed.items[kept++] = self->needed.items[n];
    self->needed.count = kept;
    self->latest_needed = 0;
    for (size_t n = 0; n < kept; n++)
        self->latest_needed = AB_MAX(self->latest_needed, self->groups.items[self->needed.items[n]].turn);
}

static bool needs_later_group(const ab_grouping *self, size_t group)
{
    return self->latest_needed > self->groups.items[group].turn;
}

bool ab_grouping_may_join(const ab_grouping *self, size_t group)
{
    return !self->groups.items[group].has_dependents || !needs_later_group(self, group);
}

void ab_grouping_absorb(ab_grouping *self, size_t group, size_t earlier)
{
    ab_group *from = &self->groups.items[earlier], *to = &self->groups.items[group];
    for (size_t s = 0; s < to->steps.count; s++)
        AB_PUSH(&from->steps, to->steps.items[s]);
    free(to->steps.items);
    to->steps = from->steps;
    from->steps = (ab_step_list){0};
    from->absorber = group;
}

static void note_user(ab_grouping *self, const ab_variable_use *use, size_t group)
{
    struct ab_variable_users *users = &self->users[use->variable];
    if (!users->is_used)
        AB_PUSH(&self->used_variables, use->variable);
    users->is_used = true;
    if (use->is_written) {
        users->writer = group + 1;
        users->readers.count = 0;
    } else if (ab_grouping_reader(self, use->variable) != group) {
        AB_PUSH(&users->readers, group + 1);
    }
}

size_t ab_grouping_place(ab_grouping *self, size_t group)
{
    if (group == AB_ABSENT) {
        group = self->groups.count;
        AB_PUSH(&self->groups, (ab_group){.turn = self->turns++, .absorber = group});
    } else if (needs_later_group(self, group)) {
        self->groups.items[group].turn = self->turns++;
    }
    AB_PUSH(&self->groups.items[group].steps, self->step);
    for (size_t n = 0; n < self->needed.count; n++)
        self->groups.items[self->needed.items[n]].has_dependents |= self->needed.items[n] != group;
    const ab_variable_uses uses = ab_uses_of(self->program, self->step);
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++)
        note_user(self, use, group);
    if (self->outcome.is_written || self->outcome.is_read)
        note_user(self, &self->outcome, group);
    return group;
}

static int compare_turns(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_group *)a)->turn, ((const ab_group *)b)->turn);
}

void ab_grouping_finish(ab_grouping *self, ab_group_merger *merge, ab_step_list *result)
{
    AB_SORT(self->groups.items, self->groups.count, compare_turns);
    for (size_t g = 0; g < self->groups.count; g++) {
        const ab_step_list *steps = &self->groups.items[g].steps;
        if (steps->count == 1)
            AB_PUSH(result, *steps->items);
        else if (steps->count > 1)
            merge(self->program, steps, result);
        free(steps->items);
    }
    for (size_t u = 0; u < self->used_variables.count; u++) {
        struct ab_variable_users *users = &self->users[self->used_variables.items[u]];
        free(users->readers.items);
        *users = (struct ab_variable_users){0};
    }
    self->groups.count = self->used_variables.count = 0;
}
