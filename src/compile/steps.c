/* The program tree. Sequences are spliced into their parents, and a program that is used twice becomes one
 * step. */
#include "compile/steps.h"

#include "base/error.h"
#include "base/stack.h"
#include "compile/copies.h"
#include "compile/sets.h"
#include "ops/map/map_kernel.h"

#include <string.h>

/* A sequence that is used twice is shared rather than spliced if it is long, since splicing could double the
 * size of the program at each level, or if it is not short and its uses come to very many steps. */
enum { LONGEST_REPEATED_SPLICE = 4096, ALWAYS_SPLICED = 64, MOST_STEPS_FROM_SPLICING = 1 << 16 };

typedef struct lowering {
    ab_compiler *compiler;
    const abele_settings *settings;
    ab_table repeated; /* for a sequence that is not short, how often it is used after the first time */
    size_t done, total;
} lowering;

static bool survey(void *context, const abele_program *program, bool is_first_visit)
{
    lowering *self = context;
    self->total += is_first_visit && program->kind != AB_STEP_SEQUENCE;
    if (!is_first_visit && program->flat_size > ALWAYS_SPLICED) {
        size_t *uses = ab_table_slot(&self->repeated, &program, sizeof program);
        *uses = *uses == AB_ABSENT ? 1 : *uses + 1;
    }
    return true;
}

static bool is_spliced(const lowering *self, const abele_program *program)
{
    if (program->kind != AB_STEP_SEQUENCE)
        return false;
    const size_t uses = ab_table_get(&self->repeated, &program, sizeof program);
    return uses == AB_ABSENT || (program->flat_size <= LONGEST_REPEATED_SPLICE &&
                                 uses * program->flat_size <= MOST_STEPS_FROM_SPLICING);
}

static bool report_progress(const lowering *self, size_t done)
{
    const abele_settings *settings = self->settings;
    return !settings->progress || settings->progress(settings->context, done, 100) ||
           ab_fail(ABELE_ERROR_CALLBACK, "the progress callback stopped compilation");
}

static bool count_one_done(lowering *self)
{
    const size_t before = self->done * 99 / self->total, after = ++self->done * 99 / self->total;
    return after == before || report_progress(self, after);
}

static size_t lower(lowering *self, const abele_program *program, const char *name, size_t depth);

/* A step with no name of its own takes that of the nearest sequence around it. */
static const char *name_of(lowering *self, const abele_program *program, const char *outer)
{
    return program->name ? ab_arena_strdup(self->compiler->arena, program->name) : outer;
}

static size_t lower_sequence(lowering *self, const abele_program *sequence, const char *name, size_t depth)
{
    typedef struct level {
        const abele_program *sequence;
        const char *name;
        size_t next;
    } level;
    AB_ARRAY(level) levels = {0};
    AB_ARRAY(size_t) children = {0};
    AB_PUSH(&levels, (level){sequence, name, 0});

    size_t step = 0;
    while (levels.count && step != AB_ABSENT) {
        level *top = &levels.items[levels.count - 1];
        if (top->next == top->sequence->children.count) {
            levels.count--;
            continue;
        }
        const abele_program *child = top->sequence->children.items[top->next++];
        if (child->flat_size == 0)
            continue;
        if (is_spliced(self, child)) {
            const level inner = {child, name_of(self, child, top->name), 0};
            AB_PUSH(&levels, inner);
        } else {
            step = lower(self, child, top->name, depth + 1);
            AB_PUSH(&children, step);
        }
    }
    if (step != AB_ABSENT)
        step = ab_step_add_sequence(self->compiler->executable, name, children.count, children.items);
    free(levels.items);
    free(children.items);
    return step;
}

static bool is_stale_input(const abele_program *program, size_t operand, unsigned use)
{
    for (size_t other = 0; !(use & ABELE_OPERAND_WRITE) && other < program->tensor_count; other++) {
        const abele_tensor *input = program->tensors[operand], *output = program->tensors[other];
        if (ab_program_writes(program, other) && abele_tensor_overlaps(input, output) &&
            !(use & ABELE_OPERAND_ELEMENTWISE && abele_tensor_equal(input, output)))
            return true;
    }
    return false;
}

