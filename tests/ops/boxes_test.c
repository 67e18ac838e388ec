/* What a kernel promises about its boxes: any cut gives the bits of one box, a box needs nothing outside its
 * regions and changes nothing there, and the boxes of a stage write apart. */
#include "executable/kernel_cut.h"
#include "ops/fixture.h"
#include "support/every_kernel.h"

#include <abele/binding.h>
#include <abele/ops/solve.h>
#include <abele/popnn.h>

#define MOST_OPERANDS 8

/* As a float it is NaN, and as an index it is outside. */
#define POISON 0xff

typedef struct trial {
    ab_arena arena;
    const ab_kernel_step *step;
    ab_kernel_call planned;
    generator *random;
    void *workspace;
    bool *in_box[MOST_OPERANDS], *written[MOST_OPERANDS];
    abele_array loan[MOST_OPERANDS]; /* what one box is given */
} trial;

static size_t bytes_of(const abele_array *array)
{
    return array->count * abele_type_size(array->type);
}

static bool is_written(const trial *self, size_t operand)
{
    return self->step->operands[operand].use & ABELE_OPERAND_WRITE;
}

static void *poisoned(trial *self, size_t bytes)
{
    return memset(ab_arena_alloc_aligned(&self->arena, bytes + 1, AB_CACHE_LINE), POISON, bytes);
}

static void copy_operands(trial *self, abele_array *to, const abele_array *from)
{
    for (size_t o = 0; o < self->step->operand_count; o++) {
        to[o] = from[o];
        to[o].data = poisoned(self, bytes_of(&from[o]));
        if (from[o].data)
            memcpy(to[o].data, from[o].data, bytes_of(&from[o]));
    }
}

/* Integers are below `limit`. */
static void make_operands(trial *self, abele_array *operands, size_t limit)
{
    copy_operands(self, operands, self->planned.arrays);
    for (size_t o = 0; o < self->step->operand_count; o++) {
        const abele_array *array = &operands[o];
        for (size_t i = 0; self->step->operands[o].use & ABELE_OPERAND_READ && i < array->count; i++) {
            const double value = (double)random_below(self->random, 7 * limit) / 7;
            abele_type_convert(array->type == ABELE_QUARTER ? ABELE_UINT8 : array->type,
                               (char *)array->data + i * abele_type_size(array->type), ABELE_DOUBLE, &value,
                               1);
        }
    }
}

static abele_kernel_call call_with(const trial *self, const abele_array *operands)
{
    abele_kernel_call call = self->planned.call;
    call.operands = operands;
    call.workspace = self->workspace;
    return call;
}

static bool try_box(const trial *self, const abele_array *operands, size_t stage, const abele_box *box)
{
    const abele_kernel *kernel = self->planned.kernel;
    abele_kernel_call call = call_with(self, operands);
    const size_t bytes = ab_round_up(self->planned.plan.scratch_bytes + 1, AB_CACHE_LINE);
    call.scratch = memset(ab_alloc_aligned(bytes), POISON, bytes);
    bool ok = !kernel->run_box || kernel->run_box(&call, stage, box);
    for (size_t chunk = box->begin[0]; ok && kernel->run && chunk < box->end[0]; chunk++)
        ok = kernel->run(&call, stage, chunk);
    free(call.scratch);
    return ok;
}

static void mark(bool *marks, const abele_region *region, size_t dim, size_t offset)
{
    if (dim == region->rank) {
        marks[offset] = true;
        return;
    }
    assert_in_range(region->end[dim], region->begin[dim], region->shape[dim]);
    for (size_t i = region->begin[dim]; i < region->end[dim]; i++)
        mark(marks, region, dim + 1, offset * region->shape[dim] + i);
}

static void mark_region(void *context, const abele_region *region)
{
    const trial *self = context;
    size_t count = 1;
    for (size_t dim = 0; dim < region->rank; dim++)
        count *= region->shape[dim];
    assert_int_equal(count, self->planned.arrays[region->operand].count);
    mark(self->in_box[region->operand], region, 0, 0);
}

