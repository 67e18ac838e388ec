/* B-spline bases and the products that they weight. In both kernels a point of the space is an edge. */
#include "ops/box.h"

#include <abele/ops/spline.h>

#include <math.h>
#include <string.h>

enum { MOST_DEGREE = 3, OPERATIONS_PER_FACTOR = 32, CYCLES_PER_FACTOR = 20 };

static bool is_matrix(const abele_array *array, abele_type type, size_t rows, size_t columns)
{
    return array->type == type && array->rank == 2 && array->shape[0] == rows && array->shape[1] == columns;
}

static bool is_vector(const abele_array *array, abele_type type, size_t length)
{
    return array->type == type && array->rank == 1 && array->count == length;
}

static bool is_real_matrix(const abele_array *array)
{
    return array->rank == 2 && ab_is_half_or_float(array->type);
}

/* Floats: where they lie, or else in `room`. */
static const float *floats_at(const abele_array *array, size_t first, size_t count, float *room)
{
    if (array->type == ABELE_FLOAT && count)
        return ab_element_at(array, first);
    if (count)
        ab_convert(ABELE_FLOAT, room, array->type, ab_element_at(array, first), count);
    return room;
}

/* The operands before `shared` have a row for each edge, and the rest are needed whole. */
static void touch_edges(const abele_kernel_call *call, size_t shared, const abele_box *box,
                        abele_region_visitor *visit, void *context)
{
    for (size_t o = 0; o < call->operand_count; o++)
        if (o < shared)
            ab_touch_matrix(call, o, call->operands->shape[0], box->begin[0], box->end[0], 0, SIZE_MAX, visit,
                            context);
        else
            ab_touch_range(call, o, 0, call->operands[o].count, visit, context);
}

/* ---- Bases ---- */

enum { BASIS, INDICES, POINTS, SIZES, IS_OPEN, BASIS_OPERANDS };

static bool plan_basis(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands, *points = &operands[POINTS];
    const uint32_t degree = call->parameter_bytes == sizeof degree ? *(const uint32_t *)call->parameters : 0;
    if (degree < 1 || degree > MOST_DEGREE)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the degree of a spline must be 1, 2 or 3, not %u", degree);
    if (call->operand_count != BASIS_OPERANDS || !is_real_matrix(points))
        return ab_fail(ABELE_ERROR_SHAPE, "the points of a spline must be a matrix of halves or floats");
    const size_t edges = points->shape[0], dims = points->shape[1];
    if (!is_vector(&operands[SIZES], ABELE_INT32, dims) || !is_vector(&operands[IS_OPEN], ABELE_UINT8, dims))
        return ab_fail(ABELE_ERROR_SHAPE,
                       "a spline of %zu dimensions needs that many sizes (int), and that "
                       "many flags (unsigned char) for whether it is open",
                       dims);
    size_t splines = 1;
    for (size_t d = 0; d < dims && splines <= ABELE_MAX_ELEMENTS; d++)
        splines *= degree + 1;
    if (splines > ABELE_MAX_ELEMENTS || !is_matrix(&operands[BASIS], points->type, edges, splines) ||
        !is_matrix(&operands[INDICES], ABELE_INT32, edges, splines))
        return ab_fail(ABELE_ERROR_SHAPE, "the basis (%s) and its indices (int) must each be {%zu, %zu}",
                       abele_type_name(points->type), edges, splines);
    plan->spaces[0] =
        (abele_space){edges > 0, {edges}, {1}, (double)(splines + dims) * (double)OPERATIONS_PER_FACTOR};
    plan->scratch_bytes = edges ? (splines + dims) * sizeof(float) : 0;
    plan->cycles = edges * splines * dims * CYCLES_PER_FACTOR;
    return true;
}

/* The uniform B-splines that are not zero at `t` of the way along a segment, by de Boor's recurrence. */
static void blend(uint32_t degree, float t, float factors[MOST_DEGREE + 1])
{
    factors[0] = 1;
    for (uint32_t d = 1; d <= degree; d++) {
        float carried = 0;
        for (uint32_t k = 0; k < d; k++) {
            const float share = factors[k] / (float)d;
            factors[k] = carried + ((float)(k + 1) - t) * share;
            carried = (t + (float)(d - k - 1)) * share;
        }
        factors[d] = carried;
    }
}

