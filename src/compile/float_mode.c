/* See float_mode.h. First, for each zone, the bits that may be set are carried along the control flow to
 * every step, and from the end of each program to the start of all. Then the tree is copied, with each step
 * that those bits affect replaced by steps that read the mode from a variable. */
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
    /* In one zone after another. */
    size_t zones_done;
    effect effect;
    unsigned arriving;
    bool is_reached;

    size_t zone; /* of a kernel step or a collective, and the bits that may be set there */
    unsigned possible;
    bool is_rewritten;
    abele_program *rewritten; /* NULL if it stays as it is */
} facts;

typedef struct rewriter {
    ab_mode_zones zones;
    size_t zone; /* in hand */
    ab_mode_sets sets;
    ab_table numbers; /* from programs to their facts */
    AB_ARRAY(facts) facts;
    unsigned asked; /* every bit that is set anywhere */
} rewriter;

static bool is_plain(void *context, const abele_program *program, bool is_first_visit)
{
    (void)context, (void)is_first_visit;
    return !ab_is_mode_step(program);
}

bool ab_uses_float_mode(ab_mode_options options, size_t count, abele_program *const *programs)
{
    return options.initial || options.seed || !ab_programs_walk(count, programs, is_plain, NULL);
}

static bool note_requests(void *context, const abele_program *program, bool is_first_visit)
{
    rewriter *self = context;
    if (!is_first_visit || !ab_is_mode_step(program))
        return true;
    self->asked |= ab_mode_change_of(program).to_set;
    if (!program->tensor_count || ab_mode_step_restores_saved(&self->zones, program))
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
    if (*number == AB_ABSENT) {
        const bool computes = program->kind == AB_STEP_COLLECTIVE ||
                              (program->kind == AB_STEP_KERNEL && !ab_is_mode_step(program));
        *number = self->facts.count;
        AB_PUSH(&self->facts, (facts){.zone = computes ? ab_mode_zone_of_step(&self->zones, program) : 0});
    }
    if (self->facts.items[*number].zones_done > self->zone)
        return true;
    if (!ab_stack_allows_deeper(depth, "a program"))
        return false;
    effect whole = {ABELE_FLOAT_MODE_ALL, 0};
    const bool acts = ab_is_mode_step(program) && ab_mode_step_reaches(&self->zones, program, self->zone);
    if (acts && !program->tensor_count)
        whole = (effect){ABELE_FLOAT_MODE_ALL & ~ab_mode_change_of(program).to_clear,
                         ab_mode_change_of(program).to_set};
    else if (acts && ab_program_reads(program, 0))
        whole = (effect){0, self->asked};
    for (size_t c = 0; c < program->children.count; c++) {
        if (!find_effect(self, program->children.items[c], depth + 1))
            return false;
        const effect part = facts_of(self, program->children.items[c])->effect;
        const unsigned kept = runs_children_in_turn(program) ? part.kept : ABELE_FLOAT_MODE_ALL;
        whole = (effect){whole.kept & kept, (whole.added & kept) | part.added};
    }
    facts *own = &self->facts.items[*number];
    *own = (facts){self->zone + 1, whole, .zone = own->zone, .possible = own->possible};
    return true;
}

static bool spread(rewriter *self, const abele_program *program, unsigned possible, size_t depth)
{
    facts *own = facts_of(self, program);
    if (own->is_reached && !(possible & ~own->arriving))
        return true;
    if (!ab_stack_allows_deeper(depth, "a program"))
        return false;
    own->is_reached = true;
    own->arriving |= possible;
    own->possible |= own->zone == self->zone ? possible : 0;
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

static bool analyse_zone(rewriter *self, unsigned at_start, size_t count, abele_program *const *programs)
{
    for (size_t p = 0; p < count; p++) {
        if (!find_effect(self, programs[p], 0))
            return false;
        at_start |= after(self, programs[p], 0);
    }
    for (size_t p = 0; p < count; p++)
        if (!spread(self, programs[p], at_start, 0))
            return false;
    return true;
}

/* ---- Rewriting ---- */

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
    if (ab_is_mode_step(step))
        return ab_mode_step_lower(&self->zones, step, self->asked);
    if (!possible)
        return NULL;
    ab_kernel_details *details = step->details;
    abele_operand *operands = AB_NEW(abele_operand, step->tensor_count + 1);
    for (size_t o = 0; o < step->tensor_count; o++)
        operands[o] =
            (abele_operand){step->tensors[o], (unsigned)details->bytes[details->parameter_bytes + o]};
    const ab_mode_context context =
        ab_mode_in_zone(&self->zones, ab_mode_zone_of_step(&self->zones, step), possible);
    abele_program *steps =
        ab_step_in_mode(&context, &(ab_given_step){details->kernel->name, step->tensor_count, operands,
                                                   details->bytes, details->parameter_bytes});
    free(operands);
    if (steps)
        ab_programs_walk(1, &steps, pass_on_allowance, details);
    return steps;
}

static abele_program *rewrite_collective(const rewriter *self, const abele_program *step, const facts *own)
{
    if (!own->possible)
        return NULL;
    const ab_mode_context context = ab_mode_in_zone(&self->zones, own->zone, own->possible);
    return ab_collective_in_mode(&context, *(const abele_collective *)step->details, step->tensors[0],
                                 step->tensors[1]);
}

/* The steps that a set carries come out of it. */
static abele_program *rewrite_execute(rewriter *self, const abele_program *execute)
{
    const abele_compute_set *set = self->zones.graph->contents->sets.items[execute->index];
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
    abele_program *vertices = ab_set_in_mode(&self->sets, &self->zones, set, is_changed);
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
    own->rewritten = program->kind == AB_STEP_KERNEL       ? rewrite_kernel(self, program, own->possible)
                     : program->kind == AB_STEP_COLLECTIVE ? rewrite_collective(self, program, own)
                     : program->kind == AB_STEP_EXECUTE    ? rewrite_execute(self, program)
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
    rewriter self = {.asked = options.initial};
    bool ok = ab_mode_zones_find(&self.zones, graph, options.initial, count, programs) &&
              (!options.seed || seed_state(graph, options.seed));
    ab_programs_walk(count, programs, note_requests, &self);
    self.sets = ab_mode_sets_begin(graph, self.asked);

    for (; ok && self.zone < self.zones.count; self.zone++)
        ok = analyse_zone(&self, options.initial, count, programs);
    for (size_t p = 0; ok && p < count; p++) {
        rewrite(&self, programs[p], 0);
        rewritten[p] = in_place_of(&self, programs[p]);
    }
    for (size_t f = 0; f < self.facts.count; f++)
        abele_program_release(self.facts.items[f].rewritten);
    free(self.facts.items);
    ab_table_free(&self.numbers);
    ab_mode_zones_free(&self.zones);
    ab_mode_sets_free(&self.sets);
    return ok && !ab_error_pending();
}
