// The corners in which popops means something else than the C API: bad indices, NaN, mixed types, the shapes
// of results, and options. The expected values were worked out from PopLibs' host code and codelets.
#include "harness.hpp"

#include <popops/Cast.hpp>
#include <popops/DynamicSlice.hpp>
#include <popops/ElementWise.hpp>
#include <popops/Encoding.hpp>
#include <popops/ExprOpUtils.hpp>
#include <popops/Gather.hpp>
#include <popops/Pad.hpp>
#include <popops/Rearrange.hpp>
#include <popops/Reduce.hpp>
#include <popops/ScaledAdd.hpp>
#include <popops/Scatter.hpp>
#include <popops/TopK.hpp>

#include <sstream>

using namespace popops;
using namespace popops::expr;
using poputil::poplibs_error;

namespace {

struct Corner : Bench {
    Tensor with(Type type, const Shape &shape, const Floats &numbers)
    {
        Tensor tensor = graph.addVariable(type, shape, VariableMappingMethod::LINEAR, "given");
        graph.setInitialValue(tensor, ArrayRef<float>(numbers));
        return tensor;
    }

    Tensor indices(const Shape &shape, const Floats &numbers) { return with(UNSIGNED_INT, shape, numbers); }

    Floats after(const Tensor &tensor)
    {
        return valuesAfter<float>(steps, cast(graph, tensor, FLOAT, steps));
    }

    Sequence steps;
};

const float infinity = HUGE_VALF;
const OptionFlags remapping{{"remapOutOfBoundIndices", "true"}}, padded{{"paddingIndexUsed", "true"}},
    validating{{"validateIndices", "true"}};

} // namespace

// ---- Element-wise operators ----

TEST(halvesAreMultipliedByOneFloat)
{
    Corner b;
    const Tensor halves = b.with(HALF, {2}, {0.125, -0.25}), large = b.with(FLOAT, {1, 1}, {131072});
    const Tensor product = mul(b.graph, large, halves, b.steps);
    CHECK(product.elementType() == HALF && product.shape() == Shape{2});
    mulInPlace(b.graph, halves, large, b.steps);
    CHECK(b.after(concat(product, halves)) == Floats{16384, -32768, 16384, -32768});
    CHECK_THROWS(poplibs_error, "differ in type", add(b.graph, halves, large, b.steps));
    CHECK_THROWS(poplibs_error, "differ in type", mul(b.graph, halves, b.zeros({2}, "two", FLOAT), b.steps));
}

TEST(aToleranceLetsAScaleBeAHalf)
{
    // 2049 is 2048 as a half, and three times it is 6148.
    Corner b;
    const Tensor three = b.with(HALF, {1}, {3}), scale = b.with(FLOAT, {}, {2049}),
                 sums = b.zeros({4}, "sums", HALF);
    const OptionFlags loose{{"scaleFloatToHalfTolerance", "0.001"}},
        tight{{"scaleFloatToHalfTolerance", "0.0001"}};
    scaledAddTo(b.graph, sums.slice(0, 1), three, scale, b.steps, {}, tight);
    scaledAddTo(b.graph, sums.slice(1, 2), three, scale, b.steps, {}, loose);
    scaledSubtractFrom(b.graph, sums.slice(2, 3), three, 2049.0F, b.steps, {}, loose);
    scaledAddTo(b.graph, sums.slice(3, 4), 1e-9F, three, 2049.0F, b.steps, {}, loose);
    const Tensor product =
        mul(b.graph, three, scale, b.steps, {}, {{"scalarMultiplyFloatToHalfTolerance", "0.001"}});
    CHECK(b.after(concat(sums, product)) == Floats{6148, 6144, -6144, 6148, 6144});
}

