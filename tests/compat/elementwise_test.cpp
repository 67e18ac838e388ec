// popops' element-wise operators and reductions. The arithmetic itself is tested through the C API.
#include "harness.hpp"

#include <popops/AllTrue.hpp>
#include <popops/Cast.hpp>
#include <popops/ElementWise.hpp>
#include <popops/Reduce.hpp>
#include <popops/ScaledAdd.hpp>
#include <pthread.h>

using namespace popops;
using namespace popops::expr;

TEST(operators_take_tensors_and_numbers_in_each_form)
{
    Bench bench;
    Graph &graph = bench.graph;
    Sequence steps;
    const Tensor table = bench.counting({2, 3}), row = bench.counting({3}), out = bench.zeros({2, 3});
    const Tensor sum = add(graph, table, row, steps); // 0 2 4 3 5 7
    mulInPlace(graph, sum, 2, steps);
    subWithOutput(graph, 10, sum, out, steps);
    negInPlace(graph, out, steps, "named");
    const Tensor chosen = select(graph, out, row, gt(graph, table, 1, steps), steps);
    CHECK(bench.valuesAfter(steps, chosen) == Ints{0, 1, -2, -4, 0, 4});
}

TEST(expressions_are_values_and_run_together)
{
    Bench bench;
    Sequence steps;
    const Tensor a = bench.counting({3}), b = bench.zeros({3});
    Any total = _1;
    for (int i = 0; i < 3; ++i)
        total = Add(total, total) + 1;
    mapInPlace(bench.graph, {_2, total}, {a, b}, steps);
    const auto both = map(bench.graph, {_1 - 1, Cast(Cast(_2, FLOAT) * 0.5, INT)}, {a, b}, steps);
    CHECK(bench.valuesAfter(steps, concat({b, both[0], both[1]})) == Ints{7, 15, 23, -1, -1, -1, 3, 7, 11});
    CHECK(map(bench.graph, Select(1.0_half, 2.0_half, _1 > 0), {a}, steps).elementType() == HALF);
}

TEST(scaled_adds_take_their_scales_in_order)
{
    Bench bench;
    Sequence steps;
    const Tensor x = bench.counting({3}, "x", FLOAT), y = bench.counting({4}, "y", HALF);
    scaledAddTo(bench.graph, x, y.slice(1, 4), 2.0F, steps);              // 2 5 8
    scaledSubtractFrom(bench.graph, x, y[3], y.slice(0, 3), y[2], steps); // 6 13 20
    scaledAddTo(bench.graph, x, 0.5F, y.slice(0, 3), 4.0F, steps,
                ScaledAddSpecialisation::X_MINUS_AX_PLUS_BY);
    CHECK(bench.valuesAfter<float>(steps, x) == Floats{3, 10.5, 18});
}

TEST(reductions_and_casts_run_in_the_callers_sets)
{
    Bench bench;
    Graph &graph = bench.graph;
    const Tensor table = bench.counting({2, 3}), total = bench.zeros({1}), three = bench.counting({4})[3];
    std::vector<ComputeSet> sets;
    const Tensor largest = reduce(graph, table, {1}, Operation::MAX, sets);
    reduceWithOutput(graph, table, total, {0, 1}, {Operation::ADD, true, three}, sets);
    sets.push_back(graph.addComputeSet());
    const Tensor floats = cast(graph, concat(largest, total), FLOAT, sets.back());

    Sequence steps;
    for (const ComputeSet &set : sets)
        steps.add(Execute(set));
    CHECK(bench.valuesAfter<float>(Repeat(2, steps), floats) == Floats{2, 5, 90});
}

TEST(many_reductions_make_their_outputs)
{
    Bench bench;
    Sequence steps;
    const Tensor table = bench.counting({2, 3});
    std::vector<Tensor> outputs;
    reduceMany(bench.graph, {{table, {0}, Operation::MUL}, {table, {1}, Operation::SQUARE_ADD, INT}}, outputs,
               steps);
    outputs.push_back(cast(
        bench.graph, allTrue(bench.graph, lt(bench.graph, table, 6, steps), steps).expand({0}), INT, steps));
    CHECK(bench.valuesAfter(steps, concat(outputs)) == Ints{0, 4, 10, 5, 50, 1});
}

TEST(mistakes_throw_and_leave_the_sequence_usable)
{
    Bench bench;
    Sequence steps;
    const Tensor a = bench.counting({3}, "a"), b = bench.counting({2}, "b");
    addInPlace(bench.graph, a, 1, steps);
    CHECK_THROWS(poputil::poplibs_error, "add: 'a' of int {3} and 'b' of int {2}",
                 add(bench.graph, a, b, steps));
    CHECK_THROWS(poputil::poplibs_error, "_3", map(bench.graph, _1 + _3, {a, a}, steps));
    CHECK_THROWS(poputil::poplibs_error, "Tensor", absInPlace(bench.graph, Tensor(), steps));
    CHECK_THROWS(poputil::poplibs_error, "bools", allTrue(bench.graph, a, steps));
    CHECK(bench.valuesAfter(steps, a) == Ints{1, 2, 3});
}

TEST(a_range_may_be_longer_than_its_tensor)
{
    Bench bench;
    Sequence steps;
    const Tensor a = bench.zeros({2});
    bench.graph.createHostWrite("in", a);
    bench.graph.createHostRead("out", square(bench.graph, a, steps));
    Engine engine = bench.load(steps);
    Ints values{3, 4, 5};
    engine.writeTensor("in", values.data(), values.data() + 3);
    engine.run();
    engine.readTensor("out", values.data(), values.data() + 3);
    CHECK(values == Ints{9, 16, 5});
}

static void *nestDeeply(void *outcome)
{
    Bench bench;
    Tensor view = bench.counting({3});
    Sequence steps;
    for (int level = 0; level < 10000; ++level) {
        view = concat(view.slice(1, 3), view.slice(0, 1));
        steps = Sequence{steps};
    }
    Any sum = _1;
    for (int level = 1; level < ABELE_MAX_EXPR_DEPTH; ++level)
        sum = Add(sum, Const(1));
    try {
        map(bench.graph, sum, {view}, steps);
    } catch (const poputil::poplibs_error &error) {
        if (bench.valuesAfter(steps, view) == Ints({1, 2, 0}))
            *static_cast<std::string *>(outcome) = error.what();
    }
    return nullptr;
}

TEST(deepNestingWorksOrThrowsOnASmallStack)
{
    std::string outcome;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    CHECK(pthread_create(&thread, &attributes, nestDeeply, &outcome) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
    CHECK(outcome.find("a larger stack") != std::string::npos);
}
