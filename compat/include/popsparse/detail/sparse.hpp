// What the forwarding functions of popsparse share: options, layouts and the host's formats.
#ifndef ABELE_POPSPARSE_DETAIL_SPARSE_HPP
#define ABELE_POPSPARSE_DETAIL_SPARSE_HPP

#include <abele/popsparse.h>
#include <poplar/detail/options.hpp>
#include <popsparse/FullyConnectedParams.hpp>
#include <popsparse/PlanningCache.hpp>
#include <popsparse/SparseStorageFormats.hpp>
#include <popsparse/SparseTensor.hpp>
#include <poputil/detail/operators.hpp>

namespace abele {
namespace compat {

// ---- Options. Most steer an IPU's planner, and are only checked. ----

inline Options dynamicSparseOptions(const poplar::OptionFlags &flags)
{
    return Options(
        "popsparse", flags,
        {option::real("availableMemoryProportion", 0), option::real("metaInfoBucketOversizeProportion", 0),
         option::type("partialsType"), option::boolean("doGradAPass"), option::boolean("doGradWPass"),
         option::boolean("sharedBuckets"), option::boolean("enableStructuredRearrangements"),
         option::boolean("partitioner.optimiseForSpeed"), option::boolean("partitioner.forceBucketSpills"),
         option::boolean("partitioner.useActualWorkerSplitCosts"), option::ignored("planConstraints")});
}

inline void checkStaticSparseOptions(const poplar::OptionFlags &flags)
{
    checkOptions("popsparse", flags,
                 {option::real("availableMemoryProportion", 0), option::integer("numBands", 0),
                  option::integer("nSplit", 0), option::boolean("verboseLogging"),
                  option::boolean("enablePreprocessing")});
}

// ---- Layouts ----

inline abele_popsparse_layout layoutOf(const popsparse::dynamic::MatMulParams &params,
                                       const poplar::OptionFlags &flags)
{
    const auto &block = params.getSparsityParams().blockDimensions;
    const double spare = dynamicSparseOptions(flags).real("metaInfoBucketOversizeProportion", 0.3);
    abele_popsparse_layout layout;
    checkOperator(abele_popsparse_dynamic_layout(params.getNumGroups(),
                                                 {params.getM(), params.getK(), block[0], block[1]},
                                                 params.getNzRatio(), spare, &layout));
    return layout;
}

// A sparse right factor is kept transposed, so that its product needs no transposing at run time.
template <class Matrix>
abele_popsparse_layout layoutOf(const popsparse::static_::MatMulParams &params, const Matrix &matrix)
{
    const bool isRight = params.isTransposed();
    const abele_sparse_shape shape = {isRight ? params.getK() : params.getM(),
                                      isRight ? params.getM() : params.getK(), matrix.getNumRowsInBlock(),
                                      matrix.getNumColumnsInBlock()};
    abele_popsparse_layout layout;
    checkOperator(abele_popsparse_static_layout(params.getNumGroups(), shape, isRight, matrix.nzValues.size(),
                                                &layout));
    return layout;
}

inline bool sameShape(const abele_sparse_shape &a, const abele_sparse_shape &b)
{
    return std::tie(a.rows, a.columns, a.block_rows, a.block_columns) ==
           std::tie(b.rows, b.columns, b.block_rows, b.block_columns);
}

// ---- Sparse tensors ----

struct SparseMetaData : poputil::TensorMetaDataBase {
    abele_popsparse_layout layout;
    poplar::Tensor pattern; // as it was created

