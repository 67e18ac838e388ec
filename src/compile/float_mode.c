/* See float_mode.h. First the bits that may be set are carried along the control flow to every step, and from
 * the end of each program to the start of all. Then the tree is copied, with each step that those bits affect
 * replaced by steps that read the mode from a variable. */
#include "compile/float_mode.h"

#include "base/option.h"
#include "base/stack.h"
#include "compile/mode_sets.h"

#include <abele/ops.h>
#include <string.h>

/* ---- Options ---- */

static const struct {
    abele_option_rule rule;
    unsigned bits;
} mode_options[] = {
    {{"prng.enableStochasticRounding", .kind = ABELE_OPTION_BOOLEAN}, ABELE_ROUND_STOCHASTICALLY},
    {{"debug.floatPointOpException", .kind = ABELE_OPTION_BOOLEAN}, ABELE_TRAP_ALL},
    {{"debug.nanOverflowMode", .kind = ABELE_OPTION_BOOLEAN}, ABELE_NAN_ON_OVERFLOW}};

static bool read_option(ab_mode_options *options, const abele_option *given)
{
    if (strcmp(given->key, "prng.seed") == 0) {
        char *end;
        options->seed = strtoull(given->value, &end, 0);
        return (end > given->value && !*end) ||
               ab_option_refuse(given->key, NULL, given->value, "a whole number");
    }
    for (size_t o = 0; o < AB_COUNT_OF(mode_options); o++) {
        abele_option_value value = {0};
        if (strcmp(given->key, mode_options[o].rule.key) != 0)
            continue;
        if (!ab_option_read(&mode_options[o].rule, NULL, given->value, &value))
            return false;
        options->initial =
            (options->initial & ~mode_options[o].bits) | (value.integer ? mode_options[o].bits : 0);
    }
    return true;
}

/* What is malformed in the lists themselves is reported where they are copied and merged. */
bool ab_mode_options_read(ab_mode_options *options, const abele_settings *settings)
{
    *options = (ab_mode_options){0};
    bool ok = true;
    for (size_t o = 0;
         settings->struct_size == sizeof *settings && settings->options && o < settings->option_count; o++)
        if (settings->options[o].key && settings->options[o].value)
            ok = ok && read_option(options, &settings->options[o]);

    char *text = ok ? ab_environment("POPLAR_ENGINE_OPTIONS") : NULL;
    abele_option *listed = NULL;
    const ptrdiff_t count = text ? abele_json_read_options(text, &listed) : 0;
    if (count < 0)
        abele_error_take(NULL);
    for (ptrdiff_t o = 0; o < count; o++)
        ok = ok && read_option(options, &listed[o]);
    free(listed);
    free(text);
    return ok;
}

/* ---- Which bits may be set at each step ---- */

/* A program turns the bits that may be set before it into (those & kept) | added. */
typedef struct effect {
    unsigned kept, added;
} effect;

typedef struct facts {
    effect effect;
    unsigned possible;
    bool is_reached, is_rewritten;
    abele_program *rewritten; /* NULL if it stays as it is */
} facts;

typedef struct rewriter {
    ab_mode_context context;
    ab_mode_sets sets;
    ab_table numbers; /* from programs to their facts */
    AB_ARRAY(facts) facts;
    ab_table saved; /* the tensors that the mode is saved to */
    unsigned asked; /* every bit that is set anywhere */
} rewriter;

static bool is_mode_step(const abele_program *program)
{
    return program->kind == AB_STEP_KERNEL &&
           strcmp(((const ab_kernel_details *)program->details)->kernel->name, AB_MODE_KERNEL) == 0;
}

static ab_mode_change change_of(const abele_program *step)
{
    ab_mode_change change;
    memcpy(&change, ((const ab_kernel_details *)step->details)->bytes, sizeof change);
    return change;
}

static bool is_plain(void *context, const abele_program *program, bool is_first_visit)
{
    (void)context, (void)is_first_visit;
    return !is_mode_step(program);
}

bool ab_uses_float_mode(ab_mode_options options, size_t count, abele_program *const *programs)
{
    return options.initial || options.seed || !ab_programs_walk(count, programs, is_plain, NULL);
}

static bool note_requests(void *context, const abele_program *program, bool is_first_visit)
{
    rewriter *self = context;
    if (!is_first_visit || !is_mode_step(program))
        return true;
    self->asked |= change_of(program).to_set;
    if (program->tensor_count && ab_program_writes(program, 0))
        *ab_table_slot(&self->saved, program->tensors, sizeof *program->tensors) = 0;
    return true;
}

static bool note_restores(void *context, const abele_program *program, bool is_first_visit)
{
    rewriter *self = context;
    if (!is_first_visit || !is_mode_step(program) || !program->tensor_count ||
        ab_table_get(&self->saved, program->tensors, sizeof *program->tensors) != AB_ABSENT)
        return true;
    const uint32_t *known = abele_tensor_constant_value(program->tensors[0]);
    self->asked |= (known ? *known : UINT32_MAX) & ABELE_FLOAT_MODE_ALL;
    return true;
}

