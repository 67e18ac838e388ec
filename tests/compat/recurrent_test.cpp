// popnn's recurrences and CTC: that each argument reaches its place, and the rules that are PopLibs' own.
// tests/ops checks the arithmetic.
#include "harness.hpp"

#include <popnn/CTCInference.hpp>
#include <popnn/CTCLoss.hpp>
#include <popnn/Gru.hpp>
#include <popnn/Lstm.hpp>
#include <popnn/Recurrent.hpp>
#include <popops/ElementWise.hpp>

#include <cmath>
#include <cstdio>
#include <unistd.h>

using namespace popnn;

namespace {

struct Sequences : Bench {
    // Gives a tensor values between -1 and 1.
    Tensor filled(const Tensor &tensor)
    {
        Floats initial(tensor.numElements());
        for (float &value : initial)
            value = std::sin(static_cast<float>(++made));
        graph.setInitialValue(tensor, ArrayRef<float>(initial));
        return tensor;
    }

    Tensor any(const Shape &shape) { return filled(zeros(shape, "any", FLOAT)); }

    Tensor lengths(const std::vector<unsigned> &initial)
    {
        Tensor tensor = zeros({initial.size()}, "lengths", UNSIGNED_INT);
        graph.setInitialValue(tensor, ArrayRef<unsigned>(initial));
        return tensor;
    }

    Floats after(const Tensor &tensor) { return valuesAfter<float>(steps, tensor); }

    bool agree(const Tensor &a, const Tensor &b)
    {
        const Floats both = after(concat(a.flatten(), b.flatten()));
        const std::size_t count = a.numElements();
        bool same = a.shape() == b.shape() && both != Floats(both.size());
        for (std::size_t i = 0; same && i < count; ++i)
            same = std::fabs(both[i] - both[count + i]) < 1e-5F;
        return same;
    }

    Sequence steps;
    unsigned made = 0;
};

} // namespace

TEST(a_custom_cell_sees_each_step_and_its_mask)
{
    Sequences b;
    const rnn::RnnParams params(FLOAT, 2, 4, b.lengths({3, 1}), {1, 1});
    const Tensor totals = b.zeros({4, 2, 1}, "totals", FLOAT), masks = b.zeros({4, 2, 1}, "masks", FLOAT);
    const Tensor ended = b.zeros({4}, "ended", BOOL);
    const rnn::LoopBodyType cell = [](Graph &graph, const rnn::TimeStepState &time,
                                      const rnn::RnnBatchwiseFlags &flags, std::vector<Tensor> &state,
                                      const rnn::RnnSlice &slice, std::vector<Tensor> &created, Sequence *,
                                      const DebugNameAndId &) {
        Sequence body;
        popops::addInPlace(graph, state[0], slice.inputs[0], body);
        body.add(Copy(flags.mask, slice.outputs[0]));
        created[0] = time.variableSeqFlag;
        return body;
    };
    OptionFlags options;
    const std::vector<Tensor> state =
        rnn::Rnn(b.graph, params, false, {b.counting({1, 2, 1}, "start", FLOAT), Tensor()}, {totals, 0},
                 {b.counting({4, 2, 1}, "input", FLOAT), Tensor()}, nullptr, nullptr, {masks}, {ended},
                 b.steps, cell, 1, options);
    CHECK(b.after(state[0]) == Floats{6, 10} && !state[1].valid());
    CHECK(b.after(concat(totals, masks)) == Floats{0, 2, 2, 5, 6, 10, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0});
    CHECK(b.valuesAfter<unsigned char>(b.steps, ended.reinterpret(UNSIGNED_CHAR)) ==
          std::vector<unsigned char>{0, 1, 1, 0});
}

