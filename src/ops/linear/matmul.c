/* Matrix products. The space is the result, {groups, rows, columns}, and the depth is never cut.
 *
 * One product of halves or floats is a layer with a single tap (layer/layer.h), whose B can be packed ahead.
 * A box of a large product of doubles is one call of the BLAS, wherever it is cut; see ab_product_packs. Any
 * other product is divided into blocks by its shape, which are then the grains, and a box makes a call for
 * each.
 *
 * Operands reach the kernel row-major, and a transposed one is passed as its transpose with a flag. The
 * kernel could follow strides instead, but a BLAS picks its order of addition by them, and they differ
 * between back ends. */
#include "ops/linear/matmul.h"

#include "ops/box.h"
#include "ops/layer/method.h"
#include "ops/linear/blas.h"
#include "ops/linear/cycles.h"

#include <string.h>

/* A result that must be narrowed goes through scratch memory in blocks of about this size. The BLAS packs
 * their rows of A and columns of B afresh, which costs 3%, and 10% at half the size. */
#define SCRATCH_EDGE 512

/* A smaller result is not packed, since the parts that threads would get of it are too small to gain. */
#define LEAST_PACKED_RESULT ((size_t)192 * 192)

/* The blocks of a product that is not packed are halved down to this size; short rows of B stream badly... */
#define BLOCK_ROWS 256
#define BLOCK_COLUMNS 512

/* ...and further only until there are this many. */
#define LEAST_BLOCKS 4

/* Multiplications. Less work than this is not worth another call. */
#define BLOCK_WORK ((size_t)1 << 18)

/* Inputs of another type are widened for each block if that takes no more elements, which stay in cache. */
#define MOST_WIDENED ((size_t)1 << 17)

/* Blocks are cut at multiples of this many elements, so that two rarely share a cache line. */
#define BLOCK_GRAIN 16

/* Each of the first three is {groups, rows, columns}. SCALE is optional. */
enum { C, A, B, SCALE };
enum { WIDEN, MULTIPLY };

typedef ab_matmul_parameters parameters;

typedef struct blocking {
    ab_product whole; /* one group's, without its matrices */
    size_t row_grain, column_grain;
    size_t block_rows, block_columns; /* the most for one call; multiples of the grains */
    size_t widened;                   /* elements in scratch memory for one call; 0 if there are none */
} blocking;

static size_t work_of(size_t rows, size_t columns, size_t depth)
{
    size_t work;
    return __builtin_mul_overflow(rows * columns, AB_MAX(depth, 1), &work) ? SIZE_MAX : work;
}

static void choose_small_blocks(blocking *cut, size_t groups)
{
    const ab_product *whole = &cut->whole;
    size_t rows = whole->rows, columns = whole->columns;
    while (work_of(rows, columns, whole->depth) > BLOCK_WORK) {
        const size_t blocks =
            groups * ab_divide_up(whole->rows, rows) * ab_divide_up(whole->columns, columns);
        const bool are_few = blocks < LEAST_BLOCKS;
        const size_t least_rows = are_few ? BLOCK_GRAIN : BLOCK_ROWS,
                     least_columns = are_few ? BLOCK_GRAIN : BLOCK_COLUMNS;
        if (rows <= least_rows && columns <= least_columns)
            break;
        size_t *longer = rows * least_columns >= columns * least_rows ? &rows : &columns;
        *longer = ab_round_up(ab_divide_up(*longer, 2), BLOCK_GRAIN);
    }
    cut->row_grain = cut->block_rows = rows;
    cut->column_grain = cut->block_columns = columns;
}