static void find_regions(trial *self, const abele_array *operands, size_t stage, const abele_box *box)
{
    abele_array steering[MOST_OPERANDS];
    for (size_t o = 0; o < self->step->operand_count; o++) {
        memset(self->in_box[o], 0, operands[o].count);
        steering[o] =
            ab_mask_has_operand(self->planned.plan.steering, o) ? operands[o] : self->planned.arrays[o];
    }
    const abele_kernel_call call = call_with(self, steering);
    ab_kernel_call_touch(&self->planned, &call, stage, box, mark_region, self);
}

/* Runs a box on operands that are poisoned outside its regions, and takes back what it wrote. */
static void run_confined(trial *self, const abele_array *operands, size_t stage, const abele_box *box)
{
    static const uint64_t poison = UINT64_MAX;
    find_regions(self, operands, stage, box);
    for (size_t o = 0; o < self->step->operand_count; o++) {
        const size_t size = abele_type_size(operands[o].type);
        memset(self->loan[o].data, POISON, bytes_of(&operands[o]));
        for (size_t i = 0; i < operands[o].count; i++)
            if (self->in_box[o][i])
                memcpy((char *)self->loan[o].data + i * size, (char *)operands[o].data + i * size, size);
    }
    assert_ok(try_box(self, self->loan, stage, box));
    for (size_t o = 0; o < self->step->operand_count; o++) {
        const size_t size = abele_type_size(operands[o].type);
        for (size_t i = 0; is_written(self, o) && i < operands[o].count; i++) {
            const char *element = (char *)self->loan[o].data + i * size;
            if (self->in_box[o][i] ? self->written[o][i] : memcmp(element, &poison, size) != 0)
                fail_msg("%s writes element %zu of operand %zu %s", self->step->name, i, o,
                         self->in_box[o][i] ? "in two boxes" : "outside its regions");
            if (self->in_box[o][i])
                memcpy((char *)operands[o].data + i * size, element, size);
            self->written[o][i] |= self->in_box[o][i];
        }
    }
}

/* The boxes run last first. */
static void run_cut(trial *self, const abele_array *operands, size_t stage)
{
    ab_cut cut = {self->planned.plan.spaces[stage], .count = 1};
    for (size_t d = 0; d < cut.space.rank; d++) {
        const size_t grains = ab_divide_up(cut.space.extents[d], cut.space.grains[d]);
        cut.counts[d] =
            grains == 1 ? 1 : 2 + random_below(self->random, AB_MIN(grains - 1, cut.count > 1 ? 2 : 4));
        cut.count *= cut.counts[d];
    }
    for (size_t o = 0; o < self->step->operand_count; o++)
        memset(self->written[o], 0, operands[o].count);
    for (size_t number = cut.count; number-- > 0;) {
        const abele_box box = ab_cut_box(&cut, number);
        if (self->planned.kernel->touch)
            run_confined(self, operands, stage, &box);
        else
            assert_ok(try_box(self, operands, stage, &box));
    }
}

static void begin_trial(trial *self, const ab_kernel_step *step, generator *random)
{
    *self = (trial){.step = step, .random = random};
    assert_in_range(step->operand_count, 1, MOST_OPERANDS);
    assert_ok(ab_kernel_call_plan(&self->planned, step, &self->arena));
    copy_operands(self, self->loan, self->planned.arrays);
    for (size_t o = 0; o < step->operand_count; o++) {
        self->in_box[o] = AB_ARENA_NEW(&self->arena, bool, self->loan[o].count + 1);
        self->written[o] = AB_ARENA_NEW(&self->arena, bool, self->loan[o].count + 1);
    }
}

static bool run_stages(trial *self, const abele_array *operands, bool is_cut)
{
    bool ok = true;
    self->workspace = poisoned(self, self->planned.plan.workspace_bytes);
    for (size_t stage = 0; ok && stage < self->planned.stage_count; stage++) {
        const abele_space *space = &self->planned.plan.spaces[stage];
        const abele_box whole = ab_space_whole(space);
        if (space->rank > 0 && is_cut)
            run_cut(self, operands, stage);
        else if (space->rank > 0)
            ok = try_box(self, operands, stage, &whole);
    }
    return ok;
}

