/* Stores variables interleaved by lane, or by block, where the steps that use them most gain from it.
 *
 * The variables that one field of a family reaches are laid out together. A layout is worth what it saves
 * that family and others in gathering, less what it costs to refresh its ghosts and to convert for every
 * other step and for the host. Families and the layouts that they use then stand or fall together, against
 * the best that those families could do with the variables left alone. layout_rewrite.c says why the program
 * is the same. */
#include "base/log.h"
#include "executable/footprint.h"
#include "optimise/layout_homes.h"
#include "optimise/layout_rewrite.h"

#include <assert.h>
#include <math.h>

/* How a step other than gangs reaches a variable that has been laid out anew. */
typedef enum reach {
    EXCHANGED, /* copied or mapped to another such variable, whole vectors at a time */
    CONVERTED, /* copied to or from row-major memory */
    GATHERED,  /* element by element, for a kernel or a plain vertex */
    REACH_COUNT
} reach;

/* Starting the copies of a halo's sides and corners. */
static const double halo_pieces_ns = 50;

/* Planning a block, spread over as many runs as it takes to repay a compilation. */
static const double block_ns = 4;

/* The memory that layouts may add beyond AB_MOST_GROWTH, which is for small programs. */
static const double free_bytes = 1 << 20;

/* What steps other than gangs do with a variable, in one run of each program. */
typedef struct traffic {
    double elements[REACH_COUNT];
    double touches;        /* how many times over they refer to all of it */
    double largest_gather; /* elements that one would need a copy of at once */
    const char *obstacle;  /* why it must stay as it is, or NULL */
    bool is_wanted;        /* some gangs would have it laid out */
} traffic;

typedef struct offer {
    ab_layout layout;
    double gain_ns, added_bytes;
    bool is_taken;
} offer;

typedef struct chooser {
    ab_optimised *program;
    traffic *traffic; /* by variable */
    AB_ARRAY(offer) offers;
    double spare_bytes;

    /* Of the work in hand. */
    double frequency, gathered;
    reach reach;
} chooser;

/* Sets that are numbered from 0, each of which is at first its own parent. */
static size_t *new_forest(size_t count)
{
    size_t *parents = AB_NEW(size_t, count);
    for (size_t i = 0; i < count; i++)
        parents[i] = i;
    return parents;
}

static size_t root_of(size_t *parents, size_t i)
{
    while (parents[i] != i)
        i = parents[i] = parents[parents[i]];
    return i;
}

/* ---- What gangs want ---- */

static bool wants_layout(const ab_family_plan *plan, size_t field)
{
    return plan->gangs && plan->elements[field] > 0 && !plan->is_shared[field];
}

/* Joins the variables that a field's members mainly lie in, and returns one of them. */
static size_t join_variables(chooser *self, const ab_family_plan *plan, size_t field, size_t *parents)
{
    size_t first = AB_ABSENT;
    for (size_t m = 0; m < plan->family->member_count; m++) {
        const ab_block *block = ab_main_block(&ab_member_field(self->program, plan, m, field)->view);
        if (!block)
            continue;
        first = first == AB_ABSENT ? block->variable : first;
        parents[root_of(parents, block->variable)] = root_of(parents, first);
        self->traffic[block->variable].is_wanted = true;
    }
    return first;
}

static int compare_uses(const void *a, const void *b)
{
    const ab_layout_use *x = a, *y = b;
    const double p = x->plan->runs * ab_use_elements(x), q = y->plan->runs * ab_use_elements(y);
    if (p != q)
        return AB_COMPARE(q, p);
    return x->plan != y->plan ? AB_COMPARE(x->plan, y->plan) : AB_COMPARE(x->field, y->field);
}

