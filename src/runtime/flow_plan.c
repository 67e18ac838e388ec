/* Step tree in, flow plan out, in three passes.
 *
 * 1. Measure how long each step is once its sequences are flattened, children first.
 * 2. Build nodes from the programs down. A sequence is flattened into its parent unless it is both shared and
 *    long, in which case it is planned once, like a function. That keeps the plan linear in the size of the
 *    executable, though the tree that it stands for may be exponential. Equal stretches are one node.
 * 3. Pass frequencies from parents to children, and give the back end the nodes that were reached. The body
 *    of a loop that became one stretch is not among them. */
#include "runtime/flow_plan.h"

#include "base/table.h"
#include "executable/tree.h"

#include <math.h>

/* A shared sequence of at most this many steps is copied into each of its users. */
enum { INLINE_LIMIT = 64 };

/* The guess at a while loop's trip count, and bounds that keep deep nests from reaching zero or infinity. */
static const double while_trips = 16, rarest = 1e-9, commonest = 1e18;

typedef struct step_facts {
    size_t uses;
    size_t length; /* in steps, flattened; 0 if it does nothing */
    ab_flow_node *node;
} step_facts;

typedef struct planner {
    const abele_executable *executable;
    ab_flow_plan *plan;
    step_facts *facts;
    ab_table stretches; /* from steps, followed by repeats, to an index into the plan's nodes */
} planner;

typedef AB_ARRAY(size_t) step_list;

/* A sequence in the making: finished nodes, and after them work that may yet grow. */
typedef struct draft {
    AB_ARRAY(ab_flow_node *) nodes;
    step_list work;
} draft;

static bool is_sequence(const ab_step *step)
{
    return step->kind == AB_STEP_SEQUENCE || (step->kind == AB_STEP_REPEAT && step->number == 1);
}

static bool is_inlined(const planner *self, size_t index)
{
    const step_facts *facts = &self->facts[index];
    return is_sequence(&self->executable->steps.items[index]) &&
           (facts->uses == 1 || facts->length <= INLINE_LIMIT);
}

static void measure(planner *self)
{
    const abele_executable *executable = self->executable;
    for (size_t i = 0; i < executable->steps.count; i++)
        for (size_t j = 0; j < executable->steps.items[i].child_count; j++)
            self->facts[executable->steps.items[i].children[j]].uses++;
    for (size_t i = 0; i < executable->programs.count; i++)
        self->facts[executable->programs.items[i]].uses++;

    for (size_t i = 0; i < executable->steps.count; i++) {
        const ab_step *step = &executable->steps.items[i];
        size_t inner = 0;
        for (size_t j = 0; j < step->child_count; j++) {
            const size_t length = self->facts[step->children[j]].length;
            inner += is_inlined(self, step->children[j]) ? length : length > 0;
        }
        if (is_sequence(step))
            self->facts[i].length = inner;
        else if (step->kind == AB_STEP_REPEAT)
            self->facts[i].length = step->number > 0 && inner > 0;
        else if (step->kind == AB_STEP_IF || step->kind == AB_STEP_SWITCH)
            self->facts[i].length = inner > 0;
        else
            self->facts[i].length = 1;
    }
}

/* ---- Building nodes ---- */

static ab_flow_node *plan_step(planner *self, size_t index);

static ab_flow_node *add_node(planner *self, ab_flow_node node)
{
    ab_flow_node *kept = AB_ARENA_COPY(&self->plan->arena, &node, 1);
    AB_PUSH(&self->plan->nodes, kept);
    return kept;
}

/* The node that runs `steps` `repeats` times. Leaves the list empty. */
static ab_flow_node *intern_stretch(planner *self, step_list *steps, uint64_t repeats)
{
    const size_t count = steps->count;
    AB_PUSH(steps, repeats);
    size_t *known = ab_table_slot(&self->stretches, steps->items, steps->count * sizeof *steps->items);
    steps->count = 0;
    if (*known != AB_ABSENT)
        return self->plan->nodes.items[*known];
    *known = self->plan->nodes.count;
    const ab_stretch stretch = {count, AB_ARENA_COPY(&self->plan->arena, steps->items, count), repeats, 0};
    return add_node(self, (ab_flow_node){.kind = AB_FLOW_WORK, .stretch = stretch});
}

static void end_stretch(planner *self, draft *sequence)
{
    if (sequence->work.count > 0)
        AB_PUSH(&sequence->nodes, intern_stretch(self, &sequence->work, 1));
}

/* Appends a step that is work, or the contents of a sequence. */
static void flatten(planner *self, draft *sequence, size_t index)
{
    const ab_step *step = &self->executable->steps.items[index];
    if (ab_step_is_work(step))
        AB_PUSH(&sequence->work, index);
    for (size_t i = 0; i < step->child_count; i++) {
        const size_t child = step->children[i];
        if (self->facts[child].length == 0)
            continue;
        if (ab_step_is_work(&self->executable->steps.items[child]) || is_inlined(self, child)) {
            flatten(self, sequence, child);
        } else {
            end_stretch(self, sequence);
            AB_PUSH(&sequence->nodes, plan_step(self, child));
        }
    }
}

