/* The only file that knows which library does a product.
 *
 * Floats go to oneDNN, which knows newer CPUs, unless they are too few to repay loading it. The rest go to
 * BLIS, because a call can say that it wants one thread, whichever build is installed and whatever the
 * environment asks for. OpenBLAS is as fast, but its serial build shares buffers between callers without a
 * lock, and its threaded builds are controlled by process-wide settings. */
#include "ops/linear/blas.h"

#include "base/process.h"
#include "ops/box.h"
#include "ops/layer/dnn.h"

#include <blis.h>

/* Up to this many multiplications, plain loops are over before BLIS has chosen a method. */
#define MOST_FOR_LOOPS 512

/* Multiplications. With fewer, a call of oneDNN saves a microsecond or so. */
#define LEAST_FOR_DNN (1 << 15)

/* BLIS has a method for small matrices that does not pack them. From this size on it is no faster, and it is
 * half as fast when rows are a power of two apart. */
#define LEAST_TO_PACK 96

/* How many products of halves an IPU's matrix unit adds up before it meets the running sum. */
#define PRODUCTS_PER_PARTIAL 16

/* Running sums that are rounded so often are worked on this many at a time, to stay in cache. */
#define PARTIALS_IN_CACHE 16384

enum { FIRST_INPUT = 1, SECOND_INPUT };

#define scale_float(scale) ((float)(scale))
#define scale_double(scale) (scale)
#define scale_uint32_t(scale) ((uint32_t)(int64_t)AB_MAX(AB_MIN(scale, 0x1p62), -0x1p62))

#define DEFINE_LOOPS(real)                                                                                   \
    static void loop_##real(const ab_product *p)                                                             \
    {                                                                                                        \
        for (size_t row = 0; row < p->rows; row++)                                                           \
            for (size_t column = 0; column < p->columns; column++) {                                         \
                const real *a = p->a.data, *b = p->b.data;                                                   \
                real sum = 0, *c = (real *)p->c.data + row * p->c.row_stride + column;                       \
                for (size_t i = 0; i < p->depth; i++)                                                        \
                    sum += a[row * p->a.row_stride + i * p->a.column_stride] *                               \
                           b[i * p->b.row_stride + column * p->b.column_stride];                             \
                *c = scale_##real(p->scale) * sum + (p->accumulate ? *c : 0);                                \
            }                                                                                                \
    }
DEFINE_LOOPS(float)
DEFINE_LOOPS(double)
DEFINE_LOOPS(uint32_t)

static obj_t attach(num_t type, size_t rows, size_t columns, ab_matrix matrix)
{
    obj_t object;
    bli_obj_create_with_attached_buffer(type, (dim_t)rows, (dim_t)columns, matrix.data,
                                        (inc_t)matrix.row_stride, (inc_t)matrix.column_stride, &object);
    return object;
}

static bool multiply(ab_product p)
{
    if (p.type == ABELE_UINT32) {
        loop_uint32_t(&p);
        return true;
    }
    if (!p.is_packed && p.depth <= MOST_FOR_LOOPS / AB_MAX(p.rows * p.columns, 1)) {
        (p.type == ABELE_FLOAT ? loop_float : loop_double)(&p);
        return true;
    }
    if (p.type == ABELE_FLOAT && (double)(p.rows * p.columns) * (double)p.depth >= LEAST_FOR_DNN)
        return ab_dnn_multiply(&p);

    ab_process_enter_library();
    const num_t type = p.type == ABELE_FLOAT ? BLIS_FLOAT : BLIS_DOUBLE;
    obj_t a = attach(type, p.rows, p.depth, p.a), b = attach(type, p.depth, p.columns, p.b),
          c = attach(type, p.rows, p.columns, p.c), scale, keep;
    bli_obj_scalar_init_detached(type, &scale);
    bli_obj_scalar_init_detached(type, &keep);
    bli_setsc(p.scale, 0, &scale);
    bli_setsc(p.accumulate, 0, &keep);

    rntm_t one_thread = BLIS_RNTM_INITIALIZER;
    if (p.is_packed)
        bli_rntm_disable_l3_sup(&one_thread);

    if (p.columns == 1 && !p.is_packed)
        bli_gemv_ex(&scale, &a, &b, &keep, &c, NULL, &one_thread);
    else if (p.rows == 1 && !p.is_packed) {
        bli_obj_induce_trans(&b);
        bli_gemv_ex(&scale, &b, &a, &keep, &c, NULL, &one_thread);
    } else
        bli_gemm_ex(&scale, &a, &b, &keep, &c, NULL, &one_thread);
    ab_process_leave_library();
    return true;
}