/* For a call that has been checked, and whose result is not empty. */
static blocking blocking_of(const abele_kernel_call *call)
{
    const abele_array *a = &call->operands[A], *c = &call->operands[C];
    const parameters *how = call->parameters;
    blocking cut = {.row_grain = 1,
                    .column_grain = 1,
                    .whole = {.type = ab_product_type(a->type, call->operands[B].type, c->type),
                              .rows = c->shape[1],
                              .columns = c->shape[2],
                              .depth = a->shape[how->transposed_a ? 1 : 2],
                              .scale = how->scale,
                              .accumulate = how->accumulate,
                              .has_half_partials = how->has_half_partials}};
    cut.whole.is_packed = cut.whole.rows * cut.whole.columns >= LEAST_PACKED_RESULT &&
                          ab_product_packs(&cut.whole, &cut.row_grain, &cut.column_grain);
    if (cut.whole.is_packed) {
        const size_t edge = c->type == cut.whole.type ? SIZE_MAX : SCRATCH_EDGE;
        cut.block_rows = ab_round_up(AB_MIN(cut.whole.rows, edge), cut.row_grain);
        cut.block_columns = ab_round_up(AB_MIN(cut.whole.columns, edge), cut.column_grain);
    } else
        choose_small_blocks(&cut, c->shape[0]);
    const size_t widened = work_of(1, cut.block_rows + cut.block_columns, cut.whole.depth);
    if (a->type != cut.whole.type && !cut.whole.is_packed && cut.whole.depth > 0 && widened <= MOST_WIDENED)
        cut.widened = ab_round_up(widened, AB_CACHE_LINE);
    return cut;
}

static bool operands_fit(const abele_kernel_call *call)
{
    if (call->parameter_bytes != sizeof(parameters) || call->operand_count < 3 || call->operand_count > 4)
        return false;
    const parameters *how = call->parameters;
    const abele_array *a = &call->operands[A], *b = &call->operands[B], *c = &call->operands[C];
    return a->rank == 3 && b->rank == 3 && c->rank == 3 && a->shape[0] == c->shape[0] &&
           b->shape[0] == c->shape[0] && a->shape[how->transposed_a ? 2 : 1] == c->shape[1] &&
           b->shape[how->transposed_b ? 1 : 2] == c->shape[2] &&
           a->shape[how->transposed_a ? 1 : 2] == b->shape[how->transposed_b ? 2 : 1] &&
           (call->operand_count == 3 || call->operands[SCALE].count == 1);
}

bool ab_matmul_as_layer(const abele_kernel_call *call, ab_layer *layer)
{
    const parameters *how = call->parameters;
    const size_t *result = call->operands[C].shape, depth = call->operands[A].shape[2];
    if (result[0] != 1 || how->transposed_a || how->has_half_partials || result[2] < BLOCK_GRAIN)
        return false;
    *layer = (ab_layer){
        {{{1, 1, result[2], result[1], 1, 1}, {1, 1, depth, result[1], 1, 1}, {result[2], 1, depth, 1, 1, 1}},
         1,
         .slides = {ab_layer_unit_slide, ab_layer_unit_slide, ab_layer_unit_slide}},
        {AB_CHANNELS_LAST, AB_CHANNELS_LAST, how->transposed_b ? AB_CHANNELS_LAST : AB_IMAGES_LAST},
        .accumulates = how->accumulate,
        .scale = how->scale};
    layer->sizes.slides->end = (int64_t)result[1];
    return ab_layer_is_fast(layer, call);
}

static bool plan_matmul(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->never_fails = true;
    const abele_array *operands = call->operands;
    if (!operands_fit(call) || !ab_product_type(operands[A].type, operands[B].type, operands[C].type))
        return false;
    if (operands[C].count == 0)
        return true;
    const blocking cut = blocking_of(call);
    const ab_product *whole = &cut.whole;
    plan->cycles = ab_product_cycles(operands[A].type, operands[C].count, whole->depth);
    ab_layer layer;
    if (ab_matmul_as_layer(call, &layer)) {
        ab_layer_plan(&layer, plan);
        return true;
    }
    if (!cut.widened)
        ab_widening_plan(call, whole->type, plan, WIDEN);
    plan->spaces[MULTIPLY] = (abele_space){3,
                                           {operands[C].shape[0], whole->rows, whole->columns},
                                           {1, cut.row_grain, cut.column_grain},
                                           .operations = (double)whole->depth};
    const size_t sums = operands[C].type == whole->type ? 0 : cut.block_rows * cut.block_columns;
    plan->scratch_bytes = (cut.widened + sums) * abele_type_size(whole->type);
    return true;
}

