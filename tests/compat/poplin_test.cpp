// poplin's gradients, parameters and solvers: that each argument reaches its place. tests/ops checks the
// arithmetic.
#include "harness.hpp"

#include <poplin/Cholesky.hpp>
#include <poplin/ConvPreplan.hpp>
#include <poplin/ConvUtil.hpp>
#include <poplin/FullyConnected.hpp>
#include <poplin/MeshGrid.hpp>
#include <poplin/MultiConvolution.hpp>
#include <poplin/TriangularSolve.hpp>
#include <poplin/experimental/LuFactorization.hpp>
#include <poplin/experimental/QRFactorization.hpp>

namespace {

struct Algebra : Bench {
    bool leaves(const Tensor &tensor, const Floats &expected)
    {
        return leavesNear(steps, tensor, expected, 1e-5F);
    }

    Sequence steps;
};

// Two taps over five entries, at the first and the third.
poplin::ConvParams everyOther()
{
    poplin::ConvParams params(FLOAT, 1, {5}, {2}, 1, 1, 1);
    params.outputTransform.stride = {2};
    return params;
}

} // namespace

TEST(convolution_parameters_are_read_compared_and_printed)
{
    poplin::ConvParams read;
    std::istringstream(
        R"({"dataType": "float", "batchSize": 1, "numConvGroups": 1, "inputChannelsPerConvGroup": 1,
                           "outputChannelsPerConvGroup": 1, "inputFieldShape": [5], "kernelShape": [2],
                           "outputTransform": {"stride": [2]}})") >>
        read;
    const std::hash<poplin::ConvParams> hash;
    CHECK(read == everyOther() && hash(read) == hash(everyOther()));

    const poplin::ConvParams canonical = read.canonicalize();
    CHECK(canonical.inputTransform.truncationUpper[0] == 1 &&
          canonical.outputTransform.truncationUpper[0] == 0);
    CHECK(read < canonical && hash(read) != hash(canonical));
    std::ostringstream printed;
    printed << read;
    CHECK(printed.str().find("stride                     {2}\n") != std::string::npos);
    CHECK_THROWS(poputil::poplibs_error, "kernelShape",
                 std::istringstream(R"({"inputFieldShape": [5, 5]})") >> read);
}

TEST(convolution_ranges_and_counts)
{
    using Range = std::pair<unsigned, unsigned>;
    const poplin::ConvParams params = everyOther();
    CHECK(poplin::getInputIndex(0, 1, 1, params) == 3 && poplin::getKernelIndex(0, 1, 4, params) == ~0U);
    CHECK(poplin::getInputRange(0, {0, 2}, 1, params) == Range(1, 4));
    CHECK(poplin::getOutputRangeForInputRange(0, {0, 2}, {2, 5}, params) == Range(1, 2));
    CHECK(poplin::getKernelRange(0, {0, 2}, 3, params) == Range(1, 2));
    CHECK(poplin::getFwdFlops(params) == 8 && poplin::getWuPerfectCycleCount(Bench().graph, params) == 0.5);
    CHECK(poplin::getWeightUpdateParams(params).kernelTransform.dilation[0] == 2);
}

TEST(multi_convolutions_train)
{
    namespace multi = poplin::multiconv;
    Algebra t;
    const poplin::ConvParams params = everyOther();
    const Tensor x = t.floats({1, 1, 5}, {1, 2, 3, 4, 5}), w = t.floats({1, 1, 1, 2}, {1, 10}),
                 deltas = t.floats({1, 1, 2}, {1, -2}), bias = t.floats({1}, {7});
    CHECK(t.leaves(multi::convolution(t.graph, {{x, w, params, {}}}, false, t.steps)[0], {21, 43}));
    CHECK(t.leaves(
        multi::convolution(t.graph, {{deltas, w, poplin::getGradientParams(params), {}}}, true, t.steps)[0],
        {1, 10, -2, -20, 0}));
    CHECK(t.leaves(multi::calculateWeightDeltas(t.graph, {{deltas, x, params, {}}}, t.steps)[0], {-5, -6}));
    poplin::convolutionWeightUpdate(t.graph, deltas, w, x, params, t.floats({}, {2}), t.steps);
    poplin::convolutionBiasUpdate(t.graph, deltas, bias, 3.0F, {}, t.steps);
    CHECK(t.leaves(w, {-9, -2}) && t.leaves(bias, {4}));
    CHECK_THROWS(poputil::poplibs_error, "0 and 1 differ",
                 multi::convolution(
                     t.graph,
                     {{x, w, params, {}}, {x, w, params, {{"insertTransformsCycleCountProgs", "true"}}}},
                     false, t.steps));
    CHECK_THROWS(invalid_option, "planType",
                 multi::createInput(t.graph, {{params, {}, "x"}}, 0, {{"planType", "both"}}));
}

TEST(factors_and_solves)
{
    Algebra t;
    const Tensor a = t.floats({2, 2}, {4, 2, 2, 10}), b = t.floats({1, 2}, {8, 24});
    CHECK(t.leaves(poplin::cholesky(t.graph, a, false, t.steps), {2, 1, 0, 3}));
    CHECK(t.leaves(poplin::triangularSolve(t.graph, a, b, false, false, false, t.steps), {2, 2}));
    CHECK(t.leaves(poplin::triangularMask(t.graph, a, true, true, t.steps), {1, 0, 2, 1}));
    const auto lu = poplin::experimental::LUFactorization(t.graph, t.floats({2, 2}, {1, 2, 3, 4}), t.steps);
    CHECK(t.leaves(lu.first, {1, 0, 3, 1}) && t.leaves(lu.second, {1, 2, 0, -2}));

    const Tensor r = t.floats({2, 1}, {3, 4}), q = t.floats({2, 2}, {1, 0, 0, 1});
    poplin::experimental::QRFactorization(t.graph, r, q, t.steps);
    CHECK(t.leaves(r, {-5, 0}) && t.leaves(q, {-0.6F, -0.8F, -0.8F, 0.6F}));
    CHECK_THROWS(poputil::poplibs_error, "{..., n, n}", poplin::cholesky(t.graph, b, true, t.steps));
}

TEST(grids_and_planning_ahead)
{
    Algebra t;
    const std::vector<Tensor> grids =
        poplin::meshgrid2d(t.graph, poplin::linspace(t.graph, FLOAT, -1, 1, 3), t.floats({2}, {5, 6}));
    CHECK(t.leaves(grids[0], {-1, 0, 1, -1, 0, 1}) && t.leaves(grids[1], {5, 5, 5, 6, 6, 6}));

    const auto passes = poplin::fc::getMatMulPrePlanParameters({1, 2, 3, 4}, {}, HALF, false);
    CHECK(passes[2].first.aShape == Shape{1, 3, 2} && passes[2].first.bShape == Shape{1, 2, 4});
    std::set<poplin::MatMulPlanParams> products;
    for (const auto &pass : passes)
        products.emplace(&t.graph.getTarget(), pass.first, &pass.second);
    poplin::PlanningCache cache;
    poplin::preplan({}, products, cache);
    poplin::preplan({}, products, cache);
    CHECK(cache.size() == 3);
}

TEST(products_of_integers)
{
    Algebra t;
    const Tensor a = t.counting({2, 2}), product = poplin::matMul(t.graph, a, a, t.steps);
    poplin::matMulAcc(t.graph, product, -2.0F, a, a.transpose(), t.steps);
    CHECK(t.valuesAfter(t.steps, product) == Ints{0, -3, 0, -15});
}
