// Lower and upper factors, without pivots. See abele_poplin_lu.
#ifndef ABELE_POPLIN_LU_FACTORIZATION_HPP
#define ABELE_POPLIN_LU_FACTORIZATION_HPP

#include <poplin/detail/solvers.hpp>

namespace poplin {
namespace experimental {

// The factors are floats.
inline std::pair<poplar::Tensor, poplar::Tensor> LUFactorization(poplar::Graph &graph,
                                                                 const poplar::Tensor &a,
                                                                 poplar::program::Sequence &steps,
                                                                 const poplar::DebugContext &context = {})
{
    const abele_tensor *factors[2] = {};
    abele::compat::checkOperator(
        abele_poplin_lu(graph.toAbele(), context.toAbele(), a.toAbele(), factors, steps.abeleSteps()));
    return {poplar::Tensor::fromAbele(factors[0]), poplar::Tensor::fromAbele(factors[1])};
}

} // namespace experimental
} // namespace poplin

#endif
