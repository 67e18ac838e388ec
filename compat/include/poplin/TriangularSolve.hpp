// Linear systems with a triangular matrix. See abele_op_solve_triangular.
#ifndef ABELE_POPLIN_TRIANGULAR_SOLVE_HPP
#define ABELE_POPLIN_TRIANGULAR_SOLVE_HPP

#include <poplin/MatMul.hpp>
#include <poplin/detail/solvers.hpp>

namespace poplin {

inline poplar::Tensor createTriangularSolveInputLHS(poplar::Graph &graph, const poplar::Type &inputType,
                                                    const poplar::Type &outputType,
                                                    const std::vector<std::size_t> &aShape,
                                                    const std::vector<std::size_t> &bShape, bool leftSide,
                                                    const poplar::DebugContext &context = {},
                                                    const poplar::OptionFlags &options = {},
                                                    PlanningCache * = nullptr)
{
    abele::compat::solverProducts(inputType, outputType, aShape, bShape, leftSide, options);
    return abele::compat::addMatrices(graph, inputType, aShape, context);
}

inline poplar::Tensor createTriangularSolveInputRHS(poplar::Graph &graph, const poplar::Type &inputType,
                                                    const poplar::Type &outputType,
                                                    const std::vector<std::size_t> &aShape,
                                                    const std::vector<std::size_t> &bShape, bool leftSide,
                                                    const poplar::DebugContext &context = {},
                                                    const poplar::OptionFlags &options = {},
                                                    PlanningCache * = nullptr)
{
    abele::compat::solverProducts(inputType, outputType, aShape, bShape, leftSide, options);
    return abele::compat::addMatrices(graph, inputType, bShape, context);
}

inline poplar::Tensor triangularMask(poplar::Graph &graph, const poplar::Tensor &a, bool lower,
                                     bool unitDiagonal, poplar::program::Sequence &steps,
                                     const poplar::DebugContext &context = {})
{
    poplar::Tensor masked = abele::compat::addMatrices(graph, a.elementType(), a.shape(),
                                                       abele::compat::orNamed(context, "triangle"));
    abele::compat::addWork(steps, abele_op_triangle(masked.toAbele(), a.toAbele(), {lower, unitDiagonal}),
                           context);
    return masked;
}

inline poplar::Tensor triangularSolve(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                                      bool leftSide, bool lower, bool unitDiagonal,
                                      poplar::program::Sequence &steps,
                                      const poplar::DebugContext &context = {},
                                      const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::poplinOptions(ABELE_POPLIN_SOLVER, options);
    poplar::Tensor x = abele::compat::addMatrices(graph, b.elementType(), b.shape(),
                                                  abele::compat::orNamed(context, "solution"));
    abele::compat::addWork(
        steps,
        abele_op_solve_triangular(x.toAbele(), a.toAbele(), b.toAbele(), {lower, unitDiagonal}, leftSide),
        context);
    return x;
}

inline std::vector<std::pair<MatMulParams, poplar::OptionFlags>>
getTriangularSolveMatMulPrePlanParameters(const poplar::Type &inputType, const poplar::Type &outputType,
                                          const std::vector<std::size_t> &aShape,
                                          const std::vector<std::size_t> &bShape, bool leftSide,
                                          bool /* lower */, const poplar::OptionFlags &options)
{
    return abele::compat::solverProducts(inputType, outputType, aShape, bShape, leftSide, options);
}

} // namespace poplin

#endif
