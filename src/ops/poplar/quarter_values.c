/* FP8 constants and metadata, and the choice of a scale, which tries each. */
#include "ops/common.h"

#include <abele/poplar.h>
#include <abele/quarter.h>
#include <math.h>

const abele_tensor *abele_graph_add_quarter_constant(abele_graph *graph, const char *name,
                                                     const abele_tensor *metadata, size_t rank,
                                                     const size_t *shape, abele_values values)
{
    if (!ab_given(metadata))
        return NULL;
    const uint8_t *known = abele_tensor_constant_value(metadata);
    uint8_t *encoded = NULL;
    if (known && values.type != ABELE_QUARTER && values.data) {
        encoded = AB_NEW(uint8_t, values.count);
        if (!abele_quarter_encode(encoded, *known, false, values.type, values.data, values.count)) {
            free(encoded);
            return NULL;
        }
        values = (abele_values){ABELE_QUARTER, values.count, encoded};
    }
    const abele_tensor *constant = abele_graph_add_constant(graph, name, ABELE_QUARTER, rank, shape, values);
    free(encoded);
    return abele_tensor_share_metadata(constant, metadata);
}

enum { LARGEST_SCALE = 31, SCALES = 2 * LARGEST_SCALE + 1, SCALE_BITS = 0x3f, CHUNK = 256 };

const abele_tensor *abele_op_quarter_metadata(abele_graph *graph, const char *name, uint8_t format,
                                              const abele_tensor *scale, abele_program **steps)
{
    if (!ab_given(scale))
        return NULL;
    if (abele_tensor_count(scale) != 1 || abele_tensor_type(scale) >= ABELE_QUARTER)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the scale of FP8 metadata is one integer, and %s is not",
                       ab_operand_phrase(scale).text);
    const abele_tensor *metadata = abele_graph_add_variable(graph, name, ABELE_UINT8, 0, NULL);
    const abele_expr *whole = ABELE_CAST(ABELE_INT32, ABELE_TENSOR(abele_tensor_reshape(scale, 0, NULL)));
    const abele_expr *bits = ABELE_APPLY(BIT_OR, ABELE_APPLY(BIT_AND, whole, ABELE_NUMBER(SCALE_BITS)),
                                         ABELE_NUMBER(format & ~SCALE_BITS));
    return abele_graph_map(graph, metadata, 0) &&
                   ab_add_named(steps, name, abele_op_assign(metadata, ABELE_CAST(ABELE_UINT8, bits)))
               ? metadata
               : NULL;
}

/* The scales are tried in the order 0, -1, 1, -2 and so on. */
static uint8_t candidate(uint8_t metadata, int attempt)
{
    const int scale = attempt % 2 ? -(attempt + 1) / 2 : attempt / 2;
    return (uint8_t)((metadata & ~SCALE_BITS) | (scale & SCALE_BITS));
}

static bool add_error(double *error, uint8_t metadata, const double *exact, size_t count)
{
    uint8_t bytes[CHUNK];
    double rounded[CHUNK];
    if (!abele_quarter_encode(bytes, metadata, true, ABELE_DOUBLE, exact, count) ||
        !abele_quarter_decode(ABELE_DOUBLE, rounded, metadata, bytes, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (isfinite(exact[i]))
            *error += (rounded[i] - exact[i]) * (rounded[i] - exact[i]);
    return true;
}

bool abele_quarter_choose_scale(uint8_t *metadata, abele_type type, const void *values, size_t count)
{
    if (!ab_given(metadata) || (count > 0 && !ab_given(values)))
        return false;
    double errors[SCALES] = {0}, exact[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t length = AB_MIN(CHUNK, count - done);
        if (!abele_type_convert(ABELE_DOUBLE, exact, type,
                                (const char *)values + done * abele_type_size(type), length))
            return false;
        for (int attempt = 0; attempt < SCALES; attempt++)
            if (!add_error(&errors[attempt], candidate(*metadata, attempt), exact, length))
                return false;
    }
    int best = 0;
    for (int attempt = 1; attempt < SCALES; attempt++)
        if (errors[attempt] < errors[best])
            best = attempt;
    *metadata = candidate(*metadata, best);
    return true;
}
