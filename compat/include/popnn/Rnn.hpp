// Recurrences with a cell of the caller's. See abele_popnn_loop. There is always one shard.
#ifndef ABELE_POPNN_RNN_HPP
#define ABELE_POPNN_RNN_HPP

#include <abele/popnn_recurrent.h>
#include <poplar/Graph.hpp>
#include <poplar/Program.hpp>
#include <poplar/Tensor.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/detail/operators.hpp>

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
    return abele::compat::resultOf(abele_popnn_shift(graph.toAbele(), context.toAbele(), base.toAbele(),
                                                     params.maxTimeSteps, first.toAbele(),
                                                     steps.abeleSteps()));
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

// One call of abele_popnn_loop, which takes a tensor that is not valid as null.
class RnnCall {
    using Tensors = std::vector<poplar::Tensor>;
    using Handles = std::vector<const abele_tensor *>;

public:
    RnnCall(poplar::Graph &graph, poplar::program::Sequence &steps, const popnn::rnn::LoopBodyType &cell,
            const poplar::OptionFlags &options, const poplar::DebugContext &context)
        : graph_(graph), steps_(steps), cell_(cell), context_(context), info_(context, "poplibs")
    {
        checkOptions("Rnn", options, {option::integer("codeReuse", 0)});
    }

    void setResults(const poplar::Tensor *interimOut, const Tensors &outputs, const Tensors &created)
    {
        rnn_.interim_out = interimOut ? required(*interimOut) : nullptr;
        outputs_ = toHandles(outputs);
        created_ = handlesOf(created);
    }

    void setGather(const popnn::rnn::GatherBodyType &build, const Tensors &inputs, unsigned interval,
                   unsigned temporaries)
    {
        build_ = &build;
        gathered_ = handlesOf(inputs);
        gather_ = {interval, temporaries, gathered_.size(), gathered_.data(), build ? callGather : nullptr};
        rnn_.gather = &gather_;
    }

    // Returns the state as the cell left it.
    Tensors add(const popnn::rnn::RnnParams &params, bool reverse, const Tensors &initial,
                const popnn::rnn::StateSequence &stateSequence, const Tensors &inputs,
                const poplar::Tensor &interimIn)
    {
        const Handles initialHandles = handlesOf(initial), inputHandles = handlesOf(inputs);
        rnn_.struct_size = sizeof rnn_;
        rnn_.type = params.dataType.toAbele();
        rnn_.sizes = rnn_.gather ? params.toAbele() : abele_popnn_layer_sizes{params.maxTimeSteps, 0, 0, 0};
        rnn_.lengths = handleOrNull(params.varTimeSteps);
        rnn_.reverse = reverse;
        rnn_.state_count = initial.size();
        rnn_.initial = initialHandles.data();
        rnn_.input_count = inputs.size();
        rnn_.inputs = inputHandles.data();
        rnn_.output_count = outputs_.size();
        rnn_.outputs = outputs_.data();
        rnn_.created_count = created_.size();
        rnn_.created = created_.data();
        rnn_.interim_in = handleOrNull(interimIn);
        rnn_.state_sequence = handleOrNull(stateSequence.output);
        rnn_.state_index = rnn_.state_sequence ? stateSequence.stateIndex : 0;
        rnn_.cell = callCell;
        rnn_.context = this;
        checkAfterCallback(
            abele_popnn_loop(graph_.toAbele(), context_.toAbele(), &rnn_, steps_.abeleSteps()));
        return state_;
    }

private:
    static Handles handlesOf(const Tensors &tensors)
    {
        Handles handles(tensors.size());
        std::transform(tensors.begin(), tensors.end(), handles.begin(), handleOrNull);
        return handles;
    }

    static Tensors tensorsOf(const abele_tensor *const *handles, std::size_t count)
    {
        Tensors tensors(count);
        std::transform(handles, handles + count, tensors.begin(), tensorOrNone);
        return tensors;
    }

    static void handBack(const Tensors &tensors, const abele_tensor **handles, std::size_t count)
    {
        for (std::size_t i = 0; i < count; ++i)
            handles[i] = i < tensors.size() ? handleOrNull(tensors[i]) : nullptr;
    }

    static abele_program *callCell(void *context, const abele_popnn_step *step)
    {
        RnnCall &self = *static_cast<RnnCall *>(context);
        const abele_popnn_rnn &rnn = self.rnn_;
        abele_program *work = nullptr;
        guarded([&] {
            Tensors created(rnn.created_count);
            self.state_ = tensorsOf(step->state, rnn.state_count);
            const poplar::program::Sequence body = self.cell_(
                self.graph_,
                {tensorOrNone(step->begin), tensorOrNone(step->counter), tensorOrNone(step->any_has_ended)},
                {tensorOrNone(step->is_live), tensorOrNone(step->has_ended)}, self.state_,
                {tensorsOf(step->inputs, rnn.input_count), tensorOrNone(step->interim_in),
                 tensorOrNone(step->interim_out), tensorsOf(step->outputs, rnn.output_count)},
                created, &self.steps_, {self.info_, "cell"});
            handBack(self.state_, step->state, rnn.state_count);
            handBack(created, step->created, rnn.created_count);
            work = body.toAbele();
        });
        return work;
    }

    static abele_program *callGather(void *context, const abele_tensor *temporaries,
                                     const abele_tensor *const *inputs, std::size_t count, bool isInLoop)
    {
        RnnCall &self = *static_cast<RnnCall *>(context);
        abele_program *work = nullptr;
        guarded([&] {
            const popnn::rnn::RnnSlice slice = {
                tensorsOf(inputs, self.gathered_.size()), tensorOrNone(temporaries), {}, {}};
            work = (*self.build_)(self.graph_, slice, static_cast<unsigned>(count),
                                  isInLoop ? &self.steps_ : nullptr, {self.info_, "gather"})
                       .toAbele();
        });
        return work;
    }

    poplar::Graph &graph_;
    poplar::program::Sequence &steps_;
    const popnn::rnn::LoopBodyType &cell_;
    const popnn::rnn::GatherBodyType *build_ = nullptr;
    const poplar::DebugContext &context_;
    const poplar::DebugInfo info_;
    abele_popnn_rnn rnn_ = {};
    abele_popnn_gather gather_ = {};
    Handles outputs_, created_, gathered_;
    Tensors state_;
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
    abele::compat::RnnCall call(graph, steps, loopFn, options, context);
    call.setResults(interimOut, outputs, created);
    return call.add(params, reverse, initState, stateSequence, inputs,
                    interimIn ? *interimIn : poplar::Tensor());
}

// Runs backwards, and gives `gatherFn` each `stepsPerGather` steps as they are done, and then any left over.
inline std::vector<poplar::Tensor>
Rnn(poplar::Graph &graph, const RnnParams &params, const std::vector<poplar::Tensor> &initState,
    const StateSequence &stateSequence, const std::vector<poplar::Tensor> &inputs,
    const poplar::Tensor &interimIn, const unsigned numTemps, poplar::program::Sequence &steps,
    const LoopBodyType &loopFn, const std::vector<poplar::Tensor> &gatherInputs,
    const GatherBodyType &gatherFn, unsigned /* numShards */, unsigned stepsPerGather,
    poplar::OptionFlags &options, const poplar::DebugContext &context = {})
{
    abele::compat::RnnCall call(graph, steps, loopFn, options, context);
    call.setGather(gatherFn, gatherInputs, stepsPerGather, numTemps);
    return call.add(params, true, initState, stateSequence, inputs, interimIn);
}

} // namespace rnn
} // namespace popnn

#endif
