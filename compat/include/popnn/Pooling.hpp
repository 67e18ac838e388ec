// Pooling {batch, channels, field...}, and its gradients. Options are checked and change nothing.
#ifndef ABELE_POPNN_POOLING_HPP
#define ABELE_POPNN_POOLING_HPP

#include <abele/popnn.h>
#include <poplar/Graph.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/Program.hpp>
#include <poplar/detail/options.hpp>
#include <popnn/PoolingDef.hpp>
#include <poputil/detail/operators.hpp>

#include <algorithm>
#include <cstdint>
#include <ostream>
#include <tuple>

namespace popnn {
namespace pooling {

struct PoolParams {
    PoolingType poolingType;
    std::vector<std::size_t> inputFieldShape, kernelShape;
    std::vector<unsigned> stride;
    std::vector<int> inputTruncationOrPaddingLower, inputTruncationOrPaddingUpper;
    std::size_t numChannels, batchSize;
    poplar::Type dType;

    PoolParams(PoolingType kind, std::vector<std::size_t> field, std::vector<std::size_t> window,
               std::vector<unsigned> strides, std::vector<int> lower, std::vector<int> upper,
               std::size_t channels, std::size_t batch, poplar::Type type)
        : poolingType(kind), inputFieldShape(std::move(field)), kernelShape(std::move(window)),
          stride(std::move(strides)), inputTruncationOrPaddingLower(std::move(lower)),
          inputTruncationOrPaddingUpper(std::move(upper)), numChannels(channels), batchSize(batch),
          dType(type)
    {
    }

    std::size_t getNumFieldDims() const { return inputFieldShape.size(); }
    std::vector<std::size_t> getOutputFieldShape() const;
};

} // namespace pooling
} // namespace popnn

namespace abele {
namespace compat {

// A call's parameters as the C API takes them.
class Pool {
public:
    explicit Pool(const popnn::pooling::PoolParams &params, const poplar::OptionFlags &options = {})
        : kind_(params.poolingType), shape_{params.batchSize, params.numChannels}
    {
        checkOptions("pool", options,
                     {option::boolean("poolUseIntrospectiveMapping"), option::boolean("optimizeForSpeed"),
                      option::boolean("useFloatPartialsWhereBeneficial")});
        const std::vector<int> &lower = params.inputTruncationOrPaddingLower,
                               &upper = params.inputTruncationOrPaddingUpper;
        const std::size_t rank = params.getNumFieldDims();
        for (std::size_t given :
             {params.kernelShape.size(), params.stride.size(), lower.size(), upper.size()})
            if (given != rank)
                throw poputil::poplibs_error("pool: the field has " + std::to_string(rank) +
                                             " dimensions, but the kernel, the stride or a padding has " +
                                             std::to_string(given));
        for (std::size_t dim = 0; dim < rank; ++dim) {
            const auto size =
                static_cast<std::uint32_t>(std::min<std::size_t>(params.kernelShape[dim], UINT32_MAX));
            windows_.push_back({size, params.stride[dim], lower[dim], upper[dim]});
            shape_.push_back(params.inputFieldShape[dim]);
        }
    }

    abele_pool how(bool sharesTies = false) const
    {
        const abele_reduction reductions[] = {ABELE_REDUCE_MAX, ABELE_REDUCE_MEAN, ABELE_REDUCE_ADD};
        return {reductions[static_cast<int>(kind_)], windows_.size(), windows_.data(), sharesTies};
    }

    const std::vector<std::size_t> &inputShape() const { return shape_; }

    const abele_tensor *checkedInput(const poplar::Tensor &input) const
    {
        if (input.shape() != shape_)
            throw poputil::poplibs_error("pool: the parameters are for an input of " + listed(shape_) +
                                         ", but it is " + listed(input.shape()));
        return input.toAbele();
    }

    abele_pool_measures measures() const
    {
        abele_pool_measures found;
        checkOperator(abele_popnn_pool_measure(how(), shape_.data() + 2, &found));
        return found;
    }

    template <class Number> static std::string listed(const std::vector<Number> &numbers)
    {
        std::string text;
        for (Number number : numbers)
            text += (text.empty() ? "" : ",") + std::to_string(number);
        return "{" + text + "}";
    }

private:
    popnn::PoolingType kind_;
    std::vector<std::size_t> shape_;
    std::vector<abele_pool_window> windows_;
};

} // namespace compat
} // namespace abele

