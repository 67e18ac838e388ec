// What a library keeps about a tensor that it made. Copying it clones that.
#ifndef ABELE_POPUTIL_TENSOR_META_DATA_HPP
#define ABELE_POPUTIL_TENSOR_META_DATA_HPP

#include <abele/compat/standard.hpp>

namespace poputil {

class TensorMetaDataBase {
public:
    virtual ~TensorMetaDataBase() = default;
    virtual std::unique_ptr<TensorMetaDataBase> clone() const = 0;
};

class TensorMetaData {
public:
    TensorMetaData() = default;
    TensorMetaData(std::unique_ptr<TensorMetaDataBase> data) : data_(std::move(data)) {}
    TensorMetaData(const TensorMetaData &other) : data_(other.data_ ? other.data_->clone() : nullptr) {}
    TensorMetaData(TensorMetaData &&) = default;

    TensorMetaData &operator=(TensorMetaData other) noexcept
    {
        data_ = std::move(other.data_);
        return *this;
    }

    const TensorMetaDataBase *getData() const { return data_.get(); }

private:
    std::unique_ptr<TensorMetaDataBase> data_;
};

} // namespace poputil

#endif