TEST(scalesAreCastToTheTypeThatIsWritten)
{
    Corner b;
    const Tensor ints = b.with(INT, {3}, {1, 1, 1}), tens = b.with(FLOAT, {1}, {10.5});
    scaledAddTo(b.graph, ints.slice(0, 1), tens, b.with(FLOAT, {}, {2.9F}), b.steps);
    scaledSubtractFrom(b.graph, ints.slice(1, 2), tens, 2.9F, b.steps);
    scaledAddTo(b.graph, ints.slice(2, 3), 3.5F, tens, 0.5F, b.steps);
    const Tensor natural = b.with(UNSIGNED_INT, {1}, {25}), halves = b.zeros({2}, "halves", HALF);
    scaledAddTo(b.graph, natural, tens, -2.0F, b.steps);
    const Tensor large = b.with(FLOAT, {1}, {1e5}), small = b.with(FLOAT, {}, {0.01F});
    scaledAddTo(b.graph, halves.slice(0, 1), large, small, b.steps);
    scaledSubtractFrom(b.graph, halves.slice(1, 2), large, small, b.steps);
    CHECK(b.after(ints) == Floats{21, -19, 3});
    CHECK(b.after(natural) == Floats{5});
    CHECK(b.after(halves) == Floats{1000, -655});
}

TEST(integersHavePowersAndTruncateNumbers)
{
    Corner b;
    const Tensor bases = b.with(INT, {4}, {-3, 2, 1, 9}), exponents = b.with(INT, {4}, {3, -1, -1, 0});
    CHECK(b.after(pow(b.graph, bases, exponents, b.steps)) == Floats{-27, 0, 0, 1});
    CHECK(b.after(map(b.graph, _1 * 2.5F, {bases}, b.steps)) == Floats{-6, 4, 2, 18});
    CHECK_THROWS(poplibs_error, "2.5", mul(b.graph, bases, 2.5F, b.steps));
}

TEST(simplifyingChangesSomeValues)
{
    Corner b;
    const Tensor x = b.with(FLOAT, {2}, {-infinity, -0.0F});
    const OptionFlags literal{{"enableExpressionOptimizations", "false"}};
    CHECK(std::isnan(b.after(map(b.graph, Pow(_1, Const(0.5)), {x}, b.steps))[0]));
    CHECK(b.after(map(b.graph, Pow(_1, Const(0.5)), {x}, b.steps, {}, literal))[0] == infinity);
    CHECK(b.after(pow(b.graph, x, 0.5F, b.steps))[0] == infinity);
    CHECK(std::signbit(b.after(map(b.graph, _1 + 0, {x}, b.steps))[1]));
    CHECK(!std::signbit(b.after(map(b.graph, _1 + 0, {x}, b.steps, {}, literal))[1]));
    CHECK(b.after(map(b.graph, Pow(_1, Const(0.5)), {b.with(INT, {1}, {17})}, b.steps)) == Floats{4});
    CHECK(b.after(map(b.graph, UnaryOpType::RELU, b.with(FLOAT, {2}, {NAN, 2}), b.steps)) == Floats{0, 2});
}

TEST(oneElementAddsDimensionsOnlyInSomeOperations)
{
    Corner b;
    const Tensor line = b.counting({3}), one = b.with(INT, {1, 1}, {1}), yes = b.with(BOOL, {1, 1}, {1});
    const auto shapeOf = [&](const Expr &expr, const OptionFlags &options) {
        return map(b.graph, expr, {line, one}, b.steps, {}, options).shape();
    };
    CHECK(shapeOf(_1 + _2, {}) == Shape{1, 3});
    CHECK(shapeOf(_1 + _2, {{"forceGenerateCodelet", "true"}}) == Shape{3});
    CHECK(shapeOf(_1 * _1 + _2, {}) == Shape{3});
    CHECK(shapeOf(_1 * _1 + _2, {{"enableGenerateCodelet", "false"}}) == Shape{1, 3});
    CHECK(shapeOf(Select(_1, _2, Const(false)), {}) == Shape{1, 1});
    CHECK(clamp(b.graph, line, one, one, b.steps).shape() == Shape{3});
    CHECK(select(b.graph, line, line, yes, b.steps).shape() == Shape{3});
    CHECK(select(b.graph, one, one, gt(b.graph, line, 0, b.steps), b.steps).shape() == Shape{3});
    CHECK(b.after(map(b.graph, _2 * 3 + 4, {line, one}, b.steps)) == Floats{7, 7, 7});
}