static void check_step(const ab_kernel_step *step, generator *random, size_t limit)
{
    trial self;
    begin_trial(&self, step, random);
    abele_array results[2][MOST_OPERANDS];
    /* Some kernels refuse some values, such as an index that is outside. */
    bool is_taken = false;
    for (size_t tries = 0; !is_taken && tries < 50; tries++) {
        abele_error_take(NULL);
        make_operands(&self, results[0], limit);
        copy_operands(&self, results[1], results[0]);
        is_taken = run_stages(&self, results[0], false);
    }
    assert_ok(is_taken);
    run_stages(&self, results[1], true);
    for (size_t o = 0; o < step->operand_count; o++)
        if (memcmp(results[0][o].data, results[1][o].data, bytes_of(&results[0][o])) != 0)
            fail_msg("operand %zu of %s depends on the cut", o, step->name);
    ab_arena_free(&self.arena);
}

/* Releases the executable. */
static void check_kernels(abele_executable *executable, size_t limit)
{
    assert_ok(executable);
    generator random = {limit};
    size_t checked = 0;
    for (size_t round = 0; round < seed_count(1); round++)
        for (size_t s = 0; s < executable->steps.count; s++)
            if (executable->steps.items[s].kind == AB_STEP_KERNEL) {
                check_step(executable->steps.items[s].kernel, &random, limit);
                checked++;
            }
    assert_true(checked > 0);
    abele_executable_release(executable);
}

/* ---- Kernels, large enough to be cut along each dimension ---- */

static abele_executable *compiled(abele_graph *graph, abele_program *program)
{
    return abele_compile(graph, 1, &program, NULL);
}

static const abele_tensor *add(abele_graph *graph, abele_type type, size_t rank, const size_t *shape)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, NULL, type, rank, shape);
    assert_ok(abele_graph_map_linearly(graph, tensor, NULL));
    return tensor;
}

static void every_kernel_keeps_to_its_boxes(void **state)
{
    check_kernels(every_kernel_compile(0, every_kernel_count()), 2);
}

static void fills_and_labels_keep_to_their_boxes(void **state)
{
    const abele_tensor *matrix = add(*state, ABELE_HALF, ABELE_DIMS(1000, 5)),
                       *labels = add(*state, ABELE_INT32, ABELE_DIMS(1000));
    abele_program *steps = abele_program_sequence(
        ABELE_PROGRAMS(abele_op_fill(matrix, ABELE_SCALAR(3)), abele_op_iota(matrix, -9),
                       abele_op_decrement_labelled(matrix, labels)));
    assert_ok(abele_op_select_labelled(*state, NULL, matrix, labels, &steps));
    check_kernels(compiled(*state, steps), 6);
}

static void pools_norms_and_regions_keep_to_their_boxes(void **state)
{
    abele_graph *graph = *state;
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_pool_window windows[] = {{3, 2, 4, -1}, {2, 3, 1, 1}};
    for (size_t rank = 3; rank <= 4; rank++) {
        const abele_tensor *x = add(graph, ABELE_HALF, rank, (size_t[]){2, 70, 11, 5});
        for (size_t is_max = 0; is_max < 2; is_max++) {
            const abele_pool how = {is_max ? ABELE_REDUCE_MAX : ABELE_REDUCE_ADD, rank - 2, windows, true};
            const abele_tensor *y = abele_op_pool(graph, NULL, x, how, &steps);
            assert_ok(abele_op_pool_gradient(graph, NULL, x, y, y, how, &steps));
        }
        assert_ok(abele_op_statistics(graph, NULL, x, 7, 1, &steps).mean);
    }
    const abele_tensor *images = add(graph, ABELE_FLOAT, ABELE_DIMS(3, 4, 5, 5)),
                       *boxes = add(graph, ABELE_FLOAT, ABELE_DIMS(6, 4)),
                       *samples = add(graph, ABELE_INT32, ABELE_DIMS(6));
    const abele_roi_align how = {2, 3, 2, 1.5, false};
    const abele_tensor *bins = abele_popnn_roi_align(graph, NULL, images, boxes, samples, how, &steps);
    assert_ok(abele_popnn_roi_align_gradient(graph, NULL, images, boxes, samples, bins, how, &steps));
    check_kernels(compiled(graph, steps), 3);
}

