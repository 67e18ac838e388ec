// What frameworks use: debug files, PopEF files, sharding, devices and FP8 on the host.
#include "harness.hpp"

#include <gcl/CollectiveBalancedReorder.hpp>
#include <gcl/Collectives.hpp>
#include <popef/Reader.hpp>
#include <popef/Writer.hpp>
#include <poplar/DeviceManager.hpp>
#include <poplar/EngineOptions.hpp>
#include <poplar/MetadataCreation.hpp>
#include <popops/Scatter.hpp>

#include <unistd.h>

namespace {

struct TemporaryFile {
    TemporaryFile() { close(mkstemp(&path[0])); }
    ~TemporaryFile() { std::remove(path.c_str()); }

    std::string contents() const
    {
        std::ifstream in(path);
        return {std::istreambuf_iterator<char>(in), {}};
    }

    std::string path = "/tmp/abele-framework-XXXXXX";
};

popef::TensorDataInfo twoShorts()
{
    popef::TensorDataInfo info;
    info.setName("w");
    info.tensorInfo().setDataType(popef::DataType::S16);
    info.tensorInfo().setShape({1, 2});
    return info;
}

} // namespace

TEST(theDebugFileListsContextsAsTheyEnd)
{
    const TemporaryFile file;
    CHECK(!DebugInfo("unseen", "test").setValue("x", 1));
    CHECK_THROWS(poplar_error, "JSON", DebugInfo::initializeStreamer(file.path));
    DebugInfo::initializeStreamer(file.path, DebugSerializationFormat::JSON);
    DebugId id = 0;
    {
        DebugInfo outer({"outer", SourceLocation("f", "f.py", 7)}, "top");
        DebugInfo inner({DebugNameAndId(outer, "a"), "b", SourceLocation()}, "low");
        CHECK(inner.getPathName() == "outer/a/b" && inner.setValue("sizes", ProfileValue::Vector{1, "two"}));
        id = outer.getId();
    }
    DebugInfo::closeStreamer();
    const std::string outer = std::to_string(id), inner = std::to_string(id + 1);
    CHECK(file.contents() ==
          R"({"contexts":[{"id":)" + inner + R"(,"layer":"low","parentId":)" + outer +
              R"(,"sizes":[1,"two"],"name":0},{"id":)" + outer +
              R"(,"layer":"top","name":1,"location":{"fileName":2,"functionName":3,"lineNumber":7}}],)"
              R"("stringTable":["b","outer","f.py","f"]})");
}

TEST(aPopefFileBringsBackAProgramThatRuns)
{
    const TemporaryFile file;
    Bench b;
    b.graph.createHostRead("x", b.counting({3}));
    popef::Metadata written;
    written.setExecutable("7");
    written.setNumIpus(2);
    written.setEngineOptions({{"a", "b"}});
    written.setProgramsMap({{4, "main"}, {0, "load"}});
    written.programFlow().setMain({4});
    written.anchors().resize(2);
    written.anchors()[1].setTensorInfo(twoShorts().tensorInfo());
    written.anchors()[1].setType(popef::TensorType::OUTPUT);
    {
        popef::FileWriter writer(file.path);
        const auto held = writer.createExecutable("7");
        compileGraph(b.graph, Sequence()).serialize(held->stream);
        writer.write(written);
        writer.createTensorData(twoShorts())->stream << "abcd";
        writer.createOpaqueBlob("notes", "7")->stream << "hello";
        CHECK(file.contents().empty());
    }
    {
        const TemporaryFile other;
        popef::FileWriter writer(other.path);
        writer.write(written);
        writer.close();
        const std::string saved = other.contents();
        writer.close();
        CHECK(!saved.empty() && other.contents() == saved);
        CHECK_THROWS(poplar_error, "cannot be written", writer.write(written));
    }
    popef::Reader reader;
    reader.parseFile(file.path);
    const popef::Metadata &read = reader.metadata().at(0);
    CHECK(read.executable() == "7" && read.numIpus() == 2 && read.engineOptions().at(0).value() == "b");
    CHECK(read.programsMap() == written.programsMap() && read.programFlow().main().at(0) == 4);
    CHECK(read.anchors().at(1).tensorInfo() == twoShorts().tensorInfo());
    CHECK(read.anchors()[1].type() == popef::TensorType::OUTPUT);
    std::string word;
    *reader.tensors().at(0).getStandaloneDataStream() >> word;
    CHECK(word == "abcd" && reader.opaqueBlobs().at(0).executable == "7");

    Engine engine(Executable::deserialize(reader.executables().at(0).getStandaloneExecutableStream()));
    engine.load(b.device);
    Ints values(3);
    engine.readTensor("x", values);
    CHECK(values == Ints{0, 1, 2});

    const std::string whole = file.contents();
    CHECK_THROWS(file_load_error, "cut short",
                 reader.parseStream(std::make_shared<std::istringstream>(whole.substr(0, whole.size() - 1))));
    std::ostringstream out;
    popef::Writer writer(out);
    const auto tooShort = writer.createTensorData(twoShorts());
    CHECK_THROWS(poplar_error, "'w' is 4 bytes, but 0", writer.close());
}