/* The part of one of the operand's matrices that starts at (row, column), with `data` standing for its own.
 */
static ab_matrix corner(const abele_array *operand, abele_type type, void *data, bool transposed,
                        size_t group, size_t row, size_t column)
{
    const size_t pitch = operand->shape[2];
    ab_matrix matrix = {data, transposed ? 1 : pitch, transposed ? pitch : 1};
    const size_t first =
        group * operand->shape[1] * pitch + row * matrix.row_stride + column * matrix.column_stride;
    if (operand->count > 0)
        matrix.data = (char *)data + first * abele_type_size(type);
    return matrix;
}

/* A block of an input, in the type to compute in. It is widened into `room`, unless that is NULL. */
static ab_matrix factor(const abele_kernel_call *call, size_t operand, const ab_product *product,
                        size_t group, size_t first, char *room)
{
    const parameters *how = call->parameters;
    const abele_array *input = &call->operands[operand];
    const bool is_a = operand == A, transposed = is_a ? how->transposed_a : how->transposed_b;
    const ab_matrix part = corner(input, room ? input->type : product->type,
                                  room ? input->data : ab_widened(call, product->type, operand), transposed,
                                  group, is_a ? first : 0, is_a ? 0 : first);
    if (!room)
        return part;
    const size_t breadth = is_a ? product->rows : product->columns,
                 lines = is_a != transposed ? breadth : product->depth,
                 length = is_a != transposed ? product->depth : breadth;
    ab_convert_block(product->type, (ab_matrix){room, length, 1}, input->type,
                     (ab_matrix){part.data, input->shape[2], 1}, lines, length);
    return (ab_matrix){room, transposed ? 1 : length, transposed ? length : 1};
}

/* `product` has the size of the block, which starts at (row, column). */
static bool multiply_block(const abele_kernel_call *call, ab_product product, size_t widened, size_t group,
                           size_t row, size_t column)
{
    const abele_array *c = &call->operands[C];
    const abele_type type = product.type;
    const size_t size = abele_type_size(type);
    char *scratch = call->scratch;
    const ab_matrix result = corner(c, c->type, c->data, false, group, row, column);
    product.a = factor(call, A, &product, group, row, widened ? scratch : NULL);
    product.b = factor(call, B, &product, group, column,
                       widened ? scratch + product.rows * product.depth * size : NULL);
    product.c = c->type == type ? result : (ab_matrix){scratch + widened * size, product.columns, 1};
    if (c->type != type && product.accumulate &&
        !ab_convert_block(type, product.c, c->type, result, product.rows, product.columns))
        return false;
    return ab_multiply(product) && (c->type == type || ab_convert_block(c->type, result, type, product.c,
                                                                        product.rows, product.columns));
}

static bool run_matmul(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    ab_layer layer;
    if (ab_matmul_as_layer(call, &layer))
        return ab_layer_run(&layer, call, false, stage, box);
    const blocking cut = blocking_of(call);
    ab_product block = cut.whole;
    if (stage == WIDEN) {
        ab_widening_run(call, block.type, box);
        return true;
    }

    bool ok = call->operand_count <= SCALE ||
              abele_type_convert(ABELE_DOUBLE, &block.scale, call->operands[SCALE].type,
                                 call->operands[SCALE].data, 1);
    for (size_t group = box->begin[0]; group < box->end[0]; group++)
        for (size_t row = box->begin[1]; row < box->end[1]; row += cut.block_rows)
            for (size_t column = box->begin[2]; ok && column < box->end[2]; column += cut.block_columns) {
                block.rows = AB_MIN(cut.block_rows, box->end[1] - row);
                block.columns = AB_MIN(cut.block_columns, box->end[2] - column);
                ok = multiply_block(call, block, cut.widened, group, row, column);
            }
    return ok;
}

