// Exchanges between replicas. See abele_op_collective. Options tune an IPU's links, and change no value.
#ifndef ABELE_GCL_COLLECTIVES_HPP
#define ABELE_GCL_COLLECTIVES_HPP

#include <abele/compat/enumerations.hpp>
#include <abele/gcl.h>
#include <abele/poputil.h>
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
    SQUARE_ADD = ABELE_REDUCE_SQUARE_ADD,
    LOCAL // each replica keeps its own values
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
                     "SQUARE_ADD", "LOCAL")
ABELE_PRINTABLE_ENUM(CommGroupType, "ALL", "CONSECUTIVE", "ORTHOGONAL")

template <class = void> std::ostream &operator<<(std::ostream &out, const CommGroup &group)
{
    return out << "CommGroup(" << group.type << ", " << group.replicaGroupSize << ", " << group.replicaStride
               << ')';
}

} // namespace gcl

namespace abele {
namespace compat {

// The full list of these keys is not published, so an unknown one is only warned about.
inline void checkCollectiveOptions(const poplar::OptionFlags &flags)
{
    try {
        checkOptions("a gcl collective", flags,
                     {option::ignored("method"), option::ignored("useSynclessCollectives"),
                      option::integer("maxBytesPerTile", 0), option::boolean("useReplicatedImplementation"),
                      option::ignored("syncful.*"), option::ignored("syncless.*")});
    } catch (const poplar::invalid_option &error) {
        abele_warn_once("%s", error.what());
    }
}

// One call's collective, on a tensor or on each of several.
class Collective {
    using Tensor = poplar::Tensor;
    using Tensors = std::vector<Tensor>;

public:
    Collective(poplar::Graph &graph, abele_collective_kind kind, gcl::CollectiveOperator operation,
               poplar::program::Sequence &steps, const gcl::CommGroup &group,
               const poplar::DebugContext &context, const poplar::OptionFlags &flags)
        : graph_(graph), steps_(steps), context_(context), collective_(group.toAbele(graph, kind, operation)),
          isLocal_(operation == gcl::CollectiveOperator::LOCAL)
    {
        checkCollectiveOptions(flags);
    }

    Tensor of(const Tensor &data) const
    {
        return Tensor::fromAbele((isLocal_ ? abele_gcl_keep_local : abele_op_collective)(
            graph_.toAbele(), context_.toAbele(), collective_, data.toAbele(), steps_.abeleSteps()));
    }

    Tensors of(const Tensors &data) const
    {
        Tensors results;
        results.reserve(data.size());
        for (const Tensor &tensor : data)
            results.push_back(of(tensor));
        return results;
    }

    void into(const Tensor &data, const Tensor &destination) const
    {
        abele_program *step =
            isLocal_ ? abele_program_copy(of(data).flatten().toAbele(), destination.flatten().toAbele())
                     : abele_program_collective(collective_, data.toAbele(), destination.toAbele());
        steps_.add(poplar::program::Program::fromAbele(step, context_));
    }

    void into(const Tensors &data, const Tensors &destinations) const
    {
        if (data.size() != destinations.size())
            throw poplar::graph_replication_error("a collective of " + std::to_string(data.size()) +
                                                  " tensors needs as many destinations, not " +
                                                  std::to_string(destinations.size()));
        for (std::size_t i = 0; i < data.size(); ++i)
            into(data[i], destinations[i]);
    }

private:
    poplar::Graph &graph_;
    poplar::program::Sequence &steps_;
    const poplar::DebugContext &context_;
    abele_collective collective_;
    bool isLocal_;
};

} // namespace compat
} // namespace abele

namespace gcl {

// ---- Across replicas ----

// Defines a call twice: within each `group`, and over all replicas. The last arguments are its parameters
// between the graph and the steps.
#define ABELE_COLLECTIVE(Result, name, kind, reduction, action, ...)                                         \
    inline Result name(poplar::Graph &graph, __VA_ARGS__, poplar::program::Sequence &steps,                  \
                       const CommGroup &group, const poplar::DebugContext &context = {},                     \
                       const poplar::OptionFlags &options = {})                                              \
    {                                                                                                        \
        return abele::compat::Collective(graph, kind, reduction, steps, group, context, options).action;     \
    }                                                                                                        \
    inline Result name(poplar::Graph &graph, __VA_ARGS__, poplar::program::Sequence &steps,                  \
                       const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})    \
    {                                                                                                        \
        return abele::compat::Collective(graph, kind, reduction, steps, {}, context, options).action;        \
    }