static const ab_allowance *keep_allowance(ab_arena *arena, const ab_allowance *allowance)
{
    if (!allowance)
        return NULL;
    ab_allowance *kept = AB_ARENA_COPY(arena, allowance, 1);
    kept->runs = AB_ARENA_COPY(arena, allowance->runs, allowance->run_count);
    return kept;
}

static bool saturates(const abele_program *program)
{
    for (size_t t = 0; t < program->tensor_count; t++)
        if (program->tensors[t]->type == ABELE_HALF && ab_program_writes(program, t))
            return abele_graph_saturates_halves(abele_tensor_graph(program->tensors[t]));
    return false;
}

static const ab_kernel_step *lower_kernel(ab_arena *arena, const abele_program *program)
{
    const ab_kernel_details *details = program->details;
    ab_kernel_operand *operands = AB_ARENA_NEW(arena, ab_kernel_operand, program->tensor_count);
    for (size_t o = 0; o < program->tensor_count; o++) {
        const abele_tensor *tensor = program->tensors[o];
        const unsigned use = (unsigned char)details->bytes[details->parameter_bytes + o];
        operands[o] = (ab_kernel_operand){ab_tensor_lower(tensor, arena), tensor->rank,
                                          AB_ARENA_COPY(arena, tensor->shape, tensor->rank), use,
                                          is_stale_input(program, o, use)};
    }
    const ab_kernel_step step = {ab_arena_strdup(arena, details->kernel->name),
                                 details->kernel->version,
                                 program->tensor_count,
                                 operands,
                                 details->parameter_bytes,
                                 AB_ARENA_COPY(arena, details->bytes, details->parameter_bytes),
                                 details->cycles,
                                 keep_allowance(arena, details->allowance),
                                 saturates(program) && strcmp(details->kernel->name, AB_MAP_KERNEL) != 0};
    return AB_ARENA_COPY(arena, &step, 1);
}

static void lower_views(ab_arena *arena, const abele_program *program, ab_step *step)
{
    ab_view *views = AB_ARENA_NEW(arena, ab_view, program->tensor_count);
    const bool shows_values = program->kind == AB_STEP_PRINT || program->kind == AB_STEP_ABORT;
    ab_shape *shapes = shows_values ? AB_ARENA_NEW(arena, ab_shape, program->tensor_count) : NULL;
    for (size_t t = 0; t < program->tensor_count; t++) {
        const abele_tensor *tensor = program->tensors[t];
        views[t] = ab_tensor_lower(tensor, arena);
        if (shapes)
            shapes[t] = (ab_shape){tensor->rank, AB_ARENA_COPY(arena, tensor->shape, tensor->rank)};
    }
    step->view_count = program->tensor_count;
    step->views = views;
    step->shapes = shapes;
}

typedef struct labelled_case {
    int64_t value;
    size_t step;
} labelled_case;

static int compare_cases(const void *a, const void *b)
{
    return AB_COMPARE(((const labelled_case *)a)->value, ((const labelled_case *)b)->value);
}

/* Sorts the cases, with their `bodies`, and returns the values. */
static const int64_t *sort_cases(ab_arena *arena, const abele_program *choice, size_t *bodies)
{
    const size_t count = choice->cases.count;
    labelled_case *cases = AB_NEW(labelled_case, count);
    for (size_t c = 0; c < count; c++)
        cases[c] = (labelled_case){choice->cases.items[c], bodies[c]};
    AB_SORT(cases, count, compare_cases);
    int64_t *values = AB_ARENA_NEW(arena, int64_t, count);
    for (size_t c = 0; c < count; c++) {
        values[c] = cases[c].value;
        bodies[c] = cases[c].step;
    }
    free(cases);
    return values;
}

