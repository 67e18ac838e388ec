/* The passes `families` and `gangs`, which change nothing in the program.
 *
 * The first sorts each set's vertices by type. For the families that do much of the work it forms gangs, and
 * asks the compiler what those would cost. The second, once `layout` has had its turn, hands the back end the
 * gangs that may win. */
#include "optimise/family_plan.h"

#include "base/error.h"
#include "base/log.h"
#include "tensor/view_index.h"

#include <math.h>
#include <string.h>

enum { MOST_PLANS = 1024 };

/* A type with less than this share of the vertices' work does not repay a compilation. */
static const double least_share = 0.01;

/* ---- Finding families ---- */

typedef struct typed_vertex {
    uint32_t type, number;
} typed_vertex;

static int compare_typed(const void *a, const void *b)
{
    const typed_vertex *x = a, *y = b;
    return x->type != y->type ? AB_COMPARE(x->type, y->type) : AB_COMPARE(x->number, y->number);
}

static ab_families families_of(const ab_compute_set *set, ab_arena *arena)
{
    typed_vertex *sorted = AB_NEW(typed_vertex, set->vertex_count);
    bool is_sorted = true;
    for (uint32_t v = 0; v < set->vertex_count; v++) {
        sorted[v] = (typed_vertex){set->vertices[v].type, v};
        is_sorted &= v == 0 || sorted[v - 1].type <= sorted[v].type;
    }
    if (!is_sorted)
        AB_SORT(sorted, set->vertex_count, compare_typed);
    uint32_t *members = AB_ARENA_NEW(arena, uint32_t, set->vertex_count);
    AB_ARRAY(ab_family) found = {0};
    for (size_t v = 0; v < set->vertex_count; v++) {
        if (v == 0 || sorted[v].type != sorted[v - 1].type)
            AB_PUSH(&found, (ab_family){.type = sorted[v].type, .members = members + v});
        members[v] = sorted[v].number;
        found.items[found.count - 1].member_count++;
    }
    const ab_families families = {found.count, AB_ARENA_COPY(arena, found.items, found.count)};
    free(found.items);
    free(sorted);
    return families;
}

typedef struct schedule {
    double *runs, *looped_runs; /* by set */
    double copy_runs;           /* of the commonest copy */
} schedule;

static schedule count_runs(const ab_optimised *program)
{
    enum { SHORTEST_LOOP = 4 };
    schedule counted = {AB_NEW(double, program->executable.sets.count),
                        AB_NEW(double, program->executable.sets.count), 0};
    for (size_t n = 0; n < program->outline.nodes.count; n++) {
        const ab_stretch *stretch = &program->outline.nodes.items[n]->stretch;
        const double runs = stretch->frequency * (double)stretch->repeats;
        for (size_t s = 0; s < stretch->step_count; s++) {
            const ab_step *step = ab_step_at(program, stretch->steps[s]);
            if (step->kind == AB_STEP_COPY)
                counted.copy_runs = fmax(counted.copy_runs, runs);
            if (step->kind != AB_STEP_EXECUTE)
                continue;
            counted.runs[step->index] += runs;
            counted.looped_runs[step->index] += stretch->repeats >= SHORTEST_LOOP ? runs : 0;
        }
    }
    return counted;
}

/* Whether the middle member's Inputs partly overlap another's. */
static bool has_overlapping_inputs(const ab_optimised *program, const ab_family_plan *plan)
{
    enum { MOST_TRIED = 64 };
    const size_t count = plan->family->member_count, middle = count / 2;
    for (size_t f = 0; f < plan->type->field_count; f++) {
        const ab_view *own = &ab_member_field(program, plan, middle, f)->view;
        for (size_t m = middle - AB_MIN(middle, MOST_TRIED);
             !ab_plan_writes(plan, f) && m < AB_MIN(count, middle + MOST_TRIED); m++) {
            const ab_view *other = &ab_member_field(program, plan, m, f)->view;
            if (own->count > 1 && own->block_count <= MOST_TRIED && !ab_views_equal(own, other) &&
                ab_views_overlap(own, other, NULL))
                return true;
        }
    }
    return false;
}

