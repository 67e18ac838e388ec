// Splitting work, indexing, and duplicating tensors.
#ifndef ABELE_POPUTIL_UTIL_HPP
#define ABELE_POPUTIL_UTIL_HPP

#include <poplar/Device.hpp>
#include <poplar/Graph.hpp>
#include <poplar/Quarter.hpp>
#include <poputil/exceptions.hpp>

namespace abele {
namespace compat {

// For each part, its regions.
inline std::vector<IntervalLists> splitSpans(const std::vector<abele_span> &spans, abele_split split)
{
    Owned<abele_piece> pieces;
    const std::size_t count =
        checkOperatorCount(abele_spans_split(spans.size(), spans.data(), split, pieces.slot()));
    std::vector<IntervalLists> parts;
    for (const abele_piece &piece : poplar::ArrayRef<abele_piece>(pieces.get(), count)) {
        parts.resize(piece.part + 1);
        parts.back().resize(piece.region + 1);
        parts.back().back().emplace_back(piece.begin, piece.end);
    }
    return parts;
}

} // namespace compat
} // namespace abele

namespace poputil {

inline std::vector<poplar::Interval> flattenIntervals(const std::vector<std::vector<poplar::Interval>> &lists)
{
    std::vector<poplar::Interval> all;
    for (const auto &list : lists)
        all.insert(all.end(), list.begin(), list.end());
    return all;
}

// Each region is a list of intervals. See abele_spans_split.
inline std::vector<std::vector<std::vector<poplar::Interval>>>
splitRegions(const std::vector<std::vector<poplar::Interval>> &regions, unsigned grainSize,
             unsigned maxPartitions, unsigned minPerPartition = 0, unsigned maxPerPartition = UINT_MAX,
             unsigned maxPerRegion = UINT_MAX)
{
    return abele::compat::splitSpans(
        abele::compat::toSpans(regions),
        {grainSize, maxPartitions, minPerPartition, maxPerPartition, maxPerRegion});
}

inline std::vector<std::vector<poplar::Interval>> splitRegions(const std::vector<poplar::Interval> &regions,
                                                               unsigned grainSize, unsigned maxPartitions,
                                                               unsigned minPerPartition = 0,
                                                               unsigned maxPerPartition = UINT_MAX,
                                                               unsigned maxPerRegion = UINT_MAX)
{
    std::vector<std::vector<poplar::Interval>> parts;
    for (const auto &part : abele::compat::splitSpans(
             abele::compat::toSpans(regions),
             {grainSize, maxPartitions, minPerPartition, maxPerPartition, maxPerRegion}))
        parts.push_back(flattenIntervals(part));
    return parts;
}

inline std::vector<std::vector<poplar::Interval>>
splitRegionsBetweenWorkers(const poplar::Target &target, const std::vector<poplar::Interval> &regions,
                           unsigned grainSize, unsigned minPerPartition = 0,
                           unsigned maxPerPartition = UINT_MAX, unsigned maxPerRegion = UINT_MAX)
{
    return poputil::splitRegions(regions, grainSize, target.getNumWorkerContexts(), minPerPartition,
                                 maxPerPartition, maxPerRegion);
}

inline std::vector<std::vector<std::vector<poplar::Interval>>>
splitRegionsBetweenWorkers(const poplar::Target &target,
                           const std::vector<std::vector<poplar::Interval>> &regions, unsigned grainSize,
                           unsigned minPerPartition = 0, unsigned maxPerPartition = UINT_MAX,
                           unsigned maxPerRegion = UINT_MAX)
{
    return poputil::splitRegions(regions, grainSize, target.getNumWorkerContexts(), minPerPartition,
                                 maxPerPartition, maxPerRegion);
}

// The row-major coordinates of element `index`.
template <class T> std::vector<T> unflattenIndex(const std::vector<T> &shape, std::size_t index)
{
    const abele::compat::Sizes extents(shape);
    std::vector<std::size_t> coordinates(shape.size());
    abele::compat::checkOperator(
        abele_shape_coordinates(extents.size(), extents.data(), index, coordinates.data()));
    return std::vector<T>(coordinates.begin(), coordinates.end());
}

inline poplar::Tensor
duplicate(poplar::Graph &graph, const poplar::Tensor &tensor, poplar::program::Sequence &steps,
          const poplar::DebugContext &context = {},
          poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
{
    return poplar::Tensor::fromAbele(abele::compat::checkOperator(
        abele_op_duplicate(graph.toAbele(), context.toAbele(), tensor.toAbele(),
                           static_cast<abele_clone_order>(method), steps.abeleSteps())));
}

// `count` clones along a new dimension 0.
inline poplar::Tensor
cloneN(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned count,
       const poplar::DebugContext &context = {},
       poplar::TensorCloneMethod method = poplar::TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
{
    return graph.cloneN(tensor, count, context, method);
}

} // namespace poputil

#endif
