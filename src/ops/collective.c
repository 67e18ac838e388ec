/* Collectives that make their own result. */
#include "ops/common.h"

/* A variable for one share of a reduce-scatter. Like the other results, it lies on the input's tiles. */
static const abele_tensor *add_share(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                     size_t members)
{
    const size_t count = ab_divide_up(abele_tensor_count(tensor), members);
    const abele_tensor *sample = abele_tensor_subsample(abele_tensor_flatten(tensor), 0, members);
    return abele_graph_clone(graph, name, abele_tensor_type(tensor), abele_tensor_slice(sample, 0, 0, count),
                             ABELE_CLONE_ROW_MAJOR);
}

static const abele_tensor *add_result(abele_graph *graph, const char *name, abele_collective_kind kind,
                                      const abele_tensor *tensor, size_t members)
{
    switch (kind) {
    case ABELE_ALL_GATHER:
        return abele_graph_clone_stack(graph, name, abele_tensor_type(tensor), tensor, members,
                                       ABELE_CLONE_ROW_MAJOR);
    case ABELE_REDUCE_SCATTER:
        return add_share(graph, name, tensor, members);
    case ABELE_ALL_REDUCE:
    case ABELE_ALL_TO_ALL:
        return abele_graph_clone(graph, name, abele_tensor_type(tensor), tensor, ABELE_CLONE_ROW_MAJOR);
    default:
        return ab_fail(ABELE_ERROR_ARGUMENT, "collective %d has no result; use abele_program_collective",
                       kind);
    }
}

const abele_tensor *abele_op_collective(abele_graph *graph, const char *name, abele_collective collective,
                                        const abele_tensor *tensor, abele_program **steps)
{
    if (!ab_given(graph) || !ab_given(tensor) || !ab_given(steps) || !ab_given(*steps))
        return NULL;
    const size_t replicas = abele_graph_replica_count(graph),
                 members = collective.members ? collective.members : replicas;
    if (replicas % members != 0)
        return ab_fail(ABELE_ERROR_REPLICATION,
                       "a collective of %s cannot divide %zu replicas into groups of %zu",
                       ab_operand_phrase(tensor).text, replicas, members);

    const abele_tensor *result = add_result(graph, name, collective.kind, tensor, members);
    abele_program *step =
        abele_program_copy_metadata(abele_program_collective(collective, tensor, result), tensor, result);
    return ab_add_named(steps, name, step) ? result : NULL;
}
