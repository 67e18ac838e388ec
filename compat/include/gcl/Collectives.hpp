// Exchanges between replicas. See abele_op_collective. Options tune an IPU's links, and change no value.
#ifndef ABELE_GCL_COLLECTIVES_HPP
#define ABELE_GCL_COLLECTIVES_HPP

#include <abele/compat/enumerations.hpp>
#include <poplar/Graph.hpp>

namespace gcl {

enum class CollectiveOperator {
    ADD = ABELE_REDUCE_ADD,
    MEAN = ABELE_REDUCE_MEAN,
    MUL = ABELE_REDUCE_MULTIPLY,
    MIN = ABELE_REDUCE_MIN,
    MAX = ABELE_REDUCE_MAX,
    LOGICAL_AND = ABELE_REDUCE_AND,
    LOGICAL_OR = ABELE_REDUCE_OR,
    SQUARE_ADD = ABELE_REDUCE_SQUARE_ADD
};

// Six replicas in groups of 3 are {0,1,2} and {3,4,5} if CONSECUTIVE, and {0,2,4} and {1,3,5} if ORTHOGONAL.
enum class CommGroupType { ALL, CONSECUTIVE, ORTHOGONAL };

struct CommGroup {
    CommGroup() = default;
    CommGroup(CommGroupType groupType, unsigned groupSize, unsigned groupStride = 1)
        : type(groupType), replicaGroupSize(groupSize), replicaStride(groupStride)
    {
    }

    abele_collective toAbele(const poplar::Graph &graph, abele_collective_kind kind,
                             CollectiveOperator operation = CollectiveOperator::ADD) const
    {
        const unsigned members = type == CommGroupType::ALL ? 0 : replicaGroupSize;
        const unsigned stride = members && type == CommGroupType::ORTHOGONAL
                                    ? graph.getReplicationFactor() / members
                                    : replicaStride;
        return {kind, static_cast<abele_reduction>(operation), members, stride};
    }

    CommGroupType type = CommGroupType::ALL;
    unsigned replicaGroupSize = 0;
    unsigned replicaStride = 1;
};

ABELE_PRINTABLE_ENUM(CollectiveOperator, "ADD", "MEAN", "MUL", "MIN", "MAX", "LOGICAL_AND", "LOGICAL_OR",
                     "SQUARE_ADD")
ABELE_PRINTABLE_ENUM(CommGroupType, "ALL", "CONSECUTIVE", "ORTHOGONAL")

template <class = void> std::ostream &operator<<(std::ostream &out, const CommGroup &group)
{
    return out << "CommGroup(" << group.type << ", " << group.replicaGroupSize << ", " << group.replicaStride
               << ')';
}

} // namespace gcl

namespace abele {
namespace compat {

inline poplar::Tensor collect(poplar::Graph &graph, abele_collective collective, const poplar::Tensor &data,
                              poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    return poplar::Tensor::fromAbele(abele_op_collective(graph.toAbele(), context.toAbele(), collective,
                                                         data.toAbele(), steps.abeleSteps()));
}

} // namespace compat
} // namespace abele

namespace gcl {

inline poplar::Tensor allReduceCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                            CollectiveOperator operation, poplar::program::Sequence &steps,
                                            const CommGroup &group, const poplar::DebugContext &context = {},
                                            const poplar::OptionFlags & = {})
{
    return abele::compat::collect(graph, group.toAbele(graph, ABELE_ALL_REDUCE, operation), data, steps,
                                  context);
}

inline std::vector<poplar::Tensor>
allReduceCrossReplica(poplar::Graph &graph, const std::vector<poplar::Tensor> &data,
                      CollectiveOperator operation, poplar::program::Sequence &steps, const CommGroup &group,
                      const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    std::vector<poplar::Tensor> results;
    results.reserve(data.size());
    for (const poplar::Tensor &tensor : data)
        results.push_back(allReduceCrossReplica(graph, tensor, operation, steps, group, context));
    return results;
}

inline void allReduceToDestinationCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                               const poplar::Tensor &destination,
                                               CollectiveOperator operation, poplar::program::Sequence &steps,
                                               const CommGroup &group,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags & = {})
{
    steps.add(poplar::program::Program::fromAbele(
        abele_program_collective(group.toAbele(graph, ABELE_ALL_REDUCE, operation), data.toAbele(),
                                 destination.toAbele()),
        context));
}

inline void allReduceInPlaceCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                         CollectiveOperator operation, poplar::program::Sequence &steps,
                                         const CommGroup &group, const poplar::DebugContext &context = {},
                                         const poplar::OptionFlags & = {})
{
    allReduceToDestinationCrossReplica(graph, data, data, operation, steps, group, context);
}

inline poplar::Tensor reduceScatterCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                                CollectiveOperator operation,
                                                poplar::program::Sequence &steps, const CommGroup &group,
                                                const poplar::DebugContext &context = {},
                                                const poplar::OptionFlags & = {})
{
    return abele::compat::collect(graph, group.toAbele(graph, ABELE_REDUCE_SCATTER, operation), data, steps,
                                  context);
}

inline poplar::Tensor allGatherCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                            poplar::program::Sequence &steps, const CommGroup &group,
                                            const poplar::DebugContext &context = {},
                                            const poplar::OptionFlags & = {})
{
    return abele::compat::collect(graph, group.toAbele(graph, ABELE_ALL_GATHER), data, steps, context);
}

inline poplar::Tensor allToAllCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                           poplar::program::Sequence &steps, const CommGroup &group,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags & = {})
{
    return abele::compat::collect(graph, group.toAbele(graph, ABELE_ALL_TO_ALL), data, steps, context);
}

// ---- The same over all replicas ----

inline poplar::Tensor allReduceCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                            CollectiveOperator operation, poplar::program::Sequence &steps,
                                            const poplar::DebugContext &context = {},
                                            const poplar::OptionFlags & = {})
{
    return allReduceCrossReplica(graph, data, operation, steps, CommGroup(), context);
}

inline std::vector<poplar::Tensor>
allReduceCrossReplica(poplar::Graph &graph, const std::vector<poplar::Tensor> &data,
                      CollectiveOperator operation, poplar::program::Sequence &steps,
                      const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    return allReduceCrossReplica(graph, data, operation, steps, CommGroup(), context);
}

inline void allReduceToDestinationCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                               const poplar::Tensor &destination,
                                               CollectiveOperator operation, poplar::program::Sequence &steps,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags & = {})
{
    allReduceToDestinationCrossReplica(graph, data, destination, operation, steps, CommGroup(), context);
}

inline void allReduceInPlaceCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                         CollectiveOperator operation, poplar::program::Sequence &steps,
                                         const poplar::DebugContext &context = {},
                                         const poplar::OptionFlags & = {})
{
    allReduceInPlaceCrossReplica(graph, data, operation, steps, CommGroup(), context);
}

inline poplar::Tensor reduceScatterCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                                CollectiveOperator operation,
                                                poplar::program::Sequence &steps,
                                                const poplar::DebugContext &context = {},
                                                const poplar::OptionFlags & = {})
{
    return reduceScatterCrossReplica(graph, data, operation, steps, CommGroup(), context);
}

inline poplar::Tensor allGatherCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                            poplar::program::Sequence &steps,
                                            const poplar::DebugContext &context = {},
                                            const poplar::OptionFlags & = {})
{
    return allGatherCrossReplica(graph, data, steps, CommGroup(), context);
}

inline poplar::Tensor allToAllCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                           poplar::program::Sequence &steps,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags & = {})
{
    return allToAllCrossReplica(graph, data, steps, CommGroup(), context);
}

} // namespace gcl

#endif
