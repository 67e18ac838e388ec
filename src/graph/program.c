/* Programs as values, and the programs that are made of other programs. */
#include "graph/program.h"

#include "base/error.h"
#include "tensor/type.h"

abele_program *abele_program_retain(abele_program *program)
{
    if (program) {
        atomic_fetch_add_explicit(&program->references, 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&program->spare, 1, memory_order_relaxed);
    }
    return program;
}

static bool has_spare(const abele_program *program)
{
    return atomic_load_explicit(&program->spare, memory_order_relaxed) > 0;
}

bool ab_program_take(abele_program *program)
{
    if (!program)
        return true;
    if (has_spare(program)) {
        atomic_fetch_sub_explicit(&program->spare, 1, memory_order_relaxed);
        return true;
    }
    /* One is for the taker. The other keeps the program alive for whatever else its user goes on to do. */
    atomic_fetch_add_explicit(&program->references, 2, memory_order_relaxed);
    return ab_fail(ABELE_ERROR_PROGRAM,
                   "a program (%s) is used again after a call took it over; to use one twice, pass "
                   "abele_program_retain(program) the first time",
                   program->name ? program->name : ab_step_kind_name(program->kind));
}

void ab_program_drop(abele_program *program)
{
    AB_ARRAY(abele_program *) pending = {0};
    for (; program; program = pending.count ? pending.items[--pending.count] : NULL) {
        if (atomic_fetch_sub_explicit(&program->references, 1, memory_order_acq_rel) > 1)
            continue;
        for (size_t c = 0; c < program->children.count; c++)
            AB_PUSH(&pending, program->children.items[c]);
        abele_graph_release(program->graph);
        free(program->name);
        free(program->text);
        free(program->children.items);
        free(program->cases.items);
        if (program->case_values)
            ab_table_free(program->case_values);
        free(program->case_values);
        free(program->tensors);
        free(program->details);
        free(program);
    }
    free(pending.items);
}

void abele_program_release(abele_program *program)
{
    ab_program_take(program);
    ab_program_drop(program);
}

abele_program *ab_program_discard(abele_program *program)
{
    abele_program_release(program);
    return NULL;
}

static bool may_join(const abele_program *program, const abele_graph *graph)
{
    return !program->graph || !graph || program->graph == graph ||
           ab_fail(ABELE_ERROR_ARGUMENT, "%s: its parts belong to different graphs",
                   ab_step_kind_name(program->kind));
}

abele_program *ab_program_join_graph(abele_program *program, abele_graph *graph)
{
    if (program && !may_join(program, graph))
        return ab_program_discard(program);
    if (program && !program->graph)
        program->graph = abele_graph_retain(graph);
    return program;
}

abele_program *ab_program_create(const char *verb, ab_step_kind kind, size_t count,
                                 const abele_tensor *const *tensors)
{
    for (size_t t = 0; t < count; t++)
        if (!tensors || !tensors[t])
            return ab_fail(ABELE_ERROR_ARGUMENT, "%s: a tensor is null", verb);
    for (size_t t = 0; t < count; t++)
        if (!ab_tensor_pieces_fit(verb, tensors[t]))
            return NULL;
    if (kind == AB_STEP_COPY && count == 2 && !ab_tensor_pairs_fit(verb, tensors[0], tensors[1]))
        return NULL;

    abele_program *program = AB_NEW(abele_program, 1);
    atomic_init(&program->references, 1);
    atomic_init(&program->spare, 1);
    program->kind = kind;
    program->flat_size = kind != AB_STEP_SEQUENCE;
    program->tensor_count = count;
    program->tensors = count ? ab_duplicate(tensors, count * sizeof *tensors) : NULL;
    for (size_t t = 0; t < count; t++)
        program = ab_program_join_graph(program, tensors[t]->space->graph);
    return program;
}

