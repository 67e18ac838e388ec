// Element types, host values and the enumerations.
#include "harness.hpp"

#include <poplar/MetadataCreation.hpp>
#include <poplar_test/Util.hpp>

namespace {

template <class T> std::string printed(const T &value)
{
    std::ostringstream out;
    out << value;
    return out.str();
}

// It has no definition, so a call that took it by reference would not link.
struct Limits {
    static const int most = 7;
};

template <class T> std::vector<T> valuesOn0(Bench &bench, const Tensor &tensor)
{
    bench.graph.setTileMapping(tensor, 0);
    return bench.values<T>(tensor);
}

} // namespace

TEST(aLongIsItsOwnTypeOf32Bits)
{
    Bench bench;
    CHECK(LONG != INT && LONG != LONGLONG && UNSIGNED_LONG != UNSIGNED_INT && LONG != UNSIGNED_LONG);
    CHECK(LONG.toString() == "long" && printed(UNSIGNED_LONG) == "unsigned long" && printed(INT) == "int");
    CHECK(bench.graph.getTarget().getTypeSize(UNSIGNED_LONG) == 4);
    CHECK(valuesOn0<int>(bench, bench.graph.addConstant(LONG, {2}, std::vector<long>{-3, 4})) == Ints{-3, 4});
    CHECK(FLOAT.toString().c_str() == Type(FLOAT).toString().c_str());
}

TEST(hostHalvesRoundToNearestEven)
{
    CHECK(IeeeHalf(1.5F).bit16() == 0x3e00 && IeeeHalf::fromBits(0xc000) == -2);
    CHECK((IeeeHalf(2048) + IeeeHalf(1)).bit16() == 0x6800 && IeeeHalf(2048) + 1.0F == 2049);
    CHECK((-IeeeHalf(3) * IeeeHalf(0.5) / IeeeHalf(2) - IeeeHalf(1)) == -1.75F);
    CHECK(IeeeHalf(65520).bit16() == 0x7bff && IeeeHalf(-HUGE_VAL).bit16() == 0xfc00);
}

TEST(constantsComeFromTraitsAndBits)
{
    Bench bench;
    Graph &graph = bench.graph;
    const std::uint16_t bits[] = {0x3e00, 0xc000};
    const short shorts[] = {-1, 2};
    const Tensor set = bench.zeros({3}, "set", FLOAT);
    graph.setInitialValueHalf(set[0], bits[1]);
    graph.setInitialValueHalf(set.slice(1, 3), bits);
    const Tensor all =
        concat({graph.addConstant(FLOAT, {2}, bits, TypeTraits::make<IeeeHalf>(), false),
                graph.addConstant(FLOAT, {2}, shorts, TypeTraits::make<short>(), true),
                graph.addConstantHalf(FLOAT, {2}, bits), graph.addConstant<bool>(FLOAT, {1}, 2),
                graph.addConstant(FLOAT, {1}, Limits::most), set});
    CHECK(valuesOn0<float>(bench, all) == Floats{1.5, -2, -1, -1, 1.5, -2, 1, 7, -2, 1.5, -2});
    CHECK_THROWS(type_error, "odd",
                 graph.addConstant(FLOAT, {}, bits, TypeTraits::make<Limits>(), true, "odd"));
    CHECK_THROWS(type_error, "equivalent_device_type", graph.addConstant(HALF, {0}, ArrayRef<Limits>()));

    double value = 0;
    CHECK(all[1].getConstantValue(&value) && value == -2);
    CHECK(!set[0].getConstantValue(&value) && !all.slice(0, 2).getConstantValue(&value) && value == -2);
}

