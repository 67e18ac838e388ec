// poplin, popnn and poprand: that each argument reaches its place, and the rules that are PopLibs' own.
// tests/ops checks the arithmetic.
#include "harness.hpp"

#include <poplar/RandomSeed.hpp>
#include <poplin/Convolution.hpp>
#include <poplin/MatMul.hpp>
#include <popnn/LogSoftmax.hpp>
#include <popnn/Loss.hpp>
#include <popnn/NonLinearity.hpp>
#include <popnn/NonLinearityDefUtil.hpp>
#include <popops/Cast.hpp>
#include <poprand/RandomGen.hpp>

#include <cmath>

namespace {

struct Network : Bench {
    using Bench::Bench;

    Tensor labels(const Ints &initial)
    {
        Tensor tensor = zeros({initial.size()}, "labels");
        graph.setInitialValue(tensor, ArrayRef<int>(initial));
        return tensor;
    }

    Tensor halves(const Shape &shape, const Floats &initial)
    {
        return popops::cast(graph, floats(shape, initial), HALF, steps);
    }

    Tensor floats(const Shape &shape, const Floats &initial)
    {
        Tensor tensor = zeros(shape, "floats", FLOAT);
        graph.setInitialValue(tensor, ArrayRef<float>(initial));
        return tensor;
    }

