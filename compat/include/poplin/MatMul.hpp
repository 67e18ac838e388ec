// Matrix products. See abele_poplin_matmul_into.
#ifndef ABELE_POPLIN_MAT_MUL_HPP
#define ABELE_POPLIN_MAT_MUL_HPP

#include <poplin/Convolution.hpp>
#include <popops/ScaledAdd.hpp>

#include <set>
#include <tuple>

namespace poplin {

inline void matmulValidateOptions(const poplar::OptionFlags &options)
{
    abele::compat::matMulOptions(options);
}

// ---- Operands, which are row-major and spread linearly over the tiles ----

inline poplar::Tensor createMatMulInputLHS(poplar::Graph &graph, const poplar::Type &inputType,
                                           const poplar::Type & /* outputType */,
                                           const std::vector<std::size_t> &aShape,
                                           const std::vector<std::size_t> & /* bShape */,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    matmulValidateOptions(options);
    return graph.addVariable(inputType, aShape, poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createMatMulInputLHS(poplar::Graph &graph, const poplar::Type &type,
                                           const std::vector<std::size_t> &aShape,
                                           const std::vector<std::size_t> &bShape,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return createMatMulInputLHS(graph, type, type, aShape, bShape, context, options);
}

inline poplar::Tensor
createMatMulGroupedInputLHS(poplar::Graph &graph, const poplar::Type &inputType,
                            const poplar::Type &outputType, const std::vector<std::size_t> &aShape,
                            const std::vector<std::size_t> &bShape, const poplar::DebugContext &context = {},
                            const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return createMatMulInputLHS(graph, inputType, outputType, aShape, bShape, context, options);
}

inline poplar::Tensor createMatMulInputRHS(poplar::Graph &graph, const poplar::Type &inputType,
                                           const poplar::Type & /* outputType */,
                                           const std::vector<std::size_t> & /* aShape */,
                                           const std::vector<std::size_t> &bShape,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    matmulValidateOptions(options);
    return graph.addVariable(inputType, bShape, poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createMatMulInputRHS(poplar::Graph &graph, const poplar::Type &type,
                                           const std::vector<std::size_t> &aShape,
                                           const std::vector<std::size_t> &bShape,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return createMatMulInputRHS(graph, type, type, aShape, bShape, context, options);
}

inline poplar::Tensor
createMatMulGroupedInputRHS(poplar::Graph &graph, const poplar::Type &inputType,
                            const poplar::Type &outputType, const std::vector<std::size_t> &aShape,
                            const std::vector<std::size_t> &bShape, const poplar::DebugContext &context = {},
                            const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return createMatMulInputRHS(graph, inputType, outputType, aShape, bShape, context, options);
}

inline poplar::Tensor createMatMulOutput(poplar::Graph &graph, const poplar::Type & /* inputType */,
                                         const poplar::Type &outputType, std::vector<std::size_t> aShape,
                                         const std::vector<std::size_t> &bShape,
                                         const poplar::DebugContext &context = {},
                                         const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    if (!aShape.empty() && !bShape.empty())
        aShape.back() = bShape.back();
    matmulValidateOptions(options);
    return graph.addVariable(outputType, aShape, poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createMatMulOutput(poplar::Graph &graph, const poplar::Type &type,
                                         const std::vector<std::size_t> &aShape,
                                         const std::vector<std::size_t> &bShape,
                                         const poplar::DebugContext &context = {},
                                         const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return createMatMulOutput(graph, type, type, aShape, bShape, context, options);
}

inline poplar::Tensor
createMatMulGroupedOutput(poplar::Graph &graph, const poplar::Type &inputType, const poplar::Type &outputType,
                          const std::vector<std::size_t> &aShape, const std::vector<std::size_t> &bShape,
                          const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                          PlanningCache * = nullptr)
{
    return createMatMulOutput(graph, inputType, outputType, aShape, bShape, context, options);
}

// Only the backward pass of a prearranged layer gets a copy. Otherwise the result is `b` itself.
inline poplar::Tensor preArrangeMatMulInputRHS(poplar::Graph &graph, const std::vector<std::size_t> &aShape,
                                               const poplar::Tensor &b, poplar::program::Sequence &steps,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags &options = {},
                                               PlanningCache * = nullptr)
{
    const abele::compat::Options read = abele::compat::matMulOptions(options);
    if (!read.boolean("inputRHSIsPreArranged") || read.text("fullyConnectedPass") != "TRAINING_BWD")
        return b;
    poplar::Tensor arranged = createMatMulInputRHS(graph, b.elementType(), aShape, b.shape(), context);
    steps.add(poplar::program::Copy(b, arranged, false, context));
    return arranged;
}

inline poplar::Tensor preArrangeMatMulInputRHS(poplar::Graph &graph, const std::vector<std::size_t> &aShape,
                                               const poplar::Tensor &b, poplar::program::Sequence &steps,
                                               const poplar::Type & /* outputType */,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags &options = {},
                                               PlanningCache * = nullptr)
{
    return preArrangeMatMulInputRHS(graph, aShape, b, steps, context, options);
}

inline poplar::Tensor
preArrangeMatMulGroupedInputRHS(poplar::Graph &graph, const std::vector<std::size_t> &aShape,
                                const poplar::Tensor &b, poplar::program::Sequence &steps,
                                const poplar::Type & /* outputType */,
                                const poplar::DebugContext &context = {},
                                const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return preArrangeMatMulInputRHS(graph, aShape, b, steps, context, options);
}

// ---- Into a given tensor ----

inline void matMulWithOutput(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &b,
                             const poplar::Tensor &out, poplar::program::Sequence &steps,
                             const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_type partials = abele::compat::partialsOf(abele::compat::matMulOptions(options));
    abele::compat::addWork(steps, abele_poplin_matmul_into(out.toAbele(), a.toAbele(), b.toAbele(), partials),
                           context);
}

inline void matMulGroupedWithOutput(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                                    const poplar::Tensor &out, poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    matMulWithOutput(graph, a, b, out, steps, context, options);
}

// ---- Into a new tensor ----

inline poplar::Tensor matMul(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::Type &outputType,
                             const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    poplar::Tensor product = createMatMulOutput(graph, outputType, a.shape(), b.shape(),
                                                abele::compat::orNamed(context, "matmul"));
    matMulWithOutput(graph, a, b, product, steps, context, options);
    return product;
}

inline poplar::Tensor matMul(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return matMul(graph, a, b, steps, a.elementType(), context, options);
}

inline poplar::Tensor matMulGrouped(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                                    poplar::program::Sequence &steps, const poplar::Type &outputType,
                                    const poplar::DebugContext &context = {},
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return matMul(graph, a, b, steps, outputType, context, options);
}

// ---- Added to a tensor, once the product has been rounded to its type ----

inline void matMulAcc(poplar::Graph &graph, const poplar::Tensor &c, float scale, const poplar::Tensor &a,
                      const poplar::Tensor &b, poplar::program::Sequence &steps,
                      const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                      PlanningCache * = nullptr)
{
    const poplar::Tensor product = matMul(graph, a, b, steps, c.elementType(), context, options);
    popops::scaledAddTo(graph, c, product, scale, steps, context);
}

inline void matMulAcc(poplar::Graph &graph, const poplar::Tensor &c, const poplar::Tensor &scale,
                      const poplar::Tensor &a, const poplar::Tensor &b, poplar::program::Sequence &steps,
                      const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                      PlanningCache * = nullptr)
{
    const poplar::Tensor product = matMul(graph, a, b, steps, c.elementType(), context, options);
    popops::scaledAddTo(graph, c, product, scale, steps, context);
}

inline void matMulGroupedAcc(poplar::Graph &graph, const poplar::Tensor &c, float scale,
                             const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    matMulAcc(graph, c, scale, a, b, steps, context, options);
}

inline void matMulGroupedAcc(poplar::Graph &graph, const poplar::Tensor &c, const poplar::Tensor &scale,
                             const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    matMulAcc(graph, c, scale, a, b, steps, context, options);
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

inline void preplanMatMuls(const std::set<MatMulPlanParams> &products, PlanningCache &)
{
    for (const MatMulPlanParams &product : products)
        if (std::get<2>(product))
            matmulValidateOptions(*std::get<2>(product));
}

} // namespace poplin

#endif
