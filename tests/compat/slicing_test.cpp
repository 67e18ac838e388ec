// The slicing, sorting and loop operators of popops, and poputil's graph functions.
#include "harness.hpp"

#include <popops/DynamicSlice.hpp>
#include <popops/Encoding.hpp>
#include <popops/Gather.hpp>
#include <popops/Loop.hpp>
#include <popops/Pad.hpp>
#include <popops/Rearrange.hpp>
#include <popops/Scatter.hpp>
#include <popops/SelectScalarFromRows.hpp>
#include <popops/Sort.hpp>
#include <popops/TopK.hpp>
#include <popops/UpdateScalarInRows.hpp>
#include <poputil/GraphFunction.hpp>

using namespace popops;
using poputil::poplibs_error;

namespace {

struct Steps : Bench {
    using Bench::Bench;

    Tensor constant(const Shape &shape, const Ints &numbers, Type type = UNSIGNED_INT)
    {
        Tensor tensor = graph.addConstant(type, shape, numbers, "constant");
        graph.setTileMapping(tensor, 0);
        return tensor;
    }

    Ints after(const Tensor &tensor) { return valuesAfter(steps, tensor); }

    Sequence steps;
};

} // namespace

TEST(windowsWrapRoundTheEnd)
{
    Steps b;
    const Tensor table = b.counting({2, 4}), offset = b.constant({1}, {3});
    const Tensor window = dynamicSlice(b.graph, table, offset, {1}, {2}, b.steps);
    CHECK(b.after(window) == Ints{3, 0, 7, 4});
    dynamicUpdate(b.graph, table, window, b.constant({1}, {1}), {1}, {2}, b.steps);
    CHECK(b.after(table) == Ints{0, 3, 0, 3, 4, 7, 4, 7});
    CHECK_THROWS(poplibs_error, "2 sizes", dynamicSlice(b.graph, table, offset, {1}, {2, 2}, b.steps));
}

TEST(optionsSayWhatABadIndexDoes)
{
    Steps b;
    const SlicePlan plan = embedding::plan(b.graph, INT, 3, 1, {3}, {});
    const Tensor table = b.constant({3, 1}, {5, 6, 7}, INT), ids = b.constant({3, 1}, {2, 3, 9});
    const auto lookUp = [&](const OptionFlags &options) {
        return b.after(multiSlice(b.graph, table, ids, {0}, {1}, b.steps, plan, options));
    };
    CHECK(lookUp({}) == Ints{7, 0, 0});
    CHECK(lookUp({{"remapOutOfBoundIndices", "true"}, {"paddingIndexUsed", "true"}}) == Ints{7, 5, 5});
    CHECK(b.after(multiSlice(b.graph, table, {1, 0}, 0, b.steps)) == Ints{6, 5});
    CHECK_THROWS(invalid_option, "'yes'", lookUp({{"validateIndices", "yes"}}));
    CHECK_THROWS(application_runtime_error, "offset 3", lookUp({{"validateIndices", "true"}}));
}

TEST(groupsAreUpdatedApart)
{
    Steps b;
    const Tensor table = createGroupedSliceableTensor(b.graph, INT, 2, {3, 1}, {0}, {1}, {}, {});
    const Tensor rows = b.constant({2, 2, 1, 1}, {1, 2, 3, 4}, INT),
                 ids = b.constant({2, 2, 1}, {1, 1, 2, 0});
    CHECK(createGroupedSliceTensor(b.graph, INT, 2, {3, 1}, {0}, {1}, 2, {}, {}).shape() == rows.shape());
    CHECK(createGroupedIndicesTensor(b.graph, 2, {0}, 2, {}, {}).shape() == ids.shape());
    groupedMultiUpdateAdd(b.graph, table, rows, ids, b.constant({}, {10}, INT), {0}, {1}, b.steps, {}, {});
    multiUpdateMax(b.graph, table[0], rows[1], ids[1], {0}, {1}, b.steps, {}, {});
    CHECK(b.after(table) == Ints{4, 30, 3, 40, 0, 30});
    CHECK(b.after(groupedMultiSlice(b.graph, table, ids, {0}, {1}, b.steps, {}, {})) == Ints{30, 30, 30, 40});
}

TEST(gatherAndScatter)
{
    Steps b;
    const Tensor table = b.counting({2, 3}), ids = b.constant({2}, {2, 0});
    const Tensor columns = gather(b.graph, table, ids, 1, b.steps, {});
    CHECK(b.after(columns) == Ints{2, 0, 5, 3});
    const UpdateComputationFunc reversed = [](Graph &, Tensor &, Tensor &update, Sequence &) {
        return update.reverse(0);
    };
    scatter(b.graph, table, ids, columns, 1, {0}, {1}, {1}, reversed, b.steps);
    CHECK(b.after(table) == Ints{3, 1, 5, 0, 4, 2});
    scatter(b.graph, table[0], ids, table[1].slice(0, 2), 1, {1}, {0}, {0}, b.steps);
    CHECK(b.after(table) == Ints{4, 1, 0, 0, 4, 2});
    const UpdateComputationFunc broken = [](Graph &, Tensor &, Tensor &, Sequence &) -> Tensor {
        throw std::range_error("mine");
    };
    CHECK_THROWS(std::range_error, "mine",
                 scatter(b.graph, table, ids, columns, 1, {0}, {1}, {1}, broken, b.steps));
}

