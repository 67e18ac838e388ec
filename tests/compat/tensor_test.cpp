// Each method of Tensor reaches the right view, with its arguments in the right order.
#include "harness.hpp"

TEST(partsSelectTheRightElements)
{
    Bench bench;
    const Tensor t = bench.counting({3, 4});
    CHECK(bench.values(t[1]) == Ints{4, 5, 6, 7});
    CHECK(bench.values(t.index({2, 1})) == Ints{9});
    CHECK(bench.values(t.slice(1, 3, 1)) == Ints{1, 2, 5, 6, 9, 10});
    CHECK(bench.values(t.slice({1, 2}, {3, 4})) == Ints{6, 7, 10, 11});
    CHECK(bench.values(t.slice(Interval(3, 4), 1)) == Ints{3, 7, 11});
    CHECK(bench.values(t.subSample(3, 1)) == Ints{0, 3, 4, 7, 8, 11});
    CHECK(bench.values(concat(t.flatten().slices({{10, 12}, {0, 1}}))) == Ints{10, 11, 0});

    const auto joined = t.flatten().slices(Mapping{{{5, 6}, {1, 3}}, {}});
    CHECK(joined.size() == 2 && joined[1].numElements() == 0);
    CHECK(bench.values(joined[0]) == Ints{5, 1, 2});
}

TEST(ordersAndRepeatsMoveTheRightElements)
{
    Bench bench;
    const Tensor t = bench.counting({2, 3});
    CHECK(bench.values(t.transpose()) == Ints{0, 3, 1, 4, 2, 5});
    CHECK(bench.values(t.reverse(1)) == Ints{2, 1, 0, 5, 4, 3});
    CHECK(bench.values(t[0].broadcast(2, 0)) == Ints{0, 1, 2, 0, 1, 2});
    CHECK(bench.values(t[0].upsample(2, 0, UpsampleMethod::REPEAT)) == Ints{0, 0, 1, 1, 2, 2});
    CHECK(bench.values(concat(t, t.slice(0, 1, 1), 1)) == Ints{0, 1, 2, 0, 3, 4, 5, 3});
    CHECK(bench.values(append(t, t[0])) == Ints{0, 1, 2, 3, 4, 5, 0, 1, 2});
}

TEST(shapesChangeAsDocumented)
{
    Bench bench;
    const Tensor t = bench.zeros({2, 3, 5});
    CHECK(t.rank() == 3 && t.dim(2) == 5 && t.numElements() == 30 && t.elementType() == INT);
    CHECK(t.dimShuffle(std::vector<unsigned>{2, 0, 1}).shape() == Shape{5, 2, 3});
    CHECK(t.dimShufflePartial({0}, {2}).shape() == Shape{3, 5, 2});
    CHECK(t.dimRoll(2).shape() == Shape{5, 2, 3});
    CHECK(t.reshapePartial(0, 2, {6, 1}).shape() == Shape{6, 1, 5});
    CHECK(t.flatten(1, 3).shape() == Shape{2, 15});
    CHECK(t.expand({0, 3}).shape() == Shape{1, 2, 3, 5, 1});
    CHECK(t.expand({0, 3}).squeeze({4}).shapeToString() == "{1,2,3,5}");
    CHECK(t[0][0].slice(0, 1).reshape({}).shape().empty());
    CHECK(t.reinterpret(FLOAT).elementType() == FLOAT);
}

TEST(queriesSeeTheStorage)
{
    Bench bench;
    const Tensor t = bench.zeros({2, 3}, "grid"), one = bench.graph.addConstant(INT, {1}, 1);
    CHECK(t.isContiguous() && !t.transpose().isContiguous());
    CHECK(t.isParallelWriteable() && !concat(t, t).isParallelWriteable() && !one.isParallelWriteable());
    CHECK(t[0].intersectsWith(t.transpose()[0]) && !t[0].intersectsWith(t[1]));
    CHECK(t == t.transpose().transpose() && t != t.reverse(0) && t != Tensor() && Tensor() == Tensor());
    CHECK(t.getDebugStr() == "grid");

    const Tensor mixed = concat(t[1], one);
    CHECK(mixed.getContiguousRegions() == std::vector<Interval>{{0, 3}, {3, 4}});
    const auto regions = mixed.getVarRegions();
    CHECK(regions.size() == 2 && regions[0].interval == Interval(3, 6));
    CHECK(bench.graph.getVariable(regions[0].var) == t);
    CHECK(!bench.graph.isConstant(regions[0].var) && bench.graph.isConstant(regions[1].var));
}

