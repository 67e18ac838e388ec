// Sparse matrices in a graph. See abele_sparse, whose pattern is the meta-information.
#ifndef ABELE_POPSPARSE_SPARSE_TENSOR_HPP
#define ABELE_POPSPARSE_SPARSE_TENSOR_HPP

#include <poplar/Tensor.hpp>
#include <poputil/TensorMetaData.hpp>

namespace popsparse {
namespace dynamic {

class SparseTensor {
public:
    SparseTensor() = default;
    SparseTensor(const poplar::Tensor &metaInfo, const poplar::Tensor &nzValues,
                 const poputil::TensorMetaData &opMetaData = {})
        : metaInfo_(metaInfo), nzValues_(nzValues), opMetaData_(opMetaData)
    {
    }

    const poplar::Tensor &getMetaInfoTensor() const { return metaInfo_; }
    const poplar::Tensor &getNzValuesTensor() const { return nzValues_; }
    const poputil::TensorMetaData &getOpMetaData() const { return opMetaData_; }

private:
    poplar::Tensor metaInfo_, nzValues_;
    poputil::TensorMetaData opMetaData_;
};

} // namespace dynamic

namespace static_ {

// Its pattern is a constant, which the meta-data holds.
class SparseTensor {
public:
    SparseTensor() = default;
    SparseTensor(const poplar::Tensor &nzValues, const poputil::TensorMetaData &opMetaData = {})
        : nzValues_(nzValues), opMetaData_(opMetaData)
    {
    }

    const poplar::Tensor &getNzValuesTensor() const { return nzValues_; }
    const poputil::TensorMetaData &getOpMetaData() const { return opMetaData_; }

private:
    poplar::Tensor nzValues_;
    poputil::TensorMetaData opMetaData_;
};

} // namespace static_
} // namespace popsparse

#endif