static facts *facts_of(const rewriter *self, const abele_program *program)
{
    return &self->facts.items[ab_table_get(&self->numbers, &program, sizeof program)];
}

static unsigned after(const rewriter *self, const abele_program *program, unsigned before)
{
    const effect found = facts_of(self, program)->effect;
    return (before & found.kept) | found.added;
}

static bool runs_children_in_turn(const abele_program *program)
{
    return program->kind == AB_STEP_SEQUENCE || program->kind == AB_STEP_COUNT_CYCLES;
}

static bool find_effect(rewriter *self, const abele_program *program, size_t depth)
{
    size_t *number = ab_table_slot(&self->numbers, &program, sizeof program);
    if (*number != AB_ABSENT)
        return true;
    if (!ab_stack_allows_deeper(depth, "a program"))
        return false;
    effect whole = {ABELE_FLOAT_MODE_ALL, 0};
    if (is_mode_step(program) && !program->tensor_count)
        whole = (effect){ABELE_FLOAT_MODE_ALL & ~change_of(program).to_clear, change_of(program).to_set};
    else if (is_mode_step(program) && ab_program_reads(program, 0))
        whole = (effect){0, self->asked};
    for (size_t c = 0; c < program->children.count; c++) {
        if (!find_effect(self, program->children.items[c], depth + 1))
            return false;
        const effect part = facts_of(self, program->children.items[c])->effect;
        const unsigned kept = runs_children_in_turn(program) ? part.kept : ABELE_FLOAT_MODE_ALL;
        whole = (effect){whole.kept & kept, (whole.added & kept) | part.added};
    }
    *number = self->facts.count;
    AB_PUSH(&self->facts, (facts){.effect = whole});
    return true;
}

static bool spread(rewriter *self, const abele_program *program, unsigned possible, size_t depth)
{
    facts *own = facts_of(self, program);
    if (own->is_reached && !(possible & ~own->possible))
        return true;
    if (!ab_stack_allows_deeper(depth, "a program"))
        return false;
    own->is_reached = true;
    own->possible |= possible;
    if (program->kind == AB_STEP_EXECUTE)
        self->sets.possible[program->index] |= possible;
    if (program->kind == AB_STEP_REPEAT || program->kind == AB_STEP_WHILE)
        possible |= own->effect.added;
    for (size_t c = 0; c < program->children.count; c++) {
        if (!spread(self, program->children.items[c], possible, depth + 1))
            return false;
        if (runs_children_in_turn(program))
            possible = after(self, program->children.items[c], possible);
    }
    return true;
}

/* ---- Rewriting ---- */

/* A restored mode is kept to the bits that its steps were compiled for. */
static abele_program *rewrite_mode_step(const rewriter *self, const abele_program *step)
{
    const abele_tensor *mode = self->context.mode;
    if (step->tensor_count && ab_program_writes(step, 0))
        return abele_program_copy(mode, step->tensors[0]);
    if (!self->asked)
        return abele_program_sequence(0, NULL);
    const ab_mode_change change = change_of(step);
    const abele_tensor *from = step->tensor_count ? abele_tensor_reshape(step->tensors[0], 0, NULL) : mode;
    const abele_expr *kept =
        ABELE_APPLY(BIT_AND, ABELE_TENSOR(from), ABELE_NUMBER(self->asked & ~change.to_clear));
    return abele_op_assign(mode, ABELE_APPLY(BIT_OR, kept, ABELE_NUMBER(change.to_set)));
}

/* The step that takes the place of a kernel's may use the same tiles. */
static bool pass_on_allowance(void *context, const abele_program *program, bool is_first_visit)
{
    (void)is_first_visit;
    const ab_kernel_details *old = context;
    ab_kernel_details *details = program->details;
    if (program->kind == AB_STEP_KERNEL && details->kernel == old->kernel)
        details->allowance = old->allowance;
    return true;
}

static abele_program *rewrite_kernel(rewriter *self, const abele_program *step, unsigned possible)
{
    if (is_mode_step(step))
        return rewrite_mode_step(self, step);
    if (!possible)
        return NULL;
    ab_kernel_details *details = step->details;
    abele_operand *operands = AB_NEW(abele_operand, step->tensor_count + 1);
    for (size_t o = 0; o < step->tensor_count; o++)
        operands[o] =
            (abele_operand){step->tensors[o], (unsigned)details->bytes[details->parameter_bytes + o]};
    self->context.possible = possible;
    abele_program *steps =
        ab_step_in_mode(&self->context, &(ab_given_step){details->kernel->name, step->tensor_count, operands,
                                                         details->bytes, details->parameter_bytes});
    free(operands);
    if (steps)
        ab_programs_walk(1, &steps, pass_on_allowance, details);
    return steps;
}