static void round_to_halves(float *values, size_t count)
{
    uint16_t halves[512];
    for (size_t done = 0, length; done < count; done += length) {
        length = AB_MIN(count - done, AB_COUNT_OF(halves));
        ab_convert(ABELE_HALF, halves, ABELE_FLOAT, values + done, length);
        ab_convert(ABELE_FLOAT, values + done, ABELE_HALF, halves, length);
    }
}

static bool multiply_with_half_partials(ab_product p)
{
    const size_t strip = AB_MAX(PARTIALS_IN_CACHE / AB_MAX(p.columns, 1), 1);
    for (size_t row = 0; row < p.rows; row += strip)
        for (size_t done = 0; done < p.depth; done += PRODUCTS_PER_PARTIAL) {
            ab_product part = p;
            part.rows = AB_MIN(strip, p.rows - row);
            part.depth = AB_MIN(PRODUCTS_PER_PARTIAL, p.depth - done);
            part.a.data = (float *)p.a.data + row * p.a.row_stride + done * p.a.column_stride;
            part.b.data = (float *)p.b.data + done * p.b.row_stride;
            part.c.data = (float *)p.c.data + row * p.c.row_stride;
            part.accumulate |= done > 0;
            if (!multiply(part))
                return false;
            const size_t lines = p.c.row_stride == p.columns ? 1 : part.rows;
            for (size_t line = 0; line < lines; line++)
                round_to_halves((float *)part.c.data + line * p.c.row_stride, part.rows / lines * p.columns);
        }
    return true;
}

bool ab_multiply(ab_product product)
{
    return product.has_half_partials && product.type == ABELE_FLOAT && product.depth > 0
               ? multiply_with_half_partials(product)
               : multiply(product);
}

bool ab_product_packs(const ab_product *whole, size_t *row_grain, size_t *column_grain)
{
    if (whole->type != ABELE_DOUBLE ||
        AB_MIN(whole->rows, AB_MIN(whole->columns, whole->depth)) < LEAST_TO_PACK)
        return false;
    ab_process_enter_library();
    bli_init();
    cntx_t *context = bli_gks_query_cntx();
    ab_process_leave_library();
    const num_t type = BLIS_DOUBLE;
    /* A micro-kernel that would rather write columns is given the transposed product. */
    const bool writes_rows = bli_cntx_l3_nat_ukr_prefers_rows_dt(type, BLIS_GEMM_UKR, context);
    *row_grain = (size_t)bli_cntx_get_blksz_def_dt(type, writes_rows ? BLIS_MR : BLIS_NR, context);
    *column_grain = (size_t)bli_cntx_get_blksz_def_dt(type, writes_rows ? BLIS_NR : BLIS_MR, context);
    return true;
}

static bool is_narrow_integer(abele_type type)
{
    return type >= ABELE_CHAR && type <= ABELE_UINT32;
}

abele_type ab_product_type(abele_type a, abele_type b, abele_type result)
{
    if (a != b)
        abele_error_raise(ABELE_ERROR_TYPE, "the inputs need one type, but are %s and %s", abele_type_name(a),
                          abele_type_name(b));
    else if (ab_is_floating(a) && ab_is_floating(result))
        return a == ABELE_DOUBLE || result == ABELE_DOUBLE ? ABELE_DOUBLE : ABELE_FLOAT;
    else if (is_narrow_integer(a) && is_narrow_integer(result))
        return ABELE_UINT32;
    else
        abele_error_raise(ABELE_ERROR_TYPE,
                          "the inputs and the result must all be floating, or all be integers of up to 32 "
                          "bits, but are %s and %s; cast them",
                          abele_type_name(a), abele_type_name(result));
    return ABELE_NO_TYPE;
}