static void make_offers(chooser *self)
{
    const abele_executable *executable = &self->program->executable;
    ab_family_plan *plans = self->program->plans->list.items;
    size_t *parents = new_forest(executable->variables.count),
           *offer_of = AB_NEW(size_t, executable->variables.count);
    AB_ARRAY(ab_layout_use) uses = {0};
    ab_step_list firsts = {0};
    for (ab_family_plan *plan = plans; plan < plans + self->program->plans->list.count; plan++)
        for (size_t f = 0; f < plan->type->field_count; f++)
            if (wants_layout(plan, f)) {
                AB_PUSH(&uses, (ab_layout_use){plan, .field = f});
                AB_PUSH(&firsts, join_variables(self, plan, f, parents));
            }
    for (size_t u = 0; u < uses.count; u++) {
        size_t *number = &offer_of[root_of(parents, firsts.items[u])];
        if (!*number) {
            AB_PUSH(&self->offers, (offer){0});
            *number = self->offers.count;
        }
        AB_PUSH(&self->offers.items[*number - 1].layout.uses, uses.items[u]);
    }
    for (uint32_t v = 0; v < executable->variables.count; v++)
        if (self->traffic[v].is_wanted) {
            assert(self->offers.items);
            ab_layout *layout = &self->offers.items[offer_of[root_of(parents, v)] - 1].layout;
            AB_PUSH(&layout->variables, v);
            layout->element_count += executable->variables.items[v].count;
        }
    for (offer *at = self->offers.items; at < self->offers.items + self->offers.count; at++) {
        AB_SORT(at->layout.uses.items, at->layout.uses.count, compare_uses);
        at->layout.width = at->layout.uses.items->plan->width;
    }
    free(firsts.items);
    free(uses.items);
    free(offer_of);
    free(parents);
}

/* ---- What all else does ---- */

static bool note_block(void *context, const ab_block *block, ab_use use)
{
    chooser *self = context;
    traffic *seen = &self->traffic[block->variable];
    if (!seen->is_wanted || use == AB_USE_DISCARD)
        return true;
    const double count = (double)ab_block_count(block);
    seen->elements[self->reach] +=
        self->frequency * count * (use == AB_USE_UPDATE || use == AB_USE_OUTPUT ? 2 : 1);
    seen->touches += count / (double)self->program->executable.variables.items[block->variable].count;
    seen->largest_gather = fmax(seen->largest_gather, self->gathered);
    return true;
}

static void note_view(chooser *self, const ab_view *view, ab_use use, reach how, bool is_whole)
{
    self->reach = how;
    self->gathered = is_whole ? (double)view->count : 0;
    ab_view_footprint(view, use, note_block, self);
}

static void pin(chooser *self, const ab_view *view, const char *obstacle)
{
    for (size_t b = 0; b < view->block_count; b++)
        self->traffic[view->blocks[b].variable].obstacle = obstacle;
}

static void note_family(chooser *self, uint32_t set, const ab_family *family, const ab_family_plan *plan)
{
    const abele_executable *executable = &self->program->executable;
    const ab_vertex_type *type = &executable->vertex_types.items[family->type];
    for (size_t m = 0; m < family->member_count; m++) {
        const ab_vertex *vertex = &executable->sets.items[set].vertices[family->members[m]];
        for (size_t f = 0; f < type->field_count; f++) {
            const ab_view *view = &vertex->fields[f].view;
            if (vertex->fields[f].binding == AB_BIND_SHARED)
                pin(self, view, "a vertex sees writes to it through another field");
            else if (type->keeps_pointers || type->traits & AB_TRAIT_GLOBALS)
                pin(self, view, "a vertex may keep a pointer into it");
            else if (plan && plan->is_shared[f])
                pin(self, view, "all lanes of a gang read the same part of it");
            else if (!plan && view->count > 1)
                note_view(self, view, ab_field_use(type, vertex, f), GATHERED, true);
        }
    }
}

static void note_set(chooser *self, uint32_t set)
{
    const ab_family_plans *plans = self->program->plans;
    const ab_families families = self->program->families[set];
    for (const ab_family *family = families.items; family < families.items + families.count; family++) {
        const ab_family_plan *plan = NULL;
        for (size_t p = 0; p < plans->list.count && !plan; p++)
            plan = plans->list.items[p].family == family && plans->list.items[p].gangs ? &plans->list.items[p]
                                                                                       : NULL;
        note_family(self, set, family, plan);
    }
}