/* Each dimension multiplies the entries so far by degree + 1, so the first varies fastest. */
static bool find_basis(const abele_kernel_call *call, const float *point, float *basis, uint32_t *indices)
{
    const uint32_t degree = *(const uint32_t *)call->parameters;
    const int32_t *sizes = call->operands[SIZES].data;
    const uint8_t *is_open = call->operands[IS_OPEN].data;
    size_t known = 1;
    uint32_t stride = 1;
    basis[0] = 1;
    indices[0] = 0;
    for (size_t d = 0; d < call->operands[SIZES].count; d++) {
        if (sizes[d] < 1)
            return ab_fail(ABELE_ERROR_RUNTIME, "a spline has %d control points along dimension %zu",
                           sizes[d], d);
        const float segments = (float)sizes[d] - (float)(degree * is_open[d]);
        const float place = point[d] * segments;
        const uint32_t segment = (uint32_t)fminf(fmaxf(place, 0), 0x1p31F), size = (uint32_t)sizes[d];
        float factors[MOST_DEGREE + 1];
        blend(degree, place - floorf(place), factors);
        for (uint32_t k = degree + 1; k-- > 0;)
            for (size_t i = 0; i < known; i++) {
                basis[k * known + i] = basis[i] * factors[k];
                indices[k * known + i] = indices[i] + (segment + k) % size * stride;
            }
        known *= degree + 1;
        stride *= size;
    }
    return true;
}

static bool run_basis(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *operands = call->operands;
    const size_t splines = operands[BASIS].shape[1], dims = operands[POINTS].shape[1];
    float *basis = call->scratch;
    for (size_t edge = box->begin[0]; edge < box->end[0]; edge++) {
        if (!find_basis(call, floats_at(&operands[POINTS], edge * dims, dims, basis + splines), basis,
                        ab_element_at(&operands[INDICES], edge * splines)))
            return false;
        ab_convert(operands[BASIS].type, ab_element_at(&operands[BASIS], edge * splines), ABELE_FLOAT, basis,
                   splines);
    }
    return true;
}

static void touch_basis(const abele_kernel_call *call, size_t stage, const abele_box *box,
                        abele_region_visitor *visit, void *context)
{
    (void)stage;
    touch_edges(call, SIZES, box, visit, context);
}

/* ---- Weighting ---- */

enum { INPUT = INDICES + 1, RESULT, WEIGHTS, WEIGHTING_OPERANDS };

static bool plan_weighting(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands, *input = &operands[INPUT], *weights = &operands[WEIGHTS];
    if (call->operand_count != WEIGHTING_OPERANDS || !is_real_matrix(input) || operands[BASIS].rank != 2 ||
        weights->rank != 3 || weights->type != input->type || weights->shape[1] != input->shape[1])
        return ab_fail(ABELE_ERROR_SHAPE,
                       "spline weighting takes an input {edges, in}, weights {points, in, "
                       "out} and a basis {edges, splines}, all of halves or all of floats");
    const size_t edges = input->shape[0], splines = operands[BASIS].shape[1];
    const size_t in = weights->shape[1], out = weights->shape[2];
    if (!is_matrix(&operands[BASIS], input->type, edges, splines) ||
        !is_matrix(&operands[INDICES], ABELE_INT32, edges, splines) ||
        !is_matrix(&operands[RESULT], input->type, edges, out))
        return ab_fail(ABELE_ERROR_SHAPE, "the basis (%s) and its indices (int) must each be {%zu, %zu}",
                       abele_type_name(input->type), edges, splines);
    if (operands[RESULT].count == 0)
        return true;
    const double products = (double)splines * (double)in * (double)out;
    plan->spaces[0] = (abele_space){1, {edges}, {1}, products * 4 + (double)OPERATIONS_PER_FACTOR};
    plan->scratch_bytes = (2 * out + in + splines) * sizeof(float);
    plan->cycles = (uint64_t)fmin((double)edges * products, 0x1p62);
    return true;
}