static ab_flow_node *plan_sequence(planner *self, size_t index)
{
    draft sequence = {0};
    flatten(self, &sequence, index);
    end_stretch(self, &sequence);
    const size_t count = sequence.nodes.count;
    ab_flow_node **nodes = AB_ARENA_COPY(&self->plan->arena, sequence.nodes.items, count);
    free(sequence.nodes.items);
    free(sequence.work.items);
    return count == 1
               ? nodes[0]
               : add_node(self,
                          (ab_flow_node){.kind = AB_FLOW_SEQUENCE, .child_count = count, .children = nodes});
}

/* The stretch that is a loop around `body`, or NULL if there is no such thing. */
static ab_flow_node *fold_repeat(planner *self, const ab_flow_node *body, uint64_t count)
{
    uint64_t repeats;
    if (body->kind != AB_FLOW_WORK || __builtin_mul_overflow(body->stretch.repeats, count, &repeats))
        return NULL;
    step_list steps = {0};
    for (size_t i = 0; i < body->stretch.step_count; i++)
        AB_PUSH(&steps, body->stretch.steps[i]);
    ab_flow_node *loop = intern_stretch(self, &steps, repeats);
    free(steps.items);
    return loop;
}

static ab_flow_node *plan_control(planner *self, const ab_step *step)
{
    ab_flow_node **children = AB_ARENA_NEW(&self->plan->arena, ab_flow_node *, step->child_count);
    for (size_t i = 0; i < step->child_count; i++)
        children[i] = plan_step(self, step->children[i]);
    ab_flow_node *loop = step->kind == AB_STEP_REPEAT ? fold_repeat(self, children[0], step->number) : NULL;
    return loop ? loop
                : add_node(self, (ab_flow_node){.kind = AB_FLOW_STEP,
                                                .step = step,
                                                .child_count = step->child_count,
                                                .children = children});
}

static ab_flow_node *plan_step(planner *self, size_t index)
{
    const ab_step *step = &self->executable->steps.items[index];
    step_facts *facts = &self->facts[index];
    if (facts->length > 0 && !facts->node)
        facts->node = ab_step_is_work(step) || is_sequence(step) ? plan_sequence(self, index)
                                                                 : plan_control(self, step);
    return facts->node;
}

/* ---- Handing over ---- */

/* How often each child runs when the node runs once. */
static double child_frequency(const ab_flow_node *node)
{
    switch (node->step ? node->step->kind : AB_STEP_SEQUENCE) {
    case AB_STEP_REPEAT:
        return (double)node->step->number;
    case AB_STEP_WHILE:
        return while_trips;
    case AB_STEP_IF:
    case AB_STEP_SWITCH:
        return 1 / (double)node->child_count;
    default:
        return 1;
    }
}

static void add_frequency(ab_flow_node *node, double frequency)
{
    if (node)
        node->stretch.frequency = fmin(node->stretch.frequency + fmax(frequency, rarest), commonest);
}

static void keep_reached_nodes(ab_flow_plan *plan, size_t program_count)
{
    for (size_t i = 0; i < program_count; i++)
        add_frequency(plan->programs[i], 1);
    for (size_t i = plan->nodes.count; i-- > 0;) {
        const ab_flow_node *node = plan->nodes.items[i];
        for (size_t j = 0; j < node->child_count && node->stretch.frequency > 0; j++)
            add_frequency(node->children[j], node->stretch.frequency * child_frequency(node));
    }

    size_t kept = 0;
    for (size_t i = 0; i < plan->nodes.count; i++)
        if (plan->nodes.items[i]->stretch.frequency > 0)
            plan->nodes.items[kept++] = plan->nodes.items[i];
    plan->nodes.count = kept;
}

static bool hand_over(ab_flow_node *node, ab_backend *backend, ab_arena *arena)
{
    if (node->kind == AB_FLOW_WORK) {
        node->work = backend->plan_work(backend, &node->stretch);
        return node->work != NULL;
    }
    const size_t view_count = node->step ? node->step->view_count : 0;
    node->ports = AB_ARENA_NEW(arena, ab_port, view_count);
    for (size_t i = 0; i < view_count; i++)
        if (!ab_port_plan(&node->ports[i], backend, node->step, &node->step->views[i]))
            return false;
    return true;
}

void ab_flow_plan_outline(ab_flow_plan *plan, const abele_executable *executable)
{
    *plan = (ab_flow_plan){0};
    planner self = {
        .executable = executable, .plan = plan, .facts = AB_NEW(step_facts, executable->steps.count)};
    measure(&self);
    plan->programs = AB_ARENA_NEW(&plan->arena, ab_flow_node *, executable->programs.count);
    for (size_t i = 0; i < executable->programs.count; i++)
        plan->programs[i] = plan_step(&self, executable->programs.items[i]);
    ab_table_free(&self.stretches);
    free(self.facts);
    keep_reached_nodes(plan, executable->programs.count);
}

bool ab_flow_plan_build(ab_flow_plan *plan, const abele_executable *executable, ab_backend *backend)
{
    ab_flow_plan_outline(plan, executable);
    for (size_t i = 0; i < plan->nodes.count; i++)
        if (!hand_over(plan->nodes.items[i], backend, &plan->arena))
            return false;
    return true;
}

void ab_flow_plan_free(ab_flow_plan *plan)
{
    free(plan->nodes.items);
    ab_arena_free(&plan->arena);
}
