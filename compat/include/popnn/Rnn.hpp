// Recurrences with a cell of the caller's. See abele_op_scan. There is always one shard.
#ifndef ABELE_POPNN_RNN_HPP
#define ABELE_POPNN_RNN_HPP

#include <abele/compat/operators.hpp>
#include <abele/popnn_recurrent.h>
#include <poplar/Graph.hpp>
#include <poplar/Program.hpp>
#include <poplar/Tensor.hpp>
#include <poputil/DebugInfo.hpp>

#include <cassert>
#include <cstdint>
#include <functional>

namespace popnn {
namespace rnn {

struct RnnParams {
    poplar::Type dataType;
    std::size_t batchSize, maxTimeSteps, timeSteps;
    poplar::Tensor varTimeSteps;
    std::vector<std::size_t> layerSizes;

    RnnParams(poplar::Type type, std::size_t batch, std::size_t steps, std::vector<std::size_t> sizes)
        : RnnParams(type, batch, steps, poplar::Tensor(), std::move(sizes))
    {
    }

    RnnParams(poplar::Type type, std::size_t batch, std::size_t steps, const poplar::Tensor &lengths,
              std::vector<std::size_t> sizes)
        : dataType(type), batchSize(batch), maxTimeSteps(steps), timeSteps(steps), varTimeSteps(lengths),
          layerSizes(std::move(sizes))
    {
    }

    abele_popnn_layer_sizes toAbele() const
    {
        if (layerSizes.size() != 2)
            throw poputil::poplibs_error(
                "layerSizes must hold two sizes, the input's and the output's, not " +
                std::to_string(layerSizes.size()));
        return {maxTimeSteps, batchSize, layerSizes[0], layerSizes[1]};
    }

    std::size_t getMaxShards(const poplar::Graph &graph) const
    {
        return abele_popnn_most_shards(graph.getTarget().getNumTiles(), toAbele());
    }

    std::size_t getInputBytesPerTile(const poplar::Graph &graph) const
    {
        return bytesPerTile(graph, toAbele().inputs);
    }

    std::size_t getOutputBytesPerTile(const poplar::Graph &graph) const
    {
        return bytesPerTile(graph, toAbele().size);
    }