    std::unique_ptr<poputil::TensorMetaDataBase> clone() const override
    {
        return std::unique_ptr<poputil::TensorMetaDataBase>(new SparseMetaData(*this));
    }
};

template <class SparseTensor> const SparseMetaData &metaDataOf(const SparseTensor &tensor)
{
    const auto *data = dynamic_cast<const SparseMetaData *>(tensor.getOpMetaData().getData());
    if (!data)
        throw poputil::poplibs_error("the sparse tensor has no meta-data from popsparse; make it with the "
                                     "getOpMetaData() of the tensor that popsparse created");
    return *data;
}

inline popsparse::dynamic::SparseTensor addSparse(poplar::Graph &graph, const poplar::Type &type,
                                                  const abele_popsparse_layout &layout,
                                                  const std::uint16_t *pattern,
                                                  const poplar::DebugContext &context)
{
    abele_sparse matrix;
    checkOperator(abele_popsparse_add_matrix(graph.toAbele(), context.toAbele(), type.toAbele(), &layout,
                                             pattern, &matrix));
    SparseMetaData data;
    data.layout = layout;
    data.pattern = resultOf(matrix.pattern);
    return {data.pattern, resultOf(matrix.values), data.clone()};
}

inline poplar::Tensor addDense(poplar::Graph &graph, const poplar::Type &type, std::size_t rows,
                               std::size_t columns, const poplar::DebugContext &context)
{
    return resultOf(
        abele_popsparse_add_dense(graph.toAbele(), context.toAbele(), type.toAbele(), rows, columns));
}

// The weights need no meta-data, but any that they have must agree.
inline abele_sparse weightsOf(const popsparse::dynamic::SparseTensor &weights,
                              const popsparse::dynamic::FullyConnectedParams &params,
                              const poplar::OptionFlags &flags)
{
    const abele_sparse_shape shape = layoutOf(params.abeleKey(), flags).shape;
    if (weights.getOpMetaData().getData() && !sameShape(metaDataOf(weights).layout.shape, shape)) {
        std::ostringstream text;
        text << "the sparse weights were created for another shape or block than " << params;
        throw poputil::poplibs_error(text.str());
    }
    return {shape, weights.getMetaInfoTensor().toAbele(), weights.getNzValuesTensor().toAbele()};
}

inline poplar::Tensor sparseTimes(poplar::Graph &graph, const abele_sparse &matrix, bool isTransposed,
                                  const poplar::Tensor &dense, poplar::program::Sequence &steps,
                                  const poplar::DebugContext &context)
{
    return resultOf(abele_op_sparse_matmul(graph.toAbele(), context.toAbele(), matrix, isTransposed,
                                           dense.toAbele(), steps.abeleSteps()));
}

// The matrix in a dense factor of one group.
inline poplar::Tensor onlyGroup(const poplar::Tensor &dense, bool transposes)
{
    if (dense.rank() != 3 || dense.dim(0) != 1)
        throw poputil::poplibs_error("the dense factor of a sparse product is " + dense.shapeToString() +
                                     "; it must be {1, rows, columns}");
    return transposes ? dense[0].transpose() : dense[0];
}

// ---- The host's formats ----

template <class T> abele_popsparse_format formatOf(const popsparse::COOMatrix<T> *)
{
    return ABELE_POPSPARSE_COO;
}

template <class T> abele_popsparse_format formatOf(const popsparse::CSRMatrix<T> *)
{
    return ABELE_POPSPARSE_CSR;
}

template <class T> abele_popsparse_format formatOf(const popsparse::CSCMatrix<T> *)
{
    return ABELE_POPSPARSE_CSC;
}

struct PackedMatrix {
    std::vector<std::uint16_t> pattern;
    std::vector<double> values;
};

template <class Matrix> PackedMatrix pack(const abele_popsparse_layout &layout, const Matrix &matrix)
{
    const std::vector<double> values(matrix.nzValues.begin(), matrix.nzValues.end());
    const abele_popsparse_matrix given = {
        formatOf(&matrix),
        {matrix.numRows, matrix.numColumns, matrix.getNumRowsInBlock(), matrix.getNumColumnsInBlock()},
        matrix.rowIndices.size(),
        matrix.columnIndices.size(),
        values.size(),
        matrix.rowIndices.data(),
        matrix.columnIndices.data(),
        values.data()};
    PackedMatrix packed = {std::vector<std::uint16_t>(layout.pattern_count),
                           std::vector<double>(layout.value_count)};
    checkOperator(abele_popsparse_pack(&layout, &given, packed.pattern.data(), packed.values.data()));
    return packed;
}

template <class Matrix, class Number, class T>
Matrix unpack(const abele_popsparse_layout &layout, const std::vector<Number> &metaInfo,
              const std::vector<T> &nzValues)
{
    const std::vector<std::uint16_t> pattern(metaInfo.begin(), metaInfo.end());
    const std::vector<double> values(nzValues.begin(), nzValues.end());
    abele_popsparse_matrix m;
    const std::unique_ptr<void, void (*)(void *)> memory(
        checkOperator(abele_popsparse_unpack(&layout, pattern.size(), pattern.data(), values.size(),
                                             values.data(), formatOf(static_cast<const Matrix *>(nullptr)),
                                             &m)),
        abele_free);
    return Matrix(m.shape.rows, m.shape.columns, std::vector<T>(m.values, m.values + m.value_count),
                  std::vector<std::size_t>(m.column_indices, m.column_indices + m.column_index_count),
                  std::vector<std::size_t>(m.row_indices, m.row_indices + m.row_index_count),
                  {m.shape.block_rows, m.shape.block_columns});
}

} // namespace compat
} // namespace abele

#endif
