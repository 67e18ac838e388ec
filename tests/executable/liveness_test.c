#include "support/hand_built.h"

#include "executable/live_ranges.h"

/* ---- The reference: the textbook's backward flow, with a bit for each element ---- */

typedef struct reference {
    const abele_executable *executable;
    uint64_t between_runs;
    uint64_t *after; /* for each step */
} reference;

static uint64_t before_own_part(const reference *self, size_t step, uint64_t live)
{
    const hand_footprint uses = hand_footprint_of(self->executable, step);
    const ab_step_kind kind = self->executable->steps.items[step].kind;
    return (live & ~uses.of[AB_USE_OVERWRITE] & ~uses.of[AB_USE_DISCARD]) | uses.of[AB_USE_READ] |
           uses.of[AB_USE_UPDATE] |
           (kind == AB_STEP_SEND || kind == AB_STEP_RECEIVE ? self->between_runs : 0);
}

static uint64_t live_before(const reference *self, size_t index, uint64_t after)
{
    const ab_step *step = &self->executable->steps.items[index];
    self->after[index] |= after;
    uint64_t live = 0;
    switch (step->kind) {
    case AB_STEP_REPEAT:
        for (uint64_t turn = 0; turn < step->number; turn++)
            after = live_before(self, *step->children, after);
        return after;
    case AB_STEP_WHILE:
        for (uint64_t known = 1, body = 0; known != live;) {
            known = live;
            body |= live_before(self, step->children[1], live);
            live = live_before(self, step->children[0], before_own_part(self, index, after | body));
        }
        return live;
    case AB_STEP_IF:
    case AB_STEP_SWITCH:
        for (size_t c = 0; c < step->child_count; c++)
            live |= live_before(self, step->children[c], after);
        return before_own_part(self, index, live);
    default:
        live = before_own_part(self, index, after);
        for (size_t c = step->child_count; c-- > 0;)
            live = live_before(self, step->children[c], live);
        return live;
    }
}

static reference reference_of(const abele_executable *executable)
{
    reference self = {executable, hand_host_reads(executable), AB_NEW(uint64_t, executable->steps.count)};
    for (uint64_t known = ~self.between_runs; known != self.between_runs;) {
        known = self.between_runs;
        for (size_t p = 0; p < executable->programs.count; p++)
            self.between_runs |= live_before(&self, executable->programs.items[p], known);
    }
    return self;
}

static void answers_agree_with_a_bit_for_each_element(void **state)
{
    size_t dead = 0, live = 0, missed = 0;
    for (size_t seed = 0; seed < seed_count(1000); seed++) {
        generator random = {seed};
        abele_executable *executable = hand_random_executable(&random);
        const reference expected = reference_of(executable);
        ab_liveness *liveness = ab_liveness_find(executable, AB_OUTPUTS_KEEP, NULL);
        for (uint32_t v = 0; v < HAND_VARIABLES; v++) {
            assert_int_equal(ab_is_live_between_runs(liveness, v),
                             (expected.between_runs & hand_bits(hand_whole(executable, v).blocks)) != 0);
            for (size_t s = 0; s < executable->steps.count; s++) {
                const ab_view view = hand_random_view(executable, &random, v);
                const bool is_live = expected.after[s] & hand_bits(view.blocks);
                const bool answer = ab_is_view_live_after(liveness, s, &view);
                if (is_live && !answer)
                    fail_msg("seed %zu: variable %u is live after step %zu", seed, v, s);
                *(is_live ? &live : answer ? &missed : &dead) += 1;
            }
        }
        ab_liveness_destroy(liveness);
        free(expected.after);
        abele_executable_release(executable);
    }
    print_message("%zu live, %zu dead, and %zu dead but taken to be live\n", live, dead, missed);
    assert_true(dead > live / 4 && live > dead / 4);
    assert_true(missed <= dead / 1000);
}

/* ---- Live ranges: random runs, in which a variable loses its values outside its range ---- */

typedef struct rehearsal {
    const ab_history *history;
    const ab_live_range *ranges;
    generator *random;
    uint64_t defined, lost;
} rehearsal;

static uint64_t without_memory(const rehearsal *self, size_t moment)
{
    uint64_t elements = 0;
    for (size_t v = 0; v < HAND_VARIABLES; v++) {
        bool has_memory = self->ranges[v].is_endless;
        for (size_t i = 0; i < self->ranges[v].intervals.count; i++)
            has_memory |= self->ranges[v].intervals.items[i].first <= moment &&
                          moment <= self->ranges[v].intervals.items[i].last;
        elements |= has_memory ? 0 : ((UINT64_C(1) << HAND_ELEMENTS) - 1) << v * HAND_ELEMENTS;
    }
    return elements;
}

