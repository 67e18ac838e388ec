// Programs that are built once and called with different tensors. See abele_op_call.
#ifndef ABELE_POPUTIL_GRAPH_FUNCTION_HPP
#define ABELE_POPUTIL_GRAPH_FUNCTION_HPP

#include <poplar/Graph.hpp>
#include <poputil/exceptions.hpp>

#include <functional>

namespace poputil {
namespace graphfn {

enum ArgType {
    InputArg = ABELE_PASS_IN,
    OutputArg = ABELE_PASS_OUT,
    InOutArg = ABELE_PASS_IN_OUT,
    CreatedArg = ABELE_PASS_NEW
};

struct ArgSig {
    ArgSig(ArgType passing, poplar::Tensor similar, std::string name)
        : type(passing), similarTensor(std::move(similar)), debugName(std::move(name))
    {
    }

    ArgType type;
    poplar::Tensor similarTensor;
    std::string debugName;
};

using Signature = std::vector<ArgSig>;

inline ArgSig input(poplar::Tensor similar, std::string name = "")
{
    return {InputArg, std::move(similar), std::move(name)};
}

inline ArgSig output(poplar::Tensor similar, std::string name = "")
{
    return {OutputArg, std::move(similar), std::move(name)};
}

inline ArgSig inout(poplar::Tensor similar, std::string name = "")
{
    return {InOutArg, std::move(similar), std::move(name)};
}

// The body makes this parameter, and each call gets a copy.
inline ArgSig created(std::string name = "")
{
    return {CreatedArg, {}, std::move(name)};
}

// The body is compiled once, whether or not it is to be `inlined`.
class VoidFunction {
    using Tensors = std::vector<poplar::Tensor>;
    using Sequence = poplar::program::Sequence;

public:
    VoidFunction(poplar::Graph &graph, Signature signature,
                 const std::function<void(Tensors &, Sequence &, const poplar::DebugNameAndId &)> &build,
                 bool /* inlined */ = false, const poplar::DebugContext &context = {})
        : graph_(graph), signature_(std::move(signature)), body_(context)
    {
        for (const ArgSig &parameter : signature_)
            parameters_.push_back(parameter.type == CreatedArg
                                      ? poplar::Tensor()
                                      : graph.clone(parameter.similarTensor, {context, parameter.debugName}));
        build(parameters_, body_, context);
    }

    VoidFunction(poplar::Graph &graph, Signature signature,
                 const std::function<void(Tensors &, Sequence &)> &build, bool inlined = false,
                 const poplar::DebugContext &context = {})
        : VoidFunction(
              graph, std::move(signature),
              [&](Tensors &parameters, Sequence &body, const poplar::DebugNameAndId &) {
                  build(parameters, body);
              },
              inlined, context)
    {
    }

    void operator()(Tensors &arguments, Sequence &steps, const poplar::DebugContext &context = {})
    {
        if (arguments.size() < signature_.size())
            throw poplibs_error("a graph function of " + std::to_string(signature_.size()) +
                                " parameters was given " + std::to_string(arguments.size()) + " arguments");
        std::vector<abele_parameter> parameters;
        std::vector<const abele_tensor *> handles;
        for (std::size_t i = 0; i < signature_.size(); ++i) {
            parameters.push_back(
                {parameters_.at(i).toAbele(), static_cast<abele_passing>(signature_[i].type)});
            handles.push_back(signature_[i].type == CreatedArg
                                  ? nullptr
                                  : shapedLike(arguments[i], parameters_[i]).toAbele());
        }
        steps.add(poplar::program::Program::fromAbele(
            abele::compat::checkOperator(abele_op_call(graph_.toAbele(), context.toAbele(), body_.toAbele(),
                                                       handles.size(), parameters.data(), handles.data())),
            context));
        for (std::size_t i = 0; i < signature_.size(); ++i)
            if (signature_[i].type == CreatedArg)
                arguments[i] = poplar::Tensor::fromAbele(handles[i]);
    }

private:
    // An argument is copied, so only its number of elements matters.
    static poplar::Tensor shapedLike(const poplar::Tensor &argument, const poplar::Tensor &parameter)
    {
        return argument.valid() && argument.numElements() == parameter.numElements()
                   ? argument.reshape(parameter.shape())
                   : argument;
    }

    poplar::Graph &graph_;
    Signature signature_;
    Tensors parameters_;
    Sequence body_;
};

// The body, and each call, is returned as a program.
class ProgramFunction {
    using Tensors = std::vector<poplar::Tensor>;
    using Program = poplar::program::Program;

public:
    ProgramFunction(poplar::Graph &graph, Signature signature,
                    const std::function<Program(Tensors &, const poplar::DebugNameAndId &)> &build,
                    bool inlined = false, const poplar::DebugContext &context = {})
        : function_(
              graph, std::move(signature),
              [&](Tensors &parameters, poplar::program::Sequence &body, const poplar::DebugNameAndId &name) {
                  body.add(build(parameters, name));
              },
              inlined, context)
    {
    }

    ProgramFunction(poplar::Graph &graph, Signature signature, const std::function<Program(Tensors &)> &build,
                    bool inlined = false, const poplar::DebugContext &context = {})
        : ProgramFunction(
              graph, std::move(signature),
              [&](Tensors &parameters, const poplar::DebugNameAndId &) { return build(parameters); }, inlined,
              context)
    {
    }

    Program operator()(Tensors &arguments, const poplar::DebugContext &context = {})
    {
        poplar::program::Sequence call;
        function_(arguments, call, context);
        return Program(std::move(call));
    }

private:
    VoidFunction function_;
};

// The body returns a tensor, which is passed as one more created parameter. The body sees its empty place.
class TensorFunction {
    using Tensors = std::vector<poplar::Tensor>;
    using Sequence = poplar::program::Sequence;

public:
    TensorFunction(
        poplar::Graph &graph, Signature signature,
        const std::function<poplar::Tensor(Tensors &, Sequence &, const poplar::DebugNameAndId &)> &build,
        bool inlined = false, const poplar::DebugContext &context = {})
        : function_(
              graph, withResult(std::move(signature)),
              [&](Tensors &parameters, Sequence &body, const poplar::DebugNameAndId &name) {
                  const poplar::Tensor result = build(parameters, body, name);
                  parameters.back() = result;
              },
              inlined, context)
    {
    }

    TensorFunction(poplar::Graph &graph, Signature signature,
                   const std::function<poplar::Tensor(Tensors &, Sequence &)> &build, bool inlined = false,
                   const poplar::DebugContext &context = {})
        : TensorFunction(
              graph, std::move(signature),
              [&](Tensors &parameters, Sequence &body, const poplar::DebugNameAndId &) {
                  return build(parameters, body);
              },
              inlined, context)
    {
    }

    poplar::Tensor operator()(Tensors &arguments, Sequence &steps, const poplar::DebugContext &context = {})
    {
        Tensors all = arguments;
        all.emplace_back();
        function_(all, steps, context);
        arguments.assign(all.begin(), all.end() - 1);
        return all.back();
    }

private:
    static Signature withResult(Signature signature)
    {
        signature.push_back(created("result"));
        return signature;
    }

    VoidFunction function_;
};

} // namespace graphfn
} // namespace poputil

#endif