/* A pointwise kernel runs in the order of storage, which suits all its operands only if all are laid out
 * alike. */
static void note_kernel(chooser *self, const ab_kernel_step *kernel, bool is_pointwise)
{
    const ab_kernel_operand *end = kernel->operands + kernel->operand_count;
    bool are_alike = is_pointwise;
    for (const ab_kernel_operand *operand = kernel->operands; operand < end && are_alike; operand++) {
        const ab_block *block = ab_main_block(&operand->view);
        int64_t lowest = 0, highest = 0;
        if (block)
            ab_block_bounds(block, &lowest, &highest);
        are_alike = lowest == highest || self->traffic[block->variable].is_wanted;
    }
    for (const ab_kernel_operand *operand = kernel->operands; operand < end; operand++)
        note_view(self, &operand->view, ab_operand_use(operand->use), are_alike ? EXCHANGED : GATHERED,
                  !is_pointwise);
}

static void note_step(chooser *self, size_t number)
{
    const ab_step *step = ab_step_at(self->program, number);
    if (step->kind == AB_STEP_EXECUTE)
        note_set(self, step->index);
    if (step->kind == AB_STEP_KERNEL)
        note_kernel(self, step->kernel, self->program->notes.items[number].is_pointwise);
    for (size_t m = 0; step->kind == AB_STEP_COPY && m < step->move_count; m++) {
        const ab_move *move = &step->moves[m];
        self->gathered = 0;
        self->reach =
            self->traffic[move->source.variable].is_wanted && self->traffic[move->destination].is_wanted
                ? EXCHANGED
                : CONVERTED;
        ab_move_footprint(move, note_block, self);
    }
}

static void note_traffic(chooser *self)
{
    const abele_executable *executable = &self->program->executable;
    double *frequencies = AB_NEW(double, executable->steps.count);
    for (size_t n = 0; n < self->program->outline.nodes.count; n++) {
        const ab_flow_node *node = self->program->outline.nodes.items[n];
        for (size_t s = 0; s < node->stretch.step_count; s++)
            frequencies[node->stretch.steps[s]] += node->stretch.frequency * (double)node->stretch.repeats;
        self->frequency = node->stretch.frequency;
        for (size_t v = 0; node->step && v < node->step->view_count; v++)
            note_view(self, &node->step->views[v], AB_USE_READ, CONVERTED, false);
    }
    for (size_t s = 0; s < executable->steps.count; s++) {
        self->frequency = frequencies[s];
        if (frequencies[s] > 0)
            note_step(self, s);
    }
    free(frequencies);

    /* Many handles are for setting up and for looking in now and then. */
    self->frequency = 0.25;
    for (size_t h = 0; h < executable->host_reads.count; h++)
        note_view(self, &executable->host_reads.items[h].view, AB_USE_READ, CONVERTED, false);
    for (size_t h = 0; h < executable->host_writes.count; h++)
        note_view(self, &executable->host_writes.items[h].view, AB_USE_READ, CONVERTED, false);
}

/* ---- One layout ---- */

static const ab_variable *first_variable(const chooser *self, const ab_layout *layout)
{
    return &self->program->executable.variables.items[*layout->variables.items];
}

static ab_phrase phrase_of(const chooser *self, const ab_layout *layout)
{
    const char *name = first_variable(self, layout)->name;
    return layout->variables.count == 1
               ? ab_phrase_of("'%s'", name)
               : ab_phrase_of("'%s' with %zu more", name, layout->variables.count - 1);
}

static void decline(const chooser *self, offer *declined, const char *reason)
{
    ab_log(AB_LOG_INFO, "%s stays row-major: %s", phrase_of(self, &declined->layout).text, reason);
    declined->is_taken = false;
    ab_layout_clear(&declined->layout);
}

