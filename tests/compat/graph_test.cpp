// Targets, variables, mappings and vertices.
#include "harness.hpp"

#include <poplar/DeviceManager.hpp>
#include <poputil/VertexTemplates.hpp>

namespace {

struct HalfBits {
    std::uint16_t bits;
};

enum class Colour : short { red = 3 };

} // namespace

namespace poplar {
template <> struct equivalent_device_type<HalfBits> {
    const Type &value = HALF;
};
} // namespace poplar

TEST(devicesHaveTheHardwaresNumbers)
{
    const DeviceManager manager;
    std::set<unsigned> ids;
    for (unsigned ipus : {1U, 2U, 16U, 64U}) {
        const Device device = manager.getDevices(TargetType::IPU, ipus).at(0);
        CHECK(device.attach() && ids.insert(device.getId()).second);
        CHECK(device.getTarget().getNumTiles() == 1472 * ipus);
        CHECK(manager.getDevice(device.getId()).getTarget() == device.getTarget());
    }
    const Target target = IPUModel("ipu1").createDevice().getTarget();
    CHECK(target.getTilesPerIPU() == 1216 && target.getNumWorkerContexts() == 6 &&
          target.getBytesPerTile() == 262144);
    CHECK(target.getVectorWidth(HALF) == 4 && target.getTypeSize(HALF) == 2 &&
          target.getTileClockFrequency() == 1.6e9);
    CHECK(target.getTargetType() == TargetType::IPU_MODEL && target.getTargetArchString() == "ipu1");
    CHECK(Target::createIPUTarget(4, "IPU-POD16").getTargetArchString() == "ipu2");
    CHECK(Target::createIPUTarget(2, 8, "ipu2").getNumTiles() == 16);
    CHECK(Device::createCPUDevice().getTarget().getNumTiles() == 1);
    CHECK(manager.getDevice(0).createVirtualDevice(4).getTarget().getNumTiles() == 4);
    CHECK(!Device().attach());
    CHECK_THROWS(invalid_machine_model, "ipu9", IPUModel("ipu9"));
    CHECK_THROWS(invalid_machine_model, "2000", manager.getDevice(0).createVirtualDevice(2000));
    CHECK_THROWS(graph_object_creation_error, "Target", Target().getNumTiles());
}

TEST(constantsTakeEveryFormOfHostValue)
{
    Bench bench;
    Graph &graph = bench.graph;
    float array[2][2] = {{1, 2}, {3, 4}};
    float *pointer = array[1];
    const Tensor all = concat(
        {graph.addConstant(FLOAT, {2}, 0), graph.addConstant<float>(FLOAT, {1}, 5),
         graph.addConstant<float>(FLOAT, {2}, {0.5, 1.5}), graph.addConstant(FLOAT, {3}, array),
         graph.addConstant(FLOAT, {2}, pointer), graph.addConstant<int>(FLOAT, {2}, Ints{6, 7}),
         graph.addConstant(FLOAT, {2}, ArrayRef<double>{8, 9}), graph.addConstant(FLOAT, {1}, Colour::red),
         graph.addConstant(FLOAT, {1}, HalfBits{0x3e00}), graph.addConstantHalf(FLOAT, {1}, 0xc000)});
    graph.setTileMapping(all, 0);
    CHECK(bench.values<float>(all) == Floats{0, 0, 5, 0.5, 1.5, 1, 2, 3, 3, 4, 6, 7, 8, 9, 3, 1.5, -2});

    const Tensor wide = graph.addConstant(UNSIGNED_LONGLONG, {}, ~0ULL - 1);
    graph.setTileMapping(wide, 0);
    CHECK(bench.values<std::uint64_t>(wide).at(0) == ~0ULL - 1);
    CHECK_THROWS(tensor_creation_error, "short", graph.addConstant(FLOAT, {5}, array, "short"));
}

TEST(halvesConvertBothWays)
{
    const Floats numbers{1.5F, -2, 65504};
    std::vector<std::uint16_t> bits(3), again(3);
    copyFloatToDeviceHalf({}, numbers.data(), bits.data(), 3);
    convertToDeviceType(HALF, gccs::ArrayRef(numbers), again.data());
    CHECK(bits == std::vector<std::uint16_t>{0x3e00, 0xc000, 0x7bff} && again == bits);

    Floats back(3);
    std::vector<double> wide(3);
    copyDeviceHalfToFloat({}, bits.data(), back.data(), 3);
    convertFromDeviceType(HALF, bits.data(), gccs::ArrayRef(wide));
    CHECK(back == numbers && wide[2] == 65504);
}