static void solvers_keep_to_their_boxes(void **state)
{
    const abele_tensor *a = add(*state, ABELE_HALF, ABELE_DIMS(3, 9, 9)),
                       *square = add(*state, ABELE_HALF, ABELE_DIMS(3, 9, 9)),
                       *b = add(*state, ABELE_HALF, ABELE_DIMS(3, 9, 300)),
                       *x = add(*state, ABELE_HALF, ABELE_DIMS(3, 9, 300));
    abele_program *steps = abele_program_sequence(ABELE_PROGRAMS(
        abele_op_cholesky(square, a, false), abele_op_lu(square, x, b), abele_op_qr(square, x, b),
        abele_op_solve_triangular(x, a, b, (abele_triangle){true, true}, true)));
    check_kernels(compiled(*state, steps), 2);
}

static void windows_keep_to_their_boxes(void **state)
{
    static const struct {
        size_t table[4], count, dim_count, dims[2], sizes[2];
        abele_bad_offset bad;
    } cases[] = {
        {{1, 40, 8, 8}, 1000, 1, {0}, {1}, ABELE_OFFSET_SKIPS},          /* bands */
        {{9, 40, 2, 1}, 500, 1, {0}, {3}, ABELE_OFFSET_IS_ZERO},         /* groups */
        {{1, 41, 43, 50}, 1, 2, {1, 0}, {40, 39}, ABELE_OFFSET_WRAPS},   /* parts of a window that wraps */
        {{1, 30, 42, 40}, 1500, 2, {2, 1}, {1, 1}, ABELE_OFFSET_KEEPS}}; /* columns */
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < AB_COUNT_OF(cases); i++) {
        const abele_slicing slicing = {
            cases[i].dim_count, cases[i].dims, cases[i].sizes, true, {cases[i].bad, false}};
        const abele_tensor *table = add(*state, ABELE_FLOAT, 4, cases[i].table);
        const abele_tensor *offsets =
            add(*state, ABELE_UINT32, ABELE_DIMS(cases[i].table[0], cases[i].count, cases[i].dim_count));
        const abele_tensor *windows = abele_op_slice(*state, NULL, table, offsets, &slicing, &steps);
        steps = abele_program_append(steps, abele_op_update_scaled(table, windows, offsets, &slicing,
                                                                   add(*state, ABELE_FLOAT, 0, NULL)));
    }
    check_kernels(compiled(*state, steps), 44);
}

static void sorts_keep_to_their_boxes(void **state)
{
    const abele_tensor *wide = add(*state, ABELE_DOUBLE, ABELE_DIMS(1, 42000)),
                       *narrow = add(*state, ABELE_INT16, ABELE_DIMS(2, 33000)), *chosen;
    abele_program *steps = abele_program_sequence(ABELE_PROGRAMS(
        abele_op_sort(wide, 1, false), abele_op_sort(add(*state, ABELE_FLOAT, ABELE_DIMS(70, 9)), 1, true)));
    assert_ok(abele_op_top_k(*state, NULL, narrow, (abele_ranking){1, 17000, true, false}, &chosen, &steps));
    assert_ok(
        abele_op_top_k_with(*state, NULL, wide, wide, (abele_ranking){1, 10, false, false}, &chosen, &steps));
    check_kernels(compiled(*state, steps), 3000);
}