static size_t lower_other(lowering *self, const abele_program *program, const char *name, size_t depth)
{
    ab_arena *arena = self->compiler->arena;
    size_t *children = AB_ARENA_NEW(arena, size_t, program->children.count);
    for (size_t c = 0; c < program->children.count; c++) {
        children[c] = lower(self, program->children.items[c], name, depth + 1);
        if (children[c] == AB_ABSENT)
            return AB_ABSENT;
    }

    ab_step step = {.kind = program->kind,
                    .index = program->index,
                    .name = name,
                    .text = ab_arena_strdup(arena, program->text),
                    .number = program->number,
                    .child_count = program->children.count,
                    .children = children};
    if (program->kind == AB_STEP_KERNEL)
        step.kernel = lower_kernel(arena, program);
    else
        lower_views(arena, program, &step);
    if (program->kind == AB_STEP_SWITCH)
        step.cases = sort_cases(arena, program, children + 1);
    if (program->kind == AB_STEP_PRINT)
        step.format = ab_arena_copy(arena, program->details, 1, sizeof *step.format);
    if (program->kind == AB_STEP_COLLECTIVE) {
        step.collective = ab_arena_copy(arena, program->details, 1, sizeof *step.collective);
        step.number = saturates(program);
    }
    return ab_step_add(self->compiler->executable, step);
}

/* A compute set, after any steps that it carries. */
static size_t lower_execute(lowering *self, size_t number, const char *name, size_t depth)
{
    const abele_compute_set *set = self->compiler->graph->sets.items[number];
    if (set->steps.count == 0)
        return ab_compile_execute(self->compiler, name, number);

    const char *set_name = ab_arena_strdup(self->compiler->arena, set->name);
    const size_t count = set->steps.count + (set->vertices.count > 0);
    size_t *children = AB_NEW(size_t, count), step = 0;
    for (size_t c = 0; c < count && step != AB_ABSENT; c++) {
        const abele_program *child = c < set->steps.count ? set->steps.items[c] : NULL;
        children[c] = step =
            !child ? ab_compile_execute(self->compiler, name, number)
            : child->kind == AB_STEP_COPY
                ? ab_compile_copy(self->compiler, set_name, child->tensors[0], child->tensors[1])
                : lower_other(self, child, set_name, depth);
    }
    if (step != AB_ABSENT)
        step = ab_step_add_sequence(self->compiler->executable, name, count, children);
    free(children);
    return step;
}

static size_t lower(lowering *self, const abele_program *program, const char *name, size_t depth)
{
    if (!ab_stack_allows_deeper(depth, "a program"))
        return AB_ABSENT;
    ab_compiler *compiler = self->compiler;
    size_t *step = ab_table_slot(&compiler->steps, &program, sizeof program);
    if (*step == AB_ABSENT && depth < AB_MAX_STEP_DEPTH) {
        name = name_of(self, program, name);
        if (program->kind == AB_STEP_SEQUENCE)
            *step = lower_sequence(self, program, name, depth);
        else if (program->kind == AB_STEP_EXECUTE)
            *step = lower_execute(self, program->index, name, depth);
        else if (program->kind == AB_STEP_COPY)
            *step = ab_compile_copy(compiler, name, program->tensors[0], program->tensors[1]);
        else
            *step = lower_other(self, program, name, depth);
        if (*step == AB_ABSENT || (program->kind != AB_STEP_SEQUENCE && !count_one_done(self)))
            return AB_ABSENT;
    }
    if (*step != AB_ABSENT && depth + compiler->executable->steps.items[*step].depth <= AB_MAX_STEP_DEPTH)
        return *step;
    abele_error_raise(ABELE_ERROR_OVERFLOW,
                      "loops, branches and long programs that are used twice nest more than %d deep",
                      AB_MAX_STEP_DEPTH);
    return AB_ABSENT;
}

bool ab_compile_programs(ab_compiler *compiler, size_t count, abele_program *const *programs,
                         const abele_settings *settings)
{
    lowering self = {.compiler = compiler, .settings = settings};
    ab_programs_walk(count, programs, survey, &self);
    bool is_lowered = report_progress(&self, 0);
    for (size_t p = 0; p < count && is_lowered; p++) {
        const size_t step = lower(&self, programs[p], "", 0);
        AB_PUSH(&compiler->executable->programs, step);
        is_lowered = step != AB_ABSENT;
    }
    ab_table_free(&self.repeated);
    return is_lowered && report_progress(&self, 100);
}