/* Families that share data share lanes, so if one has neighbours all are taken to. */
static void find_halos(ab_optimised *program, double copy_runs)
{
    ab_family_plan *plans = program->plans->list.items, *end = plans + program->plans->list.count;
    bool has_halos = false;
    for (ab_family_plan *plan = plans; plan < end; plan++) {
        const bool overlaps = has_overlapping_inputs(program, plan);
        plan->has_copies = !overlaps && 2 * copy_runs >= plan->runs;
        has_halos |= overlaps || plan->has_copies;
    }
    for (ab_family_plan *plan = plans; plan < end; plan++) {
        plan->has_halos = has_halos;
        plan->gangs_ns = plan->plain_ns = ab_with_memory_ns(program, plan, 1, plan->plain_ns);
    }
}

/* Vertices that see each other's writes in place, or share an element between two fields, stay as they are.
 */
static void add_plan(ab_optimised *program, uint32_t set, ab_family *family, const schedule *counted)
{
    ab_family_plan plan = {family,
                           set,
                           &program->executable.vertex_types.items[family->type],
                           counted->runs[set],
                           .is_looped = 2 * counted->looped_runs[set] > counted->runs[set],
                           .width = 1};
    const size_t field_count = plan.type->field_count;
    plan.elements = AB_ARENA_NEW(&program->plans->arena, double, field_count);
    double bytes = 0;
    for (size_t m = 0; m < family->member_count; m++)
        for (size_t f = 0; f < field_count; f++) {
            const ab_field *field = ab_member_field(program, &plan, m, f);
            if (field->binding == AB_BIND_SHARED)
                return;
            const double count = field->view.block_count ? (double)field->view.count : 0;
            plan.elements[f] += count;
            bytes += count * (double)abele_type_size(field->view.type);
        }
    if (bytes == 0)
        return;
    /* Until the compiler knows better: a light vertex gets through some 16 bytes per nanosecond. */
    plan.plain_ns = plan.gangs_ns = 3 * (double)family->member_count + bytes / 16;
    plan.is_shared = AB_ARENA_NEW(&program->plans->arena, bool, field_count);
    AB_PUSH(&program->plans->list, plan);
}

static int compare_work(const void *a, const void *b)
{
    const ab_family_plan *x = a, *y = b;
    if (x->runs * x->plain_ns != y->runs * y->plain_ns)
        return AB_COMPARE(y->runs * y->plain_ns, x->runs * x->plain_ns);
    return x->set != y->set ? AB_COMPARE(x->set, y->set) : AB_COMPARE(x->family->type, y->family->type);
}

/* The first guess may be far too low for a vertex that computes much. So the bar is lower than for compiling,
 * and a large family need not reach it. */
static void keep_busy_plans(ab_optimised *program)
{
    enum { DOUBT = 8, MANY_MEMBERS = 128 };
    ab_family_plan *plans = program->plans->list.items;
    double *work = AB_NEW(double, program->executable.vertex_types.count), total = 0;
    for (size_t p = 0; p < program->plans->list.count; p++) {
        work[plans[p].family->type] += plans[p].runs * plans[p].plain_ns;
        total += plans[p].runs * plans[p].plain_ns;
    }
    size_t kept = 0;
    for (size_t p = 0; p < program->plans->list.count; p++) {
        const double bar =
            plans[p].family->member_count >= MANY_MEMBERS ? 0 : program->aim.compile_above_ns / (double)DOUBT;
        if (program->aim.is_eager || work[plans[p].family->type] >= fmax(bar, least_share * total))
            plans[kept++] = plans[p];
    }
    AB_SORT(plans, kept, compare_work);
    program->plans->list.count = AB_MIN(kept, MOST_PLANS);
    free(work);
}

/* ---- Judging gangs ---- */

static void give_up_lanes(ab_optimised *program, ab_family_plan *plan, const char *reason)
{
    ab_log(AB_LOG_INFO, "%s do not run in lanes: %s", ab_family_phrase(program, plan).text, reason);
    plan->width = 1;
    plan->gangs = NULL;
    plan->gangs_ns = plan->plain_ns;
    memset(plan->is_shared, 0, plan->type->field_count * sizeof *plan->is_shared);
}

/* Returns why the family cannot run in lanes, if that is plain without compiling. */
static const char *find_obstacle(const ab_optimised *program, const ab_family_plan *plan)
{
    if (!plan->type->module && !program->aim.is_eager)
        return "the type has no source";
    if (plan->type->traits & (AB_TRAIT_IN_ORDER | AB_TRAIT_GLOBALS | AB_TRAIT_RANDOM))
        return "they print, or use globals or random numbers";
    if (plan->type->traits & AB_TRAIT_MULTI && program->aim.has_threaded_workers)
        return "their workers run on threads of their own";
    return plan->family->member_count * 2 <= program->aim.lanes ? "they are too few" : NULL;
}