static bool may_adopt(const abele_program *program, const abele_program *child)
{
    if (child->nesting + (program->kind != AB_STEP_SEQUENCE) > ABELE_MAX_NESTING)
        return ab_fail(ABELE_ERROR_OVERFLOW,
                       "%s: loops and branches are nested more than the limit of %d deep",
                       ab_step_kind_name(program->kind), ABELE_MAX_NESTING);
    return may_join(program, child->graph);
}

abele_program *ab_program_adopt(abele_program *program, abele_program *child)
{
    /* A program that is its own child has been given twice, which discarding it reports. */
    if (!ab_program_take(child) || !ab_given(program) || !ab_given(child) || program == child ||
        !may_adopt(program, child)) {
        ab_program_discard(program);
        ab_program_drop(child);
        return NULL;
    }
    const bool is_sequence = program->kind == AB_STEP_SEQUENCE;
    AB_PUSH(&program->children, child);
    program->nesting = AB_MAX(program->nesting, child->nesting + !is_sequence);
    if (is_sequence && __builtin_add_overflow(program->flat_size, child->flat_size, &program->flat_size))
        program->flat_size = UINT64_MAX;
    return ab_program_join_graph(program, child->graph);
}

/* Whether someone other than the caller can see it. */
static bool is_shared(const abele_program *program)
{
    return atomic_load_explicit(&program->references, memory_order_acquire) > 1 || !has_spare(program);
}

abele_program *abele_program_sequence(size_t count, abele_program *const *steps)
{
    if (count && !ab_given(steps))
        return NULL;
    abele_program *sequence = ab_program_create("sequence", AB_STEP_SEQUENCE, 0, NULL);
    for (size_t s = 0; s < count; s++)
        sequence = ab_program_adopt(sequence, steps[s]);
    return sequence;
}

abele_program *abele_program_append(abele_program *program, abele_program *step)
{
    if (program && program->kind == AB_STEP_SEQUENCE && !is_shared(program))
        return ab_program_adopt(program, step);
    /* Wrapping leaves a shared sequence alone, as a copy would, at no cost per step. */
    char *name =
        program && program->kind == AB_STEP_SEQUENCE && program->name ? ab_strdup(program->name) : NULL;
    abele_program *sequence = abele_program_sequence(ABELE_PROGRAMS(program, step));
    if (sequence)
        sequence->name = name;
    else
        free(name);
    return sequence;
}

bool abele_program_add(abele_program **steps, abele_program *step)
{
    /* A failure in abele_program_append would release `*steps`, so its causes are looked for first. */
    if (!ab_given(step) || !has_spare(step) || !ab_given(steps) || !ab_given(*steps) ||
        !may_join(*steps, step->graph))
        return ab_program_discard(step);
    *steps = abele_program_append(*steps, step);
    return *steps != NULL;
}

abele_program *abele_program_named(abele_program *program, const char *name)
{
    if (!ab_given(program) || !name || !*name)
        return program;
    if (is_shared(program) || program->name)
        program = abele_program_sequence(1, &program);
    if (program)
        program->name = ab_strdup(name);
    return program;
}

bool abele_program_is_empty(const abele_program *program)
{
    return program && program->flat_size == 0;
}

abele_program *abele_program_repeat(uint64_t count, abele_program *body)
{
    abele_program *loop = ab_program_create("repeat", AB_STEP_REPEAT, 0, NULL);
    loop->number = count;
    return ab_program_adopt(loop, body);
}

static abele_program *create_controlled(ab_step_kind kind, const abele_tensor *control)
{
    const char *verb = ab_step_kind_name(kind);
    if (control && (control->count != 1 || !ab_type_is_integral(control->type)))
        return ab_fail(ABELE_ERROR_PROGRAM, "%s is controlled by one integer or bool, but was given %s", verb,
                       ab_tensor_phrase(control).text);
    return ab_program_create(verb, kind, 1, &control);
}