TEST(gathers_get_each_run_of_steps_once)
{
    for (const unsigned length : {5U, 4U, 2U}) {
        Sequences b;
        const rnn::RnnParams params(FLOAT, 1, 5, length < 5 ? b.lengths({length}) : Tensor(), {1, 1});
        const Tensor products = b.zeros({2, 1}, "products", FLOAT);
        const rnn::LoopBodyType cell = [](Graph &graph, const rnn::TimeStepState &,
                                          const rnn::RnnBatchwiseFlags &, std::vector<Tensor> &,
                                          const rnn::RnnSlice &slice, std::vector<Tensor> &, Sequence *,
                                          const DebugNameAndId &) {
            Sequence body;
            body.add(Copy(popops::add(graph, slice.interimIn, 1.0F, body), slice.interimOut));
            return body;
        };
        const rnn::GatherBodyType gather = [&](Graph &graph, const rnn::RnnSlice &slice, unsigned count,
                                               Sequence *, const DebugNameAndId &) {
            Sequence body;
            const Tensor terms = popops::mul(graph, slice.interimIn.flatten(0, 2),
                                             popops::add(graph, slice.inputs[0], 10.0F, body), body);
            popops::addInPlace(graph, products.slice(0, count), terms, body);
            return body;
        };
        OptionFlags options;
        rnn::Rnn(b.graph, params, {}, {}, {}, b.counting({5, 1, 1, 1}, "saved", FLOAT), 1, b.steps, cell,
                 {b.counting({5, 1, 1}, "input", FLOAT)}, gather, 1, 2, options);
        Floats expected = {10, 0}; // steps 3 and 4, then 1 and 2, and then 0 alone
        for (unsigned step = 1; step < length; ++step)
            expected[(step - 1) % 2] += static_cast<float>((step + 1) * (step + 10));
        CHECK(b.after(products) == expected);
    }
}

TEST(a_shift_delays_each_step_and_a_cell_may_throw)
{
    Sequences b;
    const rnn::RnnParams params(FLOAT, 1, 3, {1, 1});
    const Tensor sequence = b.counting({6, 1, 1}, "pairs", FLOAT);
    const Tensor shifted =
        rnn::shiftRnnTensor(b.graph, params, sequence, b.floats({2, 1, 1}, {8, 9}), b.steps, 1);
    OptionFlags options;
    const auto loop = [&](const rnn::StateSequence &kept) {
        rnn::Rnn(b.graph, params, false, {}, kept, {}, nullptr, nullptr, {}, {}, b.steps, rnn::LoopBodyType(),
                 1, options);
    };
    CHECK_THROWS(std::bad_function_call, "", loop({}));
    CHECK_THROWS(poputil::poplibs_error, "no state 1 among 0", loop({sequence, 1}));
    CHECK(b.after(shifted) == Floats{8, 9, 0, 1, 2, 3});
}

TEST(an_lstm_has_one_meaning_in_any_order_and_mode)
{
    Sequences b;
    lstm::LstmParams plain(FLOAT, 2, 3, {4, 5}), other = plain;
    other.cellOrder = {BASIC_LSTM_CELL_OUTPUT_GATE, BASIC_LSTM_CELL_FORGET_GATE, BASIC_LSTM_CELL_INPUT_GATE,
                       BASIC_LSTM_CELL_CANDIDATE};
    other.outputFullSequence = false;
    const auto rolled = [](const Tensor &gates) { return concat(gates.slice(3, 4), gates.slice(0, 3)); };
    const lstm::LstmWeights weights = lstm::createWeights(b.graph, plain, "weights");
    const lstm::LstmWeights same = {rolled(b.filled(weights.inputWeights)),
                                    rolled(b.filled(weights.outputWeights)),
                                    rolled(b.filled(weights.biases))};
    const lstm::LstmState initial = {b.any({2, 5}), b.any({2, 5})}, atFinal = {b.any({2, 5}), b.any({2, 5})};
    const Tensor input = b.any({3, 2, 4}), atLast = b.any({2, 5});
    const OptionFlags recomputing = {{"recomputationMode", "cellAndTanh"}};

    Tensor saved, fewer, atInput, otherAtInput;
    const Tensor outputs = lstm::lstmFwd(b.graph, plain, initial, input, weights, &saved, b.steps).first;
    const Tensor last =
        lstm::lstmFwd(b.graph, other, initial, input, same, &fewer, b.steps, {}, recomputing).first;
    CHECK(saved.shape() == Shape{3, 6, 2, 5} && b.agree(saved[0][5], initial.cellState));
    CHECK(b.agree(last, outputs[2]) && b.agree(fewer, concat(saved.slice(0, 4, 1), outputs.expand({1}), 1)));

    lstm::LstmWeights at, otherAt;
    lstm::lstmBwdWithWU(b.graph, plain, b.steps, initial, saved, weights, input, outputs,
                        concat(b.zeros({2, 2, 5}, "none", FLOAT), atLast.expand({0})), &atFinal, &atInput,
                        at);
    lstm::lstmBwdWithWU(b.graph, other, b.steps, initial, fewer, same, input, last, atLast, &atFinal,
                        &otherAtInput, otherAt, {}, recomputing);
    CHECK(b.agree(atInput, otherAtInput) && b.agree(rolled(at.outputWeights), otherAt.outputWeights));

    CHECK_THROWS(invalid_option, "speed", lstm::createInput(b.graph, plain, "", {{"speed", "1"}}));
    CHECK_THROWS(poputil::poplibs_error, "from 1 to 1",
                 lstm::createInput(b.graph, plain, "", {{"numShards", "2"}}));
    other.cellOrder[0] = BASIC_LSTM_CELL_CANDIDATE;
    CHECK_THROWS(poputil::poplibs_error, "cellOrder", lstm::createWeights(b.graph, other, ""));
    CHECK(lstm::getBasicLstmCellFwdFlops(plain) == 30 * (2 * 4 * 9 + 4));
}