TEST(aTensorOutlivesItsGraph)
{
    const Tensor t = Bench().zeros({4, 2});
    CHECK(t.transpose().shape() == Shape{2, 4});
}

TEST(quarterMetadataFollowsViewsClonesAndCopies)
{
    Bench bench;
    const Tensor metadata = bench.zeros({}, "metadata", QUARTER_METADATA);
    bench.graph.setInitialValue(metadata, 131);
    const Tensor t = bench.graph.addVariable(QUARTER, metadata, {4});
    bench.graph.setTileMapping(t, 0);
    CHECK(concat(t.slice(1, 3), t).getMetadata() == metadata);
    CHECK(!t.reinterpret(UNSIGNED_CHAR).getMetadata().valid());

    const Tensor clone = bench.graph.clone(t);
    CHECK(clone.getMetadata() != metadata);
    CHECK(bench.valuesAfter<unsigned char>(Copy(t, clone), clone.getMetadata()).at(0) == 131);
}

TEST(noPartOfAJoinSpeaksForTheMetadataOfAll)
{
    Bench bench;
    const Tensor a = bench.graph.addVariable(QUARTER, {2}, VariableMappingMethod::LINEAR, "left"),
                 b = bench.graph.addVariable(QUARTER, {3}, VariableMappingMethod::LINEAR),
                 both = concat(a, b);
    CHECK(both.hasMetadata() && both.slice(2, 4).getMetadata() == b.getMetadata());
    CHECK_THROWS(type_error, "2 separate FP8 metadata", both.getMetadata());

    bench.graph.createHostWrite("both", both);
    bench.graph.createHostRead("both", both);
    bench.graph.createHostWrite("b", b);
    bench.graph.createHostRead("b", b);
    Engine engine = bench.load(Sequence());
    std::vector<unsigned char> five(5), three(3);
    QuarterMetadata found;
    engine.writeTensor("both", QuarterMetadata(131), five);
    engine.readTensor("b", found, three);
    CHECK(found.getBinary() == 131);
    engine.readTensor("both", found, five);
    engine.writeTensor("b", QuarterMetadata(2), three);
    CHECK_THROWS(type_error, "0x83 in one part or replica and 0x02", engine.readTensor("both", found, five));
}

TEST(mistakesThrowAndNameTheTensor)
{
    Bench bench;
    const Tensor t = bench.zeros({2, 3}, "grid");
    CHECK_THROWS(index_error, "grid", t.slice(1, 4, 1));
    CHECK_THROWS(index_error, "grid", t[2]);
    CHECK_THROWS(index_error, "grid", t.dim(2));
    CHECK_THROWS(index_error, "2 and 1", t.slice(Shape{0, 0}, Shape{1}));
    CHECK_THROWS(tensor_creation_error, "grid", t.reshape({7}));
    CHECK_THROWS(type_error, "float", concat(t, t.reinterpret(FLOAT)));
    CHECK_THROWS(graph_object_creation_error, "default-constructed", Tensor().shape());
    CHECK_THROWS(graph_object_creation_error, "default-constructed", concat(t, Tensor()));
    CHECK(!Tensor().valid() && t.flatten().valid());
}

TEST(questionsAboutBillionsOfPiecesThrow)
{
    Bench bench;
    Tensor t = bench.zeros({4}, "t");
    for (int turn = 0; turn < 40; ++turn)
        t = concat(t, t.slice(1, t.dim(0)));
    CHECK_THROWS(poplar::overflow_error, "2^24 pieces", t.containsAliases());
    CHECK_THROWS(poplar::overflow_error, "2^24 pieces", t.isContiguous());
    CHECK(t.slice(0, 5).containsAliases());
}