namespace popnn {
namespace pooling {

inline const char *asString(const PoolingType &kind)
{
    return kind == PoolingType::MAX ? "max" : kind == PoolingType::AVG ? "avg" : "sum";
}

inline std::ostream &operator<<(std::ostream &out, const PoolParams &params)
{
    using abele::compat::Pool;
    return out << "{ poolingType=" << asString(params.poolingType)
               << "\n  inputFieldShape=" << Pool::listed(params.inputFieldShape)
               << "\n  kernelShape=" << Pool::listed(params.kernelShape)
               << "\n  stride=" << Pool::listed(params.stride)
               << "\n  inputTruncationOrPaddingLower=" << Pool::listed(params.inputTruncationOrPaddingLower)
               << "\n  inputTruncationOrPaddingUpper=" << Pool::listed(params.inputTruncationOrPaddingUpper)
               << "\n  numChannels=" << params.numChannels << "\n  batchSize=" << params.batchSize
               << "\n  dType=" << params.dType << " }\n";
}

inline std::vector<std::size_t> PoolParams::getOutputFieldShape() const
{
    const abele_pool_measures found = abele::compat::Pool(*this).measures();
    return std::vector<std::size_t>(found.output, found.output + getNumFieldDims());
}

inline std::vector<std::size_t> getOutputFieldShape(const PoolParams &params)
{
    return params.getOutputFieldShape();
}

inline std::uint64_t getFwdFlops(const PoolParams &params)
{
    return params.batchSize * params.numChannels * abele::compat::Pool(params).measures().forward_flops;
}

inline std::uint64_t getBwdFlops(const PoolParams &params)
{
    return params.batchSize * params.numChannels * abele::compat::Pool(params).measures().backward_flops;
}

inline double getFwdPerfectCycleCount(const poplar::Graph &graph, const PoolParams &params)
{
    const poplar::Target &target = graph.getTarget();
    return static_cast<double>(getFwdFlops(params)) / target.getVectorWidth(params.dType) /
           target.getNumTiles();
}

inline double getBwdPerfectCycleCount(const poplar::Graph &graph, const PoolParams &params)
{
    return 2 * getFwdPerfectCycleCount(graph, params);
}

inline poplar::Tensor pool(poplar::Graph &graph, const PoolParams &params, const poplar::Tensor &input,
                           poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                           const poplar::OptionFlags &options = {})
{
    const abele::compat::Pool call(params, options);
    return abele::compat::resultOf(abele_op_pool(graph.toAbele(), context.toAbele(), call.checkedInput(input),
                                                 call.how(), steps.abeleSteps()));
}

// With `scaled`, equal maxima divide their window's gradient. Only a maximum needs `pooled`.
inline poplar::Tensor poolInputGradient(poplar::Graph &graph, const PoolParams &params,
                                        const poplar::Tensor &input, const poplar::Tensor &pooled,
                                        const poplar::Tensor &gradient, bool scaled,
                                        poplar::program::Sequence &steps,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {})
{
    const abele::compat::Pool call(params, options);
    const poplar::Tensor &output = params.poolingType == PoolingType::MAX ? pooled : gradient;
    return abele::compat::resultOf(
        abele_op_pool_gradient(graph.toAbele(), context.toAbele(), call.checkedInput(input), output.toAbele(),
                               gradient.toAbele(), call.how(scaled), steps.abeleSteps()));
}

// For sums and averages.
inline poplar::Tensor poolInputGradient(poplar::Graph &graph, const PoolParams &params,
                                        unsigned /* channelsPerGroup */, const poplar::Tensor &gradient,
                                        poplar::program::Sequence &steps,
                                        const poplar::DebugContext &context = {},
                                        const poplar::OptionFlags &options = {})
{
    const abele::compat::Pool call(params, options);
    return abele::compat::resultOf(abele_popnn_pool_gradient(
        graph.toAbele(), context.toAbele(), call.inputShape().size(), call.inputShape().data(),
        gradient.toAbele(), call.how(), steps.abeleSteps()));
}

} // namespace pooling
} // namespace popnn

#endif