#define ABELE_COLLECTIVES_OF(Data)                                                                           \
    ABELE_COLLECTIVE(Data, allReduceCrossReplica, ABELE_ALL_REDUCE, operation, of(data), const Data &data,   \
                     CollectiveOperator operation)                                                           \
    ABELE_COLLECTIVE(void, allReduceToDestinationCrossReplica, ABELE_ALL_REDUCE, operation, into(data, to),  \
                     const Data &data, const Data &to, CollectiveOperator operation)                         \
    ABELE_COLLECTIVE(void, allReduceInPlaceCrossReplica, ABELE_ALL_REDUCE, operation, into(data, data),      \
                     const Data &data, CollectiveOperator operation)                                         \
    ABELE_COLLECTIVE(Data, reduceScatterCrossReplica, ABELE_REDUCE_SCATTER, operation, of(data),             \
                     const Data &data, CollectiveOperator operation)                                         \
    ABELE_COLLECTIVE(void, reduceScatterToDestinationCrossReplica, ABELE_REDUCE_SCATTER, operation,          \
                     into(data, to), const Data &data, const Data &to, CollectiveOperator operation)         \
    ABELE_COLLECTIVE(Data, allGatherCrossReplica, ABELE_ALL_GATHER, {}, of(data), const Data &data)          \
    ABELE_COLLECTIVE(void, allGatherToDestinationCrossReplica, ABELE_ALL_GATHER, {}, into(data, to),         \
                     const Data &data, const Data &to)                                                       \
    ABELE_COLLECTIVE(Data, allToAllCrossReplica, ABELE_ALL_TO_ALL, {}, of(data), const Data &data)

ABELE_COLLECTIVES_OF(poplar::Tensor)
ABELE_COLLECTIVES_OF(std::vector<poplar::Tensor>)

#undef ABELE_COLLECTIVES_OF
#undef ABELE_COLLECTIVE

// ---- Within a replica, where row i of a tensor lies on IPU i ----

// The `offset`th part of a tensor, which lies on IPU `index`.
struct Chunk {
    Chunk() = default;
    Chunk(poplar::Tensor part, unsigned ipu, unsigned place)
        : tensor(std::move(part)), index(ipu), offset(place)
    {
    }

    poplar::Tensor tensor;
    unsigned index = 0, offset = 0;
};

struct Chunks {
    Chunks() = default;
    explicit Chunks(unsigned count) : chunks(count) {}

    poplar::Tensor concat() const
    {
        std::vector<poplar::Tensor> parts(chunks.size());
        for (const Chunk &chunk : chunks)
            parts.at(chunk.offset) = chunk.tensor.flatten();
        return poplar::concat(parts);
    }

    poplar::Tensor originalInput;
    std::vector<Chunk> chunks;
};

inline poplar::Tensor allReduceWithinReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                             CollectiveOperator operation, poplar::program::Sequence &steps,
                                             const poplar::DebugContext &context = {},
                                             const poplar::OptionFlags &options = {})
{
    if (operation == CollectiveOperator::LOCAL)
        return allReduceCrossReplica(graph, data, operation, steps, context, options);
    abele::compat::checkCollectiveOptions(options);
    return poplar::Tensor::fromAbele(
        abele_gcl_all_reduce_rows(graph.toAbele(), context.toAbele(), data.toAbele(),
                                  static_cast<abele_reduction>(operation), steps.abeleSteps()));
}

inline Chunks reduceScatterWithinReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                         CollectiveOperator operation, poplar::program::Sequence &steps,
                                         const poplar::DebugContext &context = {},
                                         const poplar::OptionFlags &options = {})
{
    if (operation == CollectiveOperator::LOCAL)
        throw poplar::poplar_error(
            "reduceScatterWithinReplica does not take LOCAL; slice the tensor instead");
    abele::compat::checkCollectiveOptions(options);
    const auto reduced = poplar::Tensor::fromAbele(
        abele_gcl_reduce_scatter_rows(graph.toAbele(), context.toAbele(), data.toAbele(),
                                      static_cast<abele_reduction>(operation), steps.abeleSteps()));
    const std::size_t parts = data.dim(0);
    Chunks result;
    result.originalInput = data;
    for (std::size_t i = 0; i < parts; ++i)
        result.chunks.emplace_back(
            poplar::Tensor::fromAbele(abele_poputil_partition(reduced.toAbele(), 1, &parts, &i)),
            static_cast<unsigned>(i), static_cast<unsigned>(i));
    return result;
}

inline poplar::Tensor allGatherWithinReplica(poplar::Graph &graph, const Chunks &chunks,
                                             poplar::program::Sequence &steps,
                                             const poplar::DebugContext &context = {},
                                             const poplar::OptionFlags &options = {})
{
    abele::compat::checkCollectiveOptions(options);
    return poplar::Tensor::fromAbele(abele_gcl_gather_rows(graph.toAbele(), context.toAbele(),
                                                           chunks.concat().toAbele(), steps.abeleSteps()));
}

} // namespace gcl

#endif
