// The sizes of a convolution, and the transforms of its input, kernel and output. See abele/ops/linear.h.
#ifndef ABELE_POPLIN_CONV_PARAMS_HPP
#define ABELE_POPLIN_CONV_PARAMS_HPP

#include <abele/ops/linear.h>
#include <poplar/Graph.hpp>
#include <poputil/exceptions.hpp>

#include <tuple>

namespace poplin {

struct ConvParams {
private:
    using List = std::vector<unsigned>;
    using Shape = std::vector<std::size_t>;

public:
    // Each member has one entry per spatial dimension.
    struct InputTransform {
        List truncationLower, truncationUpper, dilation, paddingLower, paddingUpper;
        std::vector<bool> flip;

        InputTransform() = default;
        InputTransform(std::size_t rank)
            : truncationLower(rank), truncationUpper(rank), dilation(rank, 1), paddingLower(rank),
              paddingUpper(rank), flip(rank)
        {
        }
        InputTransform(List cutLower, List cutUpper, List dilations, List padLower, List padUpper,
                       std::vector<bool> flips)
            : truncationLower(std::move(cutLower)), truncationUpper(std::move(cutUpper)),
              dilation(std::move(dilations)), paddingLower(std::move(padLower)),
              paddingUpper(std::move(padUpper)), flip(std::move(flips))
        {
        }

        friend bool operator<(const InputTransform &a, const InputTransform &b)
        {
            return a.tied() < b.tied();
        }
        friend bool operator==(const InputTransform &a, const InputTransform &b)
        {
            return a.tied() == b.tied();
        }
        friend bool operator!=(const InputTransform &a, const InputTransform &b) { return !(a == b); }

    private:
        std::tuple<List, List, List, List, List, std::vector<bool>> tied() const
        {
            return std::make_tuple(truncationLower, truncationUpper, dilation, paddingLower, paddingUpper,
                                   flip);
        }
    };

    struct OutputTransform {
        List truncationLower, truncationUpper, stride, paddingLower, paddingUpper;

        OutputTransform() = default;
        OutputTransform(std::size_t rank)
            : truncationLower(rank), truncationUpper(rank), stride(rank, 1), paddingLower(rank),
              paddingUpper(rank)
        {
        }
        OutputTransform(List cutLower, List cutUpper, List strides, List padLower, List padUpper)
            : truncationLower(std::move(cutLower)), truncationUpper(std::move(cutUpper)),
              stride(std::move(strides)), paddingLower(std::move(padLower)), paddingUpper(std::move(padUpper))
        {
        }

        friend bool operator<(const OutputTransform &a, const OutputTransform &b)
        {
            return a.tied() < b.tied();
        }
        friend bool operator==(const OutputTransform &a, const OutputTransform &b)
        {
            return a.tied() == b.tied();
        }
        friend bool operator!=(const OutputTransform &a, const OutputTransform &b) { return !(a == b); }

    private:
        std::tuple<List, List, List, List, List> tied() const
        {
            return std::make_tuple(truncationLower, truncationUpper, stride, paddingLower, paddingUpper);
        }
    };

    poplar::Type inputType, outputType;
    std::size_t batchSize = 0;
    Shape inputFieldShape, kernelShape;
    std::size_t inputChannelsPerConvGroup = 0, outputChannelsPerConvGroup = 0, numConvGroups = 0;
    InputTransform inputTransform, kernelTransform;
    OutputTransform outputTransform;

    ConvParams() = default;

    ConvParams(poplar::Type type, std::size_t batch, const Shape &field, Shape kernel,
               std::size_t inputChannels, std::size_t outputChannels, std::size_t groups)
        : ConvParams(type, type, batch, field, std::move(kernel), inputChannels, outputChannels, groups)
    {
    }

    ConvParams(poplar::Type in, poplar::Type out, std::size_t batch, const Shape &field, Shape kernel,
               std::size_t inputChannels, std::size_t outputChannels, std::size_t groups)
        : ConvParams(in, out, batch, field, std::move(kernel), inputChannels, outputChannels, groups,
                     field.size(), field.size(), field.size())
    {
    }

    ConvParams(poplar::Type in, poplar::Type out, std::size_t batch, Shape field, Shape kernel,
               std::size_t inputChannels, std::size_t outputChannels, std::size_t groups,
               InputTransform ofInput, InputTransform ofKernel, OutputTransform ofOutput)
        : inputType(in), outputType(out), batchSize(batch), inputFieldShape(std::move(field)),
          kernelShape(std::move(kernel)), inputChannelsPerConvGroup(inputChannels),
          outputChannelsPerConvGroup(outputChannels), numConvGroups(groups),
          inputTransform(std::move(ofInput)), kernelTransform(std::move(ofKernel)),
          outputTransform(std::move(ofOutput))
    {
    }

