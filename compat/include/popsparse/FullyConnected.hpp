// A layer with sparse weights. Its activations are {batch, channels}, and lie with the batch innermost.
#ifndef ABELE_POPSPARSE_FULLY_CONNECTED_HPP
#define ABELE_POPSPARSE_FULLY_CONNECTED_HPP

#include <abele/tiling.h>
#include <popsparse/detail/sparse.hpp>

namespace popsparse {
namespace dynamic {

inline SparseTensor createFullyConnectedWeights(poplar::Graph &graph, const poplar::Type &type,
                                                const FullyConnectedParams &params,
                                                const poplar::DebugContext &context = {},
                                                const poplar::OptionFlags &options = {},
                                                PlanningCache * = nullptr)
{
    return abele::compat::addSparse(graph, type, abele::compat::layoutOf(params.abeleKey(), options), nullptr,
                                    context);
}

inline poplar::Tensor createFullyConnectedInput(poplar::Graph &graph, const poplar::Type &type,
                                                const FullyConnectedParams &params,
                                                const poplar::DebugContext &context = {},
                                                const poplar::OptionFlags &options = {},
                                                PlanningCache * = nullptr)
{
    const std::size_t inputs = abele::compat::layoutOf(params.abeleKey(), options).shape.columns;
    return abele::compat::addDense(graph, type, inputs, params.getBatchSize(), context).transpose();
}

inline poplar::Tensor fullyConnectedFwd(poplar::Graph &graph, const SparseTensor &weights,
                                        const poplar::Tensor &activations, const FullyConnectedParams &params,
                                        poplar::program::Sequence &steps,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_sparse matrix = abele::compat::weightsOf(weights, params, options);
    return abele::compat::sparseTimes(graph, matrix, false, activations.transpose(), steps, context)
        .transpose();
}

inline poplar::Tensor fullyConnectedGradA(poplar::Graph &graph, const SparseTensor &weights,
                                          const poplar::Tensor &gradients, const FullyConnectedParams &params,
                                          poplar::program::Sequence &steps,
                                          const poplar::DebugContext &context = {},
                                          const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_sparse matrix = abele::compat::weightsOf(weights, params, options);
    return abele::compat::sparseTimes(graph, matrix, true, gradients.transpose(), steps, context).transpose();
}

inline poplar::Tensor
fullyConnectedSparseGradW(poplar::Graph &graph, const poplar::Tensor &metaInfo,
                          const poplar::Tensor &gradients, const poplar::Tensor &activations,
                          const FullyConnectedParams &params, poplar::program::Sequence &steps,
                          const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                          PlanningCache * = nullptr)
{
    const abele_sparse_shape shape = abele::compat::layoutOf(params.abeleKey(), options).shape;
    const poplar::Tensor left = gradients.transpose(), right = activations.transpose();
    return abele::compat::resultOf(abele_op_sampled_matmul(graph.toAbele(), context.toAbele(), shape,
                                                           metaInfo.toAbele(), left.toAbele(),
                                                           right.toAbele(), steps.abeleSteps()));
}

// Of the groups, the inputs and the outputs. See abele_popsparse_dense_splits.
inline std::tuple<unsigned, unsigned, unsigned>
fullyConnectedDenseGradWSerialSplits(const poplar::Graph &graph, const poplar::Type &type,
                                     const FullyConnectedParams &params,
                                     const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_sparse_shape shape = abele::compat::layoutOf(params.abeleKey(), options).shape;
    const double proportion = abele::compat::dynamicSparseOptions(options).real(
        "availableMemoryProportion", ABELE_DEFAULT_MEMORY_PROPORTION);
    std::size_t splits[2];
    abele::compat::checkOperator(abele_popsparse_dense_splits(graph.toAbele(), type.toAbele(), shape.columns,
                                                              shape.rows, proportion, splits));
    return std::make_tuple(1U, static_cast<unsigned>(splits[0]), static_cast<unsigned>(splits[1]));
}

} // namespace dynamic
} // namespace popsparse

#endif
