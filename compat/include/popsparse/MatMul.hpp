// Products with one sparse factor. See abele_op_sparse_matmul.
#ifndef ABELE_POPSPARSE_MAT_MUL_HPP
#define ABELE_POPSPARSE_MAT_MUL_HPP

#include <popsparse/detail/sparse.hpp>

namespace abele {
namespace compat {

inline void checkSparseSide(bool isRight, bool wantsRight, const poplar::OptionFlags &options)
{
    checkStaticSparseOptions(options);
    if (isRight != wantsRight)
        throw poputil::poplibs_error(
            std::string(
                "the sparse factor is on the other side in these parameters; make them with MatMulParams::") +
            (wantsRight ? "createForDenseSparse" : "createForSparseDense"));
}

template <class Matrix>
popsparse::static_::SparseTensor addStaticSparse(poplar::Graph &graph, const poplar::Type &type,
                                                 const popsparse::static_::MatMulParams &params,
                                                 const Matrix &matrix, const poplar::DebugContext &context)
{
    const abele_popsparse_layout layout = layoutOf(params, matrix);
    const auto made = addSparse(graph, type, layout, pack(layout, matrix).pattern.data(), context);
    return {made.getNzValuesTensor(), made.getOpMetaData()};
}

inline abele_sparse staticMatrixOf(const popsparse::static_::SparseTensor &tensor, bool wantsRight,
                                   const poplar::OptionFlags &options)
{
    const SparseMetaData &data = metaDataOf(tensor);
    checkSparseSide(data.layout.is_transposed, wantsRight, options);
    return {data.layout.shape, data.pattern.toAbele(), tensor.getNzValuesTensor().toAbele()};
}

} // namespace compat
} // namespace abele

namespace popsparse {
namespace dynamic {

inline SparseTensor createSparseDenseMatMulLHS(poplar::Graph &graph, const poplar::Type &type,
                                               const MatMulParams &params,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags &options = {},
                                               PlanningCache * = nullptr)
{
    return abele::compat::addSparse(graph, type, abele::compat::layoutOf(params, options), nullptr, context);
}

inline poplar::Tensor createSparseDenseMatMulRHS(poplar::Graph &graph, const poplar::Type &type,
                                                 const MatMulParams &params,
                                                 const poplar::DebugContext &context = {},
                                                 const poplar::OptionFlags &options = {},
                                                 PlanningCache * = nullptr)
{
    const std::size_t rows = abele::compat::layoutOf(params, options).shape.columns;
    return abele::compat::addDense(graph, type, rows, params.getN(), context).expand({0});
}

inline poplar::Tensor sparseDenseMatMul(poplar::Graph &graph, const SparseTensor &lhs,
                                        const poplar::Tensor &rhs, poplar::program::Sequence &steps,
                                        bool transposeLHS = false, bool transposeRHS = false,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::dynamicSparseOptions(options);
    const abele_sparse matrix = {abele::compat::metaDataOf(lhs).layout.shape,
                                 lhs.getMetaInfoTensor().toAbele(), lhs.getNzValuesTensor().toAbele()};
    const poplar::Tensor dense = abele::compat::onlyGroup(rhs, transposeRHS);
    return abele::compat::sparseTimes(graph, matrix, transposeLHS, dense, steps, context).expand({0});
}

} // namespace dynamic

namespace static_ {

template <typename T>
SparseTensor createSparseDenseMatMulLHS(poplar::Graph &graph, const poplar::Type &type,
                                        const MatMulParams &params, const CSRMatrix<T> &matrix,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::checkSparseSide(params.isTransposed(), false, options);
    return abele::compat::addStaticSparse(graph, type, params, matrix, context);
}

template <typename T>
SparseTensor createDenseSparseMatMulRHS(poplar::Graph &graph, const poplar::Type &type,
                                        const MatMulParams &params, const CSRMatrix<T> &matrix,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::checkSparseSide(params.isTransposed(), true, options);
    return abele::compat::addStaticSparse(graph, type, params, matrix, context);
}

template <typename T>
poplar::Tensor createSparseDenseMatMulRHS(poplar::Graph &graph, const poplar::Type &type,
                                          const MatMulParams &params, const CSRMatrix<T> &matrix,
                                          const poplar::DebugContext &context = {},
                                          const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::checkSparseSide(params.isTransposed(), false, options);
    const std::size_t rows = abele::compat::layoutOf(params, matrix).shape.columns;
    return abele::compat::addDense(graph, type, rows, params.getN(), context).expand({0});
}

template <typename T>
poplar::Tensor createDenseSparseMatMulLHS(poplar::Graph &graph, const poplar::Type &type,
                                          const MatMulParams &params, const CSRMatrix<T> &matrix,
                                          const poplar::DebugContext &context = {},
                                          const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::checkSparseSide(params.isTransposed(), true, options);
    const std::size_t rows = abele::compat::layoutOf(params, matrix).shape.columns;
    return abele::compat::addDense(graph, type, rows, params.getN(), context).transpose().expand({0});
}

inline poplar::Tensor sparseDenseMatMul(poplar::Graph &graph, const SparseTensor &lhs,
                                        const poplar::Tensor &rhs, poplar::program::Sequence &steps,
                                        bool transposeLHS = false, bool transposeRHS = false,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_sparse matrix = abele::compat::staticMatrixOf(lhs, false, options);
    const poplar::Tensor dense = abele::compat::onlyGroup(rhs, transposeRHS);
    return abele::compat::sparseTimes(graph, matrix, transposeLHS, dense, steps, context).expand({0});
}

// The transpose of the transposes' product.
inline poplar::Tensor denseSparseMatMul(poplar::Graph &graph, const poplar::Tensor &lhs,
                                        const SparseTensor &rhs, poplar::program::Sequence &steps,
                                        bool transposeLHS = false, bool transposeRHS = false,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_sparse matrix = abele::compat::staticMatrixOf(rhs, true, options);
    const poplar::Tensor dense = abele::compat::onlyGroup(lhs, !transposeLHS);
    return abele::compat::sparseTimes(graph, matrix, transposeRHS, dense, steps, context)
        .transpose()
        .expand({0});
}

} // namespace static_
} // namespace popsparse

#endif
