/* Scans: a loop whose body lies between dynamic slices and updates. */
#include "ops/indices.h"

#include <abele/ops/recurrent.h>

static const abele_slicing one_entry = {1, (const size_t[]){0}, .rule.bad = ABELE_OFFSET_FAILS};

static bool check_scanned(size_t length, size_t count, const abele_scanned *list)
{
    if (count > 0 && !ab_given(list))
        return false;
    for (size_t i = 0; i < count; i++) {
        const abele_tensor *sequence = list[i].sequence, *entry = list[i].entry;
        if (!ab_given(sequence) || !ab_given(entry))
            return false;
        if (abele_tensor_rank(sequence) == 0 || abele_tensor_shape(sequence)[0] != length)
            return ab_fail(ABELE_ERROR_SHAPE, "scan: dimension 0 of %s must be the length, %zu",
                           ab_operand_phrase(sequence).text, length);
        const bool types_agree = abele_tensor_type(entry) == abele_tensor_type(sequence);
        if (!types_agree ||
            (length > 0 && abele_tensor_count(entry) != abele_tensor_count(sequence) / length))
            return ab_fail(types_agree ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                           "scan: %s must have the type and the size of one entry of %s",
                           ab_operand_phrase(entry).text, ab_operand_phrase(sequence).text);
    }
    return true;
}

static bool check_scan(const abele_scan *scan)
{
    if (!ab_given(scan))
        return false;
    if (scan->struct_size != sizeof *scan)
        return ab_fail(ABELE_ERROR_ARGUMENT, "scan: struct_size is %zu; set it to sizeof(abele_scan)",
                       scan->struct_size);
    if (!ab_given(scan->counter))
        return false;
    if (abele_tensor_type(scan->counter) != ABELE_UINT32 || abele_tensor_count(scan->counter) != 1)
        return ab_fail(ABELE_ERROR_TYPE, "scan: the counter must be one uint32, not %s",
                       ab_operand_phrase(scan->counter).text);
    if (scan->length > UINT32_MAX)
        return ab_fail(ABELE_ERROR_OVERFLOW, "scan: the counter cannot hold a length of %zu", scan->length);
    if (scan->limits && !ab_is_index_type(abele_tensor_type(scan->limits)))
        return ab_fail(ABELE_ERROR_TYPE, "scan: the limits must be integers, not %s",
                       ab_operand_phrase(scan->limits).text);
    return check_scanned(scan->length, scan->input_count, scan->inputs) &&
           check_scanned(scan->length, scan->output_count, scan->outputs);
}

static const abele_tensor *window_of(abele_scanned scanned)
{
    const abele_tensor *first = abele_tensor_slice(scanned.sequence, 0, 0, 1);
    return abele_tensor_reshape(scanned.entry, abele_tensor_rank(first), abele_tensor_shape(first));
}

static abele_program *one_pass(const abele_scan *scan, const abele_tensor *counter, abele_program *body)
{
    const abele_expr *now = ABELE_TENSOR(counter), *one = ABELE_NUMBER(1);
    abele_program *pass = scan->reverse ? abele_op_assign(counter, ABELE_APPLY(SUBTRACT, now, one))
                                        : abele_program_sequence(0, NULL);
    for (size_t i = 0; i < scan->input_count; i++)
        pass = abele_program_append(pass, abele_op_slice_into(window_of(scan->inputs[i]),
                                                              scan->inputs[i].sequence, counter, &one_entry));
    pass = abele_program_append(pass, body);
    for (size_t i = 0; i < scan->output_count; i++)
        pass =
            abele_program_append(pass, abele_op_update(scan->outputs[i].sequence, window_of(scan->outputs[i]),
                                                       counter, &one_entry, ABELE_COMBINE_REPLACE));
    return scan->reverse ? pass
                         : abele_program_append(pass, abele_op_assign(counter, ABELE_APPLY(ADD, now, one)));
}

abele_program *abele_op_scan(abele_graph *graph, const char *name, const abele_scan *scan,
                             abele_program *body)
{
    const bool ok = ab_given(body) && check_scan(scan);
    if (!ok || scan->length == 0) {
        abele_program_release(body);
        return ok ? abele_program_sequence(0, NULL) : NULL;
    }
    const abele_tensor *counter = abele_tensor_flatten(scan->counter);
    const abele_expr *zero = ABELE_NUMBER(0), *length = ABELE_NUMBER((double)scan->length);
    abele_program *pass = one_pass(scan, counter, body);
    if (!scan->limits)
        return abele_program_sequence(
            ABELE_PROGRAMS(abele_op_fill(counter, ABELE_SCALAR(scan->reverse ? (double)scan->length : 0)),
                           abele_program_repeat(scan->length, pass)));

    abele_program *start = abele_program_sequence(0, NULL), *test = abele_program_sequence(0, NULL);
    const abele_expr *limit = ABELE_CAST(ABELE_INT64, ABELE_TENSOR(abele_tensor_flatten(scan->limits)));
    const abele_tensor *limits =
        abele_op_map(graph, name, ABELE_CAST(ABELE_UINT32, ABELE_APPLY(CLAMP, limit, zero, length)), &start);
    const abele_expr *end =
        ABELE_TENSOR(abele_op_reduce(graph, name, ABELE_UINT32, limits,
                                     (abele_reduce){ABELE_REDUCE_MAX, .dim_count = ABELE_DIMS(0)}, &start));
    const abele_tensor *goes_on = abele_op_map(
        graph, name, ABELE_APPLY(NOT_EQUAL, ABELE_TENSOR(counter), scan->reverse ? zero : end), &test);
    return abele_program_sequence(ABELE_PROGRAMS(
        start, scan->reverse ? abele_op_assign(counter, end) : abele_op_fill(counter, ABELE_SCALAR(0)),
        abele_program_while(test, goes_on, true, pass)));
}