static void products_keep_to_their_boxes(void **state)
{
    static const struct {
        abele_type input, result;
        size_t groups, rows, depth, columns;
    } cases[] = {{ABELE_FLOAT, ABELE_FLOAT, 2, 193, 300, 193}, /* packed, with edges of one */
                 {ABELE_DOUBLE, ABELE_DOUBLE, 1, 401, 270, 99},
                 {ABELE_HALF, ABELE_HALF, 1, 530, 96, 97},  /* widened, and narrowed in blocks */
                 {ABELE_FLOAT, ABELE_HALF, 1, 70, 300, 90}, /* not packed */
                 {ABELE_FLOAT, ABELE_FLOAT, 1, 1, 500, 600},
                 {ABELE_FLOAT, ABELE_FLOAT, 9, 3, 0, 5}};
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < AB_COUNT_OF(cases); i++) {
        const size_t groups = cases[i].groups, rows = cases[i].rows, depth = cases[i].depth,
                     columns = cases[i].columns;
        const abele_tensor *a = add(*state, cases[i].input, ABELE_DIMS(groups, rows, depth)),
                           *b = add(*state, cases[i].input, ABELE_DIMS(groups, depth, columns)),
                           *c = add(*state, cases[i].result, ABELE_DIMS(groups, rows, columns));
        steps = abele_program_append(steps, abele_poplin_matmul_into(c, a, b, ABELE_HALF));
        a = abele_tensor_permute(abele_tensor_reshape(a, ABELE_DIMS(groups, depth, rows)),
                                 ABELE_DIMS(0, 2, 1));
        b = abele_tensor_permute(abele_tensor_reshape(b, ABELE_DIMS(groups, columns, depth)),
                                 ABELE_DIMS(0, 2, 1));
        steps = abele_program_append(
            steps, abele_op_matmul_add(c, ABELE_TENSOR(add(*state, ABELE_FLOAT, 0, NULL)), a, b));
    }
    check_kernels(compiled(*state, steps), 3);
}

static void convolutions_keep_to_their_boxes(void **state)
{
    static const struct {
        abele_type type;
        size_t input[4], weights[5];
        abele_window window;
    } cases[] = {{ABELE_FLOAT,
                  {1, 11, 30, 25},
                  {1, 97, 11, 3, 3},
                  {.input = {.pad_lower = 1, .pad_upper = 1}}}, /* packed */
                 {ABELE_HALF, {2, 4, 6, 5}, {2, 130, 2, 2, 2}, {.output = {.pad_upper = 1}}},
                 {ABELE_FLOAT,
                  {1, 1, 60, 30},
                  {1, 130, 1, 3, 2},
                  {.input = {.step = 2, .pad_lower = 3, .flip = true},
                   .weights = {.step = 3, .flip = true},
                   .output = {.truncate_lower = 1, .step = 3, .pad_lower = 2}}}};
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < AB_COUNT_OF(cases); i++)
        assert_ok(abele_op_convolve(*state, NULL, cases[i].type,
                                    add(*state, cases[i].type, 4, cases[i].input),
                                    add(*state, cases[i].type, 5, cases[i].weights), 2,
                                    (abele_window[]){cases[i].window, cases[i].window}, &steps));
    check_kernels(compiled(*state, steps), 3);
}

static void layers_and_draws_keep_to_their_boxes(void **state)
{
    const abele_tensor *scores = add(*state, ABELE_HALF, ABELE_DIMS(900, 7)),
                       *labels = add(*state, ABELE_INT32, ABELE_DIMS(900)),
                       *scale = add(*state, ABELE_FLOAT, 0, NULL), *values;
    const abele_seed seed = {add(*state, ABELE_UINT32, ABELE_DIMS(2)), 1};
    const abele_distribution normal = {ABELE_NORMAL, .deviation = 1};
    abele_program *steps = abele_program_sequence(ABELE_PROGRAMS(
        abele_op_activate_in_place(ABELE_SOFTMAX, scores),
        abele_op_loss(ABELE_CROSS_ENTROPY, scores, labels, &(abele_loss_scales){scale, scale},
                      add(*state, ABELE_FLOAT, ABELE_DIMS(900)), add(*state, ABELE_HALF, ABELE_DIMS(900, 7))),
        abele_op_count_correct(scores, labels, add(*state, ABELE_INT32, 0, NULL)),
        abele_op_set_seed(*state, seed)));
    assert_ok(abele_op_activation_gradient(*state, NULL, ABELE_LOG_SOFTMAX, scores, scores, &steps) &&
              abele_op_find_extreme(*state, NULL, scores, true, &values, &steps) &&
              abele_op_random(*state, NULL, ABELE_HALF, scores, normal, &seed, &steps) &&
              abele_op_random(*state, NULL, ABELE_FLOAT, scores, normal, NULL, &steps));
    check_kernels(compiled(*state, steps), 7);
}