abele_program *abele_program_while(abele_program *condition, const abele_tensor *predicate, bool expected,
                                   abele_program *body)
{
    abele_program *loop = create_controlled(AB_STEP_WHILE, predicate);
    if (loop)
        loop->number = expected;
    return ab_program_adopt(ab_program_adopt(loop, condition), body);
}

abele_program *abele_program_if(const abele_tensor *predicate, abele_program *then, abele_program *otherwise)
{
    return ab_program_adopt(ab_program_adopt(create_controlled(AB_STEP_IF, predicate), then), otherwise);
}

abele_program *abele_program_switch(const abele_tensor *control, abele_program *otherwise)
{
    return ab_program_adopt(create_controlled(AB_STEP_SWITCH, control), otherwise);
}

static void note_case(abele_program *choice, int64_t value)
{
    if (!choice->case_values)
        choice->case_values = AB_NEW(ab_table, 1);
    *ab_table_slot(choice->case_values, &value, sizeof value) = choice->cases.count;
    AB_PUSH(&choice->cases, value);
}

static abele_program *copy_switch(abele_program *choice)
{
    abele_program *copy = create_controlled(AB_STEP_SWITCH, choice->tensors[0]);
    for (size_t c = 0; c < choice->children.count; c++)
        copy = ab_program_adopt(copy, abele_program_retain(choice->children.items[c]));
    for (size_t c = 0; copy && c < choice->cases.count; c++)
        note_case(copy, choice->cases.items[c]);
    copy = abele_program_named(copy, choice->name);
    abele_program_release(choice);
    return copy;
}

static bool takes_case(const abele_program *choice, int64_t value)
{
    if (choice->kind != AB_STEP_SWITCH)
        return ab_fail(ABELE_ERROR_PROGRAM, "a case can only be added to a switch, not to a %s",
                       ab_step_kind_name(choice->kind));
    if (choice->case_values && ab_table_get(choice->case_values, &value, sizeof value) != AB_ABSENT)
        return ab_fail(ABELE_ERROR_PROGRAM, "the switch on %s already has a case for %ld",
                       ab_tensor_phrase(choice->tensors[0]).text, (long)value);
    return true;
}

bool abele_program_add_case(abele_program **choice, int64_t value, abele_program *body)
{
    if (!ab_given(body) || !has_spare(body) || !ab_given(choice) || !ab_given(*choice) ||
        !takes_case(*choice, value) || !may_adopt(*choice, body))
        return ab_program_discard(body);
    if (is_shared(*choice))
        *choice = copy_switch(*choice);
    if (*choice)
        note_case(*choice, value);
    *choice = ab_program_adopt(*choice, body);
    return *choice != NULL;
}

bool ab_programs_walk(size_t count, abele_program *const *programs, ab_program_visitor *visit, void *context)
{
    ab_table entered = {0};
    AB_ARRAY(const abele_program *) pending = {0};
    for (size_t p = count; p-- > 0;)
        AB_PUSH(&pending, programs[p]);

    bool going_on = true;
    while (going_on && pending.count) {
        const abele_program *program = pending.items[--pending.count];
        size_t *seen =
            is_shared(program) ? ab_table_slot(&entered, &program, sizeof program) : &(size_t){AB_ABSENT};
        going_on = visit(context, program, *seen == AB_ABSENT);
        for (size_t c = program->children.count; *seen == AB_ABSENT && c-- > 0;)
            AB_PUSH(&pending, program->children.items[c]);
        *seen = 0;
    }
    free(pending.items);
    ab_table_free(&entered);
    return going_on;
}

bool ab_graph_owns_programs(const char *verb, const abele_graph *graph, size_t count,
                            abele_program *const *programs)
{
    for (size_t p = 0; p < count; p++) {
        if (!programs || !programs[p])
            return ab_fail(ABELE_ERROR_ARGUMENT, "%s: program %zu is null", verb, p);
        if (programs[p]->graph && programs[p]->graph != graph->root)
            return ab_fail(ABELE_ERROR_ARGUMENT, "%s: program %zu belongs to another graph", verb, p);
    }
    return true;
}
