// The triangular factor of a positive definite matrix. See abele_op_cholesky.
#ifndef ABELE_POPLIN_CHOLESKY_HPP
#define ABELE_POPLIN_CHOLESKY_HPP

#include <poplin/MatMul.hpp>
#include <poplin/detail/solvers.hpp>

namespace poplin {

inline std::vector<std::pair<MatMulParams, poplar::OptionFlags>>
getCholeskyMatMulPrePlanParameters(const poplar::Type &type, const std::vector<std::size_t> &shape,
                                   bool /* lower */, const poplar::OptionFlags &options)
{
    return abele::compat::solverProducts(type, type, shape, {}, true, options);
}

inline poplar::Tensor createCholeskyInput(poplar::Graph &graph, const poplar::Type &type,
                                          const std::vector<std::size_t> &shape, bool lower,
                                          const poplar::DebugContext &context = {},
                                          const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    getCholeskyMatMulPrePlanParameters(type, shape, lower, options);
    return abele::compat::addMatrices(graph, type, shape, context);
}

inline poplar::Tensor cholesky(poplar::Graph &graph, const poplar::Tensor &a, bool lower,
                               poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                               const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    poplar::Tensor factor = createCholeskyInput(graph, a.elementType(), a.shape(), lower,
                                                abele::compat::orNamed(context, "cholesky"), options);
    abele::compat::addWork(steps, abele_op_cholesky(factor.toAbele(), a.toAbele(), lower), context);
    return factor;
}

inline void choleskyInPlace(poplar::Graph &, const poplar::Tensor &a, bool lower,
                            poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                            const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::poplinOptions(ABELE_POPLIN_SOLVER, options);
    abele::compat::addWork(steps, abele_op_cholesky(a.toAbele(), a.toAbele(), lower), context);
}

} // namespace poplin

#endif
