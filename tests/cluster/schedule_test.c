/* What a rank plans, which needs no MPI. That the plans give the right bits is same_bits.c's concern. */
#include "support/listed_view.h"

#include "cluster/division.h"
#include "cluster/element_set.h"
#include "cluster/schedule.h"
#include "runtime/flow_plan.h"

#include <abele/vertex.h>

enum { IPUS = 4, SIDE = 8, BLOCK = 10 };

typedef struct {
    ABELE_INPUT_ROWS(float) in;
    ABELE_OUTPUT_ROWS(float) out;
} Sweep;

ABELE_VERTEX(Sweep)
{
    return self->in.size == self->out.size + 2;
}

/* A row of IPUs with a square of blocks each, and two sweeps that each follow an exchange of halos. */
static abele_executable *compile_sweeps(void)
{
    assert_ok(ABELE_REGISTER(Sweep, ABELE_FIELD(Sweep, in), ABELE_FIELD(Sweep, out)));
    view_maker maker = view_maker_create_on(0, SIDE * SIDE, IPUS, 1);
    const abele_grid_layout layout = {
        .rank = 2, .shape = {IPUS * SIDE * BLOCK, SIDE * BLOCK}, .halo = 1, .blocks = {IPUS * SIDE, SIDE}};
    abele_grid *grids[] = {abele_grid_create(maker.graph, "a", ABELE_FLOAT, layout),
                           abele_grid_create(maker.graph, "b", ABELE_FLOAT, layout)};
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t turn = 0; turn < 2; turn++) {
        abele_compute_set *set = abele_graph_add_compute_set(maker.graph, "sweep");
        for (size_t b = 0; b < abele_grid_block_count(grids[turn]); b++) {
            const abele_grid_block out = abele_grid_block_at(grids[1 - turn], b);
            abele_vertex *vertex = abele_graph_add_vertex(maker.graph, set, "Sweep");
            assert_ok(abele_vertex_connect(vertex, "in", abele_grid_block_at(grids[turn], b).with_halo) &&
                      abele_vertex_connect(vertex, "out", out.interior) &&
                      abele_graph_map_vertex(maker.graph, vertex, out.tile));
        }
        assert_ok(abele_program_add(&steps, abele_grid_exchange(grids[turn])) &&
                  abele_program_add(&steps, abele_program_execute(set)));
    }
    abele_executable *executable = abele_compile(maker.graph, 1, &steps, NULL);
    assert_ok(executable);
    abele_grid_destroy(grids[0]);
    abele_grid_destroy(grids[1]);
    view_maker_free(&maker);
    return executable;
}

static size_t count_vertices(const ab_local *local, const ab_step_list *steps)
{
    size_t count = 0;
    for (size_t s = 0; s < steps->count; s++) {
        const ab_step *step = &local->executable.steps.items[steps->items[s]];
        count += step->kind == AB_STEP_EXECUTE ? local->executable.sets.items[step->index].vertex_count : 0;
    }
    return count;
}

static void an_exchange_and_its_sweep_are_one_round_with_the_interior_early(void **state)
{
    abele_executable *executable = compile_sweeps();
    ab_flow_plan plan;
    ab_flow_plan_outline(&plan, executable);
    ab_owners owners;
    ab_owners_init(&owners, executable, IPUS);
    for (size_t member = 0; member < IPUS; member++) {
        ab_local local;
        ab_local_init(&local, &owners, member, 1);
        ab_scheduler *scheduler = ab_scheduler_create(&local);
        ab_rounds rounds = ab_schedule(scheduler, &plan.programs[0]->stretch);
        assert_int_equal(rounds.count, 2);

        const size_t neighbours = member == 0 || member == IPUS - 1 ? 1 : 2;
        for (const ab_round *round = rounds.items; round < rounds.items + rounds.count; round++) {
            assert_int_equal(round->envelopes.count, 2 * neighbours);
            for (size_t l = 0; l < round->envelopes.count; l++)
                assert_int_equal(round->envelopes.items[l].bytes, SIDE * BLOCK * sizeof(float));
            const ab_step_list *late = &round->steps[AB_LATE];
            assert_int_equal(local.executable.steps.items[late->items[late->count - 1]].kind,
                             AB_STEP_EXECUTE);
            assert_int_equal(count_vertices(&local, &round->steps[AB_LATE]), neighbours * SIDE);
            assert_int_equal(count_vertices(&local, &round->steps[AB_EARLY]), (SIDE - neighbours) * SIDE);
        }
        ab_rounds_free(&rounds);
        ab_scheduler_destroy(scheduler);
        ab_local_free(&local);
    }
    ab_owners_free(&owners);
    ab_flow_plan_free(&plan);
    abele_executable_release(executable);
}

static void every_division_is_consistent_and_fair(void **state)
{
    for (size_t replicas = 1; replicas <= ABELE_MAX_IPUS; replicas++)
        for (size_t ranks = 1; ranks <= ABELE_MAX_IPUS; ranks++)
            for (size_t replica = 0; replica < replicas; replica++) {
                const ab_range team = ab_team_of(replica, replicas, ranks);
                assert_in_range(team.count, AB_MAX(ranks / replicas, 1), ab_divide_up(ranks, replicas));
                for (size_t rank = 0; rank < ranks; rank++)
                    assert_true(ab_range_holds(team, rank) ==
                                ab_range_holds(ab_replicas_of(rank, replicas, ranks), replica));
            }
}

enum { ELEMENTS = 400 };

static bool count_run(void *counts, const ab_block *run)
{
    for (int64_t i = 0; i < ab_block_count(run); i++)
        ((size_t *)counts)[run->offset + i]++;
    return true;
}

static void a_union_has_each_element_once(void **state)
{
    generator random = {0};
    for (size_t seed = 0; seed < seed_count(300); seed++) {
        ab_arena arena = {0};
        ab_blocks blocks = {0};
        size_t before[ELEMENTS] = {0}, after[ELEMENTS] = {0};
        for (size_t left = 1 + random_below(&random, 12); left > 0; left--) {
            ab_axis axes[2];
            for (size_t d = 0; d < 2; d++)
                axes[d] = (ab_axis){2 + (int64_t)random_below(&random, 6),
                                    (int64_t)random_below(&random, d ? 4 : 21), d ? 1 : 8};
            const ab_block block = {0, 2, (int64_t)random_below(&random, 200), 0, axes};
            size_t own[ELEMENTS] = {0};
            ab_block_each_run(&block, count_run, own);
            for (size_t e = 0; e < ELEMENTS; e++)
                before[e] |= own[e] > 0;
            AB_PUSH(&blocks, ab_block_keep(&block, &arena));
        }
        ab_blocks_unite(&blocks, &arena);
        for (size_t b = 0; b < blocks.count; b++)
            ab_block_each_run(&blocks.items[b], count_run, after);
        assert_memory_equal(before, after, sizeof before);
        free(blocks.items);
        ab_arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_exchange_and_its_sweep_are_one_round_with_the_interior_early),
        cmocka_unit_test(every_division_is_consistent_and_fair),
        cmocka_unit_test(a_union_has_each_element_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
