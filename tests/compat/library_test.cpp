// poputil, popops and gcl.
#include "harness.hpp"

#include <gcl/Collectives.hpp>
#include <gcl/TileAllocation.hpp>
#include <popops/Zero.hpp>
#include <poputil/Broadcast.hpp>
#include <poputil/Util.hpp>
#include <poputil/VarStructure.hpp>
#include <poputil/VertexTemplates.hpp>

namespace {

// Four replicas. In replica r, `data` holds 10 * r, 10 * r + 1...
struct Replicas : Bench {
    Replicas() : Bench(2, 4, 4)
    {
        for (int i = 0; i < 16; ++i)
            host.push_back(i / 4 * 10 + i % 4);
    }

    Ints after(const Tensor &result)
    {
        const std::string handle = std::to_string(reads++);
        graph.createHostRead(handle, result);
        Engine engine = load(steps);
        engine.connectStream("data", host);
        engine.run();
        Ints values(4 * result.numElements());
        engine.readTensor(handle, values);
        return values;
    }

    Ints host;
    Tensor data = zeros({4});
    Sequence steps{Copy(graph.addHostToDeviceFIFO("data", INT, 4), data)};
};

} // namespace

TEST(templateVertexSpellsEachKindOfArgument)
{
    CHECK(poputil::templateVertex("V", UNSIGNED_CHAR, true, "short", std::string("a"), 1000) ==
          "V<unsigned char,true,short,a,1000>");
    CHECK(poputil::templateVertex("V") == "V");
}

TEST(linearMappingsHonourTheirArguments)
{
    Bench bench;
    Graph &graph = bench.graph;
    const Tensor t = graph.addVariable(FLOAT, {70}, VariableMappingMethod::LINEAR);
    CHECK(graph.getTileMapping(t) == Mapping{{{0, 34}}, {{34, 70}}, {}, {}});
    CHECK(poputil::calcLinearTileMapping(graph, t, 1) == Mapping{{}, {{0, 34}}, {{34, 70}}, {}});
    poputil::mapTensorLinearlyWithOffset(graph, t, 3);
    CHECK(graph.getTileMapping(t) == Mapping{{{34, 70}}, {}, {}, {{0, 34}}});
    poputil::mapTensorLinearlyWithOffset(graph, t, 1, 30, 0, false);
    CHECK(graph.getTileMapping(t) == Mapping{{}, {{60, 70}}, {{30, 60}}, {{0, 30}}});
    CHECK_THROWS(poputil::poplibs_error, "grain of 0", poputil::mapTensorLinearly(graph, t, 1, 0));
}

TEST(regionsAreSplitFlatOrNested)
{
    CHECK(poputil::splitRegions({{0, 6}, {10, 12}}, 2, 2) == Mapping{{{0, 4}}, {{4, 6}, {10, 12}}});
    CHECK(poputil::splitRegions(Mapping{{{0, 3}, {8, 11}}, {{20, 22}}}, 2, 2) ==
          std::vector<Mapping>{{{{0, 3}, {8, 9}}}, {{{9, 11}}, {{20, 22}}}});
    CHECK(poputil::splitRegionsBetweenWorkers(Bench().graph.getTarget(), {{0, 60}}, 1).size() == 6);
    CHECK(poputil::unflattenIndex(Shape{2, 3, 4}, 17) == Shape{1, 1, 1});
    CHECK_THROWS(poputil::poplibs_error, "24", poputil::unflattenIndex(Shape{2, 3, 4}, 24));
}

TEST(tensorsAreDuplicatedBroadcastAndInspected)
{
    Bench bench(1);
    Tensor row = bench.counting({3}, "row"), column = bench.counting({2, 1}, "column");
    Sequence steps;
    const Tensor copy = poputil::duplicate(bench.graph, row, steps);
    popops::fill(bench.graph, row, steps, 9.0);
    CHECK(bench.valuesAfter(steps, concat(copy, row)) == Ints{0, 1, 2, 9, 9, 9});
    CHECK(poputil::cloneN(bench.graph, row, 2).shape() == Shape{2, 3});

    const Tensor grid = bench.zeros({4, 6});
    CHECK(poputil::detectInnermostGrouping(bench.graph, grid) == 6 &&
          poputil::detectInnermostGrouping(bench.graph, grid.transpose()) == 1);
    CHECK(poputil::detectDimGroupings(bench.graph, grid.transpose()) ==
          std::vector<poputil::GroupingInfo>{{0, 6}, {1, 4}});

    CHECK(poputil::canBroadcastToMatch(row, column) && !poputil::canBroadcastToMatch(row, grid));
    CHECK_THROWS(poputil::poplibs_error, "row", poputil::broadcastToMatch(row, {4}));
    poputil::broadcastToMatch(row, column);
    CHECK(bench.values(row) == Ints{0, 1, 2, 0, 1, 2} && bench.values(column) == Ints{0, 0, 0, 1, 1, 1});
}