static void rehearse_moment(rehearsal *self, size_t moment)
{
    const abele_executable *executable = self->history->executable;
    const hand_footprint uses =
        moment ? hand_footprint_of(executable, self->history->order.moments.items[moment].step)
               : (hand_footprint){{[AB_USE_READ] = hand_host_reads(executable)}};
    const uint64_t absent = without_memory(self, moment),
                   read = uses.of[AB_USE_READ] | uses.of[AB_USE_UPDATE],
                   written = uses.of[AB_USE_UPDATE] | uses.of[AB_USE_OVERWRITE];
    self->lost |= self->defined & absent;
    assert_int_equal((read | written) & absent, 0);
    assert_int_equal(read & self->lost, 0);
    self->defined = (self->defined | written) & ~uses.of[AB_USE_DISCARD];
    self->lost &= ~written & ~uses.of[AB_USE_DISCARD];
}

static void rehearse(rehearsal *self, size_t number)
{
    const ab_linear_order *order = &self->history->order;
    const ab_scope *scopes = order->scopes.items, *scope = &scopes[number];
    size_t moment = scope->begin, chosen = 0, branches = 0;
    for (size_t inner = number + 1; inner < order->scopes.count; inner++) {
        if (scopes[inner].parent != number)
            continue;
        if (scope->kind == AB_SCOPE_CHOICE) {
            chosen = random_below(self->random, ++branches) ? chosen : inner;
            continue;
        }
        while (moment < scopes[inner].begin)
            rehearse_moment(self, moment++);
        do
            rehearse(self, inner);
        while (scopes[inner].kind == AB_SCOPE_LOOP && random_below(self->random, 2));
        moment = scopes[inner].end;
    }
    if (chosen)
        rehearse(self, chosen);
    while (!chosen && moment < scope->end)
        rehearse_moment(self, moment++);
}

static void no_value_is_needed_from_outside_its_range(void **state)
{
    size_t finite = 0, with_gaps = 0;
    for (size_t seed = 0; seed < seed_count(1000); seed++) {
        generator random = {seed};
        abele_executable *executable = hand_random_executable(&random);
        ab_liveness *liveness = ab_liveness_find(executable, AB_OUTPUTS_KEEP, NULL);
        ab_live_range *ranges = ab_live_ranges_find(liveness);
        rehearsal runs = {ab_liveness_history(liveness), ranges, &random, UINT64_MAX, 0};
        for (size_t run = 0; run < 20; run++)
            rehearse(&runs, 0);
        for (size_t v = 0; v < HAND_VARIABLES; v++) {
            finite += ranges[v].intervals.count > 0;
            with_gaps += ranges[v].intervals.count > 1;
        }
        ab_live_ranges_free(ranges, HAND_VARIABLES);
        ab_liveness_destroy(liveness);
        abele_executable_release(executable);
    }
    assert_true(finite > 500 && with_gaps > 200);
}

/* ---- Large programs, whose answers must stay exact within the budgets ---- */

/* Makes the steps so far one program. */
static ab_liveness *analyse_in_a_loop(abele_executable *executable)
{
    const size_t count = executable->steps.count;
    size_t *steps = AB_NEW(size_t, count);
    for (size_t s = 0; s < count; s++)
        steps[s] = s;
    const size_t body = ab_step_add_sequence(executable, "", count, steps);
    AB_PUSH(&executable->programs, hand_step(executable, AB_STEP_REPEAT, 10, NULL, 1, &body));
    free(steps);
    return ab_liveness_find(executable, AB_OUTPUTS_KEEP, NULL);
}

static void each_link_of_a_long_chain_dies_with_the_next(void **state)
{
    enum { LINKS = 100000 };
    abele_executable *e = ab_executable_create();
    ab_view last = hand_whole(e, hand_variable(e, ABELE_FLOAT, 100));
    for (size_t link = 0; link < LINKS; link++) {
        const ab_view next = hand_whole(e, hand_variable(e, ABELE_FLOAT, 100));
        HAND_KERNEL(e, {next, AB_USE_OVERWRITE}, {last, AB_USE_READ});
        last = next;
    }
    ab_liveness *liveness = analyse_in_a_loop(e);
    ab_live_range *ranges = ab_live_ranges_find(liveness);
    for (size_t s = 0; s < LINKS; s++) {
        const ab_kernel_operand *operands = e->steps.items[s].kernel->operands;
        assert_int_equal(ab_is_view_live_after(liveness, s, &operands[0].view), s + 1 < LINKS);
        assert_int_equal(ab_is_view_live_after(liveness, s, &operands[1].view), s == 0);
        assert_int_equal(ranges[s + 1].intervals.items->last - ranges[s + 1].intervals.items->first,
                         s + 1 < LINKS);
    }
    ab_live_ranges_free(ranges, LINKS + 1);
    ab_liveness_destroy(liveness);
    abele_executable_release(e);
}

