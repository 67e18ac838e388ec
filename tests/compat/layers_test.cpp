// popnn's norms, pooling, regions and spatial softmax: that each argument reaches its place, and the rules
// that are PopLibs' own. tests/ops checks the arithmetic.
#include "harness.hpp"

#include <gcl/Collectives.hpp>
#include <popnn/BatchNorm.hpp>
#include <popnn/InstanceNorm.hpp>
#include <popnn/LayerNorm.hpp>
#include <popnn/Pooling.hpp>
#include <popnn/SpatialSoftMax.hpp>
#include <popnn/experimental/ROIAlign.hpp>
#include <popops/Cast.hpp>
#include <popops/ElementWise.hpp>

#include <cmath>

namespace {

struct Layers : Bench {
    using Bench::Bench;

    bool holds(const Tensor &tensor, const Floats &expected)
    {
        return leavesNear(steps, tensor, expected, 1e-4F);
    }

    Sequence steps;
};

std::vector<Tensor> sumOverReplicas(Graph &graph, const std::vector<Tensor> &terms, Sequence &steps,
                                    unsigned replicas, const DebugContext &, const OptionFlags &)
{
    CHECK(replicas == 2);
    std::vector<Tensor> sums;
    sums.reserve(terms.size());
    for (const Tensor &term : terms)
        sums.push_back(gcl::allReduceCrossReplica(graph, term, gcl::CollectiveOperator::ADD, steps));
    return sums;
}

} // namespace

TEST(groupsOfANormAreRunsOrInterleaved)
{
    Layers t;
    const Tensor x = t.floats({1, 4}, {1, 3, 5, 11}), gamma = t.floats({4}, {1, 2, 3, 4});
    const auto runs = popnn::gn::groupNormStatistics(t.graph, x, 0, t.steps, 2, false);
    CHECK(t.holds(concat(runs.first, runs.second), {2, 8, 1, 1.F / 3}));
    const OptionFlags strided{{"groupNormStridedChannelGrouping", "true"}};
    const auto mixed =
        popnn::gn::groupNormStatistics(t.graph, x, 0, t.steps, 2, false, true, FLOAT, {}, strided);
    const auto made =
        popnn::gn::groupNormalise(t.graph, x, gamma, x[0], mixed.first, mixed.second, t.steps, {}, strided);
    CHECK(t.holds(concat(made.first, made.second), {0, 1, 8, 15, -1, -1, 1, 1}));
    CHECK(t.holds(popnn::ln::layerNormStatistics(t.graph, x, 13, t.steps, true).second, {1.F / 6}));
    CHECK_THROWS(invalid_option, "grouping",
                 popnn::gn::groupNormStatistics(t.graph, x, 0, t.steps, 2, false, true, FLOAT, {},
                                                {{"grouping", "1"}}));
    CHECK_THROWS(poputil::poplibs_error, "3 equal groups",
                 popnn::gn::groupNormStatistics(t.graph, x, 0, t.steps, 3, false));
}

TEST(aNormsParametersFollowTheirGradients)
{
    Layers t;
    const Tensor x = t.floats({1, 2, 2}, {1, 3, 9, 5}), gradient = t.floats({1, 2, 2}, {1, 2, 3, 5});
    const auto statistics = popnn::in::instanceNormStatistics(t.graph, x, 0, t.steps, false, false);
    const auto deltas = popnn::in::instanceNormParamGradients(t.graph, x, gradient, statistics.first,
                                                              statistics.second, t.steps);
    auto parameters = popnn::createNormParams(t.graph, x);
    t.steps.add(Copy(t.floats({4}, {1, 1, 0, 0}), concat(parameters.first, parameters.second)));
    popnn::in::instanceNormParamUpdate(t.graph, deltas.first, deltas.second, -2.F, parameters.first,
                                       parameters.second, t.steps);
    CHECK(t.holds(concat(parameters.first, parameters.second), {-1, 5, -6, -16}));
}

