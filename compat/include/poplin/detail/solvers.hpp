// What the headers of poplin's factors and solves share. See abele/ops/solve.h.
#ifndef ABELE_POPLIN_DETAIL_SOLVERS_HPP
#define ABELE_POPLIN_DETAIL_SOLVERS_HPP

#include <abele/ops/solve.h>
#include <poplin/MatMul.hpp>

namespace abele {
namespace compat {

inline poplar::Tensor addMatrices(poplar::Graph &graph, const poplar::Type &type,
                                  const std::vector<std::size_t> &shape, const poplar::DebugContext &context)
{
    return graph.addVariable(type, shape, poplar::VariableMappingMethod::LINEAR, context);
}

// Also checks the shapes and the options. See abele_poplin_solver_products.
inline std::vector<std::pair<poplin::MatMulParams, poplar::OptionFlags>>
solverProducts(const poplar::Type &inputType, const poplar::Type &outputType,
               const std::vector<std::size_t> &aShape, const std::vector<std::size_t> &bShape, bool leftSide,
               const poplar::OptionFlags &flags)
{
    const abele_poplin_options options = poplinOptions(ABELE_POPLIN_SOLVER, flags);
    const abele_poplin_product operands = productOf(inputType, outputType, aShape, bShape);
    Owned<abele_poplin_block_product> blocks;
    const std::size_t count =
        checkOperatorCount(abele_poplin_solver_products(&operands, leftSide, &options, blocks.slot()));
    poplar::OptionFlags others;
    for (const auto &flag : flags)
        if (flag.first != "blockSize")
            others.set(flag.first, flag.second);
    std::vector<std::pair<poplin::MatMulParams, poplar::OptionFlags>> products;
    products.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        const abele_poplin_block_product &b = blocks[i];
        products.emplace_back(
            poplin::MatMulParams{
                inputType, outputType, {b.groups, b.rows, b.depth}, {b.groups, b.depth, b.columns}},
            others);
    }
    return products;
}

} // namespace compat
} // namespace abele

#endif