TEST(eachFormOfPad)
{
    Steps b;
    const Tensor line = b.counting({3});
    CHECK(b.values(pad(b.graph, line, {1}, {1})) == Ints{0, 0, 1, 2, 0});
    CHECK(b.values(pad(b.graph, line, {1}, {-1}, 7)) == Ints{7, 0, 1});
    CHECK(b.values(pad(b.graph, line, 0, 1, 0, 7.0f)) == Ints{0, 1, 2, 7});
    CHECK(b.values(pad(b.graph, line, 1, 0, 0, line[2])) == Ints{2, 0, 1, 2});
    CHECK(b.values(pad(line, 2, 1, 0, padding::Type::REFLECT)) == Ints{2, 1, 0, 1, 2, 1});
}

TEST(sortsAndTopK)
{
    Steps b;
    const Tensor keys = b.constant({5}, {4, -1, 9, 4, 0}, INT), values = b.counting({5});
    CHECK(b.after(sort(b.graph, keys, 0, b.steps)) == Ints{-1, 0, 4, 4, 9});
    CHECK(b.after(sortKeyValue(b.graph, keys, values, 0, b.steps)) == Ints{1, 4, 0, 3, 2});
    CHECK(b.after(topKWithPermutation(b.graph, b.steps, keys, {3, true, SortOrder::ASCENDING}).second) ==
          Ints{0, 3, 2});
    CHECK(b.after(topKKeyValue(b.graph, b.steps, keys, values, {2, false, SortOrder::NONE}).second) ==
          Ints{1, 4});
    CHECK_THROWS(poplibs_error, "k is 6", topK(b.graph, b.steps, keys, {6, true, SortOrder::NONE}));
}

TEST(labels)
{
    Steps b;
    const Tensor labels = b.zeros({2}, "labels", UNSIGNED_INT), matrix = b.zeros({2, 3}, "matrix", FLOAT);
    iota(b.graph, labels, 1u, b.steps);
    encodeOneHot(b.graph, labels, matrix, b.steps);
    updateScalarInRows(b.graph, matrix, b.constant({2}, {0, -1}), b.steps);
    CHECK(b.valuesAfter<float>(b.steps, matrix) == Floats{-1, 1, 0, 0, 0, 1});
    const Tensor selected = selectScalarFromRows(b.graph, matrix, labels, b.steps);
    CHECK(b.valuesAfter<float>(b.steps, selected) == Floats{1, 1});
}

TEST(loopsCount)
{
    Steps b;
    const Tensor seen = b.zeros({6}, "seen", UNSIGNED_INT), counter = b.zeros({1}, "counter", UNSIGNED_INT);
    const auto mark = [&](const Tensor &count) {
        Sequence body;
        dynamicUpdate(b.graph, seen, count, count, {0}, {1}, body);
        return body;
    };
    b.steps.add(countedLoop(b.graph, 3, mark));
    b.steps.add(countedForLoop(b.graph, counter, 5, b.constant({}, {3}), -1, mark(counter)));
    CHECK(b.after(seen) == Ints{0, 1, 2, 0, 4, 5});
}

TEST(rearrangingKeepsValues)
{
    Steps b;
    const Tensor matrix = b.counting({2, 4}), model = b.zeros({4, 2}).transpose();
    const Tensor regrouped = rearrange::regroupIfBeneficial(b.graph, matrix, model, b.steps);
    CHECK(regrouped.transpose().isContiguous());
    CHECK(rearrange::regroupIfBeneficial(b.graph, matrix, matrix, b.steps) == matrix);
    const ComputeSet set = b.graph.addComputeSet();
    const Tensor transposed = rearrange::partialTranspose(b.graph, regrouped, set);
    b.steps.add(Execute(set));
    CHECK(b.after(transposed) == Ints{0, 4, 1, 5, 2, 6, 3, 7});
}

TEST(eachCallOfAGraphFunctionHasItsOwnResult)
{
    Steps b;
    const Tensor rows = b.constant({2, 2}, {4, 3, 2, 1}, INT);
    poputil::graphfn::TensorFunction sorted(
        b.graph, {poputil::graphfn::input(rows[0])},
        [&](std::vector<Tensor> &in, Sequence &body) { return sort(b.graph, in[0], 0, body); });
    std::vector<Tensor> first = {rows[0]}, second = {rows[1]}, wrong = {rows};
    const Tensor a = sorted(first, b.steps);
    CHECK(b.after(concat(a, sorted(second, b.steps))) == Ints{3, 4, 1, 2});
    CHECK_THROWS(poplibs_error, "argument 0", sorted(wrong, b.steps));
}

TEST(aCopyToAnIpuKeepsTheTileWithinIt)
{
    Steps b(2, 2);
    const Tensor pair = b.counting({2});
    b.graph.setTileMapping(pair, 1);
    const Tensor moved = poputil::copyToIpu(b.graph, pair.broadcast(2, 0), b.steps, 1, "moved",
                                            TensorCloneMethod::PRESERVE_ORDER_AND_ALIASES);
    CHECK(b.graph.getTileMapping(moved) == Mapping{{}, {}, {}, {{0, 4}}});
    CHECK(b.after(moved) == Ints{0, 1, 0, 1});
    CHECK_THROWS(poplibs_error, "no IPU 2", poputil::cloneToIpu(b.graph, pair, 2));
}
