// The sizes of a convolution, and the transforms of its input, kernel and output. See abele/ops/linear.h.
#ifndef ABELE_POPLIN_CONV_PARAMS_HPP
#define ABELE_POPLIN_CONV_PARAMS_HPP

#include <abele/poplin.h>
#include <poplar/Graph.hpp>
#include <poputil/exceptions.hpp>

#include <tuple>
#include <vector>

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
    unsigned getTransformedInputSize(unsigned dim) const
    {
        return transformed(inputFieldShape, inputTransform, dim);
    }
    unsigned getTransformedKernelSize(unsigned dim) const
    {
        return transformed(kernelShape, kernelTransform, dim);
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

    void validate() const;
    ConvParams canonicalize() const;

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
    std::tuple<poplar::Type, poplar::Type, std::size_t, Shape, Shape, Shape, InputTransform, InputTransform,
               OutputTransform>
    tied() const
    {
        return std::make_tuple(inputType, outputType, batchSize, inputFieldShape, kernelShape,
                               Shape{inputChannelsPerConvGroup, outputChannelsPerConvGroup, numConvGroups},
                               inputTransform, kernelTransform, outputTransform);
    }

    static abele_transform along(const InputTransform &t, std::size_t d)
    {
        return {t.truncationLower.at(d), t.truncationUpper.at(d), t.dilation.at(d),
                t.paddingLower.at(d),    t.paddingUpper.at(d),    t.flip.at(d)};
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

    static unsigned transformed(const Shape &shape, const InputTransform &t, unsigned dim)
    {
        const abele_window alone = {along(t, dim), abele_transform(), abele_transform()};
        abele_window_extents extents;
        abele::compat::checkOperator(abele_window_measure(&alone, shape.at(dim), 1, &extents));
        return static_cast<unsigned>(extents.input);
    }

    static unsigned truncated(const Shape &shape, const InputTransform &t, unsigned dim)
    {
        transformed(shape, t, dim); // refuses to truncate more than there is
        return static_cast<unsigned>(shape[dim]) - t.truncationLower[dim] - t.truncationUpper[dim];
    }
};

} // namespace poplin

namespace abele {
namespace compat {

// Too many dimensions are left for the C call to refuse.
inline abele_poplin_params paramsOf(const poplin::ConvParams &p)
{
    const std::vector<abele_window> windows = p.toAbele();
    abele_poplin_params params = {p.inputType.toAbele(),
                                  p.outputType.toAbele(),
                                  p.batchSize,
                                  p.numConvGroups,
                                  p.inputChannelsPerConvGroup,
                                  p.outputChannelsPerConvGroup,
                                  windows.size(),
                                  {},
                                  {},
                                  {}};
    for (std::size_t d = 0; d < windows.size() && d < ABELE_MAX_FIELD_RANK; ++d) {
        params.field[d] = p.inputFieldShape[d];
        params.kernel[d] = p.kernelShape[d];
        params.windows[d] = windows[d];
    }
    return params;
}

template <class Transform> void setEnds(Transform &to, std::size_t d, const abele_transform &from)
{
    to.truncationLower[d] = from.truncate_lower;
    to.truncationUpper[d] = from.truncate_upper;
    to.paddingLower[d] = from.pad_lower;
    to.paddingUpper[d] = from.pad_upper;
}

inline poplin::ConvParams convParamsOf(const abele_poplin_params &params)
{
    poplin::ConvParams p(poplar::Type(params.input_type), poplar::Type(params.output_type), params.batch,
                         std::vector<std::size_t>(params.field, params.field + params.rank),
                         std::vector<std::size_t>(params.kernel, params.kernel + params.rank), params.inputs,
                         params.outputs, params.groups);
    for (std::size_t d = 0; d < params.rank; ++d) {
        const abele_window &window = params.windows[d];
        setEnds(p.inputTransform, d, window.input);
        setEnds(p.kernelTransform, d, window.weights);
        setEnds(p.outputTransform, d, window.output);
        p.inputTransform.dilation[d] = window.input.step;
        p.kernelTransform.dilation[d] = window.weights.step;
        p.outputTransform.stride[d] = window.output.step;
        p.inputTransform.flip[d] = window.input.flip;
        p.kernelTransform.flip[d] = window.weights.flip;
    }
    return p;
}

inline poplin::ConvParams rewritten(const poplin::ConvParams &p, bool (*rewrite)(abele_poplin_params *))
{
    abele_poplin_params params = paramsOf(p);
    checkOperator(rewrite(&params));
    return convParamsOf(params);
}

template <class Number> std::size_t hashOf(const std::vector<Number> &numbers)
{
    return std::hash<std::string>()(
        std::string(reinterpret_cast<const char *>(numbers.data()), numbers.size() * sizeof(Number)));
}

template <class Transform>
std::size_t hashOf(const Transform &t, const std::vector<unsigned> &steps, std::size_t flips)
{
    return hashOf(std::vector<std::size_t>{hashOf(t.truncationLower), hashOf(t.truncationUpper),
                                           hashOf(steps), hashOf(t.paddingLower), hashOf(t.paddingUpper),
                                           flips});
}

} // namespace compat
} // namespace abele