TEST(savedTensorsKeepTheirTypesShapesAndTiles)
{
    Bench from, to;
    const Tensor tensor = from.zeros({2, 3}, "t", HALF);
    from.graph.setTileMapping(tensor[1], 3);
    std::stringstream file;
    from.graph.serializeTensors(file, {tensor.transpose(), from.zeros({})}, SerializationFormat::Binary);
    const std::vector<Tensor> loaded = to.graph.deserializeTensors(file, SerializationFormat::Binary);
    CHECK(loaded.size() == 2 && loaded[0].shape() == Shape{3, 2} && loaded[0].elementType() == HALF);
    CHECK(to.graph.getTileMapping(loaded[0]) == from.graph.getTileMapping(tensor.transpose()));
}

TEST(shardsGoOutAndComeBack)
{
    Bench b(4, 2, 2);
    const Tensor weights = b.counting({1, 5});
    const gcl::CollectiveBalancedReorder order(b.graph, weights, 2, "order");
    const Tensor padded = order.createCollectivesTensor(INT, "all"), shard = order.createReplicaSlice(INT);
    Sequence steps{Copy(b.zeros({6}), padded), Copy(weights, order.undoRearrangeForCollective(padded))};
    gcl::reduceScatterToDestinationCrossReplica(b.graph, std::vector<Tensor>{padded}, {shard},
                                                gcl::CollectiveOperator::ADD, steps);
    CHECK(b.valuesAfter(steps, shard) == Ints{0, 2, 4, 6, 8, 0});
    gcl::allGatherToDestinationCrossReplica(b.graph, shard, padded, steps);
    CHECK(b.valuesAfter(steps, order.undoRearrangeForCollective(padded)) ==
          Ints{0, 2, 4, 6, 8, 0, 2, 4, 6, 8});

    Ints gathered(6, -1), plain(5), tooFew(4);
    order.getHostRearrangement().rearrangeForCollective(Ints{1, 2, 3, 4, 5}, gathered);
    order.getHostRearrangement().undoRearrangeForCollective(gathered, plain);
    CHECK(gathered == Ints{1, 2, 3, 4, 5, 0} && plain == Ints{1, 2, 3, 4, 5});
    CHECK_THROWS(index_error, "4 plain",
                 order.getHostRearrangement().undoRearrangeForCollective(gathered, tooFew));
}

TEST(localCollectivesKeepEachReplicasOwnValues)
{
    Bench b(4, 4, 4);
    const Tensor data = b.counting({3});
    Sequence steps;
    const Tensor share = gcl::reduceScatterCrossReplica(b.graph, data, gcl::CollectiveOperator::LOCAL, steps,
                                                        gcl::CommGroup(gcl::CommGroupType::ORTHOGONAL, 2));
    const Tensor all = gcl::allReduceCrossReplica(b.graph, data, gcl::CollectiveOperator::LOCAL, steps);
    CHECK(b.valuesAfter(steps, share) == Ints{0, 1, 0, 1, 2, 0, 2, 0});
    CHECK(b.valuesAfter(steps, all[2]) == Ints{2, 2, 2, 2});
}

TEST(collectivesWithinAReplicaWorkOnRows)
{
    Bench b(4, 2);
    const Tensor data = b.counting({2, 3});
    b.graph.setTileMapping(data[0], 0);
    b.graph.setTileMapping(data[1], 4);
    Sequence steps;
    const Tensor sums = gcl::allReduceWithinReplica(b.graph, data, gcl::CollectiveOperator::ADD, steps);
    const gcl::Chunks most =
        gcl::reduceScatterWithinReplica(b.graph, data, gcl::CollectiveOperator::MAX, steps);
    const Tensor gathered = gcl::allGatherWithinReplica(b.graph, most, steps);
    CHECK(b.valuesAfter(steps, concat(sums, gathered)) == Ints{3, 5, 7, 3, 5, 7, 3, 4, 5, 3, 4, 5});
    CHECK(b.graph.getTileMapping(most.chunks.at(1).tensor)[4].size() == 1);
    CHECK(b.graph.getTileMapping(gathered[1])[4].size() == 1);
}