TEST(full_attention_makes_a_gru_give_its_candidates)
{
    Sequences b;
    gru::GruParams params(FLOAT, 2, 3, {4, 5});
    params.resetAfter = true;
    params.outputFullSequence = false;
    const gru::GruWeights weights = {b.any({3, 4, 5}), b.any({3, 5, 5}), b.any({3, 2, 5})};
    const Tensor attention = gru::createAttention(b.graph, params, "attention");
    b.graph.setInitialValue(attention, ArrayRef<float>(Floats{0, 1, 0, 0, 1, 0}));
    Tensor saved;
    const Tensor last =
        gru::auGruFwd(b.graph, params, b.any({2, 5}), b.any({3, 2, 4}), weights, &saved, attention, b.steps);
    CHECK(saved.shape() == Shape{3, 5, 2, 5} && b.agree(saved[2][3], last));
    CHECK(b.agree(saved[1][3], saved[1][2]) && !b.agree(saved[0][3], saved[0][2]));
}

TEST(a_plain_layer_goes_back_at_once_as_it_does_by_steps)
{
    Sequences b;
    const NonLinearityType tanh = NonLinearityType::TANH;
    const Tensor input = b.any({3, 2, 4}), initial = b.any({2, 5}), biases = b.any({5});
    const Tensor weights = b.any({4, 5}), feedback = b.any({5, 5}), atOutputs = b.any({2, 3, 5});
    const Tensor outputs = rnn::rnnFwdSequence(b.graph, b.steps, initial, nullptr, biases, weights, feedback,
                                               input, tanh, FLOAT, false);
    const Tensor weighted = rnn::forwardWeightInput(b.graph, input, weights, b.steps);
    CHECK(b.agree(outputs, rnn::forwardIterate(b.graph, weighted, initial, feedback, biases, b.steps, tanh)));

    const auto at = rnn::rnnBwdSequence(b.graph, true, false, b.steps, initial, outputs, biases, weights,
                                        feedback, atOutputs, input, tanh, FLOAT);
    Tensor state = rnn::createBwdState(b.graph, FLOAT, 2, 5, b.steps), atInput;
    Tensor atWeights = b.zeros({4, 5}, "w", FLOAT), atFeedback = b.zeros({5, 5}, "f", FLOAT),
           atBiases = b.zeros({5}, "b", FLOAT);
    for (std::size_t step = 3; step-- > 0;) {
        std::tie(atInput, state) = rnn::backwardGradientStep(b.graph, atOutputs.dimRoll(1)[step], state,
                                                             outputs[step], weights, feedback, b.steps, tanh);
        rnn::paramDeltaUpdate(b.graph, state, input[step], step > 0 ? outputs[step - 1] : initial, atWeights,
                              atFeedback, atBiases, b.steps);
    }
    CHECK(b.agree(std::get<0>(at)[0], atInput) && b.agree(std::get<1>(at), atWeights));
    CHECK(b.agree(std::get<2>(at), atFeedback) && b.agree(std::get<3>(at), atBiases));
}

