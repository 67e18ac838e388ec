// poplin, popnn and poprand: that each argument reaches its place. tests/ops checks the arithmetic.
#include "harness.hpp"

#include <poplin/Convolution.hpp>
#include <poplin/MatMul.hpp>
#include <popnn/LogSoftmax.hpp>
#include <popnn/Loss.hpp>
#include <popnn/NonLinearity.hpp>
#include <poprand/RandomGen.hpp>

#include <cmath>

namespace {

struct Network : Bench {
    Tensor floats(const Shape &shape, const Floats &initial)
    {
        Tensor tensor = zeros(shape, "floats", FLOAT);
        graph.setInitialValue(tensor, ArrayRef<float>(initial));
        return tensor;
    }

    bool leaves(const Tensor &tensor, const Floats &expected)
    {
        const Floats found = valuesAfter<float>(steps, tensor);
        return found.size() == expected.size() &&
               std::equal(found.begin(), found.end(), expected.begin(),
                          [](float a, float b) { return std::abs(a - b) < 1e-5F; });
    }

    Sequence steps;
};

} // namespace

TEST(products_accumulate_and_group)
{
    Network n;
    poplin::matmul::PlanningCache cache;
    Tensor a = poplin::createMatMulInputLHS(n.graph, FLOAT, {2, 3}, {3, 1}, "a", {}, &cache);
    Tensor b = poplin::createMatMulInputRHS(n.graph, FLOAT, FLOAT, {2, 3}, {3, 1}, "b");
    n.steps.add(Copy(n.counting({2, 3}, "", FLOAT), a));
    n.steps.add(Copy(n.floats({3}, {1, 10, 100}), b));
    Tensor c = poplin::matMul(n.graph, a, b, n.steps, "c", {{"partialsType", "half"}}, &cache);
    CHECK(n.leaves(c, {210, 543}));
    poplin::matMulAcc(n.graph, c, 2, a, b, n.steps);
    poplin::matMulGroupedAcc(n.graph, c.expand({0}), n.floats({}, {-1}), a.expand({0}), b.expand({0}),
                             n.steps);
    CHECK(n.leaves(c, {420, 1086}));

    Tensor rows = a.expand({1});
    CHECK(n.leaves(poplin::matMulGrouped(n.graph, rows, poplin::transposeGroupedMatrix(rows), n.steps, FLOAT),
                   {5, 50}));
    CHECK(poplin::matMul(n.graph, a, b, n.steps, HALF).elementType() == HALF);
    CHECK(poplin::createMatMulOutput(n.graph, FLOAT, {2, 3}, {3, 1}, "out").shape() == Shape{2, 1});
    CHECK_THROWS(poputil::poplibs_error, "matmul of 'b'", poplin::matMul(n.graph, b, a, n.steps));
}

TEST(convolution_takes_its_transforms_from_the_params)
{
    Network n;
    poplin::ConvParams params(FLOAT, 1, {5}, {2}, 1, 1, 1);
    params.inputTransform.paddingLower = {1};
    params.kernelTransform.dilation = {2};
    params.outputTransform.stride = {2};
    params.outputTransform.paddingUpper = {1};
    CHECK(params.getOutputFieldShape() == Shape{3} && params.getTransformedKernelSize(0) == 3);

    Tensor in = poplin::createInput(n.graph, params), weights = poplin::createWeights(n.graph, params);
    n.steps.add(Copy(n.floats({5}, {1, 2, 3, 4, 5}), in));
    n.steps.add(Copy(n.floats({2}, {1, 10}), weights));
    CHECK(n.leaves(poplin::convolution(n.graph, in, weights, params, false, n.steps), {20, 42, 0}));

    Tensor out = poplin::createConvOutput(n.graph, params);
    poplin::convolutionWithOutput(n.graph, in, weights, out, params, true, n.steps);
    poplin::addBias(n.graph, out, n.floats({1}, {100}), n.steps);
    CHECK(n.leaves(out, {102, 124, 100}));

    CHECK_THROWS(poputil::poplibs_error, "describe {1, 1, 5}",
                 poplin::convolution(n.graph, out, weights, params, false, n.steps));
    params.outputTransform.stride = {};
    CHECK_THROWS(poputil::poplibs_error, "outputTransform lists 0", params.validate());
}