TEST(aFunctionBufferLoadsItsOwnFunction)
{
    Bench b;
    const Tensor from = b.counting({2}), to = b.zeros({2});
    const Function copy = b.graph.addFunction(Copy(from, to)), other = b.graph.addFunction(Copy(to, from));
    const FunctionBuffer buffer = b.graph.addFunctionBuffer(copy, FunctionBufferMappingType::REMOTE);
    CHECK(b.valuesAfter(Sequence{Copy(buffer, copy), Call(copy)}, to) == Ints{0, 1});
    CHECK_THROWS(control_program_error, "made from", Copy(buffer, other));
}

TEST(devicesNestAndOptionsHash)
{
    const DeviceManager manager;
    const Device four = manager.getDevices(TargetType::IPU, 4).at(1);
    CHECK(four.getDriverIDs() == std::vector<unsigned>{4, 5, 6, 7});
    CHECK(manager.getChildDeviceIds(four.getId(), 2) == std::vector<unsigned>{18, 19});
    CHECK_THROWS(index_error, "no device 999", manager.getChildDeviceIds(999));
    CHECK(Target::createIPUTarget(2, 8, "_VIRTUAL_GRAPH_TEST_16").getNumTiles() == 16);
    const auto hashOf = [&](const char *value, unsigned replicas) {
        return hash_value(EngineOptions({{"debug.instrument", value}}, four.getTarget(), replicas));
    };
    CHECK(hashOf("true", 1) == hashOf("true", 1) && hashOf("true", 1) != hashOf("false", 1));
    CHECK(hashOf("true", 1) != hashOf("true", 2));
}

TEST(aNamedCompilationLeavesItsProfileAtOnce)
{
    const TemporaryFile file;
    const std::string folder = file.path + ".reports", profile = folder + "/training/profile.pop";
    Bench b;
    const Copy copy(b.counting({2}), b.zeros({2}));
    compileGraph(b.graph, copy, {{"autoReport.directory", folder}}, {}, "training");
    CHECK(access(folder.c_str(), F_OK) != 0);
    compileGraph(b.graph, copy, {{"autoReport.all", "true"}, {"autoReport.directory", folder}}, {},
                 "training");
    CHECK(pva::openReport(profile).compilation().target().numTiles() == 4);
    for (const std::string &path : {profile, folder + "/training", folder})
        CHECK(std::remove(path.c_str()) == 0);
}

TEST(aFloatMayBeTheConditionOfAnAbort)
{
    Bench b;
    const Tensor values = b.zeros({2}, "values", FLOAT);
    b.graph.setInitialValue(values, Floats{-0.0F, 0.25F});
    Engine engine = b.load({AbortOnCondition(values[0]), AbortOnCondition(values[1], "a quarter")});
    engine.run(0);
    CHECK_THROWS(application_runtime_error, "a quarter", engine.run(1));
}

TEST(aScatterMayCallEveryDimensionAWindows)
{
    Bench b;
    const Tensor to = b.zeros({4}), indices = b.zeros({2, 1});
    b.graph.setInitialValue(indices, Ints{3, 1});
    Sequence steps;
    popops::scatter(b.graph, to, indices, b.counting({7}).slice(5, 7), 1, {0}, {0}, {0}, steps);
    CHECK(b.valuesAfter(steps, to) == Ints{0, 6, 0, 5});
}

TEST(theHostConvertsQuarters)
{
    using Bytes = std::vector<unsigned char>;
    const QuarterMetadata doubled(QuarterMetadata::Format::F143, 1);
    Bytes bytes(3);
    Floats back(2);
    convertToDeviceType(QUARTER, doubled, Floats{2, -3, 1000}, bytes.data());
    CHECK(bytes == Bytes{0x40, 0xc4, 0x80});
    convertFromDeviceType(QUARTER, doubled, bytes.data(), back);
    CHECK(back == Floats{2, -3});
    convertToDeviceType(QUARTER, doubled, Floats{1000}, bytes.data(), false);
    CHECK(bytes[0] == 0x7f);
    CHECK(calculateMetadataForConversion(QUARTER, Floats{960, 1}, doubled.getFormat()).getScale() == 2);

    Bench b;
    Sequence steps;
    const Tensor scale = b.graph.addConstant(INT, {1}, -2);
    b.graph.setTileMapping(scale, 0);
    const Tensor metadata = createVariableMetadataTensor(b.graph, doubled.getFormat(), scale, steps);
    CHECK(b.valuesAfter<unsigned char>(steps, metadata) == Bytes{0xbe});
    const Tensor constant = b.graph.addConstant(
        QUARTER, createConstantMetadataTensor(b.graph, doubled.getFormat(), 1), {2}, Floats{2, -3});
    b.graph.setTileMapping(constant, 0);
    CHECK(b.values<unsigned char>(constant.reinterpret(UNSIGNED_CHAR)) == Bytes{0x40, 0xc4});
}