TEST(mappingsRoundTripThroughVirtualGraphs)
{
    Bench bench(4, 2);
    Graph odd = bench.graph.createVirtualGraph({1, 3});
    CHECK(odd.getTarget().getNumTiles() == 4 && odd.getTopLevelGraph().getTarget().getNumTiles() == 8);
    CHECK(bench.graph.createVirtualGraph(3).getTarget().getNumTiles() == 6);

    Graph nested = odd.createVirtualGraph(1, 3); // tiles 3 and 5
    const Tensor t = nested.addVariable(INT, {6}, "spread");
    nested.setTileMapping(t.slice(0, 1), 1);
    bool complete = true;
    CHECK(nested.getTileMapping(t, &complete) == Mapping{{}, {{0, 1}}} && !complete);
    CHECK(nested.getTileMapping(t, false) == Mapping{{}, {{0, 1}}});
    CHECK_THROWS(invalid_tile_mapping, "spread", nested.getTileMapping(t));

    nested.setTileMapping(t, Mapping{{{0, 1}, {4, 6}}, {{1, 4}}});
    const Mapping expected{{}, {}, {}, {{0, 1}, {4, 6}}, {}, {{1, 4}}, {}, {}};
    CHECK(bench.graph.getTileMapping(t) == expected);
    CHECK(bench.graph.getTileMapping(bench.graph.clone(FLOAT, t)) == expected);
    CHECK(bench.graph.getTileMapping(bench.graph.cloneN(t, 2)[1]) == expected);
    CHECK_THROWS(invalid_tile_mapping, "2", nested.setTileMapping(t, 2));
    CHECK_THROWS(invalid_tile_mapping, "[6, 9)", bench.graph.createVirtualGraph(6, 9));
}

TEST(tensorsCanBePutInMemoryOrder)
{
    Bench bench;
    Tensor leader = bench.counting({2, 2}).transpose(), follower = bench.counting({4});
    CHECK(bench.graph.getSortedContiguousRegions(leader, {{0, 3}}) == Mapping{{{0, 1}, {2, 3}, {1, 2}}});
    std::vector<std::size_t> aliases;
    bench.graph.getSortedContiguousRegions(concat(follower, follower), {{0, 8}}, false, &aliases);
    CHECK(aliases == Shape{0, 0});

    bench.graph.reorderToSimplify(&leader, {&follower});
    CHECK(leader.isContiguous() && bench.values(follower) == Ints{0, 2, 1, 3});
}

TEST(verticesTakeTensorsNumbersAndRows)
{
    Bench bench;
    bench.addCodelets();
    Graph &graph = bench.graph;
    const Tensor in = bench.counting({4}), out = bench.zeros({6});
    const ComputeSet set = graph.addComputeSet();

    const VertexRef scale = graph.addVertex(set, poputil::templateVertex("Scale", INT),
                                            {{"in", in}, {"factor", 3.0}, {"out", out.slice(0, 4)}});
    graph.setInitialValue(scale["offset"], 1U);

    const VertexRef listed =
        graph.addVertex(set, "WeighRows", {{"rows", {in.slice(1, 2), in}}, {"total", out[4]}});
    graph.setInitialValue<int>(listed["weights"], {100, 1});

    const VertexRef indexed = graph.addVertex(set, "WeighRows");
    graph.connect(indexed["total"], out[5]);
    graph.setFieldSize(indexed["weights"], 2);
    graph.setInitialValue(indexed["weights"][1], 7);
    graph.connect(indexed["rows"][1], in.slice(2, 4));
    graph.connect(indexed["rows"][0], in);

    for (const VertexRef &vertex : {scale, listed, indexed})
        graph.setTileMapping(vertex, 1);
    CHECK(bench.valuesAfter(Execute(set), out) == Ints{1, 4, 7, 10, 106, 35});
    CHECK(graph.hasCodelet("Scale< float >") && !graph.hasCodelet("Scale<short>"));
    CHECK(graph.getMaxVertexFieldValue("Add", "amount") == 32767);
    CHECK(graph.getMaxFieldDim("WeighRows", "rows", 1) == UINT32_MAX);
    CHECK_THROWS(index_error, "total", graph.getMaxFieldDim("WeighRows", "total", 0));
    CHECK_THROWS(unknown_field, "amount", graph.getMaxVertexFieldValue("Add", "amont"));
}