TEST(ctc_takes_losses_near_the_greatest_half_as_infinite)
{
    Sequences b;
    const ctc::Plan plan = ctc::plan(b.graph, FLOAT, FLOAT, 3, 1, 1, 2);
    const Tensor scores = b.floats({1, 3, 2}, {-65504, 0, -60000, 0, -1, 0}), ones = b.lengths({1, 1, 1});
    const auto loss = [&](const OptionFlags &options) {
        return b.after(ctc::calcCTCLossLogProbabilities(b.graph, FLOAT, scores,
                                                        b.zeros({3, 1}, "labels", UNSIGNED_INT), ones, ones,
                                                        b.steps, 1, plan, {}, options));
    };
    CHECK(loss({}) == Floats{65504, 60000, 1});
    CHECK(loss({{"zeroInfinity", "true"}}) == Floats{0, 60000, 1});
    CHECK(loss({{"zeroInfinity", "true"}, {"zeroInfinityRelTolerance", "0.5"}}) == Floats{0, 0, 1});
}

TEST(ctc_writes_the_least_half_for_the_impossible)
{
    Sequences b;
    const ctc::Plan plan = ctc::plan(b.graph, FLOAT, FLOAT, 2, 1, 2, 2),
                    search = ctc_infer::plan(b.graph, FLOAT, 2, 1, 2, 3);
    const Tensor logits = b.zeros({1, 2, 2}, "logits", FLOAT), steps = b.lengths({1, 1});
    const auto loss = [&](const ctc::Plan &by, const OptionFlags &options) {
        return b.after(ctc::calcCTCLossLogits(b.graph, FLOAT, logits, b.zeros({2, 2}, "labels", UNSIGNED_INT),
                                              steps, b.lengths({1, 2}), b.steps, 1, by, {}, options));
    };
    CHECK(loss(plan, {}) == Floats{std::log(2.0F), 65504});
    CHECK(loss(plan, {{"zeroInfinity", "true"}}) == Floats{std::log(2.0F), 0});
    const auto paths = ctc_infer::beamSearchDecoderLogits(b.graph, logits, steps, b.steps, 1, 3, 3, search);
    CHECK(b.after(std::get<0>(paths)[0]) == Floats{-std::log(2.0F), -std::log(2.0F), -65504});

    CHECK(plan != search && plan == ctc::Plan(plan));
    CHECK_THROWS(poputil::poplibs_error, "popnn::ctc::plan", loss(search, {}));
    const auto planWith = [&](const char *key, const char *value) {
        ctc::plan(b.graph, FLOAT, FLOAT, 2, 1, 2, 2, {{key, value}});
    };
    planWith("planConstraints", R"({"parallel": {"time": 2, "sliceIntoOutput": 1}, "serial": {}})");
    CHECK_THROWS(poputil::poplibs_error, "batch", planWith("planConstraints", R"({"serial": {"batch": 0}})"));
    CHECK_THROWS(poputil::poplibs_error, "'serial'", planWith("planConstraints", R"({"tiles": 2})"));
    CHECK_THROWS(poputil::poplibs_error, "10 bytes", planWith("availableMemoryProportion", "0"));
}

TEST(a_sequence_with_its_batch_first_is_warned_of)
{
    Sequences b;
    const lstm::LstmParams params(FLOAT, 3, 2, {4, 5});
    const lstm::LstmState initial = lstm::createInitialState(b.graph, params, "initial");
    const lstm::LstmWeights weights = lstm::createWeights(b.graph, params, "weights");
    const auto warning = [&](const Shape &shape) {
        FILE *caught = std::tmpfile();
        const int usual = dup(STDERR_FILENO);
        dup2(fileno(caught), STDERR_FILENO);
        lstm::lstmFwd(b.graph, params, initial, b.any(shape), weights, nullptr, b.steps);
        dup2(usual, STDERR_FILENO);
        close(usual);
        char text[512] = "";
        CHECK(pread(fileno(caught), text, sizeof text - 1, 0) >= 0);
        std::fclose(caught);
        return std::string(text);
    };
    CHECK(warning({2, 3, 4}).empty() && warning({6, 4}).empty());
    CHECK(warning({3, 2, 4}).find("here {2, 3, 4}, but was given {3, 2, 4}") != std::string::npos);
}