static bool run_weighting(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *operands = call->operands, *weights = &operands[WEIGHTS];
    const size_t splines = operands[BASIS].shape[1], in = weights->shape[1], out = weights->shape[2];
    float *sums = call->scratch, *room = sums + out;
    for (size_t edge = box->begin[0]; edge < box->end[0]; edge++) {
        const float *input = floats_at(&operands[INPUT], edge * in, in, room + out);
        const float *basis = floats_at(&operands[BASIS], edge * splines, splines, room + out + in);
        memset(sums, 0, out * sizeof *sums);
        for (size_t s = 0; s < splines; s++) {
            const int32_t index = ((const int32_t *)operands[INDICES].data)[edge * splines + s];
            if (index < 0 || (size_t)index >= weights->shape[0])
                return ab_fail(ABELE_ERROR_RUNTIME,
                               "edge %zu of a spline uses control point %d, but the "
                               "weights have %zu",
                               edge, index, weights->shape[0]);
            for (size_t i = 0; i < in; i++) {
                const float *row = floats_at(weights, ((size_t)index * in + i) * out, out, room);
                const float factor = basis[s] * input[i];
                for (size_t o = 0; o < out; o++)
                    sums[o] += factor * row[o];
            }
        }
        ab_convert(weights->type, ab_element_at(&operands[RESULT], edge * out), ABELE_FLOAT, sums, out);
    }
    return true;
}

static void touch_weighting(const abele_kernel_call *call, size_t stage, const abele_box *box,
                            abele_region_visitor *visit, void *context)
{
    (void)stage;
    touch_edges(call, WEIGHTS, box, visit, context);
}

static const abele_kernel basis_kernel = {.struct_size = sizeof(abele_kernel),
                                          .name = "abele.spline_basis",
                                          .plan = plan_basis,
                                          .run_box = run_basis,
                                          .touch = touch_basis};
static const abele_kernel weighting_kernel = {.struct_size = sizeof(abele_kernel),
                                              .name = "abele.spline_weighting",
                                              .plan = plan_weighting,
                                              .run_box = run_weighting,
                                              .touch = touch_weighting};

__attribute__((constructor)) static void register_splines(void)
{
    abele_kernel_register(&basis_kernel);
    abele_kernel_register(&weighting_kernel);
}

abele_program *abele_op_spline_basis(const abele_tensor *basis, const abele_tensor *indices,
                                     const abele_tensor *points, const abele_tensor *sizes,
                                     const abele_tensor *is_open, unsigned degree)
{
    const abele_operand operands[] = {{basis, ABELE_OPERAND_WRITE},
                                      {indices, ABELE_OPERAND_WRITE},
                                      {points, ABELE_OPERAND_READ},
                                      {sizes, ABELE_OPERAND_READ},
                                      {is_open, ABELE_OPERAND_READ}};
    return abele_program_kernel(basis_kernel.name, BASIS_OPERANDS, operands, &(uint32_t){degree},
                                sizeof(uint32_t));
}

const abele_tensor *abele_op_spline_weighting(abele_graph *graph, const char *name, const abele_tensor *input,
                                              const abele_tensor *weights, const abele_tensor *basis,
                                              const abele_tensor *indices, abele_program **steps)
{
    if (!ab_given(input) || !ab_given(weights))
        return NULL;
    if (abele_tensor_rank(input) != 2 || abele_tensor_rank(weights) != 3)
        return ab_fail(ABELE_ERROR_SHAPE, "spline weighting of %s by %s: their ranks must be 2 and 3",
                       ab_operand_phrase(input).text, ab_operand_phrase(weights).text);
    const abele_tensor *result =
        ab_add_spread(graph, name, abele_tensor_type(input),
                      ABELE_DIMS(abele_tensor_shape(input)[0], abele_tensor_shape(weights)[2]));
    const abele_operand operands[] = {{basis, ABELE_OPERAND_READ},
                                      {indices, ABELE_OPERAND_READ},
                                      {input, ABELE_OPERAND_READ},
                                      {result, ABELE_OPERAND_WRITE},
                                      {weights, ABELE_OPERAND_READ}};
    return ab_add_named(steps, name,
                        abele_program_kernel(weighting_kernel.name, WEIGHTING_OPERANDS, operands, NULL, 0))
               ? result
               : NULL;
}
