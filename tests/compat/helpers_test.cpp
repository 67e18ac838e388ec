// The helpers that PopLibs' own tests and tools lean on, and the forwarding of popops' smaller operators.
#include "harness.hpp"

#include <gccs/Algorithm.hpp>
#include <poplar_test/Util.hpp>
#include <popops/Cast.hpp>
#include <popops/CircBuf.hpp>
#include <popops/DynamicSlice.hpp>
#include <popops/ElementWise.hpp>
#include <popops/GatherStatistics.hpp>
#include <popops/Rearrange.hpp>
#include <popops/Reduce.hpp>
#include <popops/SequenceSlice.hpp>
#include <poputil/OptionParsing.hpp>
#include <poputil/Util.hpp>
#include <pva/pva.hpp>

TEST(hostBuffersCarryQuartersWithTheirMetadata)
{
    Bench b;
    const QuarterMetadata given(QuarterMetadata::Format::F143, 2), coarse(QuarterMetadata::Format::F152, -1);
    const Tensor in = b.graph.addVariable(QUARTER, {3}, VariableMappingMethod::LINEAR);
    Sequence up, steps, down;
    const Tensor out =
        popops::cast(b.graph, in, QUARTER,
                     createConstantMetadataTensor(b.graph, coarse.getFormat(), coarse.getScale()), steps);
    CHECK_THROWS(poputil::poplibs_error, "metadata", popops::cast(b.graph, b.zeros({1}), QUARTER, steps));
    poplar_test::StreamMap streams;
    const auto sent = poplar_test::allocateHostMemoryForTensor(in, "in", b.graph, up, {}, streams);
    const auto got = poplar_test::allocateHostMemoryForTensor(out, "out", b.graph, up, down, streams);
    poplar_test::copy(b.graph.getTarget(), Floats{-1.5F, 9, 960}, QUARTER, given, sent.get());
    Engine engine = b.load(Sequence{up, steps, down});
    poplar_test::attachStreams(engine, streams);
    engine.run();
    Floats values(3);
    QuarterMetadata found;
    poplar_test::copy(b.graph.getTarget(), QUARTER, found, got.get(), values);
    CHECK(found == coarse && values == Floats{-1.5F, 8, 1024});
}

TEST(expressionsCastFromQuarters)
{
    using namespace popops::expr;
    Bench b;
    Sequence steps;
    const Tensor numbers = b.counting({3}),
                 metadata = createVariableMetadataTensor(b.graph, QuarterMetadata::Format::F143, 3);
    const Tensor fp8 = popops::cast(b.graph, numbers, QUARTER, metadata, steps);
    popops::mapInPlace(b.graph, _1 + Cast(_2, INT), {numbers, fp8}, steps);
    const Tensor product = popops::map(b.graph, _1 * Cast(_2, INT), {numbers, fp8}, steps);
    CHECK(b.valuesAfter(steps, product) == Ints{0, 2, 8});
}

TEST(expressionsPrintAndCompare)
{
    using namespace popops::expr;
    const auto sum = Cast(_1, UNSIGNED_INT) + Const(-2) * Log1p(Const(0.5F));
    std::ostringstream out;
    sum.print(out, 0, false);
    CHECK(out.str() ==
          "Add(Cast(unsigned int,PlaceHolder(1)),Multiply(Const(-2),LogarithmOnePlus(Const(0.5f))))");
    CHECK((Cast(_1, UNSIGNED_INT) + -0.5F).name({Bench().zeros({1})}) == "ADDu_Cast_int_1__uint_m0z5f_d");
    CHECK(deepEquals(sum, *sum.clone()) && !deepEquals(_1 + 1, _1 + 1U) && !deepEquals(_1 + _2, _2 + _1));
}

TEST(enumeratorsHavePopLibsNumbers)
{
    using namespace popops;
    Bench b;
    Sequence steps;
    const Tensor numbers = b.counting({5}).slice(2, 5);
    const Tensor product = reduce(b.graph, numbers, {0}, static_cast<Operation>(1), steps);
    const Tensor least = map(b.graph, static_cast<expr::BinaryOpType>(16), product, numbers[2], steps);
    CHECK(b.valuesAfter(steps, concat(product.flatten(), least.flatten())) == Ints{24, 4});
}

