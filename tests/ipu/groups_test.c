/* Which copies merge: at random against the rule applied element by element, and in halo exchanges. */
#include "ipu/model_rig.h"

static void groups_follow_the_rule(void **state)
{
    enum { COUNT = 400, COPIES = 60, LONGEST = 4, READ = 1, WRITTEN = 2 };
    for (uint64_t seed = 0; seed < seed_count(50); seed++) {
        generator random = {seed};
        abele_graph *graph = small_graph(1);
        const abele_tensor *vector = vector_on(graph, NULL, ABELE_INT32, COUNT, 0);
        abele_program *program = abele_program_sequence(0, NULL);
        size_t lengths[COPIES] = {0}, groups = 1;
        uint8_t marks[COUNT] = {0};
        for (size_t c = 0; c < COPIES; c++) {
            /* Every other element, so that bounds overlap where elements do not. */
            const size_t span = 1 + 2 * random_below(&random, LONGEST);
            const size_t from = random_below(&random, COUNT - span);
            size_t to = from;
            while (to + span > from && from + span > to)
                to = random_below(&random, COUNT - span);
            bool conflicts = false;
            for (size_t i = 0; i < span; i += 2)
                conflicts |= marks[from + i] & WRITTEN || marks[to + i];
            if (conflicts)
                memset(marks, 0, sizeof marks);
            groups += conflicts;
            lengths[groups - 1]++;
            for (size_t i = 0; i < span; i += 2) {
                marks[from + i] |= READ;
                marks[to + i] |= WRITTEN;
            }
            abele_program *copy = abele_program_copy(
                abele_tensor_subsample(abele_tensor_slice(vector, 0, from, from + span), 0, 2),
                abele_tensor_subsample(abele_tensor_slice(vector, 0, to, to + span), 0, 2));
            program = abele_program_append(program, c % 3 ? copy : SEQUENCE(copy));
        }
        ab_ipu_plan *plan = plan_of(graph, program);
        assert_int_equal(plan->stages.count, groups);
        for (size_t g = 0; g < groups; g++) {
            assert_int_equal(plan->stages.items[g].step_count, lengths[g]);
            assert_int_equal(plan->stages.items[g].split.hazard != AB_HAZARD_NONE, g + 1 < groups);
        }
        free_plan(plan);
    }
}

/* ---- Halos: blocks with a ring of ghost cells, on 608 x 2 tiles ---- */

enum { ROWS = 608, COLUMNS = 2, TILES = ROWS * COLUMNS, BLOCK = 100, SIDE = BLOCK + 2, DIRECTIONS = 8 };

typedef enum strategy { ONE_TENSOR, GROUPED_DIRECTIONS, TWO_WAVES, MANY_TENSORS } strategy;

static const int directions[DIRECTIONS][2] = {{-1, 0}, {-1, 1}, {-1, -1}, {1, 0},
                                              {1, 1},  {1, -1}, {0, 1},   {0, -1}};

/* The cells of a block along one axis: its ghosts or its border on one side, or else all but its ghosts. */
static void choose_cells(int side, bool are_ghosts, size_t *begin, size_t *end)
{
    *begin = side == 0 ? 1 : side < 0 ? !are_ghosts : (size_t)BLOCK + are_ghosts;
    *end = side == 0 ? BLOCK + 1 : *begin + 1;
}

