/* Cutting a kernel's space into boxes, against a count of the boxes that each point is in. */
#include "support/support.h"

#include "executable/kernel_cut.h"

#include <math.h>

/* The space is the kernel's parameters. Its one operand has the space's shape, but for the dimension
 * `shared`, along which all points touch the same element. */
typedef struct toy {
    abele_space space;
    size_t shared;
} toy;

static bool plan_toy(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->spaces[0] = ((const toy *)call->parameters)->space;
    return true;
}

static bool run_toy(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    return false;
}

static void touch_toy(const abele_kernel_call *call, size_t stage, const abele_box *box,
                      abele_region_visitor *visit, void *context)
{
    const toy *self = call->parameters;
    abele_box region = *box;
    if (self->shared < self->space.rank) {
        region.begin[self->shared] = 0;
        region.end[self->shared] = 1;
    }
    visit(context, &(abele_region){0, self->space.rank, call->operands->shape, region.begin, region.end});
}

static ab_cut cut_of(toy given, ab_cut_aim aim)
{
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "toy", 0, plan_toy, NULL, run_toy, touch_toy}));
    size_t shape[ABELE_MAX_SPACE_RANK], count = 1;
    for (size_t d = 0; d < given.space.rank; d++)
        count *= shape[d] = d == given.shared ? 1 : given.space.extents[d];
    const ab_kernel_operand operand = {
        {.type = ABELE_FLOAT, .count = count}, given.space.rank, shape, .use = ABELE_OPERAND_READ};
    const ab_kernel_step step = {"toy", 0, 1, &operand, sizeof given, &given, .cycles = 0};
    ab_arena arena = {0};
    ab_kernel_call call;
    assert_ok(ab_kernel_call_plan(&call, &step, &arena));
    const ab_cut cut = ab_cut_stage(&call, 0, aim);
    ab_arena_free(&arena);
    return cut;
}

static void expect_each_point_once(const ab_cut *cut, const abele_space *space)
{
    const abele_box whole = ab_space_whole(space);
    const size_t points = (size_t)ab_box_points(space, &whole);
    uint8_t *visits = AB_NEW(uint8_t, points);
    for (size_t b = 0; b < cut->count; b++) {
        const abele_box box = ab_cut_box(cut, b);
        for (size_t d = 0; d < space->rank; d++)
            assert_true(box.begin[d] < box.end[d] && box.end[d] <= space->extents[d] &&
                        box.begin[d] % AB_MAX(space->grains[d], 1) == 0);
        for (size_t i = 0; i < (size_t)ab_box_points(space, &box); i++) {
            size_t point = 0, rest = i;
            for (size_t d = 0; d < space->rank; d++) {
                point = point * space->extents[d] + box.begin[d] + rest % (box.end[d] - box.begin[d]);
                rest /= box.end[d] - box.begin[d];
            }
            visits[point]++;
        }
    }
    for (size_t point = 0; point < points; point++)
        assert_int_equal(visits[point], 1);
    free(visits);
}

static void boxes_cover_the_space_once_and_give_each_worker_one(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(1000); seed++) {
        generator random = {seed};
        toy given = {.space = {.rank = 1 + random_below(&random, ABELE_MAX_SPACE_RANK), .operations = 1}};
        given.shared = random_below(&random, 6);
        size_t grains = 1;
        for (size_t d = 0; d < given.space.rank; d++) {
            given.space.extents[d] = 1 + random_below(&random, 48 / given.space.rank);
            given.space.grains[d] = random_below(&random, 6);
            grains *= ab_divide_up(given.space.extents[d], AB_MAX(given.space.grains[d], 1));
        }
        ab_cut_aim aim = {.workers = 1 + random_below(&random, 64), .least_ns = seed % 3 ? 0 : 5};
        aim.most_boxes = aim.workers * (1 + random_below(&random, 8));
        aim.most_bytes = (double)(16 << random_below(&random, 12));
        const ab_cut cut = cut_of(given, aim);
        expect_each_point_once(&cut, &given.space);
        assert_true(aim.least_ns > 0 || cut.count >= AB_MIN(aim.workers, grains));
    }
}

static void cuts_go_where_they_repeat_no_reading(void **state)
{
    for (size_t shared = 0; shared < 2; shared++) {
        const ab_cut cut =
            cut_of((toy){{2, {1024, 1024}, .operations = 1}, shared}, (ab_cut_aim){4, 64, 0, INFINITY});
        assert_int_equal(cut.counts[shared], 1);
        assert_int_equal(cut.count, 64);
    }
}

static void boxes_are_neither_too_quick_nor_too_large(void **state)
{
    const toy line = {{1, {1 << 20}, .operations = 1}, SIZE_MAX};
    assert_int_equal(cut_of(line, (ab_cut_aim){8, 128, 1e9, 0}).count, 1);
    assert_int_equal(cut_of(line, (ab_cut_aim){1, 1, 0, INFINITY}).count, 1);
    assert_int_equal(cut_of(line, (ab_cut_aim){1, 1, 0, 1 << 16}).count, 64);
    assert_int_equal(cut_of((toy){{1, {0}, .operations = 1}, SIZE_MAX}, (ab_cut_aim){2, 2, 0, 0}).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_cover_the_space_once_and_give_each_worker_one),
        cmocka_unit_test(cuts_go_where_they_repeat_no_reading),
        cmocka_unit_test(boxes_are_neither_too_quick_nor_too_large),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