/* The traffic of all the layout's variables; `touches` are those of the average element. */
static traffic traffic_of(const chooser *self, const ab_layout *layout)
{
    traffic total = {0};
    for (size_t v = 0; v < layout->variables.count; v++) {
        const traffic *own = &self->traffic[layout->variables.items[v]];
        const ab_variable *variable = &self->program->executable.variables.items[layout->variables.items[v]];
        for (size_t a = 0; a < REACH_COUNT; a++)
            total.elements[a] += own->elements[a];
        total.touches += own->touches * (double)variable->count / (double)layout->element_count;
        total.largest_gather = fmax(total.largest_gather, own->largest_gather);
        total.obstacle = own->obstacle ? own->obstacle : total.obstacle;
    }
    return total;
}

static bool has_unequal_lanes(const ab_layout_use *use)
{
    const ab_gang_field *field = &use->plan->shapes->fields[use->field];
    return field->size.spread == AB_SPREAD_PER_LANE || field->row_size.spread == AB_SPREAD_PER_LANE;
}

/* What the layout would add to the other steps and to the host's copies. The figures are nanoseconds for each
 * element: lanes of unequal sizes cannot be transposed together, and those that lie far apart are many
 * streams. */
static double others_ns(const ab_layout *layout, const traffic *others)
{
    const double *elements = others->elements;
    if (layout->width == 1)
        return AB_VECTOR_COPY_NS * (elements[CONVERTED] + 2 * elements[GATHERED]);
    const ab_layout_use *first = layout->uses.items;
    const double converted = has_unequal_lanes(first) ? 1.3 : first->plan->has_halos ? 0.45 : 0.2;
    return 0.03 * elements[EXCHANGED] + converted * elements[CONVERTED] +
           fmax(converted, AB_STRIDED_NS) * elements[GATHERED];
}

/* What a use would spend on gathering in one step. */
static double gather_ns_after(const chooser *self, const ab_layout *layout, const ab_layout_use *use)
{
    const double moved = ab_use_elements(use) * (ab_plan_writes(use->plan, use->field) ? 2 : 1);
    if (use->is_in_place)
        return 0;
    if (layout->width == 1)
        return fmax(ab_row_major_ns(self->program, use->plan, use->field), moved * AB_VECTOR_COPY_NS);
    if (!use->is_served)
        return moved * AB_STRIDED_NS;
    const double halos = fmax(ab_use_elements(use) - (double)layout->element_count, 0);
    return moved * AB_VECTOR_COPY_NS + use->strays * halos * AB_STRIDED_NS +
           (halos > 0
                ? halo_pieces_ns * (double)use->plan->gang_count * (1 + use->strays * (layout->width - 1))
                : 0);
}

static double gain_of(const chooser *self, const ab_layout *layout, const traffic *others)
{
    double held = 0, writes = 0, gain = 0;
    for (size_t h = 0; h < layout->holdings.count; h++)
        held += (double)ab_block_count(&layout->holdings.items[h].source);
    for (const ab_layout_use *use = layout->uses.items; use < layout->uses.items + layout->uses.count;
         use++) {
        gain += use->plan->runs *
                (ab_row_major_ns(self->program, use->plan, use->field) - gather_ns_after(self, layout, use));
        if (ab_plan_writes(use->plan, use->field))
            writes += use->plan->runs * ab_use_elements(use) / (double)layout->element_count;
    }
    return gain - AB_GHOST_NS(layout->width) * writes * fmax(held - (double)layout->element_count, 0) -
           others_ns(layout, others) - block_ns * (double)layout->holdings.count * (1 + others->touches);
}

static double added_bytes_of(const chooser *self, const ab_layout *layout)
{
    double count = 0;
    for (size_t p = 0; p < layout->panels.count; p++)
        count += (double)layout->panels.items[p].count;
    return (count - (double)layout->element_count) *
           (double)abele_type_size(first_variable(self, layout)->type);
}

/* The back end writes the other kinds itself, and would leave their ghosts behind. */
static bool holds_ordinary_variables(const chooser *self, const ab_layout *layout)
{
    for (size_t h = 0; h < layout->holdings.count; h++) {
        const ab_variable_kind kind =
            self->program->executable.variables.items[layout->holdings.items[h].source.variable].kind;
        if (kind == AB_VARIABLE_REPLICA_INDEX || kind == AB_VARIABLE_RANDOM_STATE)
            return false;
    }
    return true;
}