// The replicas hold {0, 2} and {6, 8}, whose variance is 10.
TEST(aBatchNormSpansReplicas)
{
    Layers t(4, 2, 2);
    const Tensor index = t.graph.addReplicationIndexConstant();
    t.graph.setTileMapping(index, 0);
    using namespace popops::expr;
    const Tensor x =
        popops::map(t.graph, _1 + Cast(_2, FLOAT) * 6, {t.floats({2, 1}, {0, 2}), index}, t.steps);
    const auto statistics =
        popnn::bn::distributedBatchNormStatistics(t.graph, x, 6, t.steps, false, sumOverReplicas, 4);
    CHECK(t.holds(concat(statistics.first, statistics.second), {4, 0.25F, 4, 0.25F}));
    const Tensor back = popnn::bn::distributedBatchNormGradients(
        t.graph, x, x, statistics.first, statistics.second, t.floats({1}, {2}), t.steps, sumOverReplicas, 4);
    CHECK(t.holds(back, {-0.75F, -0.375F, 0.375F, 0.75F}));

    CHECK_THROWS(
        poputil::poplibs_error, "multiple",
        popnn::bn::distributedBatchNormStatistics(t.graph, x, 6, t.steps, false, sumOverReplicas, 5));
    const poplin::DistributedNormReduceCallback refuses =
        [](Graph &, const std::vector<Tensor> &, Sequence &, unsigned, const DebugContext &,
           const OptionFlags &) -> std::vector<Tensor> { throw std::domain_error("refused"); };
    CHECK_THROWS(std::domain_error, "refused",
                 popnn::bn::distributedBatchNormStatistics(t.graph, x, 6, t.steps, false, refuses, 4));
}

TEST(poolingHasBothGradients)
{
    using namespace popnn::pooling;
    Layers t;
    PoolParams params(popnn::PoolingType::MAX, {4}, {2}, {2}, {1}, {-1}, 1, 1, FLOAT);
    const Tensor x = t.floats({1, 1, 4}, {-1, 3, 3, 9}), gradient = t.floats({1, 1, 2}, {2, 8});
    const Tensor y = pool(t.graph, params, x, t.steps, "pool", {{"optimizeForSpeed", "true"}});
    CHECK(params.getOutputFieldShape() == Shape{2} && getFwdFlops(params) == 3 && t.holds(y, {-1, 3}));
    CHECK(t.holds(poolInputGradient(t.graph, params, x, y, gradient, false, t.steps), {2, 8, 8, 0}));
    CHECK(t.holds(poolInputGradient(t.graph, params, x, y, gradient, true, t.steps), {2, 4, 4, 0}));
    CHECK_THROWS(poputil::poplibs_error, "needs its input",
                 poolInputGradient(t.graph, params, 1, gradient, t.steps));
    params.poolingType = popnn::PoolingType::AVG;
    CHECK(t.holds(poolInputGradient(t.graph, params, 1, gradient, t.steps), {2, 4, 4, 0}));
    CHECK_THROWS(invalid_option, "speed", pool(t.graph, params, x, t.steps, {}, {{"speed", "true"}}));
    CHECK_THROWS(poputil::poplibs_error, "{1,1,4}", pool(t.graph, params, y, t.steps));
}

TEST(regionsAndSpatialSoftmaxTakeTheirParameters)
{
    using namespace popnn::experimental;
    Layers t;
    const Tensor image = t.floats({1, 1, 2, 2}, {0, 4, 8, 12}), boxes = t.floats({1, 4}, {0, 0, 2, 2}),
                 samples = t.zeros({1});
    const roiAlignParams params(1, 1, 2, false, 0.5F);
    const Tensor bins = roiAlignFwd(t.graph, t.steps, image, boxes, samples, params);
    CHECK(t.holds(bins, {5, 7}));
    CHECK(t.holds(roiAlignInputGradient(t.graph, t.steps, image, boxes, samples, bins, params),
                  {2.75F, 3.25F, 2.75F, 3.25F}));

    // The weights are 1, 3, 1 and 5 tenths.
    const auto found = popnn::spatialSoftMax2D(t.graph, t.steps,
                                               t.floats({1, 2, 2}, {0, std::log(9.F), 0, std::log(25.F)}), 2);
    CHECK(t.holds(found.first, {0.2F, 0.6F}) && t.holds(found.second, {2}));
}
