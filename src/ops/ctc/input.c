/* See input.h. */
#include "ops/ctc/input.h"

#include "ops/indices.h"

#include <inttypes.h>
#include <string.h>

bool ab_ctc_check(const char *what, const abele_ctc *ctc, abele_program **steps, double *log_of_zero)
{
    if (!ab_given(ctc) || !ab_given(steps) || !ab_given(*steps))
        return false;
    if (ctc->struct_size != sizeof *ctc)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: struct_size is %zu; set it to sizeof(abele_ctc)", what,
                       ctc->struct_size);
    if (!ab_given(ctc->log_probabilities) || !ab_given(ctc->lengths))
        return false;
    *log_of_zero = ctc->log_of_zero == 0 ? -INFINITY : ctc->log_of_zero;
    return abele_tensor_rank(ctc->log_probabilities) == 3 ||
           ab_fail(ABELE_ERROR_SHAPE, "%s: the log probabilities must be {steps, batch, classes}, not %s",
                   what, ab_operand_phrase(ctc->log_probabilities).text);
}

bool ab_ctc_expect(const char *what, const char *role, const abele_array *array, bool is_floating,
                   size_t rank, const size_t *shape)
{
    if (is_floating ? !ab_is_floating(array->type) : !ab_is_index_type(array->type))
        return ab_fail(ABELE_ERROR_TYPE, "%s: the %s must be %s, not %s", what, role,
                       is_floating ? "half, float or double" : "integers", abele_type_name(array->type));
    return (array->rank == rank && memcmp(array->shape, shape, rank * sizeof *shape) == 0) ||
           ab_fail(ABELE_ERROR_SHAPE, "%s: the %s must be %s, not %s", what, role,
                   ab_shape_phrase(rank, shape).text, ab_shape_phrase(array->rank, array->shape).text);
}

bool ab_ctc_plan_input(const char *what, const abele_kernel_call *call, uint64_t blank)
{
    const abele_array *scores = &call->operands[AB_CTC_SCORES];
    if (scores->rank != 3 || !ab_ctc_expect(what, "log probabilities", scores, true, 3, scores->shape) ||
        !ab_ctc_expect(what, "lengths", &call->operands[AB_CTC_LENGTHS], false, 1, &scores->shape[1]))
        return false;
    if (scores->shape[0] > INT32_MAX || scores->shape[2] > INT32_MAX)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%s: %zu steps of %zu classes; each must be below 2^31", what,
                       scores->shape[0], scores->shape[2]);
    return blank < scores->shape[2] ||
           ab_fail(ABELE_ERROR_INDEX, "%s: the blank is %" PRIu64 ", but there are %zu classes", what, blank,
                   scores->shape[2]);
}

bool ab_ctc_length(const char *what, const char *role, const abele_array *lengths, size_t entry, size_t most,
                   size_t *length)
{
    const int64_t given = ab_index_at(lengths, (ptrdiff_t)entry);
    *length = (size_t)given;
    return *length <= most ||
           ab_fail(ABELE_ERROR_RUNTIME,
                   "%s: batch entry %zu has %" PRId64 " %s, but there is room for 0 to %zu", what, entry,
                   given, role, most);
}

void ab_ctc_touch(const abele_kernel_call *call, size_t operand, size_t dim, const abele_box *box,
                  abele_region_visitor *visit, void *context)
{
    const abele_array *array = &call->operands[operand];
    size_t begin[3] = {0}, end[3];
    memcpy(end, array->shape, array->rank * sizeof *end);
    begin[dim] = box->begin[0];
    end[dim] = box->end[0];
    if (array->count > 0)
        visit(context, &(abele_region){operand, array->rank, array->shape, begin, end});
}