/* Visits the groups of an input that a box has, with its stretch of dimension `from` along dimension `to`. */
static void touch_input(const abele_kernel_call *call, size_t operand, const abele_box *box, size_t from,
                        size_t to, abele_region_visitor *visit, void *context)
{
    const size_t *shape = call->operands[operand].shape;
    size_t begin[] = {box->begin[0], 0, 0}, end[] = {box->end[0], shape[1], shape[2]};
    begin[to] = box->begin[from];
    end[to] = box->end[from];
    visit(context, &(abele_region){operand, 3, shape, begin, end});
}

static void touch_matmul(const abele_kernel_call *call, size_t stage, const abele_box *box,
                         abele_region_visitor *visit, void *context)
{
    const parameters *how = call->parameters;
    ab_layer layer;
    if (ab_matmul_as_layer(call, &layer)) {
        ab_layer_touch(&layer, stage, box, visit, context);
    } else if (stage == WIDEN) {
        ab_widening_touch(call, box, visit, context);
        return;
    } else {
        visit(context, &(abele_region){C, 3, call->operands[C].shape, box->begin, box->end});
        touch_input(call, A, box, 1, how->transposed_a ? 2 : 1, visit, context);
        touch_input(call, B, box, 2, how->transposed_b ? 1 : 2, visit, context);
    }
    if (call->operand_count > SCALE)
        ab_touch_range(call, SCALE, 0, 1, visit, context);
}

static const abele_kernel matmul_kernel = {.struct_size = sizeof(abele_kernel),
                                           .name = AB_MATMUL_KERNEL,
                                           .plan = plan_matmul,
                                           .run_box = run_matmul,
                                           .touch = touch_matmul};

__attribute__((constructor)) static void register_matmul(void)
{
    abele_kernel_register(&matmul_kernel);
}

/* ---- Building the step ---- */

static bool fit_shapes(const abele_tensor *a, const abele_tensor *b, size_t *shape)
{
    const size_t rank = abele_tensor_rank(a), *left = abele_tensor_shape(a), *right = abele_tensor_shape(b);
    if (rank < 2 || abele_tensor_rank(b) != rank)
        return ab_fail(ABELE_ERROR_SHAPE, "the ranks must be equal, and at least 2");
    if (memcmp(left, right, (rank - 2) * sizeof *left) != 0)
        return ab_fail(ABELE_ERROR_SHAPE, "all but the last two dimensions must agree");
    if (left[rank - 1] != right[rank - 2])
        return ab_fail(ABELE_ERROR_SHAPE, "the first has %zu columns, but the second has %zu rows",
                       left[rank - 1], right[rank - 2]);
    memcpy(shape, left, rank * sizeof *shape);
    shape[rank - 1] = right[rank - 1];
    return true;
}

/* Checks the inputs and the result's type, and gives the result's shape, which has the rank of the inputs. */
static bool check_inputs(const abele_tensor *a, const abele_tensor *b, abele_type type, size_t *shape)
{
    if (!ab_given(a) || !ab_given(b))
        return false;
    if (fit_shapes(a, b, shape) && ab_product_type(ab_factor_type(a), ab_factor_type(b), type))
        return true;
    ab_error_prefix("matmul of %s and %s", ab_operand_phrase(a).text, ab_operand_phrase(b).text);
    return false;
}

static const abele_tensor *as_groups(const abele_tensor *tensor)
{
    return abele_tensor_flatten_dims(tensor, 0, abele_tensor_rank(tensor) - 2);
}

static const abele_tensor *transposed(const abele_tensor *groups)
{
    return abele_tensor_permute(groups, ABELE_DIMS(0, 2, 1));
}

static bool is_column_major(const abele_tensor *groups)
{
    return !abele_tensor_is_contiguous(groups) && abele_tensor_is_contiguous(transposed(groups));
}