TEST(quarterMetadataReachesTheHost)
{
    using Format = QuarterMetadata::Format;
    const QuarterMetadata given(Format::F143, -3);
    CHECK(given.getBinary() == 0xbd && given.getScale() == -3 && printed(given) == "F143, scale -3");
    CHECK_THROWS(tensor_metadata_error, "32", QuarterMetadata(Format::F152, 32));

    Bench bench;
    Graph &graph = bench.graph;
    const Tensor from = bench.zeros({2}, "from", QUARTER), to = graph.clone(from);
    const Tensor fixed = createConstantMetadataTensor(graph, Format::F152, 5);
    CHECK(graph.clone(fixed, from).getMetadata() == fixed && graph.cloneN(from, 3).shape() == Shape{3, 2});
    graph.createHostWrite("from", from);
    graph.createHostRead("to", to);

    Engine engine = bench.load(Copy(from, to));
    char bytes[] = {1, 2, 0, 0};
    QuarterMetadata found;
    engine.writeTensor("from", given, bytes, bytes + 2);
    engine.run();
    engine.readTensor("to", found, bytes + 2, bytes + 4);
    CHECK(found == given && bytes[2] == 1 && bytes[3] == 2);
}

TEST(valuesInBracesAreWrittenAsTheNamedType)
{
    Bench bench;
    const Tensor t = bench.zeros({2}, "t", FLOAT);
    bench.graph.createHostWrite("t", t);
    bench.graph.createHostRead("t", t);
    Engine engine = bench.load(Sequence());
    Floats found(2);
    engine.writeTensor<float>("t", {0, 3});
    engine.readTensor("t", found);
    CHECK(found == Floats{0, 3});
}

TEST(enumerationsPrintTheirNames)
{
    CHECK(printed(TensorCloneMethod::CREATE_NEW_ORDER) == "CREATE_NEW_ORDER");
    CHECK(printed(SyncType::EXTERNAL) == "EXTERNAL" && toString(TargetType::IPU_MODEL) == "IPU_MODEL");
    CHECK(printed(recoverable_runtime_error(RecoveryAction::FULL_RESET, "").getRecoveryAction()) ==
          "FULL_RESET");
    CHECK(printed(static_cast<SyncType>(9)) == "9");
}

TEST(optionsOfStreamsAndSummariesAreChecked)
{
    Bench bench;
    bench.graph.addDeviceToHostFIFO("fine", INT, 1, {{"splitLimit", "0x100"}});
    CHECK_THROWS(invalid_option, "bufferingDepth",
                 bench.graph.addDeviceToHostFIFO("out", INT, 1, {{"bufferDepth", "2"}}));
    std::ostringstream plain, without;
    const Engine engine = bench.load(Sequence());
    engine.printProfileSummary(plain);
    engine.printProfileSummary(without, {{"showExecutionSteps", "0"}});
    CHECK(plain.str() == without.str());
    CHECK_THROWS(invalid_option, "perhaps",
                 engine.printProfileSummary(plain, {{"showVarStorage", "perhaps"}}));
}

TEST(aSwitchCanCheckItsBounds)
{
    Bench bench;
    const Tensor control = bench.counting({2}, "control");
    Engine engine = bench.load({Switch::switchWithBoundsChecking(control[0], {{0, Sequence()}}),
                                Switch::switchWithBoundsChecking(control[1], {{0, Sequence()}})});
    engine.run(0);
    CHECK_THROWS(application_runtime_error, "no case", engine.run(1));
}

TEST(setsAreNumberedAndTargetsTakeTheOldForms)
{
    Bench bench;
    bench.graph.addComputeSet();
    CHECK(bench.graph.addComputeSet().getId() == 1);
    const Target &target = bench.graph.getTarget();
    CHECK(target.getWeightsPerConvUnit(true) == 8 && target.getWeightsPerConvUnit(false) == 16);
}

TEST(aNewHostBufferHasNoMetadata)
{
    Bench b;
    const Target &target = b.graph.getTarget();
    const Tensor like = b.graph.addVariable(QUARTER, {2});
    const QuarterMetadata old(QuarterMetadata::Format::F143, 2), given(QuarterMetadata::Format::F152, -1);
    auto buffer = poplar_test::allocateHostMemoryForTensor(target, like, 1);
    poplar_test::copy(target, Floats{1, 2}, QUARTER, old, buffer.get());
    buffer.reset();
    buffer = poplar_test::allocateHostMemoryForTensor(target, like, 1);
    Floats values(2);
    QuarterMetadata found = given;
    poplar_test::copy(target, QUARTER, found, buffer.get(), values);
    CHECK(found == given);
}