static void add_halo_copy(abele_program **steps, const abele_tensor *const *blocks, size_t tile,
                          size_t direction, strategy way)
{
    const int down = directions[direction][0], right = directions[direction][1];
    const int row = (int)tile / COLUMNS + down, column = (int)tile % COLUMNS + right;
    if (row < 0 || row >= ROWS || column < 0 || column >= COLUMNS || (way == TWO_WAVES && down && right))
        return;
    size_t from[2][2], to[2][2];
    for (size_t d = 0; d < 2; d++) {
        choose_cells(-directions[direction][d], false, &from[0][d], &from[1][d]);
        choose_cells(directions[direction][d], true, &to[0][d], &to[1][d]);
    }
    if (way == TWO_WAVES && right) { /* the second wave carries the corners */
        from[0][0] = to[0][0] = 0;
        from[1][0] = to[1][0] = SIDE;
    }
    if (way <= GROUPED_DIRECTIONS && down && right < 0) /* the published mistake: a ghost column is read */
        choose_cells(1, true, &from[0][1], &from[1][1]);
    assert_ok(abele_program_add(
        steps, abele_program_copy(abele_tensor_crop(blocks[row * COLUMNS + column], 2, from[0], from[1]),
                                  abele_tensor_crop(blocks[tile], 2, to[0], to[1]))));
}

/* Which pass over the tiles makes the copies of a direction. */
static size_t pass_of(strategy way, size_t direction)
{
    return way == GROUPED_DIRECTIONS ? direction : way == TWO_WAVES && directions[direction][0] == 0;
}

static ab_ipu_plan *plan_halo(strategy way)
{
    abele_graph *graph = graph_for("ipu1", 1);
    const abele_tensor *blocks[TILES], *whole = NULL;
    if (way != MANY_TENSORS)
        whole = abele_graph_add_variable(graph, "grid", ABELE_INT32, ABELE_DIMS(ROWS * SIDE, COLUMNS * SIDE));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "stencil");
    for (size_t t = 0; t < TILES; t++) {
        const size_t first[] = {t / COLUMNS * SIDE, t % COLUMNS * SIDE};
        blocks[t] = whole ? abele_tensor_crop(whole, 2, first, (size_t[]){first[0] + SIDE, first[1] + SIDE})
                          : abele_graph_add_variable(graph, "block", ABELE_INT32, ABELE_DIMS(SIDE, SIDE));
        assert_ok(abele_graph_map(graph, blocks[t], t));
        abele_vertex *vertex = add_one(graph, set, abele_tensor_flatten(blocks[t]),
                                       vector_on(graph, "next", ABELE_INT32, SIDE * SIDE, t), t);
        assert_ok(abele_vertex_set_estimate(vertex, (abele_estimate){.cycles = 100}));
    }
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t pass = 0; pass < DIRECTIONS; pass++)
        for (size_t t = 0; t < TILES; t++)
            for (size_t d = 0; d < DIRECTIONS; d++)
                if (pass_of(way, d) == pass)
                    add_halo_copy(&steps, blocks, t, d, way);
    return plan_of(graph, abele_program_repeat(20, abele_program_append(steps, abele_program_execute(set))));
}

static void halo_strategies_have_their_published_pattern(void **state)
{
    const size_t groups[] = {608, 2, 2, 1}, copies[] = {6072, 6072, 3644, 6072};
    uint64_t cycles[AB_COUNT_OF(groups)];
    for (strategy way = ONE_TENSOR; way <= MANY_TENSORS; way++) {
        ab_ipu_plan *plan = plan_halo(way);
        assert_int_equal(plan->stages.count, groups[way] + 1);
        size_t merged = 0;
        for (size_t g = 0; g < groups[way]; g++)
            merged += plan->stages.items[g].step_count;
        assert_int_equal(merged, copies[way]);
        assert_int_equal(plan->stages.items[groups[way]].phase_count,
                         1); /* each block is used where it lies */
        assert_int_equal(plan->overfull_tiles, 0);
        cycles[way] = ab_ipu_estimate(plan, 0).cycles;
        free_plan(plan);
    }
    assert_true(cycles[ONE_TENSOR] > 100 * cycles[TWO_WAVES]);
    assert_in_range(cycles[GROUPED_DIRECTIONS], cycles[TWO_WAVES] * 9 / 10, cycles[TWO_WAVES] * 11 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_follow_the_rule),
        cmocka_unit_test(halo_strategies_have_their_published_pattern),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