static abele_program *matmul_step(const abele_tensor *to, const abele_tensor *a, const abele_tensor *b,
                                  parameters how, const abele_tensor *scale)
{
    size_t shape[ABELE_MAX_RANK];
    if (!ab_given(to) || !check_inputs(a, b, abele_tensor_type(to), shape))
        return NULL;
    const size_t rank = abele_tensor_rank(a);
    if (!ab_has_shape(to, rank, shape))
        return ab_fail(ABELE_ERROR_SHAPE, "matmul of %s and %s gives %s, which does not fit %s",
                       ab_operand_phrase(a).text, ab_operand_phrase(b).text,
                       ab_shape_phrase(rank, shape).text, ab_operand_phrase(to).text);

    abele_program *before = NULL;
    to = as_groups(to);
    a = as_groups(ab_factor_of(a, &before));
    b = as_groups(ab_factor_of(b, &before));
    if (is_column_major(to)) { /* (AB)' = B'A' */
        const abele_tensor *first = a;
        to = transposed(to);
        a = transposed(b);
        b = transposed(first);
    }
    how.transposed_a = is_column_major(a);
    how.transposed_b = is_column_major(b);
    const abele_operand operands[] = {[C] = {to, how.accumulate ? ABELE_OPERAND_UPDATE : ABELE_OPERAND_WRITE},
                                      [A] = {how.transposed_a ? transposed(a) : a, ABELE_OPERAND_READ},
                                      [B] = {how.transposed_b ? transposed(b) : b, ABELE_OPERAND_READ},
                                      [SCALE] = {scale, ABELE_OPERAND_READ}};
    return ab_after(before,
                    abele_program_kernel(matmul_kernel.name, scale ? 4 : 3, operands, &how, sizeof how));
}

abele_program *abele_op_matmul_into(const abele_tensor *to, const abele_tensor *a, const abele_tensor *b)
{
    return matmul_step(to, a, b, (parameters){.scale = 1}, NULL);
}

abele_program *abele_poplin_matmul_into(const abele_tensor *to, const abele_tensor *a, const abele_tensor *b,
                                        abele_type partials)
{
    return matmul_step(
        to, a, b, (parameters){.scale = 1, .has_half_partials = ab_has_half_partials(partials, a, to)}, NULL);
}

abele_program *abele_op_matmul_add(const abele_tensor *to, const abele_expr *scale, const abele_tensor *a,
                                   const abele_tensor *b)
{
    parameters how = {.scale = 1, .accumulate = true};
    if (!scale)
        return matmul_step(to, a, b, how, NULL);
    if (scale->operation == ABELE_OP_NUMBER && scale->number.count == 1)
        return abele_type_convert(ABELE_DOUBLE, &how.scale, scale->number.type, scale->number.data, 1)
                   ? matmul_step(to, a, b, how, NULL)
                   : NULL;
    if (scale->operation != ABELE_OP_TENSOR || !scale->tensor)
        return ab_fail(ABELE_ERROR_ARGUMENT, "matmul: the scale must be one number or a tensor");
    if (abele_tensor_count(scale->tensor) != 1 || abele_tensor_type(scale->tensor) == ABELE_QUARTER)
        return ab_fail(ABELE_ERROR_SHAPE, "matmul: the scale must be one number, but is %s",
                       ab_operand_phrase(scale->tensor).text);
    return matmul_step(to, a, b, how, scale->tensor);
}

const abele_tensor *abele_op_matmul(abele_graph *graph, const char *name, abele_type type,
                                    const abele_tensor *a, const abele_tensor *b, abele_program **steps)
{
    size_t shape[ABELE_MAX_RANK];
    if (!ab_given(steps) || !ab_given(*steps) || !check_inputs(a, b, type, shape))
        return NULL;
    const abele_tensor *product =
        ab_add_spread(graph, name ? name : "matmul", type, abele_tensor_rank(a), shape);
    return ab_add_named(steps, name, abele_op_matmul_into(product, a, b)) ? product : NULL;
}