static bool is_unjudged(const ab_family_plan *plan, const ab_module *module)
{
    return plan->width > 1 && !plan->verdicts && plan->type->module == module;
}

/* Judges, in one go, the shapes of all plans whose types come from the same module as the first's. */
static void assess_module(ab_optimised *program, ab_family_plan *first)
{
    ab_family_plan *end = program->plans->list.items + program->plans->list.count;
    ab_module *module = first->type->module;
    AB_ARRAY(ab_gang_shape) shapes = {0};
    for (const ab_family_plan *plan = first; plan < end; plan++)
        for (size_t s = 0; is_unjudged(plan, module) && s < plan->shape_count; s++)
            AB_PUSH(&shapes, plan->shapes[s]);

    /* A machine with no compiler can still run a saved executable. */
    ab_gang_verdict *verdicts = AB_ARENA_NEW(&program->executable.arena, ab_gang_verdict, shapes.count);
    abele_error waiting, cause;
    abele_error_take(&waiting);
    const bool is_assessed =
        !module || ab_gang_assess(module, shapes.count, shapes.items, &program->executable.arena, verdicts);
    abele_error_take(&cause);
    ab_error_restore(&waiting);
    for (ab_family_plan *plan = first; plan < end; plan++) {
        if (!is_unjudged(plan, module))
            continue;
        plan->verdicts = verdicts;
        verdicts += plan->shape_count;
        if (!is_assessed)
            give_up_lanes(program, plan, cause.message);
    }
    free(shapes.items);
}

static void assess(ab_optimised *program)
{
    for (size_t p = 0; p < program->plans->list.count; p++) {
        ab_family_plan *plan = &program->plans->list.items[p];
        if (is_unjudged(plan, plan->type->module))
            assess_module(program, plan);
    }
}

static const ab_gang_verdict *find_refusal(const ab_family_plan *plan)
{
    for (size_t s = 0; s < plan->shape_count; s++)
        if (plan->verdicts[s].refusal)
            return &plan->verdicts[s];
    return NULL;
}

/* What a step of so many equal items loses because they do not divide among the threads. */
static double imbalance(const ab_optimised *program, size_t items)
{
    return (double)ab_round_up(items, AB_MAX(program->aim.threads, 1)) / (double)items;
}

/* Lanes that must gather may turn out to agree, and so may integer Inputs, which are often the bounds of
 * loops. The back end can see that, and the compiler cannot. */
static bool may_beat_verdict(const ab_family_plan *plan)
{
    bool has_integers = false;
    for (size_t f = 0; f < plan->type->field_count; f++)
        has_integers |= ab_type_can_watch(plan->type, f);
    return has_integers || plan->verdicts->gathers;
}

static void weigh(ab_optimised *program, ab_family_plan *plan)
{
    const ab_gang_verdict *refused = find_refusal(plan);
    if (refused) {
        give_up_lanes(program, plan, refused->refusal);
        return;
    }
    plan->plain_ns = plan->gangs_ns = 0;
    for (size_t m = 0; m < plan->family->member_count; m++)
        plan->plain_ns += plan->verdicts[plan->gangs[plan->seats[m].gang].shape].plain_cycles;
    for (size_t g = 0; g < plan->gang_count; g++)
        plan->gangs_ns += plan->verdicts[plan->gangs[g].shape].gang_cycles;
    plan->plain_ns *= imbalance(program, plan->family->member_count) * AB_CYCLE_NS;
    plan->gangs_ns *= imbalance(program, plan->gang_count) * AB_CYCLE_NS;

    plan->plain_ns = ab_with_memory_ns(program, plan, 1, plan->plain_ns);
    plan->gangs_ns = ab_with_memory_ns(program, plan, plan->width, plan->gangs_ns);

    double plain_ns = ab_best_plain_step_ns(program, plan);
    if (!program->aim.is_eager && !may_beat_verdict(plan) && plan->gangs_ns > 0.95 * plain_ns)
        give_up_lanes(program, plan,
                      ab_phrase_of("a step would take about %.0f us, against %.0f us", plan->gangs_ns * 1e-3,
                                   plain_ns * 1e-3)
                          .text);
}