/* Halos in panels serve a gang only if what is written inside them still has contiguous rows. */
static bool may_hold_halos(const chooser *self, const ab_layout *layout, double allowance)
{
    const ab_layout_use *uses = layout->uses.items, *end = uses + layout->uses.count;
    double largest = 0;
    for (const ab_layout_use *use = uses; use < end; use++)
        largest = fmax(largest, ab_use_elements(use));
    for (const ab_layout_use *use = uses; use < end; use++)
        if (ab_plan_writes(use->plan, use->field) && use->plan->runs * 8 >= uses->plan->runs &&
            ab_use_elements(use) < largest && use->plan->type->fields[use->field].form != ABELE_FORM_ROWS &&
            ab_plain_gather_ns(self->program, use->plan, use->field) > 0)
            return false;
    return (largest - (double)layout->element_count) *
               (double)abele_type_size(first_variable(self, layout)->type) <=
           allowance;
}

/* The most that any layout could save. */
static double most_gain(const chooser *self, const ab_layout *layout)
{
    double gain = 0;
    for (const ab_layout_use *use = layout->uses.items; use < layout->uses.items + layout->uses.count; use++)
        gain += use->plan->runs * ab_row_major_ns(self->program, use->plan, use->field);
    return gain;
}

/* Makes the panels of the first sort that fits in `allowance` more bytes, if any does. */
static bool make_panels(const chooser *self, ab_layout *layout, double allowance)
{
    if (ab_layout_as_array(self->program, layout) && added_bytes_of(self, layout) <= allowance)
        return true;
    ab_layout_clear(layout);
    if (may_hold_halos(self, layout, allowance)) {
        ab_layout_by_gang(self->program, layout, true);
        if (added_bytes_of(self, layout) <= allowance)
            return true;
        ab_layout_clear(layout);
    }
    ab_layout_by_gang(self->program, layout, false);
    return added_bytes_of(self, layout) <= allowance;
}

static void consider(chooser *self, offer *made)
{
    ab_layout *layout = &made->layout;
    const bool is_eager = self->program->aim.is_eager;
    const traffic others = traffic_of(self, layout);
    if (most_gain(self, layout) == 0)
        return;
    /* Each may grow by its own share, and the spare bytes go to those who come first. */
    const double size = (double)abele_type_size(first_variable(self, layout)->type),
                 share = AB_MOST_GROWTH * size * (double)layout->element_count,
                 allowance = share + self->spare_bytes - size * others.largest_gather;
    if (others.obstacle)
        return decline(self, made, others.obstacle);
    if (!is_eager && others_ns(layout, &others) >= most_gain(self, layout))
        return decline(self, made,
                       "converting it for other steps and for the host would cost more than it saves");
    if (allowance < 0 || !make_panels(self, layout, allowance))
        return decline(self, made, "it would take too much more memory");
    if (!holds_ordinary_variables(self, layout))
        return decline(self, made, "its fields take in the replica's index or the random state");
    made->gain_ns = gain_of(self, layout, &others);
    if (!is_eager && made->gain_ns <= 0)
        return decline(self, made, "its ghosts and conversions would cost more than it saves");
    if (!ab_layout_find_homes(&self->program->executable, layout))
        return decline(self, made, "it would be in too many pieces");
    made->added_bytes = added_bytes_of(self, layout);
    if (made->added_bytes > allowance)
        return decline(self, made, "it would take too much more memory");
    self->spare_bytes -= fmax(made->added_bytes - share, 0);
    made->is_taken = true;
}

/* ---- All together ---- */

static size_t number_of(const chooser *self, const ab_layout_use *use)
{
    return (size_t)(use->plan - self->program->plans->list.items);
}

/* A layout cannot be undone once runs show better, so it has to win by as much as its guesses may be out.
 * Those for gangs that still gather some field are the roughest. */
static double most_share_of_time(const ab_layout *layout, bool still_gathers)
{
    return layout->width > 1 && still_gathers ? 0.8 : 0.95;
}