TEST(optionsAreParsedIntoVariables)
{
    using poplibs::OptionHandler;
    int count = 0;
    double share = 0;
    std::vector<unsigned> list;
    const poplibs::OptionSpec spec{{"count", OptionHandler::createWithInteger(count)},
                                   {"share", OptionHandler::createWithDouble(share, 0, false, 1)},
                                   {"list", OptionHandler::createWithList(list)}};
    spec.parse("count", "0x10");
    spec.parse("share", "1");
    spec.parse("list", "3,4");
    spec.parse("other", "", true);
    CHECK(count == 16 && share == 1 && list == std::vector<unsigned>{3, 4});
    CHECK_THROWS(invalid_option, "'share': it has to be above 0", spec.parse("share", "0"));
    CHECK_THROWS(invalid_option, "integer", spec.parse("count", "1x"));
    CHECK_THROWS(invalid_option, "'other'", spec.parse("other", ""));
    CHECK(gccs::ceildiv(7U, 2U) == 4 && gccs::ceilLog2(9U) == 4 && gccs::alignNext(9U, 4U) == 12);
}

TEST(mappingsAreMadeAndQuestioned)
{
    Bench b;
    const Tensor grid = b.zeros({4, 8});
    b.graph.setTileMapping(grid.slice(0, 6, 1), 1);
    b.graph.setTileMapping(grid.slice(6, 8, 1), 3);
    CHECK(poputil::dimIsSplitOverTiles(b.graph, grid, 1) && !poputil::dimIsSplitOverTiles(b.graph, grid, 0));
    CHECK(poputil::getTileImbalance(b.graph, grid) == 16);
    CHECK(b.graph.getTileMapping(poputil::createBroadcastOperand(b.graph, grid, INT, 1)) ==
          Mapping{{}, {{0, 6}}, {}, {{6, 8}}});

    Graph small = b.graph.createVirtualGraph(0, 2);
    CHECK_THROWS(poputil::poplibs_error, "tile 3", poputil::cloneToGraph(b.graph, small, grid));
    CHECK(poputil::chooseMappingOffset(1024, {4, 64}) == 239);

    poputil::TensorUseTracker tracker(4, 2, false);
    tracker.add(b.graph, 0, grid);
    tracker.add(b.graph, 2, grid);
    tracker.mapTensorsByUse(b.graph, 4, 0);
    CHECK(b.graph.getTileMapping(grid) == Mapping{{{16, 32}}, {}, {{0, 16}}, {}});

    const auto expanded = poputil::cloneAndExpandAliasing(b.graph, grid[0].broadcast(2, 0), 3);
    CHECK(expanded.second == 0 &&
          b.graph.getTileMapping(expanded.first) == Mapping{{}, {}, {{0, 8}}, {{8, 16}}});
    CHECK(poputil::calculateUnshufflingIntervals({{5, 6}, {0, 5}}) == std::vector<Interval>{{1, 6}, {0, 1}});
}

TEST(ordersOfTilesGoRoundFromAnyOffset)
{
    for (unsigned offset : {2U, 7U, 22U}) {
        CHECK(poputil::transformTileIndex(1, 5, offset, true) == 4);
        CHECK(poputil::invTransformTileIndex(4, 5, offset, true) == 1);
        CHECK(poputil::transformTileIndex(1, 5, offset, false) == 2);
        CHECK(poputil::invTransformTileIndex(2, 5, offset, false) == 1);
    }
    CHECK_THROWS(poputil::poplibs_error, "1 tile", poputil::transformTileIndex(0, 0, 0, true));
}

TEST(indicesAreFlattenedAndTotalsBalanced)
{
    CHECK(poputil::flattenIndex(Shape{2, 3, 4}, Shape{1, 2, 1}) == 21);
    CHECK(poputil::flattenIndex<unsigned>({2, 3}, {2, 0}) == 6);
    CHECK_THROWS(poputil::poplibs_error, "rank 2", poputil::flattenIndex(Shape{2, 3}, Shape{1}));
    CHECK(poputil::balancedPartition(8, 3) == std::vector<int>{3, 3, 2});
    CHECK_THROWS(poputil::poplibs_error, "0 parts", poputil::balancedPartition(8, 0));
    CHECK_THROWS(poputil::poplibs_error, "-8", poputil::balancedPartition(-8, 3));
}

