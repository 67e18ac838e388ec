// The rows of a sparse layer's weights as a table. See abele_op_sparse_rows.
#ifndef ABELE_POPSPARSE_EMBEDDING_HPP
#define ABELE_POPSPARSE_EMBEDDING_HPP

#include <popsparse/FullyConnected.hpp>

namespace popsparse {
namespace dynamic {

inline poplar::Tensor createIndicesTensor(poplar::Graph &graph, const FullyConnectedParams &params,
                                          std::size_t count, const poplar::OptionFlags &options = {},
                                          const poplar::DebugContext &context = {})
{
    abele::compat::layoutOf(params.abeleKey(), options);
    return abele::compat::addDense(graph, poplar::UNSIGNED_INT, 1, count, context)[0];
}

inline poplar::Tensor createSliceTensor(poplar::Graph &graph, const poplar::Type &type,
                                        const FullyConnectedParams &params, std::size_t count,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return abele::compat::addDense(
        graph, type, count, abele::compat::layoutOf(params.abeleKey(), options).shape.columns, context);
}

inline poplar::Tensor embeddingSlice(poplar::Graph &graph, const SparseTensor &table,
                                     const poplar::Tensor &indices, poplar::program::Sequence &steps,
                                     const FullyConnectedParams &params,
                                     const poplar::DebugContext &context = {},
                                     const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_sparse matrix = abele::compat::weightsOf(table, params, options);
    return abele::compat::resultOf(abele_op_sparse_rows(graph.toAbele(), context.toAbele(), matrix,
                                                        indices.toAbele(), steps.abeleSteps()));
}

inline void embeddingUpdateAdd(poplar::Graph &graph, const SparseTensor &table, const poplar::Tensor &slices,
                               const poplar::Tensor &indices, const poplar::Tensor &scale,
                               poplar::program::Sequence &steps, const FullyConnectedParams &params,
                               const poplar::DebugContext &context = {},
                               const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_sparse matrix = abele::compat::weightsOf(table, params, options);
    abele::compat::addWork(steps,
                           abele_op_sparse_add_rows(graph.toAbele(), context.toAbele(), matrix,
                                                    indices.toAbele(), slices.toAbele(), scale.toAbele()),
                           context);
}

} // namespace dynamic
} // namespace popsparse

#endif