TEST(a_classifier_is_scored)
{
    Network n;
    Tensor logits = n.floats({2, 2}, {0, std::log(3.0F), 1, -1000}),
           labels = n.counting({2}, "labels", UNSIGNED_INT);
    CHECK(n.leaves(popnn::relu(n.graph, logits[1], n.steps), {1, 0}));
    CHECK(n.leaves(popnn::logSoftmax(n.graph, logits[1], n.steps), {0, -1001}));
    ComputeSet set = n.graph.addComputeSet("backward");
    Tensor slopes = popnn::nonLinearityInputGradient(n.graph, popnn::NonLinearityType::RELU, logits[1],
                                                     n.floats({2}, {5, 6}), set);
    n.steps.add(Execute(set));
    CHECK(n.leaves(slopes, {5, 0}));
    float scaling = 0;
    popnn::nonLinearityInPlace(n.graph, popnn::NonLinearityType::SOFTMAX, logits, scaling, n.steps);
    CHECK(scaling == 1 && n.leaves(logits, {0.25, 0.75, 1, 0}));

    auto best = popnn::maxAndArgMax(n.graph, logits, n.steps);
    CHECK(n.leaves(best.first, {0.75, 1}) && n.valuesAfter(n.steps, best.second) == Ints{1, 0});

    Tensor ranks, ranked = popnn::topK(n.graph, logits, ranks, 2, true, n.steps);
    CHECK(n.leaves(ranked, {0.75, 0.25, 1, 0}) && n.valuesAfter(n.steps, ranks) == Ints{1, 0, 0, 1});

    Tensor loss = n.zeros({2}, "loss", FLOAT), deltas = n.zeros({2, 2}, "deltas", FLOAT),
           correct = n.zeros({}, "correct", UNSIGNED_INT);
    n.steps.add(popnn::calcLoss(n.graph, logits, labels.reverse(0), loss, deltas, n.floats({}, {4}),
                                n.floats({}, {1}), correct, popnn::CROSS_ENTROPY_LOSS));
    CHECK(n.leaves(loss, {-std::log(0.75F), 0}) && n.leaves(deltas, {1, -1, 0, 0}));
    CHECK(n.valuesAfter(n.steps, correct) == Ints{2});
}

TEST(random_tensors_follow_their_seed)
{
    Network n;
    Tensor seed = n.counting({2}, "seed", UNSIGNED_INT), like = n.floats({4}, {1, 2, 3, 4});
    auto normals = [&](const Tensor *from, unsigned modifier) {
        Tensor drawn = poprand::normal(n.graph, from, modifier, like, FLOAT, 0, 1, n.steps);
        return n.valuesAfter<float>(n.steps, drawn);
    };
    CHECK(normals(&seed, 1) == normals(&seed, 1) && normals(&seed, 1) != normals(&seed, 2));
    poprand::setSeed(n.graph, seed, 0, n.steps);
    const Floats first = normals(nullptr, 0);
    CHECK(normals(nullptr, 0) != first);
    poprand::setSeed(n.graph, seed, 0, n.steps);
    CHECK(normals(nullptr, 0) == first);

    CHECK(n.leaves(poprand::uniform(n.graph, &seed, 0, like, FLOAT, 7, 7, n.steps), Floats(4, 7)));
    CHECK(n.leaves(poprand::truncatedNormal(n.graph, &seed, 0, like, FLOAT, 3, 1, 1e-6, n.steps),
                   Floats(4, 3)));
    CHECK(n.leaves(poprand::bernoulli(n.graph, &seed, 0, like, FLOAT, 1, n.steps), Floats(4, 1)));
    CHECK(n.leaves(poprand::dropout(n.graph, &seed, 0, like, like, 1, 2, n.steps), {2, 4, 6, 8}));
}