static void weigh_together(chooser *self)
{
    const ab_family_plan *plans = self->program->plans->list.items;
    const size_t count = self->program->plans->list.count;
    offer *offers = self->offers.items, *end = offers + self->offers.count;
    size_t *parents = new_forest(count);
    for (const offer *at = offers; at < end; at++)
        for (size_t u = 1; at->is_taken && u < at->layout.uses.count; u++)
            parents[root_of(parents, number_of(self, &at->layout.uses.items[u]))] =
                root_of(parents, number_of(self, at->layout.uses.items));

    double *with = AB_NEW(double, count), *without = AB_NEW(double, count);
    for (size_t p = 0; p < count; p++) {
        const double in_gangs = ab_gang_step_ns(self->program, &plans[p]);
        with[root_of(parents, p)] += plans[p].runs * in_gangs;
        without[root_of(parents, p)] +=
            plans[p].runs * fmin(in_gangs, ab_plain_step_ns(self->program, &plans[p]));
    }
    bool *still_gathers = AB_NEW(bool, count);
    for (const offer *at = offers; at < end; at++) {
        const size_t root = root_of(parents, number_of(self, at->layout.uses.items));
        with[root] -= at->is_taken ? at->gain_ns : 0;
        still_gathers[root] |= !at->is_taken;
    }
    for (offer *at = offers; at < end; at++) {
        const size_t root = root_of(parents, number_of(self, at->layout.uses.items));
        const ab_phrase times =
            ab_phrase_of("its vertices would take about %.2f ms in a run, against %.2f ms", with[root] * 1e-6,
                         without[root] * 1e-6);
        if (at->is_taken && !self->program->aim.is_eager &&
            with[root] > most_share_of_time(&at->layout, still_gathers[root]) * without[root])
            decline(self, at, ab_phrase_of("%s, which is too little gain", times.text).text);
        else if (at->is_taken)
            ab_log(AB_LOG_INFO, "%s is stored %s, in %zu panels and %.0f more bytes: %s",
                   phrase_of(self, &at->layout).text,
                   at->layout.width > 1 ? "interleaved by lane" : "by block", at->layout.panels.count,
                   at->added_bytes, times.text);
    }
    free(still_gathers);
    free(without);
    free(with);
    free(parents);
}

static bool may_gain_by_block(const ab_optimised *program)
{
    for (size_t p = 0; p < program->plans->list.count; p++) {
        const ab_family_plan *plan = &program->plans->list.items[p];
        if (plan->width == 1 && ab_plain_step_ns(program, plan) > plan->plain_ns)
            return true;
    }
    return false;
}

static void free_layout(ab_layout *layout)
{
    free(layout->variables.items);
    free(layout->uses.items);
    free(layout->panels.items);
    free(layout->holdings.items);
    free(layout->claims.items);
    free(layout->homes.items);
    ab_arena_free(&layout->arena);
}

void ab_choose_layouts(ab_optimised *program)
{
    if (!program->plans || program->plans->list.count == 0)
        return;
    if (may_gain_by_block(program))
        ab_form_gangs(program, 1);
    chooser self = {program, AB_NEW(traffic, program->executable.variables.count), .spare_bytes = free_bytes};
    make_offers(&self);
    if (self.offers.count)
        note_traffic(&self);
    for (size_t o = 0; o < self.offers.count; o++)
        consider(&self, &self.offers.items[o]);
    weigh_together(&self);

    AB_ARRAY(ab_layout *) taken = {0};
    for (offer *at = self.offers.items; at < self.offers.items + self.offers.count; at++) {
        if (at->is_taken)
            AB_PUSH(&taken, &at->layout);
        for (size_t u = 0; at->is_taken && u < at->layout.uses.count; u++) {
            const ab_family_plan *plan = at->layout.uses.items[u].plan;
            plan->family->is_interleaved |= at->layout.width > 1 && plan->width > 1;
        }
    }
    if (taken.count)
        ab_apply_layouts(program, taken.count, taken.items);
    for (size_t o = 0; o < self.offers.count; o++)
        free_layout(&self.offers.items[o].layout);
    free(taken.items);
    free(self.offers.items);
    free(self.traffic);
}