abele_type ab_factor_type(const abele_tensor *input)
{
    return abele_tensor_type(input) == ABELE_QUARTER ? ABELE_FLOAT : abele_tensor_type(input);
}

const abele_tensor *ab_factor_of(const abele_tensor *input, abele_program **before)
{
    if (abele_tensor_type(input) != ABELE_QUARTER)
        return input;
    const abele_tensor *floats =
        abele_graph_add_like(abele_tensor_graph(input), abele_tensor_name(input), ABELE_FLOAT, 1, &input);
    if (!*before)
        *before = abele_program_sequence(0, NULL);
    return abele_program_add(before, abele_op_convert(input, floats)) ? floats : NULL;
}

abele_program *ab_after(abele_program *before, abele_program *step)
{
    return before ? abele_program_sequence(2, (abele_program *[]){before, step}) : step;
}

/* The second input follows the first, in the stage's space and in the workspace. */
static size_t first_point(const abele_kernel_call *call, size_t operand)
{
    return operand == FIRST_INPUT ? 0 : ab_round_up(call->operands[FIRST_INPUT].count, AB_CACHE_LINE);
}

/* The first element of an input that is at `point` or after it. */
static size_t element_from(const abele_kernel_call *call, size_t operand, size_t point)
{
    return AB_MIN(point - AB_MIN(point, first_point(call, operand)), call->operands[operand].count);
}

void ab_widening_plan(const abele_kernel_call *call, abele_type type, abele_kernel_plan *plan, size_t stage)
{
    if (call->operands[FIRST_INPUT].type == type)
        return;
    const size_t points = first_point(call, SECOND_INPUT) + call->operands[SECOND_INPUT].count;
    plan->spaces[stage] = (abele_space){1, {points}, {AB_CACHE_LINE}, .operations = 2};
    plan->workspace_bytes = points * abele_type_size(type);
}

void ab_widening_run(const abele_kernel_call *call, abele_type type, const abele_box *box)
{
    for (size_t o = FIRST_INPUT; o <= SECOND_INPUT; o++) {
        const size_t begin = element_from(call, o, box->begin[0]), end = element_from(call, o, box->end[0]);
        if (begin < end)
            ab_convert(type, ab_widened(call, type, o) + begin * abele_type_size(type),
                       call->operands[o].type, ab_element_at(&call->operands[o], begin), end - begin);
    }
}

void ab_widening_touch(const abele_kernel_call *call, const abele_box *box, abele_region_visitor *visit,
                       void *context)
{
    for (size_t o = FIRST_INPUT; o <= SECOND_INPUT; o++)
        ab_touch_range(call, o, element_from(call, o, box->begin[0]), element_from(call, o, box->end[0]),
                       visit, context);
}

char *ab_widened(const abele_kernel_call *call, abele_type type, size_t operand)
{
    const abele_array *input = &call->operands[operand];
    return input->type == type || input->count == 0
               ? input->data
               : (char *)call->workspace + first_point(call, operand) * abele_type_size(type);
}

bool ab_convert_block(abele_type to_type, ab_matrix to, abele_type from_type, ab_matrix from, size_t rows,
                      size_t columns)
{
    if (to.row_stride == columns && from.row_stride == columns)
        return abele_type_convert(to_type, to.data, from_type, from.data, rows * columns);
    const size_t to_pitch = to.row_stride * abele_type_size(to_type);
    const size_t from_pitch = from.row_stride * abele_type_size(from_type);
    for (size_t row = 0; row < rows; row++)
        if (!abele_type_convert(to_type, (char *)to.data + row * to_pitch, from_type,
                                (const char *)from.data + row * from_pitch, columns))
            return false;
    return true;
}