    std::size_t getBatchSize() const { return batchSize; }
    std::size_t getNumConvGroups() const { return numConvGroups; }
    std::size_t getNumInputChansPerConvGroup() const { return inputChannelsPerConvGroup; }
    std::size_t getNumOutputChansPerConvGroup() const { return outputChannelsPerConvGroup; }
    std::size_t getNumInputChans() const { return inputChannelsPerConvGroup * numConvGroups; }
    std::size_t getNumOutputChans() const { return outputChannelsPerConvGroup * numConvGroups; }
    std::size_t getNumFieldDims() const { return inputFieldShape.size(); }
    Shape getInputFieldShape() const { return inputFieldShape; }
    Shape getKernelShape() const { return kernelShape; }

    std::size_t getInputSize(unsigned dim) const { return inputFieldShape.at(dim); }
    unsigned getTruncatedInputSize(unsigned dim) const
    {
        return truncated(inputFieldShape, inputTransform, dim);
    }
    unsigned getTruncatedKernelSize(unsigned dim) const
    {
        return truncated(kernelShape, kernelTransform, dim);
    }
    unsigned getTransformedInputSize(unsigned dim) const { return static_cast<unsigned>(measure(dim).input); }
    unsigned getTransformedKernelSize(unsigned dim) const
    {
        return static_cast<unsigned>(measure(dim).weights);
    }
    std::size_t getUntransformedOutputSize(unsigned dim) const { return measure(dim).positions; }
    std::size_t getOutputSize(unsigned dim) const { return measure(dim).output; }

    Shape getOutputFieldShape() const
    {
        Shape field;
        for (unsigned dim = 0; dim < getNumFieldDims(); ++dim)
            field.push_back(getOutputSize(dim));
        return field;
    }

    void validate() const
    {
        const std::vector<abele_window> windows = toAbele();
        abele_window_extents extents;
        for (std::size_t d = 0; d < windows.size(); ++d)
            abele::compat::checkOperator(
                abele_poplin_window_measure(&windows[d], inputFieldShape[d], kernelShape[d], &extents));
    }

    std::vector<abele_window> toAbele() const
    {
        const InputTransform &in = inputTransform, &kernel = kernelTransform;
        const OutputTransform &out = outputTransform;
        checkLengths("kernelShape", {kernelShape.size()});
        checkLengths("inputTransform", in);
        checkLengths("kernelTransform", kernel);
        checkLengths("outputTransform",
                     {out.truncationLower.size(), out.truncationUpper.size(), out.stride.size(),
                      out.paddingLower.size(), out.paddingUpper.size()});
        std::vector<abele_window> windows;
        for (std::size_t d = 0; d < getNumFieldDims(); ++d)
            windows.push_back({along(in, d),
                               along(kernel, d),
                               {out.truncationLower[d], out.truncationUpper[d], out.stride[d],
                                out.paddingLower[d], out.paddingUpper[d], false}});
        return windows;
    }

    friend bool operator<(const ConvParams &a, const ConvParams &b) { return a.tied() < b.tied(); }
    friend bool operator==(const ConvParams &a, const ConvParams &b) { return a.tied() == b.tied(); }
    friend bool operator!=(const ConvParams &a, const ConvParams &b) { return !(a == b); }

private:
    std::tuple<poplar::Type, poplar::Type, Shape, Shape, Shape, InputTransform, InputTransform,
               OutputTransform>
    tied() const
    {
        return std::make_tuple(
            inputType, outputType,
            Shape{batchSize, inputChannelsPerConvGroup, outputChannelsPerConvGroup, numConvGroups},
            inputFieldShape, kernelShape, inputTransform, kernelTransform, outputTransform);
    }

    static abele_transform along(const InputTransform &t, std::size_t d)
    {
        return {t.truncationLower[d], t.truncationUpper[d], t.dilation[d],
                t.paddingLower[d],    t.paddingUpper[d],    t.flip[d]};
    }

    void checkLengths(const std::string &member, std::initializer_list<std::size_t> lengths) const
    {
        for (std::size_t length : lengths)
            if (length != getNumFieldDims())
                throw poputil::poplibs_error("ConvParams: " + member + " lists " + std::to_string(length) +
                                             " dimensions, but inputFieldShape has " +
                                             std::to_string(getNumFieldDims()));
    }

    void checkLengths(const std::string &member, const InputTransform &t) const
    {
        checkLengths(member, {t.truncationLower.size(), t.truncationUpper.size(), t.dilation.size(),
                              t.paddingLower.size(), t.paddingUpper.size(), t.flip.size()});
    }

    abele_window_extents measure(unsigned dim) const
    {
        const abele_window window = toAbele().at(dim);
        abele_window_extents extents;
        abele::compat::checkOperator(
            abele_window_measure(&window, inputFieldShape[dim], kernelShape[dim], &extents));
        return extents;
    }

    unsigned truncated(const Shape &shape, const InputTransform &t, unsigned dim) const
    {
        measure(dim);
        return static_cast<unsigned>(shape[dim]) - t.truncationLower[dim] - t.truncationUpper[dim];
    }
};

} // namespace poplin

#endif
