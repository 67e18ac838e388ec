// The sizes of a sparse layer, whose forward pass is weights {outputs, inputs} times {inputs, batch}.
#ifndef ABELE_POPSPARSE_FULLY_CONNECTED_PARAMS_HPP
#define ABELE_POPSPARSE_FULLY_CONNECTED_PARAMS_HPP

#include <popsparse/MatMulParams.hpp>

#include <cassert>
#include <cmath>

namespace popsparse {
namespace dynamic {

class FullyConnectedParams {
public:
    static FullyConnectedParams createWithNzRatio(const SparsityParams &sparsity, double nzRatio,
                                                  std::size_t batchSize, std::size_t groups,
                                                  std::size_t inputs, std::size_t outputs)
    {
        FullyConnectedParams params;
        params.product_ =
            MatMulParams::createWithNzRatio(sparsity, nzRatio, groups, outputs, inputs, batchSize);
        return params;
    }

    static FullyConnectedParams createWithNumNonZeroValues(const SparsityParams &sparsity, std::size_t count,
                                                           std::size_t batchSize, std::size_t groups,
                                                           std::size_t inputs, std::size_t outputs)
    {
        FullyConnectedParams params;
        params.product_ =
            MatMulParams::createWithNumNonZeroValues(sparsity, count, groups, outputs, inputs, batchSize);
        return params;
    }

    std::size_t getBatchSize() const { return product_.getN(); }
    std::size_t getNumGroups() const { return product_.getNumGroups(); }
    std::size_t getInputChannelsPerGroup() const { return product_.getK(); }
    std::size_t getOutputChannelsPerGroup() const { return product_.getM(); }
    std::size_t getInputChannels() const { return getNumGroups() * getInputChannelsPerGroup(); }
    std::size_t getOutputChannels() const { return getNumGroups() * getOutputChannelsPerGroup(); }
    const SparsityParams &getSparsityParams() const { return product_.getSparsityParams(); }
    double getNzRatio() const { return product_.getNzRatio(); }
    std::size_t getNumNonZeroValues() const { return product_.getNumNonZeroValues(); }

    // The forward product.
    const MatMulParams &abeleKey() const { return product_; }
    ABELE_ORDERED_BY_KEY(FullyConnectedParams)

private:
    MatMulParams product_;
};

inline std::ostream &operator<<(std::ostream &out, const FullyConnectedParams &params)
{
    return out << "{sparsity: " << params.getSparsityParams() << ", ratio: " << params.getNzRatio()
               << ", batch: " << params.getBatchSize() << ", groups: " << params.getNumGroups()
               << ", inputs: " << params.getInputChannelsPerGroup()
               << ", outputs: " << params.getOutputChannelsPerGroup() << "}";
}

} // namespace dynamic
} // namespace popsparse

#endif
