// Splitting work, indexing, and duplicating tensors.
#ifndef ABELE_POPUTIL_UTIL_HPP
#define ABELE_POPUTIL_UTIL_HPP

#include <abele/popops.h>
#include <abele/poputil.h>
#include <poplar/Device.hpp>
#include <poplar/Graph.hpp>
#include <poplar/IeeeHalf.hpp>
#include <poplar/MetadataCreation.hpp>
#include <poplar/Quarter.hpp>
#include <poputil/detail/operators.hpp>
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

inline void mergeAdjacentRegions(std::vector<std::vector<poplar::Interval>> &mapping)
{
    auto spans = abele::compat::toSpans(mapping);
    mapping = abele::compat::fromSpans(spans.data(), abele_poputil_merge_spans(spans.size(), spans.data()),
                                       mapping.size());
}

inline void mergeAdjacentRegions(std::vector<poplar::Interval> &regions)
{
    std::vector<std::vector<poplar::Interval>> mapping(1, regions);
    poputil::mergeAdjacentRegions(mapping);
    regions = mapping.front();
}

inline std::vector<poplar::Interval>
calculateUnshufflingIntervals(const std::vector<poplar::Interval> &intervals)
{
    auto spans = abele::compat::toSpans(intervals);
    abele_poputil_unshuffle_spans(spans.size(), spans.data());
    return abele::compat::fromSpans(spans.data(), spans.size(), 1).front();
}

inline std::size_t intervalSequenceNumElements(const std::vector<std::vector<poplar::Interval>> &lists)
{
    std::size_t count = 0;
    for (const poplar::Interval &interval : poputil::flattenIntervals(lists))
        count += interval.size();
    return count;
}

template <class T> std::size_t flattenIndex(const std::vector<T> &shape, const std::vector<T> &coordinates)
{
    const abele::compat::Sizes extents(shape), places(coordinates);
    std::size_t index = 0;
    abele::compat::checkOperator(
        abele_poputil_flat_index(extents.size(), extents.data(), places.size(), places.data(), &index));
    return index;
}

inline std::vector<int> balancedPartition(int total, int parts)
{
    std::vector<int> sizes(static_cast<std::size_t>(std::max(parts, 0)));
    abele::compat::checkOperator(abele_poputil_balance(total, parts, sizes.data()));
    return sizes;
}

inline double castToDeviceHalfValue(const poplar::Target &, double number)
{
    return poplar::IeeeHalf(static_cast<float>(number));
}

inline bool checkAccuracyWhenCast(const poplar::Target &, double number, poplar::Type from, poplar::Type to,
                                  double tolerance)
{
    bool isClose = false;
    abele::compat::checkOperator(
        abele_popops_number_cast_is_close(number, from.toAbele(), to.toAbele(), tolerance, &isClose));
    return isClose;
}

inline poplar::Tensor factorDims(const poplar::Tensor &tensor, const std::vector<std::size_t> &factors,
                                 unsigned startDim = 0)
{
    return abele::compat::resultOf(
        abele_poputil_factor_dims(tensor.toAbele(), startDim, factors.size(), factors.data()));
}

inline poplar::Tensor unfactorDims(const poplar::Tensor &tensor, unsigned count, unsigned startDim = 0)
{
    return abele::compat::resultOf(abele_poputil_unfactor_dims(tensor.toAbele(), startDim, count));
}

// These two are templates, so that Poplar's of the same names are chosen where both are seen.
template <class = void>
poplar::Tensor createConstantMetadataTensor(poplar::Graph &graph, poplar::QuarterMetadata::Format format,
                                            int scale)
{
    return poplar::createConstantMetadataTensor(graph, format, scale).flatten();
}

template <class = void>
poplar::Tensor createVariableMetadataTensor(poplar::Graph &graph, poplar::QuarterMetadata::Format format,
                                            int scale)
{
    return poplar::createVariableMetadataTensor(graph, format, scale).flatten();
}

} // namespace poputil

#endif
