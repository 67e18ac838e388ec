/* The geometry of pooling: which operands fit, and what a box touches. */
#include "ops/pool/pool_kernel.h"

#include "ops/pool/pool_maxima.h"
#include "ops/pool/pool_strips.h"
#include "ops/window.h"

#include <math.h>
#include <string.h>

typedef ab_pool_range range;

static bool is_like_result(const abele_kernel_call *call, size_t operand)
{
    const ab_pool_parameters *how = call->parameters;
    return operand == RESULT || (how->task == AB_POOL_TIES && operand == MAXIMA) ||
           (how->task == AB_POOL_MAX_GRADIENT && operand == INPUT);
}

static bool is_valid(const abele_kernel_call *call)
{
    static const size_t operand_counts[] = {2, 2, 3, 2, 4};
    const ab_pool_parameters *how = call->parameters;
    if (call->parameter_bytes != sizeof *how || how->task >= AB_COUNT_OF(operand_counts) ||
        call->operand_count != operand_counts[how->task])
        return false;
    const abele_array *result = call->operands, *source = ab_pool_source(call);
    bool fits = result->rank > 2 && result->rank <= 2 + ABELE_MAX_FIELD_RANK &&
                source->rank == result->rank && source->shape[0] == result->shape[0] &&
                source->shape[1] == result->shape[1];
    for (size_t o = 0; fits && o < call->operand_count; o++) {
        const abele_array *operand = &call->operands[o], *model = is_like_result(call, o) ? result : source;
        fits = ab_is_floating(operand->type) &&
               ab_working_type(operand->type) == ab_working_type(result->type) && operand->count > 0 &&
               operand->rank == model->rank &&
               memcmp(operand->shape, model->shape, model->rank * sizeof(size_t)) == 0;
    }
    const abele_array *input = ab_pool_is_backward(how) ? result : source,
                      *output = ab_pool_is_backward(how) ? source : result;
    for (size_t dim = 2; fits && dim < result->rank; dim++)
        fits = ab_pool_outputs(&how->windows[dim - 2], input->shape[dim]) == (int64_t)output->shape[dim];
    return fits;
}

static bool plan_pool(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (!is_valid(call))
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "pool: the parameters are malformed, or do not fit the operands");
    const ab_pool_parameters *how = call->parameters;
    const abele_array *result = call->operands, *source = ab_pool_source(call);
    double terms = (double)(ab_pool_is_backward(how) ? source : result)->count;
    for (size_t dim = 2; dim < result->rank; dim++)
        terms *= (double)AB_MIN(how->windows[dim - 2].size,
                                (ab_pool_is_backward(how) ? result : source)->shape[dim]);
    const size_t *shape = result->shape;
    plan->never_fails = true;
    plan->spaces[0] = (abele_space){3,
                                    {shape[0], shape[1], shape[2]},
                                    {1, AB_POOL_CHANNELS, 1},
                                    4 * terms / (double)(shape[0] * shape[1] * shape[2])};
    plan->strided = ABELE_ALL_OPERANDS;
    plan->scratch_bytes = ab_pool_scratch_bytes(call);
    plan->cycles = (uint64_t)fmin(terms, 0x1p60) * ab_operation(ABELE_OP_ADD)->cycles;
    return true;
}

static void touch_pool(const abele_kernel_call *call, size_t stage, const abele_box *box,
                       abele_region_visitor *visit, void *context)
{
    (void)stage;
    for (size_t o = 0; o < call->operand_count; o++) {
        const abele_array *operand = &call->operands[o];
        range rows = {(int64_t)box->begin[2], (int64_t)box->end[2]};
        rows = is_like_result(call, o) ? rows : ab_pool_sources(call, 2, rows);
        const size_t *own = operand->shape,
                     shape[] = {own[0], own[1], own[2], operand->count / (own[0] * own[1] * own[2])};
        if (rows.begin < rows.end)
            visit(context, &(abele_region){o, 4, shape,
                                           (size_t[]){box->begin[0], box->begin[1], (size_t)rows.begin, 0},
                                           (size_t[]){box->end[0], box->end[1], (size_t)rows.end, shape[3]}});
    }
}

static bool run_pool(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    return ab_pool_try_small_maxima(call, box) || ab_pool_run(call, stage, box);
}

__attribute__((constructor)) static void register_pool(void)
{
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_POOL_KERNEL,
                                          .plan = plan_pool,
                                          .run_box = run_pool,
                                          .touch = touch_pool});
}
