// Converts between the host's formats and the contents of sparse tensors. See abele_popsparse_pack.
#ifndef ABELE_POPSPARSE_SPARSE_PARTITIONER_HPP
#define ABELE_POPSPARSE_SPARSE_PARTITIONER_HPP

#include <popsparse/FullyConnected.hpp>

namespace popsparse {
namespace dynamic {

template <typename T> struct SparsityDataImpl {
    std::vector<std::size_t> metaInfo;
    std::vector<T> nzValues;
};

template <typename T> class Partitioner {
public:
    Partitioner(const MatMulParams &params, const poplar::Type &, const poplar::Target &,
                const poplar::OptionFlags &options, PlanningCache * = nullptr,
                const std::string & /* name */ = "")
        : layout_(abele::compat::layoutOf(params, options))
    {
    }

    Partitioner(const FullyConnectedParams &params, const poplar::Type &, const poplar::Target &,
                const poplar::OptionFlags &options, PlanningCache * = nullptr,
                const std::string & /* name */ = "")
        : layout_(abele::compat::layoutOf(params.abeleKey(), options))
    {
    }

    SparsityDataImpl<T> createSparsityDataImpl(const COOMatrix<T> &matrix) const { return pack(matrix); }
    SparsityDataImpl<T> createSparsityDataImpl(const CSRMatrix<T> &matrix) const { return pack(matrix); }
    SparsityDataImpl<T> createSparsityDataImpl(const CSCMatrix<T> &matrix) const { return pack(matrix); }

    COOMatrix<T> sparsityDataImplToCOOMatrix(const SparsityDataImpl<T> &data) const
    {
        return abele::compat::unpack<COOMatrix<T>>(layout_, data.metaInfo, data.nzValues);
    }

    CSRMatrix<T> sparsityDataImplToCSRMatrix(const SparsityDataImpl<T> &data) const
    {
        return abele::compat::unpack<CSRMatrix<T>>(layout_, data.metaInfo, data.nzValues);
    }

    CSCMatrix<T> sparsityDataImplToCSCMatrix(const SparsityDataImpl<T> &data) const
    {
        return abele::compat::unpack<CSCMatrix<T>>(layout_, data.metaInfo, data.nzValues);
    }

    // The whole matrix is one bucket, which begins at 0 in each dimension.
    std::array<std::vector<std::size_t>, 3> getPlanPartitions() const { return {{{0}, {0}, {0}}}; }
    std::size_t getmetaInfoBucketElements() const { return layout_.pattern_count; }

private:
    template <class Matrix> SparsityDataImpl<T> pack(const Matrix &matrix) const
    {
        const auto packed = abele::compat::pack(layout_, matrix);
        return {std::vector<std::size_t>(packed.pattern.begin(), packed.pattern.end()),
                std::vector<T>(packed.values.begin(), packed.values.end())};
    }

    abele_popsparse_layout layout_;
};

} // namespace dynamic

namespace static_ {

template <typename T> struct SparsityDataImpl {
    std::vector<T> nzValues;

    SparsityDataImpl(std::vector<T> values) : nzValues(std::move(values)) {}
};

// The first matrix that it is given fixes its pattern.
template <typename T> class Partitioner {
public:
    Partitioner(const MatMulParams &params, const poplar::Type &, const poplar::Target &,
                const poplar::OptionFlags &options, PlanningCache * = nullptr,
                const std::string & /* name */ = "")
        : params_(params)
    {
        abele::compat::checkStaticSparseOptions(options);
    }

    SparsityDataImpl<T> createSparsityDataImpl(const COOMatrix<T> &matrix) const { return pack(matrix); }
    SparsityDataImpl<T> createSparsityDataImpl(const CSRMatrix<T> &matrix) const { return pack(matrix); }
    SparsityDataImpl<T> createSparsityDataImpl(const CSCMatrix<T> &matrix) const { return pack(matrix); }

    COOMatrix<T> sparsityDataImplToCOOMatrix(const SparsityDataImpl<T> &data) const
    {
        return abele::compat::unpack<COOMatrix<T>>(layout_, knownPattern(), data.nzValues);
    }

    CSRMatrix<T> sparsityDataImplToCSRMatrix(const SparsityDataImpl<T> &data) const
    {
        return abele::compat::unpack<CSRMatrix<T>>(layout_, knownPattern(), data.nzValues);
    }

    CSCMatrix<T> sparsityDataImplToCSCMatrix(const SparsityDataImpl<T> &data) const
    {
        return abele::compat::unpack<CSCMatrix<T>>(layout_, knownPattern(), data.nzValues);
    }

private:
    template <class Matrix> SparsityDataImpl<T> pack(const Matrix &matrix) const
    {
        const abele_popsparse_layout layout = abele::compat::layoutOf(params_, matrix);
        const auto packed = abele::compat::pack(layout, matrix);
        if (pattern_.empty()) {
            layout_ = layout;
            pattern_ = packed.pattern;
        } else if (packed.pattern != pattern_ || !abele::compat::sameShape(layout.shape, layout_.shape)) {
            throw poputil::poplibs_error("this static partitioner was first given a matrix of another "
                                         "pattern; make one for each pattern");
        }
        return std::vector<T>(packed.values.begin(), packed.values.end());
    }

    const std::vector<std::uint16_t> &knownPattern() const
    {
        if (pattern_.empty())
            throw poputil::poplibs_error(
                "this static partitioner has no pattern yet; call createSparsityDataImpl first");
        return pattern_;
    }

    MatMulParams params_;
    mutable abele_popsparse_layout layout_ = {};
    mutable std::vector<std::uint16_t> pattern_;
};

} // namespace static_
} // namespace popsparse

#endif