TEST(estimatorsSeeTheFieldsAndMayThrow)
{
    Bench bench;
    bench.addCodelets();
    const ComputeSet set = bench.graph.addComputeSet();
    const VertexRef vertex =
        bench.graph.addVertex(set, "WeighRows", {{"rows", bench.zeros({2, 3})}, {"total", bench.zeros({})}});
    bench.graph.setInitialValue(vertex["weights"], Ints{5, 6});
    bench.graph.setTileMapping(vertex, 0);

    int calls = 0;
    bench.graph.registerPerfEstimator("WeighRows", [&](const VertexIntrospector &seen, const Target &target) {
        CHECK(seen.getFieldInfo("rows").size() == 2 && seen.getFieldInfo("rows")[1].size() == 3);
        CHECK(seen.getFieldInfo("weights").getInitialValues<float>(target) == Floats{5, 6});
        if (++calls > 1)
            throw std::range_error("no estimate");
        return 10;
    });
    compileGraph(bench.graph, Execute(set));
    CHECK_THROWS(std::range_error, "no estimate", compileGraph(bench.graph, Execute(set)));
}

TEST(theGraphSurvivesMistakes)
{
    Bench bench;
    bench.addCodelets();
    Graph &graph = bench.graph;
    const DebugInfo layer({DebugContext("net"), "layer1"}, "test");
    const Tensor value = graph.addVariable(INT, {}, {DebugNameAndId(layer), "bias"});
    const ComputeSet set = graph.addComputeSet();
    CHECK_THROWS(unknown_vertex_type, "'Add'", graph.addVertex(set, "Ad"));
    CHECK_THROWS(unknown_field, "'amount'", graph.addVertex(set, "Add", {{"value", value}, {"amont", 1}}));
    CHECK_THROWS(unknown_field, "'out'", graph.addVertex(set, "Scale<int>", {{"factor", 2}, {"ot", value}}));
    CHECK_THROWS(file_load_error, "absent.cpp", graph.addCodelets("absent.cpp"));
    CHECK_THROWS(graph_program_compilation_error, "nonsense",
                 graph.addCodelets(std::stringstream("nonsense x;")));
    CHECK_THROWS(poplar::overflow_error, "huge", graph.addVariable(INT, {1ULL << 40, 1ULL << 40}, "huge"));

    const VertexRef vertex = graph.addVertex(set, "Add");
    graph.setTileMapping(vertex, 0);
    graph.setInitialValue(vertex["amount"], 4);
    CHECK_THROWS(invalid_tile_mapping, "net/layer1/bias", bench.load(Sequence()));
    graph.setTileMapping(value, 0);
    CHECK_THROWS(graph_connection_error, "value", bench.load(Execute(set)));
    graph.connect(vertex["value"], value);
    CHECK(bench.valuesAfter(Execute(set), value) == Ints{4});

    graph.setTileMapping(graph.addVertex(set, "Add", {{"value", value}}), 1);
    CHECK_THROWS(graph_cycle_error, "net/layer1/bias", bench.load(Execute(set)));
    CHECK_THROWS(graph_cycle_error, "MultiVertex", bench.load(Execute(set)));
}

TEST(descriptionsNameWhatIsThere)
{
    Bench bench;
    const Copy copy(bench.zeros({2}, "source"), bench.zeros({2}, "sink"));
    std::ostringstream json, drawing;
    bench.graph.serialize(json, SerializationFormat::JSON);
    dumpProgram(bench.graph, copy, drawing);
    CHECK(json.str().find("\"source\"") != std::string::npos);
    CHECK(drawing.str().find("digraph") != std::string::npos &&
          drawing.str().find("sink") != std::string::npos);
}

TEST(optionsAndProfileValuesAreJson)
{
    OptionFlags flags{{"kept", "a\"b"}, {"depth", "1"}};
    readJSON(R"({"depth": 4, "on": true})", flags);
    std::ostringstream out;
    out << flags << ProfileValue(ProfileValue::Map{{"list", ProfileValue::Vector{1, 0.5, "x", true, {}}}});
    CHECK(out.str() == R"({"depth":"4","kept":"a\"b","on":"true"}{"list":[1,0.5,"x",true,null]})");
    CHECK_THROWS(invalid_option, "column", readJSON("{oops", flags));
    CHECK_THROWS(invalid_option, "'list'", readJSON(R"({"list": []})", flags));
}