    bool variableTimeSteps() const { return varTimeSteps.valid(); }
    bool batchVariableTimeSteps() const { return variableTimeSteps() && varTimeSteps.numElements() > 1; }

private:
    std::size_t bytesPerTile(const poplar::Graph &graph, std::size_t size) const
    {
        return abele_popnn_step_share(graph.getTarget().getNumTiles(), batchSize, size) *
               abele_type_size(dataType.toAbele());
    }
};

// ---- Tensors ----

inline poplar::Tensor createInitialState(poplar::Graph &graph, const RnnParams &params, bool isOutput,
                                         unsigned multiple, unsigned /* numShards */,
                                         const poplar::DebugContext &context = {})
{
    const abele_popnn_layer_sizes sizes = params.toAbele();
    return graph.addVariable(params.dataType, {multiple, sizes.batch, isOutput ? sizes.size : sizes.inputs},
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createRecurrentTensor(poplar::Graph &graph, const RnnParams &params, unsigned size,
                                            unsigned /* numShards */,
                                            const poplar::DebugContext &context = {})
{
    return graph.addVariable(params.dataType, {params.maxTimeSteps, params.batchSize, size},
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createInputTensor(poplar::Graph &graph, const RnnParams &params, unsigned numShards,
                                        const poplar::DebugContext &context = {})
{
    return createRecurrentTensor(graph, params, static_cast<unsigned>(params.toAbele().inputs), numShards,
                                 context);
}

inline poplar::Tensor createOutputTensor(poplar::Graph &graph, const RnnParams &params, unsigned multiple,
                                         unsigned numShards, const poplar::DebugContext &context = {})
{
    return createInitialState(graph, params, true, multiple * static_cast<unsigned>(params.maxTimeSteps),
                              numShards, context);
}

inline poplar::Tensor createOutputTensor(poplar::Graph &graph, const RnnParams &params, unsigned numShards,
                                         const poplar::DebugContext &context = {})
{
    return createOutputTensor(graph, params, 1, numShards, context);
}

inline poplar::Tensor shiftRnnTensor(poplar::Graph &graph, const RnnParams &params,
                                     const poplar::Tensor &base, const poplar::Tensor &first,
                                     poplar::program::Sequence &steps, unsigned /* numShards */,
                                     const poplar::DebugContext &context = {})
{
    const std::size_t all = base.dim(0), one = all / std::max<std::size_t>(params.maxTimeSteps, 1);
    poplar::Tensor shifted = graph.clone(base, context);
    steps.add(poplar::program::Copy(first, shifted.slice(0, one), false, context));
    steps.add(poplar::program::Copy(base.slice(0, all - one), shifted.slice(one, all), false, context));
    return shifted;
}

// ---- Loops ----

struct RnnSlice {
    std::vector<poplar::Tensor> inputs;
    poplar::Tensor interimIn, interimOut;
    std::vector<poplar::Tensor> outputs;
};

struct RnnBatchwiseFlags {
    poplar::Tensor mask, inverse;

    bool valid() const { return mask.valid(); }
};

struct TimeStepState {
    poplar::Tensor begin, counter, variableSeqFlag;
};

using LoopBodyType = std::function<poplar::program::Sequence(
    poplar::Graph &, const TimeStepState &, const RnnBatchwiseFlags &, std::vector<poplar::Tensor> &,
    const RnnSlice &, std::vector<poplar::Tensor> &, poplar::program::Sequence *,
    const poplar::DebugNameAndId &)>;

using GatherBodyType =
    std::function<poplar::program::Sequence(poplar::Graph &, const RnnSlice &, unsigned,
                                            poplar::program::Sequence *, const poplar::DebugNameAndId &)>;

struct StateSequence {
    poplar::Tensor output;
    std::size_t stateIndex;
};

} // namespace rnn
} // namespace popnn

namespace abele {
namespace compat {

// Gathers the arguments of abele_op_scan. A tensor that is not valid stays so, and is passed over.
class Scan {
public:
    Scan(poplar::Graph &graph, const popnn::rnn::RnnParams &params, const poplar::OptionFlags &options,
         const poplar::DebugContext &context)
        : graph_(graph), params_(params), context_(context)
    {
        checkOptions("Rnn", options, {option::integer("codeReuse", 0)});
        time_.begin = graph.addConstant(poplar::UNSIGNED_INT, {1}, 0U, context);
        graph.setTileMapping(time_.begin, 0);
        time_.counter = graph.clone(time_.begin, context);
        if (!params.variableTimeSteps())
            return;
        const abele_tensor *flags[3];
        checkOperator(abele_popnn_step_flags(graph.toAbele(), context.toAbele(), params.dataType.toAbele(),
                                             time_.counter.toAbele(), params.varTimeSteps.toAbele(), flags,
                                             body.abeleSteps()));
        time_.variableSeqFlag = resultOf(flags[2]);
        if (params.batchVariableTimeSteps())
            flags_ = {resultOf(flags[0]), resultOf(flags[1])};
    }

    const poplar::Tensor &counter() const { return time_.counter; }

    poplar::Tensor read(const poplar::Tensor &sequence)
    {
        if (!sequence.valid())
            return sequence;
        poplar::Tensor entry = graph_.clone(sequence[0], context_);
        inputs_.push_back({sequence.toAbele(), entry.toAbele()});
        return entry;
    }

    void write(const poplar::Tensor &sequence, const poplar::Tensor &entry)
    {
        if (sequence.valid())
            outputs_.push_back({bySteps(sequence).toAbele(), entry.toAbele()});
    }

    // Dimension 0 may count several tensors for each step.
    poplar::Tensor bySteps(const poplar::Tensor &sequence) const
    {
        const std::size_t length = params_.maxTimeSteps;
        return sequence.reshapePartial(0, 1, {length, sequence.dim(0) / std::max<std::size_t>(length, 1)});
    }

    // Adds the caller's cell to the body, and returns its state.
    std::vector<poplar::Tensor> addCell(const popnn::rnn::LoopBodyType &cell,
                                        std::vector<poplar::Tensor> state,
                                        const popnn::rnn::StateSequence &stateSequence,
                                        const std::vector<poplar::Tensor> &inputs, popnn::rnn::RnnSlice slice,
                                        const std::vector<poplar::Tensor> &created,
                                        poplar::program::Sequence &steps)
    {
        for (poplar::Tensor &part : state)
            if (part.valid())
                part = resultOf(abele_op_duplicate(graph_.toAbele(), context_.toAbele(), part.toAbele(),
                                                   ABELE_CLONE_DEFAULT, steps.abeleSteps()));
        for (const poplar::Tensor &input : inputs)
            slice.inputs.push_back(read(input));
        std::vector<poplar::Tensor> made(created.size());
        const poplar::DebugInfo info(context_, "poplibs");
        body.add(cell(graph_, time_, flags_, state, slice, made, &steps, {info, "cell"}));
        if (stateSequence.output.valid())
            write(stateSequence.output, state.at(stateSequence.stateIndex));
        for (std::size_t i = 0; i < created.size(); ++i)
            write(created[i], made.at(i));
        return state;
    }

    void addTo(poplar::program::Sequence &steps, bool reverse) const
    {
        const abele_scan scan = {sizeof(abele_scan),
                                 params_.maxTimeSteps,
                                 reverse,
                                 time_.counter.toAbele(),
                                 params_.variableTimeSteps() ? params_.varTimeSteps.toAbele() : nullptr,
                                 inputs_.size(),
                                 inputs_.data(),
                                 outputs_.size(),
                                 outputs_.data()};
        addWork(steps, abele_op_scan(graph_.toAbele(), context_.toAbele(), &scan, body.toAbele()), context_);
    }

    poplar::program::Sequence body;

private:
    poplar::Graph &graph_;
    const popnn::rnn::RnnParams &params_;
    const poplar::DebugContext &context_;
    popnn::rnn::TimeStepState time_;
    popnn::rnn::RnnBatchwiseFlags flags_;
    std::vector<abele_scanned> inputs_, outputs_;
};

} // namespace compat
} // namespace abele

namespace popnn {
namespace rnn {

inline std::vector<poplar::Tensor>
Rnn(poplar::Graph &graph, const RnnParams &params, bool reverse, const std::vector<poplar::Tensor> &initState,
    const StateSequence &stateSequence, const std::vector<poplar::Tensor> &inputs,
    const poplar::Tensor *interimIn, poplar::Tensor *interimOut, const std::vector<poplar::Tensor> &outputs,
    const std::vector<poplar::Tensor> &created, poplar::program::Sequence &steps, const LoopBodyType &loopFn,
    unsigned /* numShards */, poplar::OptionFlags &options, const poplar::DebugContext &context = {})
{
    abele::compat::Scan scan(graph, params, options, context);
    RnnSlice slice;
    if (interimIn)
        slice.interimIn = scan.read(*interimIn);
    if (interimOut) {
        slice.interimOut = graph.clone((*interimOut)[0], context);
        scan.write(*interimOut, slice.interimOut);
    }
    for (const poplar::Tensor &output : outputs) {
        slice.outputs.push_back(graph.clone(scan.bySteps(output)[0], context));
        scan.write(output, slice.outputs.back());
    }
    std::vector<poplar::Tensor> state =
        scan.addCell(loopFn, initState, stateSequence, inputs, slice, created, steps);
    scan.addTo(steps, reverse);
    return state;
}

// Runs backwards, and gives `gatherFn` each `stepsPerGather` steps as they are done, and then any left over.
inline std::vector<poplar::Tensor>
Rnn(poplar::Graph &graph, const RnnParams &params, const std::vector<poplar::Tensor> &initState,
    const StateSequence &stateSequence, const std::vector<poplar::Tensor> &inputs,
    const poplar::Tensor &interimIn, const unsigned numTemps, poplar::program::Sequence &steps,
    const LoopBodyType &loopFn, const std::vector<poplar::Tensor> &gatherInputs,
    const GatherBodyType &gatherFn, unsigned numShards, unsigned stepsPerGather, poplar::OptionFlags &options,
    const poplar::DebugContext &context = {})
{
    const std::size_t length = params.maxTimeSteps, dim = 0;
    const std::size_t interval = std::min<std::size_t>(stepsPerGather, length);
    if (interval == 0)
        throw poputil::poplibs_error("Rnn: stepsPerGather and maxTimeSteps must be at least 1");
    abele::compat::Scan scan(graph, params, options, context);
    const poplar::Tensor temps =
        scan.bySteps(createOutputTensor(graph, params, numTemps, numShards, context));
    addWork(steps, abele_op_fill(temps.toAbele(), abele::compat::valuesOf(0)), context);
    RnnSlice slice;
    slice.interimIn = scan.read(interimIn);
    slice.interimOut = graph.clone(temps[0], context);
    std::vector<poplar::Tensor> state =
        scan.addCell(loopFn, initState, stateSequence, inputs, slice, {}, steps);

    const abele_slicing slicing = {1, &dim, nullptr, false, {ABELE_OFFSET_FAILS, false}};
    addWork(scan.body,
            abele_op_update(temps.toAbele(), slice.interimOut.expand({0}).toAbele(), scan.counter().toAbele(),
                            &slicing, ABELE_COMBINE_REPLACE),
            context);

    const poplar::DebugInfo info(context, "poplibs");
    const auto gather = [&](const abele_tensor *first, std::size_t count,
                            poplar::program::Sequence *setUp) -> poplar::program::Sequence {
        poplar::program::Sequence work;
        const auto window = [&](const poplar::Tensor &sequence) -> poplar::Tensor {
            return abele::compat::resultOf(abele_popnn_gather_steps(
                graph.toAbele(), context.toAbele(), sequence.toAbele(), first, count, work.abeleSteps()));
        };
        RnnSlice gathered;
        gathered.interimIn = window(temps);
        for (const poplar::Tensor &input : gatherInputs)
            gathered.inputs.push_back(input.valid() ? window(input) : input);
        work.add(gatherFn(graph, gathered, static_cast<unsigned>(count), setUp, {info, "gather"}));
        return work;
    };
    const poplar::Tensor phases = abele::compat::resultOf(
        abele_popnn_gather_phases(graph.toAbele(), context.toAbele(), length, interval));
    if (gatherFn)
        scan.body.add(poplar::program::If(scan.read(phases), poplar::program::Sequence(),
                                          gather(scan.counter().toAbele(), interval, &steps)));
    scan.addTo(steps, true);
    if (gatherFn && length % interval != 0)
        steps.add(gather(nullptr, length % interval, nullptr));
    return state;
}

} // namespace rnn
} // namespace popnn

#endif
