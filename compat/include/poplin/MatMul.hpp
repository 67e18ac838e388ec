// Matrix products. Partial sums are always floats, whatever the options ask for.
#ifndef ABELE_POPLIN_MAT_MUL_HPP
#define ABELE_POPLIN_MAT_MUL_HPP

#include <abele/compat/operators.hpp>
#include <poplar/Graph.hpp>
#include <poplin/PlanningCache.hpp>

#include <set>
#include <tuple>

namespace poplin {

// ---- Into a new tensor ----

inline poplar::Tensor matMul(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::Type &outputType,
                             const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {},
                             PlanningCache * = nullptr)
{
    return abele::compat::resultOf(abele_op_matmul(graph.toAbele(), context.toAbele(), outputType.toAbele(),
                                                   a.toAbele(), b.toAbele(), steps.abeleSteps()));
}

inline poplar::Tensor matMul(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return matMul(graph, a, b, steps, a.elementType(), context);
}

inline poplar::Tensor matMulGrouped(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                                    poplar::program::Sequence &steps, const poplar::Type &outputType,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return matMul(graph, a, b, steps, outputType, context);
}

// ---- Into a given tensor ----

inline void matMulWithOutput(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &b,
                             const poplar::Tensor &out, poplar::program::Sequence &steps,
                             const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {},
                             PlanningCache * = nullptr)
{
    abele::compat::addWork(steps, abele_op_matmul_into(out.toAbele(), a.toAbele(), b.toAbele()), context);
}

inline void matMulGroupedWithOutput(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                                    const poplar::Tensor &out, poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    matMulWithOutput(graph, a, b, out, steps, context);
}

inline void matMulAcc(poplar::Graph &, const poplar::Tensor &c, float scale, const poplar::Tensor &a,
                      const poplar::Tensor &b, poplar::program::Sequence &steps,
                      const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {},
                      PlanningCache * = nullptr)
{
    const abele_expr factor = abele::compat::leafOf(scale);
    abele::compat::addWork(steps, abele_op_matmul_add(c.toAbele(), &factor, a.toAbele(), b.toAbele()),
                           context);
}

inline void matMulAcc(poplar::Graph &, const poplar::Tensor &c, const poplar::Tensor &scale,
                      const poplar::Tensor &a, const poplar::Tensor &b, poplar::program::Sequence &steps,
                      const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {},
                      PlanningCache * = nullptr)
{
    const abele_expr factor = abele::compat::leafOf(scale);
    abele::compat::addWork(steps, abele_op_matmul_add(c.toAbele(), &factor, a.toAbele(), b.toAbele()),
                           context);
}

inline void matMulGroupedAcc(poplar::Graph &graph, const poplar::Tensor &c, float scale,
                             const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    matMulAcc(graph, c, scale, a, b, steps, context);
}

inline void matMulGroupedAcc(poplar::Graph &graph, const poplar::Tensor &c, const poplar::Tensor &scale,
                             const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    matMulAcc(graph, c, scale, a, b, steps, context);
}

// ---- Operands, which are row-major and spread linearly over the tiles ----

inline poplar::Tensor createMatMulInputLHS(poplar::Graph &graph, const poplar::Type &inputType,
                                           const poplar::Type & /* outputType */,
                                           const std::vector<std::size_t> &aShape,
                                           const std::vector<std::size_t> & /* bShape */,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return graph.addVariable(inputType, aShape, poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createMatMulInputLHS(poplar::Graph &graph, const poplar::Type &type,
                                           const std::vector<std::size_t> &aShape,
                                           const std::vector<std::size_t> &bShape,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return createMatMulInputLHS(graph, type, type, aShape, bShape, context);
}

inline poplar::Tensor createMatMulGroupedInputLHS(poplar::Graph &graph, const poplar::Type &inputType,
                                                  const poplar::Type &outputType,
                                                  const std::vector<std::size_t> &aShape,
                                                  const std::vector<std::size_t> &bShape,
                                                  const poplar::DebugContext &context = {},
                                                  const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return createMatMulInputLHS(graph, inputType, outputType, aShape, bShape, context);
}

inline poplar::Tensor createMatMulInputRHS(poplar::Graph &graph, const poplar::Type &inputType,
                                           const poplar::Type & /* outputType */,
                                           const std::vector<std::size_t> & /* aShape */,
                                           const std::vector<std::size_t> &bShape,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return graph.addVariable(inputType, bShape, poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createMatMulInputRHS(poplar::Graph &graph, const poplar::Type &type,
                                           const std::vector<std::size_t> &aShape,
                                           const std::vector<std::size_t> &bShape,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return createMatMulInputRHS(graph, type, type, aShape, bShape, context);
}

inline poplar::Tensor createMatMulGroupedInputRHS(poplar::Graph &graph, const poplar::Type &inputType,
                                                  const poplar::Type &outputType,
                                                  const std::vector<std::size_t> &aShape,
                                                  const std::vector<std::size_t> &bShape,
                                                  const poplar::DebugContext &context = {},
                                                  const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return createMatMulInputRHS(graph, inputType, outputType, aShape, bShape, context);
}

inline poplar::Tensor createMatMulOutput(poplar::Graph &graph, const poplar::Type & /* inputType */,
                                         const poplar::Type &outputType, std::vector<std::size_t> aShape,
                                         const std::vector<std::size_t> &bShape,
                                         const poplar::DebugContext &context = {},
                                         const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    if (!aShape.empty() && !bShape.empty())
        aShape.back() = bShape.back();
    return graph.addVariable(outputType, aShape, poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createMatMulOutput(poplar::Graph &graph, const poplar::Type &type,
                                         const std::vector<std::size_t> &aShape,
                                         const std::vector<std::size_t> &bShape,
                                         const poplar::DebugContext &context = {},
                                         const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return createMatMulOutput(graph, type, type, aShape, bShape, context);
}

inline poplar::Tensor createMatMulGroupedOutput(poplar::Graph &graph, const poplar::Type &inputType,
                                                const poplar::Type &outputType,
                                                const std::vector<std::size_t> &aShape,
                                                const std::vector<std::size_t> &bShape,
                                                const poplar::DebugContext &context = {},
                                                const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return createMatMulOutput(graph, inputType, outputType, aShape, bShape, context);
}

inline poplar::Tensor preArrangeMatMulInputRHS(poplar::Graph &graph, const std::vector<std::size_t> &aShape,
                                               const poplar::Tensor &b, poplar::program::Sequence &steps,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    poplar::Tensor arranged = createMatMulInputRHS(graph, b.elementType(), aShape, b.shape(), context);
    steps.add(poplar::program::Copy(b, arranged, false, context));
    return arranged;
}

inline poplar::Tensor preArrangeMatMulInputRHS(poplar::Graph &graph, const std::vector<std::size_t> &aShape,
                                               const poplar::Tensor &b, poplar::program::Sequence &steps,
                                               const poplar::Type & /* outputType */,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return preArrangeMatMulInputRHS(graph, aShape, b, steps, context);
}

inline poplar::Tensor preArrangeMatMulGroupedInputRHS(
    poplar::Graph &graph, const std::vector<std::size_t> &aShape, const poplar::Tensor &b,
    poplar::program::Sequence &steps, const poplar::Type & /* outputType */,
    const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {}, PlanningCache * = nullptr)
{
    return preArrangeMatMulInputRHS(graph, aShape, b, steps, context);
}

inline poplar::Tensor transposeGroupedMatrix(const poplar::Tensor &matrices)
{
    return matrices.dimShuffle({0, 2, 1});
}

// ---- Planning ahead ----

struct MatMulParams {
    poplar::Type inputType, outputType;
    std::vector<std::size_t> aShape, bShape;

    friend bool operator<(const MatMulParams &a, const MatMulParams &b)
    {
        return std::tie(a.inputType, a.outputType, a.aShape, a.bShape) <
               std::tie(b.inputType, b.outputType, b.aShape, b.bShape);
    }
};

using MatMulPlanParams = std::tuple<const poplar::Target *, const MatMulParams, const poplar::OptionFlags *>;

inline void preplanMatMuls(const std::set<MatMulPlanParams> &, PlanningCache &) {}

} // namespace poplin

#endif