static void judge_gangs(ab_optimised *program)
{
    ab_family_plan *plans = program->plans->list.items, *end = plans + program->plans->list.count;
    for (ab_family_plan *plan = plans; plan < end; plan++)
        if (plan->width > 1)
            ab_find_gang_shapes(program, plan, NULL);
    assess(program);
    for (ab_family_plan *plan = plans; plan < end; plan++) {
        const ab_gang_verdict *refused = plan->width > 1 ? find_refusal(plan) : NULL;
        if (refused && refused->changes_state) {
            ab_find_gang_shapes(program, plan, refused->changes_state);
            plan->verdicts = NULL;
        }
    }
    assess(program);
    for (ab_family_plan *plan = plans; plan < end; plan++)
        if (plan->width > 1)
            weigh(program, plan);
}

/* A loop whose bounds are data may make the compiler's guess too low as well. */
static void set_minor_plans_aside(ab_optimised *program)
{
    enum { DOUBT = 8 };
    ab_family_plans *plans = program->plans;
    double *work = AB_NEW(double, program->executable.vertex_types.count);
    for (size_t p = 0; p < plans->list.count; p++)
        work[plans->list.items[p].family->type] +=
            plans->list.items[p].runs * ab_plain_step_ns(program, &plans->list.items[p]);
    size_t kept = 0;
    for (size_t p = 0; p < plans->list.count; p++) {
        const ab_family_plan plan = plans->list.items[p];
        if (program->aim.is_eager || work[plan.family->type] >= program->aim.compile_above_ns / (double)DOUBT)
            plans->list.items[kept++] = plan;
        else if (plan.width > 1 && !ab_gangs_keep_state(plan.type, plan.verdicts))
            AB_PUSH(&plans->minor, plan);
    }
    plans->list.count = kept;
    free(work);
}

/* ---- The passes ---- */

void ab_find_families(ab_optimised *program)
{
    abele_executable *executable = &program->executable;
    program->plans = AB_NEW(ab_family_plans, 1);
    program->families = AB_ARENA_NEW(&executable->arena, ab_families, executable->sets.count);
    const schedule counted = count_runs(program);
    for (uint32_t s = 0; s < executable->sets.count; s++) {
        if (counted.runs[s] == 0)
            continue;
        program->families[s] = families_of(&executable->sets.items[s], &executable->arena);
        for (size_t f = 0; f < program->families[s].count; f++)
            add_plan(program, s, (ab_family *)&program->families[s].items[f], &counted);
    }
    free(counted.runs);
    free(counted.looped_runs);
    keep_busy_plans(program);
    find_halos(program, counted.copy_runs);
    if (program->aim.lanes < 2 || program->plans->list.count == 0)
        return;

    for (size_t p = 0; p < program->plans->list.count; p++) {
        ab_family_plan *plan = &program->plans->list.items[p];
        const char *obstacle = find_obstacle(program, plan);
        plan->width = program->aim.lanes;
        if (obstacle)
            give_up_lanes(program, plan, obstacle);
    }
    ab_form_gangs(program, program->aim.lanes);
    judge_gangs(program);
    set_minor_plans_aside(program);
}

static bool can_still_share(const ab_optimised *program, const ab_family_plan *plan)
{
    for (size_t f = 0; f < plan->type->field_count; f++)
        for (size_t m = 0; plan->is_shared[f] && m < plan->family->member_count; m++)
            if (!ab_field_has_plain_rows(ab_member_field(program, plan, m, f)))
                return false;
    return true;
}

void ab_hand_over_gangs(ab_optimised *program)
{
    /* The back end races gangs that must be transposed against plain calls, so they get the benefit of doubt.
     */
    const double doubt = 1.25;
    const ab_family_plans *plans = program->plans;
    for (size_t p = 0; plans && p < plans->list.count + plans->minor.count; p++) {
        ab_family_plan *plan =
            p < plans->list.count ? &plans->list.items[p] : &plans->minor.items[p - plans->list.count];
        if (plan->width == 1)
            continue;
        if (!can_still_share(program, plan)) {
            give_up_lanes(program, plan, "what they all read is laid out for other vertices");
        } else if (plan->family->is_interleaved || program->aim.is_eager || may_beat_verdict(plan) ||
                   ab_gang_step_ns(program, plan) < doubt * ab_plain_step_ns(program, plan)) {
            ab_finish_gangs(program, plan);
            ab_log(AB_LOG_INFO, "%s form %zu gangs of %u lanes, whose data is %s",
                   ab_family_phrase(program, plan).text, plan->gang_count, plan->width,
                   plan->family->is_interleaved ? "interleaved" : "transposed at each call");
        } else {
            give_up_lanes(program, plan, "transposing their data at each call would cost more than it saves");
        }
    }
}