TEST(aGeneratedCodeletConvertsAsCppDoes)
{
    Corner b;
    const Tensor x = b.with(FLOAT, {3}, {-1, 1, 5}), bits = b.counting({3});
    mapInPlace(b.graph, _1 > 0 && _1 < 2, {x}, b.steps);
    CHECK(b.after(x) == Floats{0, 1, 0});
    CHECK(b.after(map(b.graph, !(_1 & 1), {bits}, b.steps)) == Floats{1, 0, 1});
    CHECK_THROWS(poplibs_error, "bools", logicalNot(b.graph, bits, b.steps));
}

TEST(eachOfSeveralExpressionsHasItsOwnShape)
{
    Corner b;
    const Tensor two = b.counting({2}), three = b.counting({3}), flat = b.zeros({6}), copy = b.zeros({2});
    const std::vector<Tensor> made = map(b.graph, {_1 + 1, _2 + 1}, {two, three}, b.steps);
    mapInPlace(b.graph, {_1 - 1, _2 * 2}, {two, three}, b.steps);
    mapWithOutput(b.graph, {_1 * 5, _1 + 1}, {two}, {two, copy}, b.steps);
    negWithOutput(b.graph, b.counting({2, 3}), flat, b.steps);
    CHECK(b.after(concat({made[0], made[1], three, two, copy})) ==
          Floats{1, 2, 1, 2, 3, 0, 2, 4, -5, 0, -4, 1});
    CHECK(b.after(flat) == Floats{0, -1, -2, -3, -4, -5});
}

TEST(anEpsilonHasTheTypeOfTheVariance)
{
    Corner b;
    const Tensor zero = b.zeros({1}, "zero", HALF);
    CHECK(b.after(varianceToInvStdDev(b.graph, zero, 1e-8F, b.steps, HALF)) == Floats{infinity});
    CHECK(varianceToInvStdDev(b.graph, zero, zero.expand({0}), b.steps, HALF).shape() == Shape{1});
}

// ---- Reductions ----

TEST(reductionsScaleAndStartAsTheirVerticesDo)
{
    Corner b;
    const auto reduced = [&](const Tensor &in, const ReduceParams &params) {
        return b.after(reduce(b.graph, in, {0}, params, b.steps)).front();
    };
    CHECK(reduced(b.counting({5}), {Operation::ADD, false, b.with(FLOAT, {}, {2.5})}) == 20);
    CHECK(reduced(b.zeros({0}, "none", FLOAT), {Operation::ADD, false, b.with(FLOAT, {}, {infinity})}) == 0);
    CHECK(reduced(b.with(HALF, {2}, {-infinity, NAN}), Operation::MAX) == -65504);
    CHECK(reduced(b.with(HALF, {2}, {infinity, infinity}), Operation::MIN) == 65504);
    CHECK(reduced(b.with(HALF, {2}, {infinity, 1}), Operation::MAX) == infinity);
    CHECK(reduced(b.with(FLOAT, {2}, {-infinity, -infinity}), Operation::LOG_ADD) == -65504);
}