TEST(aTensorMadeFromASliceHasContiguousSlices)
{
    Bench b;
    const Tensor slice = b.counting({2, 3}), offset = b.counting({4}, "offset", UNSIGNED_INT).slice(3, 4);
    const Tensor whole = popops::createSliceableTensorFromSlice(b.graph, slice, {1}, {2});
    CHECK(whole.shape() == Shape{2, 6} && whole.slice(3, 6, 1).isContiguous());
    CHECK(b.graph.getTileMapping(whole.slice(3, 6, 1)) == b.graph.getTileMapping(slice));
    Sequence steps;
    popops::dynamicUpdate(b.graph, whole, slice, offset, {1}, {3}, steps);
    CHECK(b.valuesAfter(steps, whole.slice(3, 6, 1)) == Ints{0, 1, 2, 3, 4, 5});
}

TEST(memoryElementsDoubleWhereTheyAreInterleaved)
{
    const std::vector<unsigned> offsets = Target::createIPUTarget(1, "ipu2").getMemoryElementOffsets();
    CHECK(offsets.size() == 26 && offsets[1] == 16384 && offsets[13] == 212992 && offsets[14] == 245760);
}

TEST(smallOperatorsForward)
{
    Bench b;
    Sequence steps;
    const Tensor values = b.counting({6}, "values", FLOAT), rows = b.counting({3, 2}),
                 to = b.counting({3, 2});
    const Tensor counts = popops::histogram(b.graph, values, values.slice(2, 3), false, steps);
    const Tensor places = b.counting({3}, "places", UNSIGNED_INT);
    popops::sequenceSlice(b.graph, rows, to, places.slice(1, 2), places.slice(2, 3), places.slice(0, 1), true,
                          steps);
    popops::CircBuf ring(b.graph, INT, 2, {2});
    ring.add(rows[1], steps);
    ring.add(rows[2], steps);
    const Tensor older = ring.prev(1, steps), turned = b.graph.addVariable(INT, {6});
    const ComputeSet set = b.graph.addComputeSet();
    popops::rearrange::addTransposeVertices(b.graph, set, INT, 3, 2, {{}, {{0, 1}}}, [&](std::size_t) {
        return std::make_pair(rows.flatten(), turned);
    });
    steps.add(Execute(set));
    CHECK(b.valuesAfter(steps, concat({counts.reinterpret(INT), to.flatten(), older, turned})) ==
          Ints{2, 4, 4, 5, 0, 0, 0, 0, 2, 3, 0, 2, 4, 1, 3, 5});
}

TEST(reportsListProgramsAndTheirRuns)
{
    Bench b;
    const Tensor counter = b.zeros({4}, "counter");
    b.graph.createHostRead("counter", counter);
    Sequence body;
    popops::addInPlace(b.graph, counter, 1, body, "increment");
    Engine engine = b.load(Repeat(3, body));
    engine.run();
    const pva::Report report = engine.getReport();

    struct Visitor : pva::ProgramVisitor {
        void visitOnTileExecute(const pva::OnTileExecuteProgram &program) override
        {
            const auto cycles = program.cyclesByTile();
            runs += program.name() == "increment" && program.vars().at(0).name() == "counter" &&
                    program.vars().at(0).bytes() == 16 && *std::max_element(cycles.begin(), cycles.end()) > 0;
        }
        unsigned runs = 0;
    } visitor;
    for (const auto &step : report.execution().steps())
        step.program()->accept(visitor);
    CHECK(visitor.runs == 3);

    std::string repeated;
    for (const auto &program : report.compilation().programs())
        if (program->type() == pva::Program::Type::Repeat)
            repeated = program->children().at(0)->children().back()->name();
    std::uint64_t bytes = 0;
    for (const auto &tile : report.compilation().tiles())
        bytes += tile.memory().category().variable().total();
    CHECK(repeated == "increment" && bytes == 16);
}

TEST(aStringRefIsARangeOfPointers)
{
    const StringRef text("float");
    const char *first = text.begin(), *last = text.end();
    CHECK(std::string(first, last) == "float");
}