namespace poplin {

inline void ConvParams::validate() const
{
    const abele_poplin_params params = abele::compat::paramsOf(*this);
    abele::compat::checkOperator(abele_poplin_params_check(&params));
}

inline ConvParams ConvParams::canonicalize() const
{
    return abele::compat::rewritten(*this, abele_poplin_params_canonicalise);
}

inline std::ostream &operator<<(std::ostream &out, const ConvParams &p)
{
    const abele_poplin_params params = abele::compat::paramsOf(p);
    return out << abele::compat::takeText(
               abele::compat::checkOperator(abele_poplin_params_describe(&params)));
}

// Reads the rest of the stream as JSON. See abele_poplin_params_read.
inline std::istream &operator>>(std::istream &in, ConvParams &p)
{
    const std::string json{std::istreambuf_iterator<char>(in), std::istreambuf_iterator<char>()};
    ConvParams sizes = p;
    sizes.kernelShape.resize(p.getNumFieldDims());
    sizes.inputTransform = sizes.kernelTransform = p.getNumFieldDims();
    sizes.outputTransform = p.getNumFieldDims();
    abele_poplin_params params = abele::compat::paramsOf(sizes);
    abele::compat::checkOperator(abele_poplin_params_read(json.c_str(), &params));
    p = abele::compat::convParamsOf(params);
    return in;
}

inline std::size_t hash_value(const ConvParams::InputTransform &t)
{
    return abele::compat::hashOf(t, t.dilation, std::hash<std::vector<bool>>()(t.flip));
}

inline std::size_t hash_value(const ConvParams::OutputTransform &t)
{
    return abele::compat::hashOf(t, t.stride, 0);
}

} // namespace poplin

namespace std {

template <> struct hash<poplin::ConvParams::InputTransform> {
    size_t operator()(const poplin::ConvParams::InputTransform &t) const { return poplin::hash_value(t); }
};

template <> struct hash<poplin::ConvParams::OutputTransform> {
    size_t operator()(const poplin::ConvParams::OutputTransform &t) const { return poplin::hash_value(t); }
};

template <> struct hash<poplin::ConvParams> {
    size_t operator()(const poplin::ConvParams &p) const
    {
        using abele::compat::hashOf;
        return hashOf(vector<size_t>{
            static_cast<size_t>(p.inputType.toAbele()), static_cast<size_t>(p.outputType.toAbele()),
            p.batchSize, hashOf(p.inputFieldShape), hashOf(p.kernelShape), p.inputChannelsPerConvGroup,
            p.outputChannelsPerConvGroup, p.numConvGroups, poplin::hash_value(p.inputTransform),
            poplin::hash_value(p.kernelTransform), poplin::hash_value(p.outputTransform)});
    }
};

} // namespace std

#endif