TEST(zeroAndFillWorkAsStepsAndInComputeSets)
{
    Bench bench;
    const Tensor t = bench.counting({8});
    const ComputeSet set = bench.graph.addComputeSet();
    popops::fill(bench.graph, t.slice(0, 2), 3, set, -1);
    popops::fill(bench.graph, t, Mapping{{}, {{2, 3}}}, set, 20U);
    popops::zero(bench.graph, t, {{4, 5}}, 1, set);
    Sequence steps{Execute(set)};
    popops::zero(bench.graph, t.slice(6, 7), steps);
    CHECK(bench.valuesAfter(steps, t) == Ints{-1, -1, 20, 3, 0, 5, 0, 7});
    CHECK_THROWS(poputil::poplibs_error, "ones",
                 popops::zero(bench.graph, bench.graph.addConstant(INT, {2}, 1, "ones"), steps));
}

TEST(ioTilesAndComputeTilesDivideEachIpu)
{
    Bench bench(64, 2);
    const unsigned io = gcl::getMinIoTiles(bench.graph);
    Graph compute = bench.graph.createVirtualGraph(gcl::perIPUTiles(bench.graph, io, 64 - io));
    const Tensor t = compute.addVariable(INT, {});
    compute.setTileMapping(t, 64 - io);
    CHECK(bench.graph.getTileMapping(t)[64 + io].size() == 1);
    CHECK_THROWS(invalid_tile_mapping, "64 tiles", gcl::perIPUTiles(bench.graph, 60, 5));
}

TEST(collectivesCombineTheRightReplicas)
{
    using gcl::CollectiveOperator;
    using gcl::CommGroupType;
    Replicas r;
    const Tensor one = r.data.slice(1, 2);
    CHECK(r.after(gcl::allReduceCrossReplica(r.graph, one, CollectiveOperator::ADD, r.steps, "sum")) ==
          Ints{64, 64, 64, 64});
    CHECK(r.after(gcl::allReduceCrossReplica(r.graph, one, CollectiveOperator::MAX, r.steps,
                                             {CommGroupType::CONSECUTIVE, 2})) == Ints{11, 11, 31, 31});
    CHECK(r.after(gcl::allReduceCrossReplica(r.graph, one, CollectiveOperator::MIN, r.steps,
                                             {CommGroupType::ORTHOGONAL, 2})) == Ints{1, 11, 1, 11});
    CHECK(r.after(gcl::reduceScatterCrossReplica(r.graph, r.data.slice(0, 3), CollectiveOperator::ADD,
                                                 r.steps)) == Ints{60, 64, 68, 0});
    CHECK(r.after(gcl::allToAllCrossReplica(r.graph, r.data, r.steps).slice(2, 4)) ==
          Ints{20, 30, 21, 31, 22, 32, 23, 33});

    const Tensor gathered = gcl::allGatherCrossReplica(r.graph, r.data, r.steps);
    CHECK(gathered.shape() == Shape{4, 4} && r.after(gathered[2][3]) == Ints{23, 23, 23, 23});
    CHECK_THROWS(graph_replication_error, "groups of 3",
                 gcl::allGatherCrossReplica(r.graph, r.data, r.steps, {CommGroupType::CONSECUTIVE, 3}));

    gcl::allReduceInPlaceCrossReplica(r.graph, one, CollectiveOperator::ADD, r.steps);
    r.steps.add(AssumeEqualAcrossReplicas(one));
    CHECK(r.after(one) == Ints{64, 64, 64, 64});
    r.steps.add(AssumeEqualAcrossReplicas(r.data));
    CHECK_THROWS(graph_replication_error, "replica", r.after(one));
}

TEST(replicasKnowTheirNumberAndShareBroadcasts)
{
    Replicas r;
    const Tensor index = r.graph.addReplicationIndexConstant(), shared = r.zeros({});
    r.graph.setTileMapping(index, 0);
    CHECK(r.graph.getReplicationFactor() == 4 && r.graph.getTarget().getNumTiles() == 2);
    CHECK(r.after(index) == Ints{0, 1, 2, 3});

    const DataStream in = r.graph.addHostToDeviceFIFO("in", INT, 1, ReplicatedStreamMode::BROADCAST);
    Engine engine =
        r.load(Sequence{Copy(in, shared), Copy(shared, r.graph.addDeviceToHostFIFO("out", INT, 1))});
    int value = 5;
    Ints seen(4);
    engine.connectStream(in, &value);
    for (unsigned replica = 0; replica < 4; ++replica)
        engine.connectStreamToCallback(
            "out", replica, [&seen, replica](void *data) { seen[replica] = *static_cast<int *>(data); });
    engine.run();
    CHECK(seen == Ints{5, 5, 5, 5});
}
