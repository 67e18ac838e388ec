#include "executable/tree.h"

size_t ab_step_add(abele_executable *executable, ab_step step)
{
    step.depth = 1;
    for (size_t c = 0; c < step.child_count; c++)
        step.depth = AB_MAX(step.depth, executable->steps.items[step.children[c]].depth + 1);
    executable->depth = AB_MAX(executable->depth, step.depth);
    step.name = step.name ? step.name : "";
    step.text = step.text ? step.text : "";
    AB_PUSH(&executable->steps, step);
    return executable->steps.count - 1;
}

size_t ab_step_add_sequence(abele_executable *executable, const char *name, size_t count,
                            const size_t *children)
{
    return ab_step_add(executable, (ab_step){.kind = AB_STEP_SEQUENCE,
                                             .name = name,
                                             .child_count = count,
                                             .children = AB_ARENA_COPY(&executable->arena, children, count)});
}

size_t ab_step_add_copy(abele_executable *executable, const char *name, abele_type type, size_t count,
                        const ab_move *moves)
{
    ab_view *summary = AB_ARENA_NEW(&executable->arena, ab_view, 1);
    summary->type = type;
    for (size_t m = 0; m < count; m++)
        summary->count += (size_t)ab_block_count(&moves[m].source);
    return ab_step_add(executable, (ab_step){.kind = AB_STEP_COPY,
                                             .name = name,
                                             .view_count = 1,
                                             .views = summary,
                                             .move_count = count,
                                             .moves = AB_ARENA_COPY(&executable->arena, moves, count)});
}

bool ab_step_is_work(const ab_step *step)
{
    return step->kind == AB_STEP_COPY || step->kind == AB_STEP_EXECUTE || step->kind == AB_STEP_KERNEL ||
           step->kind == AB_STEP_WRITE_UNDEF || step->kind == AB_STEP_SYNC;
}

bool ab_step_yields_to_host(const ab_step *step)
{
    return step->kind == AB_STEP_RECEIVE || step->kind == AB_STEP_SEND || step->kind == AB_STEP_CALL_HOST ||
           step->kind == AB_STEP_ABORT ||
           (step->kind == AB_STEP_COLLECTIVE && step->collective->kind == ABELE_ASSERT_EQUAL);
}

bool ab_step_may_end_run(const ab_step *step)
{
    return ab_step_yields_to_host(step) || step->kind == AB_STEP_LOAD_ROWS ||
           step->kind == AB_STEP_STORE_ROWS || step->kind == AB_STEP_PRINT ||
           step->kind == AB_STEP_COLLECTIVE;
}

/* ---- The walk ---- */

typedef struct walk {
    const ab_step *steps;
    const ab_walker *walker;
    void *context;
} walk;

static void open_scope(const walk *self, ab_scope_kind kind)
{
    if (self->walker->open)
        self->walker->open(self->context, kind);
}

static void close_scope(const walk *self)
{
    if (self->walker->close)
        self->walker->close(self->context);
}

static void act(const walk *self, size_t index)
{
    if (self->walker->act)
        self->walker->act(self->context, index);
}

static void visit(const walk *self, size_t index);

static void visit_within(const walk *self, ab_scope_kind kind, size_t index)
{
    open_scope(self, kind);
    visit(self, index);
    close_scope(self);
}

static void visit_while(const walk *self, size_t index)
{
    const size_t condition = self->steps[index].children[0], body = self->steps[index].children[1];
    visit(self, condition);
    act(self, index);
    open_scope(self, AB_SCOPE_CHOICE);
    open_scope(self, AB_SCOPE_BRANCH);
    close_scope(self);
    open_scope(self, AB_SCOPE_BRANCH);
    open_scope(self, AB_SCOPE_LOOP);
    visit(self, body);
    visit(self, condition);
    act(self, index);
    close_scope(self);
    close_scope(self);
    close_scope(self);
}

static void visit(const walk *self, size_t index)
{
    if (self->walker->enter && !self->walker->enter(self->context, index))
        return;
    const ab_step *step = &self->steps[index];
    switch (step->kind) {
    case AB_STEP_REPEAT:
        if (step->number == 1)
            visit(self, *step->children);
        else if (step->number > 1)
            visit_within(self, AB_SCOPE_LOOP, *step->children);
        break;
    case AB_STEP_WHILE:
        visit_while(self, index);
        break;
    case AB_STEP_IF:
    case AB_STEP_SWITCH:
        act(self, index);
        open_scope(self, AB_SCOPE_CHOICE);
        for (size_t c = 0; c < step->child_count; c++)
            visit_within(self, AB_SCOPE_BRANCH, step->children[c]);
        close_scope(self);
        break;
    default:
        for (size_t c = 0; c < step->child_count; c++)
            visit(self, step->children[c]);
        if (step->kind != AB_STEP_SEQUENCE)
            act(self, index);
    }
    if (self->walker->leave)
        self->walker->leave(self->context, index);
}

void ab_walk_steps(const abele_executable *executable, size_t step, const ab_walker *walker, void *context)
{
    visit(&(walk){executable->steps.items, walker, context}, step);
}

/* ---- Counting places ---- */

typedef struct census {
    uint64_t *places;
    size_t parent;
} census;

/* Enters the parent alone, and gives its places to each child that it would go on to. */
static bool pass_down(void *context, size_t step)
{
    const census *self = context;
    if (step != self->parent)
        self->places[step] = AB_MIN(self->places[step] + self->places[self->parent], AB_MANY_PLACES);
    return step == self->parent;
}

uint64_t *ab_count_places(const abele_executable *executable)
{
    census self = {AB_NEW(uint64_t, executable->steps.count), executable->steps.count};
    for (size_t p = 0; p < executable->programs.count; p++)
        self.places[executable->programs.items[p]]++;
    while (self.parent-- > 0)
        if (self.places[self.parent] > 0)
            ab_walk_steps(executable, self.parent, &(ab_walker){.enter = pass_down}, &self);
    return self.places;
}