TEST(halfPartialsAreRoundedOnEachTile)
{
    // The tiles' sums are 2049, 2049 and -4096, and 2049 is 2048 as a half.
    Corner b;
    const Tensor terms = b.with(HALF, {1, 7}, {2048, 1, 1, 2048, -4096, 0, 0}), out = b.with(HALF, {1}, {10});
    b.graph.setTileMapping(terms, Mapping{{{2, 4}}, {{0, 2}}, {{4, 7}}});
    reduceWithOutput(b.graph, terms, out, {1}, {Operation::ADD, true}, b.steps, {},
                     {{"accumType.inVertex", "half"}});
    const OptionFlags halves{{"accumType.interTile", "half"}};
    CHECK(b.after(concat({out, reduce(b.graph, terms, {1}, Operation::ADD, b.steps, {}, halves),
                          reduce(b.graph, terms, {1}, Operation::ADD, b.steps)})) == Floats{10, 0, 2});
    CHECK(b.after(reduce(b.graph, terms, FLOAT, {1}, Operation::ADD, b.steps, {}, halves)) == Floats{2});
    const Tensor small = b.with(HALF, {4}, {1, 2, 3, 4});
    b.graph.setTileMapping(small, Mapping{{{0, 1}}, {{1, 4}}});
    CHECK(b.after(reduce(b.graph, small, {0}, Operation::SQUARE_ADD, b.steps, {}, halves)) == Floats{30});
}

// ---- Slices and updates ----

TEST(aDynamicOffsetOutsideMovesNothing)
{
    Corner b;
    const Tensor table = b.with(INT, {4}, {1, 2, 3, 4}), outs = b.with(INT, {3, 1}, {9, 9, 9}),
                 five = b.indices({1}, {5});
    dynamicUpdate(b.graph, table, outs[0], five, {0}, {1}, b.steps);
    dynamicUpdate(b.graph, table, outs[0], five, {0}, {1}, b.steps, {}, validating);
    dynamicSliceWithOutput(b.graph, outs[0], table, five, {0}, {1}, b.steps);
    dynamicSliceWithOutput(b.graph, outs[1], table, five, {0}, {1}, b.steps, {}, padded);
    dynamicSliceWithOutput(b.graph, outs[2], table, five, {0}, {1}, b.steps, {}, remapping);
    const Tensor fresh = dynamicSlice(b.graph, table, five, {0}, {1}, b.steps);
    CHECK(b.after(concat({table, outs.flatten(), fresh})) == Floats{1, 2, 3, 4, 9, 0, 1, 0});
}

TEST(dynamicOffsetsAndSizesComeInOtherForms)
{
    Corner b;
    const Tensor table = b.counting({2, 3});
    CHECK(b.after(dynamicSlice(b.graph, table, b.indices({2, 1}, {1, 2}), {0, 1}, {1, 1}, b.steps)) ==
          Floats{5});
    CHECK(dynamicSlice(b.graph, table, b.indices({}, {1}), {}, {}, b.steps).shape() == table.shape());
    dynamicUpdate(b.graph, table[0], b.with(INT, {2}, {8, 9}), b.indices({1}, {1}), {0}, {1}, b.steps);
    CHECK(b.after(table) == Floats{0, 8, 9, 3, 4, 5});
}

TEST(partialSumsHaveTheTypeThatAPlanAsksFor)
{
    Corner b;
    const std::size_t count = 3000;
    const OptionFlags wide{{"partialType", "float"}}, narrow{{"partialType", "half"}};
    const SlicePlan plan = embedding::plan(b.graph, HALF, 4, 1, {count}, wide);
    const Tensor table = b.zeros({4, 1}, "table", HALF), ones = b.with(HALF, {count, 1, 1}, Floats(count, 1)),
                 one = b.with(FLOAT, {}, {1});
    const auto at = [&](float row) { return b.indices({count, 1}, Floats(count, row)); };
    multiUpdateAdd(b.graph, table, ones, at(0), b.with(HALF, {}, {2}), {0}, {1}, b.steps, plan, wide);
    multiUpdateAdd(b.graph, table, ones, at(1), one, {0}, {1}, b.steps, plan, {});
    multiUpdateAdd(b.graph, table, ones, at(2), one, {0}, {1}, b.steps, {}, wide);
    multiUpdateAdd(b.graph, table, ones, std::vector<unsigned>(count, 3), one, 0, b.steps);
    CHECK(b.after(table) == Floats{6000, 2048, 2048, 3000});
    const Tensor floats = b.zeros({1, 1}, "floats", FLOAT);
    CHECK_THROWS(poplibs_error, "partialType",
                 multiUpdateAdd(b.graph, floats, floats.expand({0}), at(0).slice(0, 1), one, {0}, {1},
                                b.steps, plan, narrow));
}

