// Reductions: as steps, or in compute sets that the caller executes.
#ifndef ABELE_POPOPS_REDUCE_HPP
#define ABELE_POPOPS_REDUCE_HPP

#include <abele/popops.h>
#include <poplar/Graph.hpp>
#include <poplar/detail/options.hpp>
#include <popops/Operation.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

struct ReduceParams {
    ReduceParams() = default;
    ReduceParams(Operation operation, bool updates = false) : op(operation), update(updates) {}
    ReduceParams(Operation operation, bool updates, poplar::Tensor factor)
        : op(operation), update(updates), useScale(true), scale(std::move(factor))
    {
    }

    // A number would be taken for `updates`. A scale has to be a tensor.
    ReduceParams(Operation, float, bool = false) = delete;

    Operation op = Operation::ADD;
    bool update = false, useScale = false;
    poplar::Tensor scale;
};

} // namespace popops

namespace abele {
namespace compat {

inline abele_reduction reductionOf(popops::Operation operation)
{
    static const std::vector<abele_reduction> all = {
        ABELE_REDUCE_ADD, ABELE_REDUCE_MULTIPLY, ABELE_REDUCE_MIN,        ABELE_REDUCE_MAX,
        ABELE_REDUCE_AND, ABELE_REDUCE_OR,       ABELE_REDUCE_SQUARE_ADD, ABELE_REDUCE_LOG_ADD};
    return all.at(static_cast<std::size_t>(operation));
}

// The dimensions must outlive it.
class Reduction {
public:
    Reduction(const std::vector<std::size_t> &dims, const popops::ReduceParams &params,
              const poplar::OptionFlags &options)
        : scale_(params.useScale ? leafOf(params.scale) : abele_expr()), how_{reductionOf(params.op),
                                                                              dims.size(), dims.data(),
                                                                              params.useScale ? &scale_
                                                                                              : nullptr,
                                                                              params.update}
    {
        const Options checked("reduce", options,
                              {option::type("accumType.interTile"), option::type("accumType.inVertex")});
        if (checked.type("accumType.interTile") == poplar::HALF ||
            checked.type("accumType.inVertex") == poplar::HALF)
            partialType_ = ABELE_HALF;
    }
    Reduction(const Reduction &) = delete;
    Reduction &operator=(const Reduction &) = delete;

    abele_reduce toAbele() const { return how_; }
    abele_type partialType() const { return partialType_; }

private:
    abele_expr scale_;
    abele_reduce how_;
    abele_type partialType_ = ABELE_FLOAT;
};

// Every reduction fits in the first set.
inline void addToSets(poplar::Graph &graph, std::vector<poplar::ComputeSet> &sets,
                      const poplar::program::Program &work, const poplar::DebugContext &context)
{
    if (sets.empty())
        sets.push_back(graph.addComputeSet({context, "reduce"}));
    checkOperator(abele_compute_set_add_steps(sets.front().toAbele(), work.toAbele()));
}

} // namespace compat
} // namespace abele

namespace popops {

inline poplar::Tensor reduce(poplar::Graph &graph, const poplar::Tensor &in, const poplar::Type &type,
                             const std::vector<std::size_t> &dims, const ReduceParams &params,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    const abele::compat::Reduction how(dims, params, options);
    return abele::compat::resultOf(abele_popops_reduce(graph.toAbele(), context.toAbele(), type.toAbele(),
                                                       in.toAbele(), how.toAbele(), how.partialType(),
                                                       steps.abeleSteps()));
}

inline poplar::Tensor reduce(poplar::Graph &graph, const poplar::Tensor &in,
                             const std::vector<std::size_t> &dims, const ReduceParams &params,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    return reduce(graph, in, in.elementType(), dims, params, steps, context, options);
}

inline void reduceWithOutput(poplar::Graph &graph, const poplar::Tensor &in, const poplar::Tensor &out,
                             const std::vector<std::size_t> &dims, const ReduceParams &params,
                             poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    const abele::compat::Reduction how(dims, params, options);
    abele::compat::addWork(steps,
                           abele_popops_reduce_into(graph.toAbele(), out.toAbele(), in.toAbele(),
                                                    how.toAbele(), how.partialType()),
                           context);
}

// ---- In compute sets ----

inline poplar::Tensor reduce(poplar::Graph &graph, const poplar::Tensor &in, const poplar::Type &type,
                             const std::vector<std::size_t> &dims, const ReduceParams &params,
                             std::vector<poplar::ComputeSet> &sets, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    poplar::program::Sequence steps;
    poplar::Tensor out = reduce(graph, in, type, dims, params, steps, context, options);
    abele::compat::addToSets(graph, sets, steps, context);
    return out;
}

inline poplar::Tensor reduce(poplar::Graph &graph, const poplar::Tensor &in,
                             const std::vector<std::size_t> &dims, const ReduceParams &params,
                             std::vector<poplar::ComputeSet> &sets, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    return reduce(graph, in, in.elementType(), dims, params, sets, context, options);
}

inline void reduceWithOutput(poplar::Graph &graph, const poplar::Tensor &in, const poplar::Tensor &out,
                             const std::vector<std::size_t> &dims, const ReduceParams &params,
                             std::vector<poplar::ComputeSet> &sets, const poplar::DebugContext &context = {},
                             const poplar::OptionFlags &options = {})
{
    poplar::program::Sequence steps;
    reduceWithOutput(graph, in, out, dims, params, steps, context, options);
    abele::compat::addToSets(graph, sets, steps, context);
}

// ---- Many at once ----

struct SingleReduceOp {
    SingleReduceOp(poplar::Tensor tensor, std::vector<std::size_t> dimensions, ReduceParams how,
                   std::string name = "")
        : in(std::move(tensor)), dims(std::move(dimensions)), params(std::move(how)),
          debugName(std::move(name))
    {
    }

    SingleReduceOp(poplar::Tensor tensor, std::vector<std::size_t> dimensions, ReduceParams how,
                   poplar::Type type, std::string name = "")
        : SingleReduceOp(std::move(tensor), std::move(dimensions), std::move(how), std::move(name))
    {
        useOutType = true;
        outType = type;
    }

    poplar::Tensor in;
    std::vector<std::size_t> dims;
    ReduceParams params;
    bool useOutType = false;
    poplar::Type outType;
    std::string debugName;
};

// Makes the outputs if there are none.
inline void reduceMany(poplar::Graph &graph, const std::vector<SingleReduceOp> &reductions,
                       std::vector<poplar::Tensor> &outputs, poplar::program::Sequence &steps,
                       const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    if (!outputs.empty() && outputs.size() != reductions.size())
        throw poputil::poplibs_error("reduceMany: " + std::to_string(reductions.size()) +
                                     " reductions need as many outputs or none, but have " +
                                     std::to_string(outputs.size()));
    poplar::program::Sequence work;
    std::vector<poplar::Tensor> results = outputs;
    for (std::size_t i = 0; i < reductions.size(); ++i) {
        const SingleReduceOp &one = reductions[i];
        const poplar::DebugContext name(context, one.debugName);
        if (outputs.empty())
            results.push_back(reduce(graph, one.in, one.useOutType ? one.outType : one.in.elementType(),
                                     one.dims, one.params, work, name, options));
        else
            reduceWithOutput(graph, one.in, outputs[i], one.dims, one.params, work, name, options);
    }
    std::vector<poplar::ComputeSet> sets;
    abele::compat::addToSets(graph, sets, work, context);
    steps.add(poplar::program::Execute(sets.front()));
    outputs = std::move(results);
}

} // namespace popops

#endif