    bool leaves(const Tensor &tensor, const Floats &expected)
    {
        const Tensor widened = popops::cast(graph, tensor, FLOAT, steps);
        const Floats found = valuesAfter<float>(steps, widened);
        return found.size() == expected.size() &&
               std::equal(found.begin(), found.end(), expected.begin(), [](float a, float b) {
                   return std::isnan(b) ? std::isnan(a) : a == b || std::abs(a - b) < 1e-5F;
               });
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
    CHECK(n.leaves(poprand::dropout(n.graph, &seed, 0, like, like, 1, 2, n.steps), {1, 2, 3, 4}));
}

TEST(half_partials_round_the_running_sum)
{
    // 2048 and then a 1 in each of four further groups of 16. A half cannot hold 2049.
    Floats terms(80);
    terms[0] = 2048;
    terms[16] = terms[32] = terms[48] = terms[64] = 1;
    Network n;
    const Tensor a = n.halves({1, 80}, terms).broadcast(40, 0),
                 b = n.halves({80, 1}, Floats(80, 1)).broadcast(500, 1);
    const OptionFlags halves = {{"partialsType", "half"}};
    CHECK(n.leaves(poplin::matMul(n.graph, a, b, n.steps), Floats(20000, 2052)));
    CHECK(n.leaves(poplin::matMul(n.graph, a, b, n.steps, "", halves), Floats(20000, 2048)));
    CHECK(n.leaves(poplin::matMul(n.graph, a, b, n.steps, FLOAT, "", halves), Floats(20000, 2052)));

    const poplin::ConvParams params(HALF, 1, {1}, {1}, 80, 1, 1);
    const Tensor image = a[0].reshape({1, 80, 1}), weights = b.slice(0, 1, 1).reshape({1, 1, 80, 1});
    CHECK(n.leaves(poplin::convolution(n.graph, image, weights, params, false, n.steps), {2052}));
    CHECK(n.leaves(poplin::convolution(n.graph, image, weights, params, false, n.steps, "", halves), {2048}));
}

TEST(a_product_is_finished_before_it_is_accumulated)
{
    Network n;
    const Tensor sum = n.halves({1, 1}, {1}), wide = n.floats({1, 1}, {1});
    poplin::matMulAcc(n.graph, sum, 1, n.halves({1, 2}, {2048, 1}), n.halves({2, 1}, {1, 1}), n.steps);
    CHECK(n.leaves(sum, {2048}));
    poplin::matMulAcc(n.graph, wide, 0, n.floats({1, 600}, Floats(600, NAN)), n.zeros({600, 1}, "", FLOAT),
                      n.steps);
    CHECK(n.leaves(wide, {NAN}));
}

TEST(options_of_products_are_checked)
{
    Network n;
    const Tensor a = n.floats({1, 1}, {1});
    const poplin::ConvParams params(FLOAT, 1, {1}, {1}, 1, 1, 1);
    CHECK_THROWS(invalid_option, "partialType",
                 poplin::matMul(n.graph, a, a, n.steps, "", {{"partialType", "half"}}));
    CHECK_THROWS(invalid_option, "'pass'",
                 poplin::matMulAcc(n.graph, a, 1, a, a, n.steps, "", {{"pass", "NONE"}}));
    CHECK_THROWS(invalid_option, "int",
                 poplin::createMatMulInputRHS(n.graph, FLOAT, {1, 1}, {1, 1}, "", {{"partialsType", "int"}}));
    CHECK_THROWS(invalid_option, "gatherOutput",
                 poplin::createWeights(n.graph, params, "", {{"gatherOutput", "true"}}));
    poplin::createInput(n.graph, params, "", {{"pass", "TRAINING_WU"}, {"enableAmpHalfEnginesPlan", "true"}});

    const OptionFlags backward = {{"inputRHSIsPreArranged", "true"}, {"fullyConnectedPass", "TRAINING_BWD"}};
    CHECK(poplin::preArrangeMatMulInputRHS(n.graph, {1, 1}, a, n.steps) == a);
    CHECK(!poplin::preArrangeMatMulInputRHS(n.graph, {1, 1}, a, n.steps, "", backward).intersectsWith(a));
}

TEST(convolution_at_the_edges_of_its_params)
{
    Network n;
    poplin::ConvParams params(FLOAT, 1, {1, 2}, {1, 1}, 1, 1, 1);
    params.outputTransform.paddingLower = {0, 1};
    params.outputTransform.paddingUpper = {1, 0};
    const Tensor flat = n.zeros({6}, "flat", FLOAT);
    poplin::convolutionWithOutput(n.graph, n.floats({1, 1, 1, 2}, {1, -1}),
                                  n.floats({1, 1, 1, 1}, {INFINITY}), flat, params, false, n.steps);
    CHECK(n.leaves(flat, {0, INFINITY, -INFINITY, 0, 0, 0}));

    params.kernelShape = {1, 3};
    CHECK_THROWS(poputil::poplibs_error, "3 entries", params.validate());
    params.kernelShape = {1, 1};
    params.outputTransform.stride = {1, 0};
    CHECK_THROWS(poputil::poplibs_error, "stride 0", poplin::createConvOutput(n.graph, params));
}

TEST(nans_in_activations_and_extremes)
{
    Network n;
    const Tensor x = n.floats({2, 3}, {NAN, 1, 2, -1, NAN, 2});
    CHECK(n.leaves(popnn::relu(n.graph, x, n.steps), {0, 1, 2, 0, 0, 2}));
    const auto most = popnn::maxAndArgMax(n.graph, x, n.steps);
    CHECK(n.leaves(most.first, {NAN, 2}) && n.leaves(most.second, {0, 2}));
    CHECK(n.leaves(popnn::argMin(n.graph, x, n.steps), {0, 0}));
    CHECK(n.leaves(popnn::nonLinearityInputGradient(n.graph, popnn::NonLinearityType::GELU,
                                                    n.floats({1, 1}, {2}), n.floats({1}, {1}), n.steps),
                   {1.0860993F}));
}

TEST(labels_that_are_no_class)
{
    Network n;
    const Tensor scores = n.floats({3, 2}, {0.25, 0.75, 0.5, 0.5, 1, -1}), labels = n.labels({7, -1, 0});
    // The call maps its results.
    const Tensor loss = n.graph.addVariable(FLOAT, {3}), deltas = n.graph.addVariable(FLOAT, {3, 2});
    const Tensor correct = n.zeros({}, "correct", UNSIGNED_INT), one = n.floats({}, {1});
    n.steps.add(popnn::calcLoss(n.graph, scores, labels, loss, deltas, correct, popnn::CROSS_ENTROPY_LOSS));
    CHECK(n.leaves(loss, {0, 0, NAN}) && n.leaves(deltas, {0.25, 0.75, 0, 0, 0, -1}) &&
          n.leaves(correct, {1}));

    n.steps.add(popnn::calcLoss(n.graph, scores, labels, loss, deltas, popnn::SUM_SQUARED_LOSS));
    CHECK(n.leaves(loss, {0.3125, 0.25, 0.5}) && n.leaves(deltas, {0.25, 0.75, 0.5, 0.5, 0, -1}));

    n.steps.add(popnn::calcLoss(n.graph, scores.slice(1, 2), labels.slice(1, 2), loss.slice(0, 1),
                                deltas.slice(0, 1), popnn::CROSS_ENTROPY_LOSS));
    CHECK(n.leaves(loss[0], {0}) && n.leaves(deltas[0], {0.5, 0.5}));
    CHECK_THROWS(poputil::poplibs_error, "only cross entropy",
                 popnn::calcLoss(n.graph, scores, labels, loss, deltas, one, one, popnn::SUM_SQUARED_LOSS));
}

TEST(activations_have_three_names)
{
    std::istringstream in("softmax_scaled");
    auto type = popnn::NonLinearityType::RELU;
    in >> type;
    CHECK(popnn::asString(type) == std::string("softmax (scaled, stable)"));
    enum Plain { SECOND = 1 };
    CHECK(poputil::templateVertex("V", popnn::NonLinearityType::GELU_ERF, static_cast<unsigned char>(65),
                                  SECOND, "x", HALF,
                                  false) == "V<popnn::NonLinearityType::GELU_ERF,65,1,x,half,false>");
}

TEST(each_virtual_graph_has_its_own_seed)
{
    Network n(4, 2);
    Graph left = n.graph.createVirtualGraph(0, 4), right = n.graph.createVirtualGraph({7, 4, 5});
    const Tensor seed = n.counting({2}, "seed", UNSIGNED_INT);
    auto draw = [&](Graph &graph, const Tensor *from = nullptr, unsigned modifier = 0) {
        const Tensor like = graph.addVariable(INT, {4}, VariableMappingMethod::LINEAR);
        const Tensor drawn = poprand::uniform(graph, from, modifier, like, INT, 0, 1e9, n.steps);
        return n.valuesAfter(n.steps, drawn);
    };
    CHECK(draw(left) != draw(right));
    const Ints fifth = draw(left, &seed, 5), sixth = draw(left, &seed, 6);
    poprand::setSeed(left, seed, 5, n.steps);
    poprand::setSeed(right, seed, 6, n.steps);
    const Tensor saved = getHwSeeds(right, n.steps);
    CHECK(saved.shape() == Shape{3, 6, 4});
    CHECK(draw(left) == fifth && draw(right) == sixth);
    const Ints next = draw(right);
    CHECK(next != sixth && next != fifth);
    setHwSeeds(right, saved, n.steps);
    CHECK(draw(right) == sixth && draw(left) != fifth);

    poprand::setSeed(n.graph, seed, 5, n.steps);
    CHECK(draw(right) != fifth && draw(n.graph) == fifth);
}

TEST(distributions_at_the_edges_of_their_parameters)
{
    Network n;
    const Tensor like = n.zeros({200}), many = n.zeros({400000});
    auto drawn = [&](const Tensor &tensor) {
        const Ints values = n.valuesAfter(n.steps, tensor);
        return std::set<int>(values.begin(), values.end());
    };
    CHECK(drawn(poprand::uniform(n.graph, nullptr, 0, like, INT, 0.5, 2.5, n.steps)) ==
          std::set<int>{0, 1, 2});
    CHECK(drawn(poprand::logUniform(n.graph, nullptr, 0, like, INT, 1, 4, n.steps)) ==
          std::set<int>{1, 2, 3});
    CHECK(drawn(poprand::bernoulli(n.graph, nullptr, 0, many, INT, 1.5e-5, n.steps)) == std::set<int>{0});
    CHECK(drawn(poprand::bernoulli(n.graph, nullptr, 0, like, INT, 1.5, n.steps)) == std::set<int>{1});
    CHECK(drawn(popops::cast(n.graph, poprand::uniform(n.graph, nullptr, 0, like, FLOAT, 3, 1, n.steps), INT,
                             n.steps)) == std::set<int>{1, 2});
    CHECK(n.leaves(poprand::truncatedNormal(n.graph, nullptr, 0, like, FLOAT, 3, 1, 0, n.steps),
                   Floats(200, 3)));
    CHECK(n.leaves(poprand::normal(n.graph, nullptr, 0, like, FLOAT, 3, -1e-7, n.steps), Floats(200, 3)));
}

TEST(dropout_multiplies_by_its_mask)
{
    Network n;
    const Tensor odd = n.floats({3}, {1, INFINITY, NAN}), like = n.zeros({200}),
                 seed = n.counting({2}, "seed", UNSIGNED_INT);
    CHECK(n.leaves(poprand::dropout(n.graph, &seed, 0, odd, odd, 0, 2, n.steps), {0, NAN, NAN}));
    CHECK_THROWS(poputil::poplibs_error, "shapes",
                 poprand::dropout(n.graph, &seed, 0, odd, odd[0], 0, 2, n.steps));

    // The scale is rounded to a half, 1 + 1/1024, before it multiplies 1536.
    const Tensor mask = poprand::bernoulli(n.graph, &seed, 0, like, FLOAT, 0.5, n.steps);
    Floats expected = n.valuesAfter<float>(n.steps, mask);
    for (float &value : expected)
        value *= 1538;
    CHECK(
        n.leaves(poprand::shapedDropout(n.graph, &seed, 0, n.halves({}, {1536}), like, 0.5, 1.0006, n.steps),
                 expected));
}
