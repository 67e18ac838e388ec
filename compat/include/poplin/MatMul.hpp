// Matrix products. See abele/poplin.h.
#ifndef ABELE_POPLIN_MAT_MUL_HPP
#define ABELE_POPLIN_MAT_MUL_HPP

#include <poplin/Convolution.hpp>
#include <popops/ScaledAdd.hpp>

#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

namespace abele {
namespace compat {

inline poplar::Tensor createMatrix(poplar::Graph &graph, abele_poplin_operand operand,
                                   const abele_poplin_product &product, const poplar::DebugContext &context,
                                   const poplar::OptionFlags &flags)
{
    const abele_poplin_options options = matMulOptions(flags);
    return resultOf(
        abele_poplin_create_matrix(graph.toAbele(), context.toAbele(), operand, &product, &options));
}

inline void multiplyAdd(poplar::Graph &graph, const poplar::Tensor &c, const abele_expr &scale,
                        const poplar::Tensor &a, const poplar::Tensor &b, poplar::program::Sequence &steps,
                        const poplar::DebugContext &context, const poplar::OptionFlags &flags)
{
    const abele_poplin_options options = matMulOptions(flags);
    addWork(
        steps,
        abele_poplin_multiply_add(graph.toAbele(), c.toAbele(), &scale, a.toAbele(), b.toAbele(), &options),
        context);
}

// A product's options under the keys that a convolution has for them.
inline poplar::OptionFlags asConvolutionFlags(const poplar::OptionFlags &flags)
{
    static const char *const passes[] = {"NONE_MATMUL", "FC_INFERENCE_FWD", "FC_TRAINING_FWD",
                                         "FC_TRAINING_BWD", "FC_TRAINING_WU"};
    poplar::OptionFlags renamed;
    renamed.set("pass", passes[matMulOptions(flags).pass]);
    for (const auto &flag : flags)
        if (flag.first == "gatherOutput")
            renamed.set("gatherConvOutput", flag.second);
        else if (flag.first != "fullyConnectedPass" && flag.first != "inputRHSIsPreArranged")
            renamed.set(flag.first, flag.second);
    return renamed;
}

} // namespace compat
} // namespace abele