/* ---- What the boxes are for ---- */

static const ab_kernel_step *only_kernel(const abele_executable *executable)
{
    assert_ok(executable);
    const ab_step *step = executable->steps.items;
    while (step->kind != AB_STEP_KERNEL)
        step++;
    return step->kernel;
}

static void one_long_sort_has_a_box_for_each_of_64_threads(void **state)
{
    abele_executable *executable =
        compiled(*state, abele_op_sort(add(*state, ABELE_FLOAT, ABELE_DIMS(1 << 20)), 0, false));
    ab_arena arena = {0};
    ab_kernel_call call;
    assert_ok(ab_kernel_call_plan(&call, only_kernel(executable), &arena));
    for (size_t stage = 0; stage < call.stage_count; stage++)
        if (call.plan.spaces[stage].rank > 0)
            assert_in_range(
                ab_cut_stage(
                    &call, stage,
                    (ab_cut_aim){.workers = 64, .most_boxes = 64, .least_ns = 1e4, .most_bytes = 1e9})
                    .count,
                64, 128);
    ab_arena_free(&arena);
    abele_executable_release(executable);
}

static void a_large_product_has_a_square_box_for_each_of_64_threads(void **state)
{
    const abele_tensor *square = add(*state, ABELE_DOUBLE, ABELE_DIMS(1024, 1024));
    abele_executable *executable = compiled(*state, abele_op_matmul_into(square, square, square));
    ab_arena arena = {0};
    ab_kernel_call call;
    assert_ok(ab_kernel_call_plan(&call, only_kernel(executable), &arena));
    const ab_cut cut = ab_cut_stage(&call, call.stage_count - 1, (ab_cut_aim){64, 64, 1e4, 1e9});
    assert_true(cut.counts[1] == 8 && cut.counts[2] == 8);
    ab_arena_free(&arena);
    abele_executable_release(executable);
}

static void a_dynamic_update_names_only_its_window(void **state)
{
    const abele_slicing slicing = {1, (size_t[]){0}, (size_t[]){2}, .rule = {ABELE_OFFSET_SKIPS, false}};
    abele_executable *executable = compiled(
        *state, abele_op_update(add(*state, ABELE_FLOAT, ABELE_DIMS(100, 3)),
                                add(*state, ABELE_FLOAT, ABELE_DIMS(2, 3)),
                                add(*state, ABELE_UINT32, ABELE_DIMS(1)), &slicing, ABELE_COMBINE_REPLACE));
    trial self;
    begin_trial(&self, only_kernel(executable), NULL);
    const abele_box whole = ab_space_whole(self.planned.plan.spaces);
    for (uint32_t offset = 98; offset <= 100; offset++) {
        *(uint32_t *)self.loan[1].data = offset;
        find_regions(&self, self.loan, 0, &whole);
        for (size_t i = 0; i < 300; i++)
            assert_int_equal(self.in_box[0][i],
                             offset < 100 && (i / 3 == offset || i / 3 == (offset + 1) % 100));
    }
    ab_arena_free(&self.arena);
    abele_executable_release(executable);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kernel_keeps_to_its_boxes),
                                       graph_test(fills_and_labels_keep_to_their_boxes),
                                       graph_test(pools_norms_and_regions_keep_to_their_boxes),
                                       graph_test(solvers_keep_to_their_boxes),
                                       graph_test(windows_keep_to_their_boxes),
                                       graph_test(sorts_keep_to_their_boxes),
                                       graph_test(products_keep_to_their_boxes),
                                       graph_test(convolutions_keep_to_their_boxes),
                                       graph_test(layers_and_draws_keep_to_their_boxes),
                                       graph_test(a_large_product_has_a_square_box_for_each_of_64_threads),
                                       graph_test(one_long_sort_has_a_box_for_each_of_64_threads),
                                       graph_test(a_dynamic_update_names_only_its_window)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