TEST(constantOffsetsAreCheckedAtOnce)
{
    Corner b;
    const Tensor table = b.with(INT, {2, 1}, {5, 6}), rows = b.with(INT, {2, 1, 1}, {1, 10}),
                 scale = b.with(FLOAT, {}, {2});
    CHECK_THROWS(poplibs_error, "offset 2", multiSlice(b.graph, table, {0, 2}, 0, b.steps));
    CHECK_THROWS(poplibs_error, "offset 3", multiSlice(b.graph, table, {0, 3}, 0, b.steps, {}, padded));
    CHECK_THROWS(poplibs_error, "offset 2", multiUpdateAdd(b.graph, table, rows, {0, 2}, scale, 0, b.steps));
    CHECK(b.after(multiSlice(b.graph, table, {1, 2}, 0, b.steps, {}, padded)) == Floats{6, 0});
    multiUpdateAdd(b.graph, table, rows, {1, 7}, scale, 0, b.steps, {}, padded);
    multiUpdateAdd(b.graph, table, rows, {1, 7}, scale, 0, b.steps, {}, remapping);
    multiUpdateAdd(b.graph, table, rows.slice(0, 0), std::vector<unsigned>(), scale, 0, b.steps);
    CHECK(b.after(table) == Floats{25, 10});
}

TEST(aPlainUpdateValidatesOnlyWithAPlan)
{
    Corner b;
    const Tensor table = b.counting({2, 1}), row = b.with(INT, {1, 1, 1}, {9}), bad = b.indices({1, 1}, {2});
    multiUpdate(b.graph, table, row, bad, {0}, {1}, b.steps, {}, validating);
    CHECK(b.after(table) == Floats{0, 1});
    multiUpdate(b.graph, table, row, bad, {0}, {1}, b.steps, embedding::plan(b.graph, INT, 2, 1, {1}, {}),
                validating);
    CHECK_THROWS(application_runtime_error, "offset 2", b.after(table));
}

TEST(gathersFlattenIndicesAndSortTheirDimensions)
{
    Corner b;
    const Tensor columns =
        gather(b.graph, b.counting({2, 3}), b.indices({2, 2}, {2, 0, 1, 1}), 1, b.steps, {});
    CHECK(columns.shape() == Shape{2, 4} && b.after(columns) == Floats{2, 0, 1, 1, 5, 3, 4, 4});
    CHECK(gather(b.graph, b.counting({2, 3}), b.indices({}, {1}), 0, b.steps, {}).shape() == Shape{1, 3});
    CHECK(gather(b.graph, b.counting({4, 2, 3}), b.indices({1}, {1}), 1, {2, 1}, {1, 2, 3}, {0}, {0}, b.steps)
              .shape() == Shape{1, 2, 3});
}

TEST(movingQuartersKeepsTheirMetadata)
{
    Corner b;
    const Tensor table = b.graph.addVariable(QUARTER, {2, 2}, VariableMappingMethod::LINEAR),
                 one = b.indices({1}, {1});
    b.graph.setInitialValue(table.getMetadata().reinterpret(UNSIGNED_CHAR), 131);
    const Tensor out = b.graph.addVariable(QUARTER, {1, 2}, VariableMappingMethod::LINEAR);
    dynamicSliceWithOutput(b.graph, out, table, one, {0}, {1}, b.steps);
    const ComputeSet set = b.graph.addComputeSet();
    const std::vector<Tensor> moved{
        out,
        dynamicSlice(b.graph, table, one, {0}, {1}, b.steps),
        multiSlice(b.graph, table, {1, 0}, 0, b.steps),
        gather(b.graph, table, one, 1, b.steps, {}),
        pad(b.graph, table, 1, 1, 0),
        topKKeyValue(b.graph, b.steps, b.counting({2, 2}), table, {1, true, SortOrder::NONE}).second,
        rearrange::partialTranspose(b.graph, table, set),
        rearrange::regroupTensor(b.graph, table, b.steps, set, {1, 2}, {0, 2})};
    b.steps.add(Execute(set));
    std::vector<Tensor> bytes;
    bytes.reserve(moved.size());
    for (const Tensor &tensor : moved)
        bytes.push_back(tensor.getMetadata().reinterpret(UNSIGNED_CHAR).flatten());
    CHECK(b.after(concat(bytes)) == Floats(moved.size(), 131));
}