namespace poplin {

inline void matmulValidateOptions(const poplar::OptionFlags &options)
{
    abele::compat::matMulOptions(options);
}

// ---- Operands ----

inline poplar::Tensor createMatMulInputLHS(poplar::Graph &graph, const poplar::Type &inputType,
                                           const poplar::Type &outputType,
                                           const std::vector<std::size_t> &aShape,
                                           const std::vector<std::size_t> &bShape,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return abele::compat::createMatrix(graph, ABELE_POPLIN_INPUT,
                                       abele::compat::productOf(inputType, outputType, aShape, bShape),
                                       context, options);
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
                                           const poplar::Type &outputType,
                                           const std::vector<std::size_t> &aShape,
                                           const std::vector<std::size_t> &bShape,
                                           const poplar::DebugContext &context = {},
                                           const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return abele::compat::createMatrix(graph, ABELE_POPLIN_WEIGHTS,
                                       abele::compat::productOf(inputType, outputType, aShape, bShape),
                                       context, options);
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

inline poplar::Tensor createMatMulOutput(poplar::Graph &graph, const poplar::Type &inputType,
                                         const poplar::Type &outputType,
                                         const std::vector<std::size_t> &aShape,
                                         const std::vector<std::size_t> &bShape,
                                         const poplar::DebugContext &context = {},
                                         const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return abele::compat::createMatrix(graph, ABELE_POPLIN_OUTPUT,
                                       abele::compat::productOf(inputType, outputType, aShape, bShape),
                                       context, options);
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
                                               const poplar::Type &outputType,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags &options = {},
                                               PlanningCache * = nullptr)
{
    const abele_poplin_options read = abele::compat::matMulOptions(options);
    if (!read.is_prearranged || read.pass != ABELE_POPLIN_BACKWARD)
        return b;
    poplar::Tensor arranged =
        createMatMulInputRHS(graph, b.elementType(), outputType, aShape, b.shape(), context, options);
    steps.add(poplar::program::Copy(b, arranged, false, context));
    return arranged;
}

inline poplar::Tensor preArrangeMatMulInputRHS(poplar::Graph &graph, const std::vector<std::size_t> &aShape,
                                               const poplar::Tensor &b, poplar::program::Sequence &steps,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags &options = {},
                                               PlanningCache * = nullptr)
{
    return preArrangeMatMulInputRHS(graph, aShape, b, steps, b.elementType(), context, options);
}

inline poplar::Tensor
preArrangeMatMulGroupedInputRHS(poplar::Graph &graph, const std::vector<std::size_t> &aShape,
                                const poplar::Tensor &b, poplar::program::Sequence &steps,
                                const poplar::Type &outputType, const poplar::DebugContext &context = {},
                                const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return preArrangeMatMulInputRHS(graph, aShape, b, steps, outputType, context, options);
}

// ---- Into a given tensor ----

inline void matMulWithOutput(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,
                             const poplar::Tensor &out, poplar::program::Sequence &steps,
                             const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_poplin_options read = abele::compat::matMulOptions(options);
    abele::compat::addWork(
        steps, abele_poplin_multiply(graph.toAbele(), out.toAbele(), a.toAbele(), b.toAbele(), &read),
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
    const abele_poplin_options read = abele::compat::matMulOptions(options);
    poplar::Tensor product = abele::compat::resultOf(abele_poplin_create_product(
        graph.toAbele(), context.toAbele(), outputType.toAbele(), a.toAbele(), b.toAbele(), &read));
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
    abele::compat::multiplyAdd(graph, c, abele::compat::leafOf(scale), a, b, steps, context, options);
}

inline void matMulAcc(poplar::Graph &graph, const poplar::Tensor &c, const poplar::Tensor &scale,
                      const poplar::Tensor &a, const poplar::Tensor &b, poplar::program::Sequence &steps,
                      const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {},
                      PlanningCache * = nullptr)
{
    abele::compat::multiplyAdd(graph, c, abele::compat::leafOf(scale), a, b, steps, context, options);
}

inline void matMulGroupedAcc(poplar::Graph &graph, const poplar::Tensor &c, float scale,
                             const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::multiplyAdd(graph, c, abele::compat::leafOf(scale), a, b, steps, context, options);
}

inline void matMulGroupedAcc(poplar::Graph &graph, const poplar::Tensor &c, const poplar::Tensor &scale,
                             const poplar::Tensor &a, const poplar::Tensor &b,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::multiplyAdd(graph, c, abele::compat::leafOf(scale), a, b, steps, context, options);
}

inline poplar::Tensor transposeGroupedMatrix(const poplar::Tensor &matrices)
{
    if (matrices.rank() != 3)
        throw poputil::poplibs_error("transposeGroupedMatrix takes a tensor of rank 3, and not " +
                                     std::to_string(matrices.rank()));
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
using MatMulToConvOptions = std::unordered_map<const poplar::OptionFlags *, poplar::OptionFlags>;

// The results point into `renamed`.
inline std::set<ConvPlanParams> matMulGetConvPlanParams(const std::set<MatMulPlanParams> &products,
                                                        MatMulToConvOptions &renamed)
{
    std::set<ConvPlanParams> convolutions;
    for (const MatMulPlanParams &planned : products) {
        const MatMulParams &sizes = std::get<1>(planned);
        const poplar::OptionFlags *flags = std::get<2>(planned);
        const abele_poplin_product product =
            abele::compat::productOf(sizes.inputType, sizes.outputType, sizes.aShape, sizes.bShape);
        abele_poplin_params params;
        abele::compat::checkOperator(abele_poplin_product_params(&product, &params));
        const auto entry =
            renamed.emplace(flags, abele::compat::asConvolutionFlags(flags ? *flags : poplar::OptionFlags()));
        convolutions.emplace(std::get<0>(planned), abele::compat::convParamsOf(params), &entry.first->second);
    }
    return convolutions;
}

inline void preplanMatMuls(const std::set<MatMulPlanParams> &products, PlanningCache &cache)
{
    MatMulToConvOptions renamed;
    preplanConvolutions(matMulGetConvPlanParams(products, renamed), cache);
}

} // namespace poplin

#endif
