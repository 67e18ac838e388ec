// Finding out how a tensor lies in memory. See abele_graph_groupings.
#ifndef ABELE_POPUTIL_VAR_STRUCTURE_HPP
#define ABELE_POPUTIL_VAR_STRUCTURE_HPP

#include <poplar/Graph.hpp>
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

} // namespace poputil

#endif