// ---- Options and call forms ----

TEST(unknownOptionsAreErrorsAndOldOnesAreNot)
{
    Corner b;
    const Tensor x = b.zeros({2, 1}, "x", FLOAT), at = b.indices({1}, {0});
    const OptionFlags typo{{"optimiseForSped", "true"}};
    std::vector<ComputeSet> sets;
    std::vector<Tensor> outs;
    const std::function<void()> calls[] = {
        [&] { exp(b.graph, x, b.steps, {}, typo); },
        [&] { addInPlace(b.graph, x, 1.0F, b.steps, {}, typo); },
        [&] { clampWithOutput(b.graph, x, x, x, x, b.steps, {}, typo); },
        [&] { scaledAddTo(b.graph, x, x, 1.0F, b.steps, {}, typo); },
        [&] { reduce(b.graph, x, {0}, Operation::ADD, sets, {}, typo); },
        [&] {
            reduceMany(b.graph, {{x, {0}, Operation::ADD}}, outs, b.steps, {}, typo);
        },
        [&] { embedding::plan(b.graph, FLOAT, 2, 1, {1}, typo); },
        [&] { dynamicSlice(b.graph, x, at, {0}, {1}, b.steps, {}, typo); },
        [&] { gather(b.graph, x, at, 0, b.steps, {}, {}, typo); },
        [&] { scatter(b.graph, x, at, x.slice(0, 1), 1, {1}, {0}, {0}, b.steps, {}, typo); }};
    for (const auto &call : calls)
        CHECK_THROWS(invalid_option, "optimiseForSped", call());
    CHECK_THROWS(invalid_option, "'int'",
                 reduce(b.graph, x, {0}, Operation::ADD, sets, {}, {{"accumType.inVertex", "int"}}));
    CHECK(embedding::plan(b.graph, FLOAT, 2, 1, {1}, {{"planMinimisationTarget", "cycles"}}) != SlicePlan());
}

TEST(argumentsConvertAsForPlainOverloads)
{
    struct Two {
        operator int() const { return 2; }
    };
    Corner b;
    const Tensor line = b.zeros({3});
    const Shape dims{0};
    iota(b.graph, line, Two(), b.steps);
    CHECK(b.after(pad(b.graph, line, Two(), 0, 0, Two())) == Floats{2, 2, 2, 3, 4});
    CHECK(b.after(pad(b.graph, line, {1}, {0}, 7.0)) == Floats{7, 2, 3, 4});
    CHECK(b.after(pad(line, 2, 4, 0, padding::Type::REFLECT)) == Floats{4, 3, 2, 3, 4, 3, 2, 3, 4});
    CHECK(createSliceTensor(b.graph, line, {dims.begin(), dims.end()}, {1}, 2).shape() == Shape{2, 1});
    CHECK(rearrange::getMinimumRegroupGrainSize(BOOL) == 1 &&
          rearrange::getMinimumRegroupGrainSize(QUARTER) == 8);

    using ostream_ext::operator<<;
    std::ostringstream text;
    text << BinaryOpType::SHIFT_LEFT << TopKParams(2, true, SortOrder::NONE);
    CHECK(text.str() == "SHIFT_LEFT{k=2, largest=true, sortOrder=none, stableSort=false}");
}
