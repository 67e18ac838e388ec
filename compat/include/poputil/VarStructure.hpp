// Finding out how a tensor lies in memory. See abele_graph_groupings.
#ifndef ABELE_POPUTIL_VAR_STRUCTURE_HPP
#define ABELE_POPUTIL_VAR_STRUCTURE_HPP

#include <abele/poputil.h>
#include <poplar/Graph.hpp>
#include <poputil/detail/operators.hpp>
#include <poputil/exceptions.hpp>

#include <unordered_set>

namespace poputil {

using GroupingInfo = std::pair<unsigned, unsigned>; // a dimension and an extent

inline std::vector<GroupingInfo> detectDimGroupings(const poplar::Graph &graph, const poplar::Tensor &tensor)
{
    abele::compat::Owned<abele_grouping> found;
    const std::size_t count = abele::compat::checkOperatorCount(
        abele_graph_groupings(graph.toAbele(), tensor.toAbele(), found.slot()));
    std::vector<GroupingInfo> groupings;
    for (std::size_t i = 0; i < count; ++i)
        groupings.emplace_back(static_cast<unsigned>(found[i].dim), static_cast<unsigned>(found[i].extent));
    return groupings;
}

inline unsigned detectInnermostGrouping(const poplar::Graph &graph, const poplar::Tensor &tensor)
{
    const auto groupings = detectDimGroupings(graph, tensor);
    return !groupings.empty() && groupings.front().first + 1 == tensor.rank() ? groupings.front().second : 1;
}

// It is not mapped. See abele_poputil_add_partitioned.
inline poplar::Tensor createPartitionableTensor(poplar::Graph &graph, const poplar::Type &type,
                                                const std::vector<std::size_t> &shape,
                                                const std::vector<std::size_t> &parts,
                                                const poplar::DebugContext &context = {})
{
    if (shape.size() != parts.size())
        throw poplibs_error("createPartitionableTensor: a shape of rank " + std::to_string(shape.size()) +
                            " needs as many numbers of partitions, not " + std::to_string(parts.size()));
    return abele::compat::resultOf(abele_poputil_add_partitioned(
        graph.toAbele(), context.toAbele(), type.toAbele(), shape.size(), shape.data(), parts.data()));
}

// In row-major order of their coordinates.
inline void iterateTensorPartitions(
    const poplar::Tensor &tensor, const std::vector<std::size_t> &parts,
    const std::function<void(const std::vector<std::size_t> &, const poplar::Tensor &)> &visit)
{
    std::vector<std::size_t> at(parts.size());
    for (std::size_t i = 0, count = abele::compat::Sizes(parts).product(); i < count; ++i) {
        abele::compat::checkOperator(abele_shape_coordinates(parts.size(), parts.data(), i, at.data()));
        visit(at, abele::compat::resultOf(
                      abele_poputil_partition(tensor.toAbele(), parts.size(), parts.data(), at.data())));
    }
}

} // namespace poputil

#endif
