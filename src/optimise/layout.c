/* Stores variables interleaved by lane, or by block, where the steps that use them most gain from it.
 *
 * The variables that one field of a family reaches are laid out together. A layout is worth what it saves
 * that family and others in gathering, less what it costs to refresh its ghosts and to convert for every
 * other step and for the host. Families and the layouts that they use then stand or fall together, against
 * the best that those families could do with the variables left alone. layout_rewrite.c says why the program
 * is the same. */
#include "base/log.h"
#include "optimise/layout_costs.h"
#include "optimise/layout_homes.h"
#include "optimise/layout_padding.h"
#include "optimise/layout_rewrite.h"
#include "optimise/panels_array.h"
#include "optimise/panels_by_gang.h"

#include <assert.h>
#include <math.h>

/* The memory that layouts may add beyond AB_FREE_GROWTH, which is for small programs. */
static const double free_bytes = 1 << 20;

typedef struct offer {
    ab_layout layout;
    double gain_ns, added_bytes;
    bool is_taken;
} offer;

typedef struct chooser {
    ab_optimised *program;
    ab_traffic *traffic; /* by variable */
    AB_ARRAY(offer) offers;
    double spare_bytes;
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

/* What panels are judged against. */
typedef struct terms {
    ab_traffic others;
    double element_bytes, bytes; /* of the variables */
    double allowance;            /* the bytes that may be added with no surcharge */
    double row_major_ns, most_gain_ns;
} terms;

static double priced_ns(const terms *given, double gain_ns, double added_bytes)
{
    return (given->row_major_ns - gain_ns) *
           ab_growth_surcharge((added_bytes - given->allowance) / given->bytes);
}

/* Halos in panels serve a gang only if what is written inside them still has contiguous rows. */
static bool may_hold_halos(const chooser *self, const ab_layout *layout, const terms *given, double rival_ns)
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
    const double added = largest * given->element_bytes - given->bytes;
    return added <= given->allowance || priced_ns(given, given->most_gain_ns, added) < rival_ns;
}

/* The quickest first. */
typedef enum panel_sort { AS_ARRAY, WITH_HALOS, WITHOUT_HALOS, NO_SORT } panel_sort;

static bool make_sort(const chooser *self, ab_layout *layout, panel_sort sort)
{
    ab_layout_clear(layout);
    if (sort == AS_ARRAY)
        return ab_layout_as_array(self->program, layout);
    ab_layout_by_gang(self->program, layout, sort == WITH_HALOS);
    return true;
}

/* Makes the panels of the first sort that keeps within the allowance, unless an earlier one is worth its
 * surcharge. */
static bool make_panels(const chooser *self, ab_layout *layout, const terms *given)
{
    panel_sort best = NO_SORT;
    double least_ns = given->row_major_ns;
    for (panel_sort sort = AS_ARRAY; sort < NO_SORT; sort++) {
        if ((sort == WITH_HALOS && !may_hold_halos(self, layout, given, least_ns)) ||
            !make_sort(self, layout, sort))
            continue;
        const double added = added_bytes_of(self, layout),
                     ns = priced_ns(given, ab_layout_gain_ns(self->program, layout, &given->others), added);
        if (added <= given->allowance && (best == NO_SORT || ns < least_ns))
            return true;
        if (added <= given->allowance)
            break;
        if (ns < least_ns) {
            best = sort;
            least_ns = ns;
        }
    }
    return best != NO_SORT && make_sort(self, layout, best);
}

static terms terms_for(const chooser *self, const ab_layout *layout)
{
    const double size = (double)abele_type_size(first_variable(self, layout)->type);
    terms found = {ab_traffic_of_layout(self->program, self->traffic, layout), size,
                   size * (double)layout->element_count,
                   .row_major_ns = ab_layout_row_major_ns(self->program, layout),
                   .most_gain_ns = ab_layout_most_gain_ns(self->program, layout)};
    /* Each may grow by its own share, and the spare bytes go to those who come first. */
    found.allowance = AB_FREE_GROWTH * found.bytes + self->spare_bytes - size * found.others.largest_gather;
    return found;
}

static void consider(chooser *self, offer *made)
{
    ab_layout *layout = &made->layout;
    const bool is_eager = self->program->aim.is_eager;
    const terms given = terms_for(self, layout);
    if (given.most_gain_ns == 0)
        return;
    if (given.others.obstacle)
        return decline(self, made, given.others.obstacle);
    if (!is_eager && ab_layout_others_ns(layout, &given.others) >= given.most_gain_ns)
        return decline(self, made,
                       "converting it for other steps and for the host would cost more than it saves");
    if (given.allowance < 0 || !make_panels(self, layout, &given))
        return decline(self, made, "it would take too much more memory");
    if (!holds_ordinary_variables(self, layout))
        return decline(self, made, "its fields take in the replica's index or the random state");
    made->gain_ns = ab_layout_gain_ns(self->program, layout, &given.others);
    if (!is_eager && made->gain_ns <= 0)
        return decline(self, made, "its ghosts and conversions would cost more than it saves");
    if (!ab_layout_find_homes(&self->program->executable, layout))
        return decline(self, made, "it would be in too many pieces");
    made->added_bytes = added_bytes_of(self, layout);
    if (made->added_bytes > given.allowance &&
        priced_ns(&given, made->gain_ns, made->added_bytes) >= given.row_major_ns)
        return decline(self, made, "it would take too much more memory");
    self->spare_bytes -= fmin(fmax(made->added_bytes - AB_FREE_GROWTH * given.bytes, 0), self->spare_bytes);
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
    chooser self = {program, AB_NEW(ab_traffic, program->executable.variables.count),
                    .spare_bytes = free_bytes};
    make_offers(&self);
    if (self.offers.count)
        ab_traffic_survey(program, self.traffic);
    for (size_t o = 0; o < self.offers.count; o++)
        consider(&self, &self.offers.items[o]);
    weigh_together(&self);

    ab_layout_list taken = {0};
    for (offer *at = self.offers.items; at < self.offers.items + self.offers.count; at++) {
        if (at->is_taken)
            AB_PUSH(&taken, &at->layout);
        for (size_t u = 0; at->is_taken && u < at->layout.uses.count; u++) {
            const ab_family_plan *plan = at->layout.uses.items[u].plan;
            plan->family->is_interleaved |= at->layout.width > 1 && plan->width > 1;
        }
    }
    ab_layout padded = {0};
    ab_layout_padded(program, &taken, &padded);
    if (padded.panels.count)
        AB_PUSH(&taken, &padded);
    if (taken.count)
        ab_apply_layouts(program, taken.count, taken.items);
    for (size_t o = 0; o < self.offers.count; o++)
        free_layout(&self.offers.items[o].layout);
    free_layout(&padded);
    free(taken.items);
    free(self.offers.items);
    free(self.traffic);
}
