// Stable, ascending sorts along one dimension. See abele/ops/sort.h.
#ifndef ABELE_POPOPS_SORT_HPP
#define ABELE_POPOPS_SORT_HPP

#include <poplar/Graph.hpp>
#include <poputil/detail/operators.hpp>

namespace abele {
namespace compat {

// The C API refuses a dimension that the keys lack.
inline abele_ranking wholeSort(const poplar::Tensor &keys, unsigned dim)
{
    return {dim, dim < keys.rank() ? keys.dim(dim) : 0, false, false};
}

} // namespace compat
} // namespace abele

namespace popops {

inline poplar::Tensor sort(poplar::Graph &graph, const poplar::Tensor &keys, unsigned dim,
                           poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_op_top_k(graph.toAbele(), context.toAbele(), keys.toAbele(),
                                                  abele::compat::wholeSort(keys, dim), nullptr,
                                                  steps.abeleSteps()));
}

inline void sortInPlace(poplar::Graph &, const poplar::Tensor &keys, unsigned dim,
                        poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_op_sort(keys.toAbele(), dim, false), context);
}

// Returns the values.
inline poplar::Tensor sortKeyValue(poplar::Graph &graph, const poplar::Tensor &keys,
                                   const poplar::Tensor &values, unsigned dim,
                                   poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    const abele_tensor *sorted = nullptr;
    abele::compat::checkOperator(abele_op_top_k_with(graph.toAbele(), context.toAbele(), keys.toAbele(),
                                                     values.toAbele(), abele::compat::wholeSort(keys, dim),
                                                     &sorted, steps.abeleSteps()));
    return abele::compat::resultOf(sorted);
}

inline void sortKeyValueInPlace(poplar::Graph &, const poplar::Tensor &keys, const poplar::Tensor &values,
                                unsigned dim, poplar::program::Sequence &steps,
                                const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_op_sort_with(keys.toAbele(), values.toAbele(), dim, false), context);
}

} // namespace popops

#endif