/* Each block of a grid has its four halo strips filled by steps of their own, and then one step reads all. */
static void halos_are_dead_between_exchanges(void **state)
{
    enum { BLOCKS = 80, SIDE = 10, PITCH = BLOCKS * SIDE, INNER = SIDE - 2 };
    static const int64_t strips[4][3] = {
        {1, 1, INNER}, {(SIDE - 1) * PITCH + 1, 1, INNER}, {PITCH, INNER, 1}, {PITCH + SIDE - 1, INNER, 1}};
    abele_executable *e = ab_executable_create();
    const uint32_t grid = hand_variable(e, ABELE_FLOAT, (size_t)PITCH * PITCH);
    AB_ARRAY(hand_access) stencil = {0};
    for (int64_t b = 0; b < (int64_t)BLOCKS * BLOCKS; b++) {
        const int64_t corner = b / BLOCKS * SIDE * PITCH + b % BLOCKS * SIDE;
        const ab_view cells = hand_rectangle(e, grid, corner + PITCH + 1, PITCH, INNER, INNER);
        AB_PUSH(&stencil, (hand_access){cells, AB_USE_UPDATE});
        for (size_t s = 0; s < 4; s++) {
            const ab_view halo =
                hand_rectangle(e, grid, corner + strips[s][0], PITCH, strips[s][1], strips[s][2]);
            HAND_KERNEL(e, {halo, AB_USE_OVERWRITE}, {cells, AB_USE_READ});
            AB_PUSH(&stencil, (hand_access){halo, AB_USE_READ});
        }
    }
    const size_t compute = hand_kernel(e, stencil.count, stencil.items);
    ab_liveness *liveness = analyse_in_a_loop(e);
    for (size_t s = 0; s < compute; s++)
        assert_true(ab_is_view_live_after(liveness, s, &e->steps.items[s].kernel->operands->view));
    for (size_t a = 0; a < stencil.count; a++)
        assert_int_equal(ab_is_view_live_after(liveness, compute, &stencil.items[a].view),
                         stencil.items[a].use == AB_USE_UPDATE);
    free(stencil.items);
    ab_liveness_destroy(liveness);
    abele_executable_release(e);
}

static void many_steps_together_overwrite_a_variable(void **state)
{
    enum { TILES = 100, SIDE = 3, PITCH = TILES * SIDE, COUNT = TILES * TILES };
    static const int64_t leaps[] = {1, COUNT - 1, 3571};
    for (size_t trial = 0; trial < 2 * AB_COUNT_OF(leaps); trial++) {
        const bool has_gap = trial % 2;
        abele_executable *e = ab_executable_create();
        const uint32_t v = hand_variable(e, ABELE_FLOAT, (size_t)PITCH * PITCH);
        for (int64_t i = 0; i < COUNT - has_gap; i++) {
            const int64_t t = i * leaps[trial / 2] % COUNT;
            HAND_KERNEL(e,
                        {hand_rectangle(e, v, t / TILES * SIDE * PITCH + t % TILES * SIDE, PITCH, SIDE, SIDE),
                         AB_USE_OVERWRITE});
        }
        const size_t reader = HAND_KERNEL(e, {hand_whole(e, v), AB_USE_READ});
        ab_liveness *liveness = analyse_in_a_loop(e);
        assert_int_equal(ab_is_live_between_runs(liveness, v), has_gap);
        assert_int_equal(ab_is_block_live_after(liveness, reader, hand_whole(e, v).blocks), has_gap);
        ab_liveness_destroy(liveness);
        abele_executable_release(e);
    }
}

static void an_exponential_tree_costs_only_its_own_variables(void **state)
{
    abele_executable *e = ab_executable_create();
    const ab_view inner = hand_whole(e, hand_variable(e, ABELE_FLOAT, 8)),
                  outer = hand_whole(e, hand_variable(e, ABELE_FLOAT, 8));
    const size_t leaf = HAND_KERNEL(e, {inner, AB_USE_UPDATE}),
                 write = HAND_KERNEL(e, {outer, AB_USE_OVERWRITE}),
                 read = HAND_KERNEL(e, {outer, AB_USE_READ});
    size_t tree = leaf;
    for (int level = 0; level < 100; level++)
        tree = HAND_SEQUENCE(e, tree, tree);
    AB_PUSH(&e->programs, HAND_SEQUENCE(e, write, tree, read));
    ab_liveness *liveness = ab_liveness_find(e, AB_OUTPUTS_KEEP, NULL);
    assert_true(ab_is_view_live_after(liveness, leaf, &outer) &&
                ab_is_view_live_after(liveness, read, &inner));
    assert_true(ab_is_view_live_after(liveness, tree, &outer));
    assert_false(ab_is_view_live_after(liveness, read, &outer));
    ab_liveness_destroy(liveness);
    abele_executable_release(e);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_agree_with_a_bit_for_each_element),
        cmocka_unit_test(no_value_is_needed_from_outside_its_range),
        cmocka_unit_test(each_link_of_a_long_chain_dies_with_the_next),
        cmocka_unit_test(halos_are_dead_between_exchanges),
        cmocka_unit_test(many_steps_together_overwrite_a_variable),
        cmocka_unit_test(an_exponential_tree_costs_only_its_own_variables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
