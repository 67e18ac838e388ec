/* Collectives that reduce, under the mode. As with a kernel, halves are reduced as floats, which a map
 * rounds.
 */
#include "ops/mode/mode.h"

static bool computes(abele_collective collective)
{
    const abele_reduction reduction = collective.reduction;
    return (collective.kind == ABELE_ALL_REDUCE || collective.kind == ABELE_REDUCE_SCATTER) &&
           reduction != ABELE_REDUCE_MIN && reduction != ABELE_REDUCE_MAX && reduction != ABELE_REDUCE_AND &&
           reduction != ABELE_REDUCE_OR;
}

static abele_program *reduce(const ab_mode_context *context, abele_collective collective,
                             const abele_tensor *from, const abele_tensor *to)
{
    abele_program *step = abele_program_collective(collective, from, to);
    return context->possible & ABELE_TRAP_ALL ? ab_trap_collective(context, collective, from, to, step)
                                              : step;
}

static abele_program *reduce_as_floats(const ab_mode_context *context, abele_collective collective,
                                       const abele_tensor *from, const abele_tensor *to)
{
    const abele_tensor *terms = ab_floats_like(context, from), *totals = ab_floats_like(context, to);
    if (!terms || !totals)
        return NULL;
    abele_program *steps = abele_op_convert(from, terms);
    steps = abele_program_sequence(ABELE_PROGRAMS(steps, reduce(context, collective, terms, totals)));
    return abele_program_append(steps, ab_narrow_in_mode(context, to, totals));
}

/* Replicas draw different bits, but must end with the same halves. So each rounds a share, for all. */
static abele_program *round_in_shares(const ab_mode_context *context, abele_collective collective,
                                      const abele_tensor *from, const abele_tensor *to)
{
    const size_t count = abele_tensor_count(to);
    const abele_tensor *flat = abele_tensor_flatten(to),
                       *sample = abele_tensor_subsample(flat, 0, collective.members),
                       *share = abele_graph_add_like(context->graph, abele_tensor_name(to), ABELE_HALF, 1,
                                                     &sample);
    if (!share)
        return NULL;
    collective.kind = ABELE_REDUCE_SCATTER;
    abele_program *steps = reduce_as_floats(context, collective, from, share);
    collective.kind = ABELE_ALL_GATHER;
    const abele_tensor *gathered =
        abele_op_collective(context->graph, abele_tensor_name(to), collective, share, &steps);
    return abele_program_append(
        steps, abele_program_copy(abele_tensor_slice(abele_tensor_flatten(gathered), 0, 0, count), flat));
}

abele_program *ab_collective_in_mode(const ab_mode_context *context, abele_collective collective,
                                     const abele_tensor *from, const abele_tensor *to)
{
    const abele_type type = abele_tensor_type(from);
    if (!computes(collective) || !ab_is_floating(type) || abele_tensor_count(from) == 0)
        return NULL;
    if (type != ABELE_HALF || !ab_mode_affects_halves(context))
        return context->possible & ABELE_TRAP_ALL ? reduce(context, collective, from, to) : NULL;
    return collective.kind == ABELE_ALL_REDUCE && context->possible & ABELE_ROUND_STOCHASTICALLY
               ? round_in_shares(context, collective, from, to)
               : reduce_as_floats(context, collective, from, to);
}