/* The steps that a set carries come out of it. */
static abele_program *rewrite_execute(rewriter *self, const abele_program *execute)
{
    const abele_compute_set *set = self->context.graph->contents->sets.items[execute->index];
    abele_program *steps = abele_program_sequence(0, NULL);
    bool is_changed = false;
    for (size_t s = 0; s < set->steps.count; s++) {
        abele_program *step = set->steps.items[s];
        abele_program *rewritten = step->kind == AB_STEP_KERNEL
                                       ? rewrite_kernel(self, step, self->sets.possible[set->number])
                                       : NULL;
        is_changed |= rewritten != NULL;
        steps = abele_program_append(steps, rewritten ? rewritten : abele_program_retain(step));
    }
    abele_program *vertices = ab_set_in_mode(&self->sets, &self->context, set, is_changed);
    return vertices ? abele_program_append(abele_program_named(steps, set->name), vertices)
                    : ab_program_discard(steps);
}

static abele_program *rewrite(rewriter *self, const abele_program *program, size_t depth);

static abele_program *in_place_of(const rewriter *self, abele_program *program)
{
    abele_program *rewritten = facts_of(self, program)->rewritten;
    return abele_program_retain(rewritten ? rewritten : program);
}

static abele_program *rewrite_children(rewriter *self, const abele_program *program, size_t depth)
{
    bool is_changed = false;
    for (size_t c = 0; c < program->children.count; c++)
        is_changed |= rewrite(self, program->children.items[c], depth + 1) != NULL;
    if (!is_changed)
        return NULL;
    abele_program *copy =
        ab_program_create("compile", program->kind, program->tensor_count, program->tensors);
    if (!copy)
        return NULL;
    copy->number = program->number;
    for (size_t c = 0; c < program->cases.count; c++)
        AB_PUSH(&copy->cases, program->cases.items[c]);
    for (size_t c = 0; c < program->children.count; c++)
        copy = ab_program_adopt(copy, in_place_of(self, program->children.items[c]));
    return copy;
}

/* The result belongs to the program's facts. */
static abele_program *rewrite(rewriter *self, const abele_program *program, size_t depth)
{
    facts *own = facts_of(self, program);
    if (own->is_rewritten || ab_error_pending() || !ab_stack_allows_deeper(depth, "a program"))
        return own->rewritten;
    own->is_rewritten = true;
    own->rewritten = program->kind == AB_STEP_KERNEL    ? rewrite_kernel(self, program, own->possible)
                     : program->kind == AB_STEP_EXECUTE ? rewrite_execute(self, program)
                                                        : rewrite_children(self, program, depth);
    if (own->rewritten)
        own->rewritten = abele_program_named(own->rewritten, program->name);
    return own->rewritten;
}

/* Each worker gets a key of its own. */
static bool seed_state(abele_graph *graph, uint64_t seed)
{
    const abele_tensor *state = abele_graph_random_state(graph);
    if (!state)
        return false;
    uint32_t *words = AB_NEW(uint32_t, state->count);
    for (size_t w = 0; w < state->count; w += 4) {
        const uint64_t key = seed + w * UINT64_C(0x9e3779b97f4a7c15);
        words[w + 2] = (uint32_t)key;
        words[w + 3] = (uint32_t)(key >> 32);
    }
    const bool ok = abele_graph_set_initial(graph, state, (abele_values){ABELE_UINT32, state->count, words});
    free(words);
    return ok;
}

bool ab_rewrite_for_float_mode(abele_graph *graph, ab_mode_options options, size_t count,
                               abele_program *const *programs, abele_program **rewritten)
{
    const abele_tensor *mode = abele_graph_add_variable(graph, "floating-point mode", ABELE_UINT32, 0, NULL);
    bool ok = abele_graph_map(graph, mode, 0) &&
              abele_graph_set_initial(graph, mode, ABELE_SCALAR(options.initial)) &&
              (!options.seed || seed_state(graph, options.seed));
    rewriter self = {.context = {graph, mode, 0}, .asked = options.initial};
    ab_programs_walk(count, programs, note_requests, &self);
    ab_programs_walk(count, programs, note_restores, &self);
    self.sets = ab_mode_sets_begin(graph, self.asked);

    unsigned at_start = options.initial;
    for (size_t p = 0; ok && p < count; p++) {
        ok = find_effect(&self, programs[p], 0);
        at_start |= ok ? after(&self, programs[p], 0) : 0;
    }
    for (size_t p = 0; ok && p < count; p++)
        ok = spread(&self, programs[p], at_start, 0);
    for (size_t p = 0; ok && p < count; p++) {
        rewrite(&self, programs[p], 0);
        rewritten[p] = in_place_of(&self, programs[p]);
    }
    for (size_t f = 0; f < self.facts.count; f++)
        abele_program_release(self.facts.items[f].rewritten);
    free(self.facts.items);
    ab_table_free(&self.numbers);
    ab_table_free(&self.saved);
    ab_mode_sets_free(&self.sets);
    return ok && !ab_error_pending();
}
