// The rules of poputil's helpers that PopLibs' own code settles.
#include "harness.hpp"

#include <gcl/Collectives.hpp>
#include <poputil/GraphFunction.hpp>
#include <poputil/Util.hpp>
#include <poputil/VarStructure.hpp>

TEST(grains_are_counted_over_all_regions)
{
    CHECK(poputil::splitRegions({{0, 3}, {10, 13}}, 2, 2) == Mapping{{{0, 2}}, {{2, 3}, {10, 13}}});
    CHECK(poputil::splitRegions({{0, 10}}, 2, 1, 0, UINT_MAX, 5) == Mapping{{{0, 4}, {4, 8}, {8, 10}}});
    // The least for a part overrules the most.
    CHECK(poputil::splitRegions({{0, 12}}, 1, 6, 6, 4) == Mapping{{{0, 6}}, {{6, 12}}});

    const std::vector<Interval> first = {{0, 1}, {4, 6}}, second = {{8, 9}};
    CHECK(poputil::splitRegionsBetweenWorkers(Bench().graph.getTarget(), {first, second}, 4) ==
          std::vector<Mapping>{{first, second}});
}

TEST(a_shifted_linear_mapping_lists_every_tile)
{
    Bench bench;
    CHECK(poputil::calcLinearTileMapping(bench.graph, {4}, 4, 1) == Mapping{{{0, 4}}});
    CHECK(poputil::calcLinearTileMapping(bench.graph, {4}, 4, 1, 1) == Mapping{{}, {{0, 4}}, {}, {}});
}

TEST(groupings_follow_the_longest_piece)
{
    Bench bench;
    const Tensor row = bench.zeros({12});
    bench.graph.setTileMapping(row, Mapping{{{0, 2}}, {{2, 8}}, {{8, 12}}});
    CHECK(poputil::detectInnermostGrouping(bench.graph, row) == 6);
    CHECK(poputil::detectInnermostGrouping(bench.graph, concat(row.slice(2, 8), row.slice(9, 11))) == 1);
}

TEST(graph_functions_take_what_a_copy_takes)
{
    Bench bench;
    const Tensor grid = bench.counting({2, 2});
    std::size_t seen = 0;
    poputil::graphfn::TensorFunction flip(bench.graph, {poputil::graphfn::input(grid)},
                                          [&](std::vector<Tensor> &parameters, Sequence &) {
                                              seen = parameters.size();
                                              return parameters[0].transpose();
                                          });
    Sequence steps;
    std::vector<Tensor> arguments = {grid.flatten()};
    const Tensor flipped = flip(arguments, steps);
    CHECK(seen == 2 && arguments.size() == 1 && bench.valuesAfter(steps, flipped) == Ints{0, 2, 1, 3});
}

TEST(the_ends_of_a_copy_between_ipus_keep_their_shape)
{
    Bench bench(4, 2);
    const Tensor grid = bench.counting({2, 2});
    Tensor from, to;
    const Tensor clone =
        poputil::createIpuCopy(bench.graph, grid, 1, from, to, "", TensorCloneMethod::CREATE_NEW_ORDER);
    CHECK(from == grid && to == clone);
}

TEST(metadata_goes_wherever_its_tensor_does)
{
    Bench bench(4, 2);
    const Tensor bytes = bench.graph.addVariable(QUARTER, {4}, VariableMappingMethod::LINEAR);
    bench.graph.setInitialValue(bytes.getMetadata().reinterpret(UNSIGNED_CHAR), 0x85);
    poputil::graphfn::TensorFunction same(
        bench.graph, {poputil::graphfn::input(bytes)},
        [](std::vector<Tensor> &parameters, Sequence &) { return parameters[0]; });
    Sequence steps;
    std::vector<Tensor> arguments = {bytes};
    const Tensor stack = poputil::cloneN(bench.graph, bytes, 2);
    steps.add(Copy(bytes, stack[1]));
    for (const Tensor &result : {poputil::duplicate(bench.graph, bytes, steps), same(arguments, steps),
                                 stack[1], poputil::copyToIpu(bench.graph, bytes, steps, 1),
                                 gcl::allGatherCrossReplica(bench.graph, bytes, steps)})
        CHECK(
            bench.valuesAfter<unsigned char>(steps, result.getMetadata().reinterpret(UNSIGNED_CHAR)).at(0) ==
            0x85);
    CHECK(stack.shape() == Shape{2, 4});
}

TEST(collectives_print_their_choices)
{
    std::ostringstream out;
    out << gcl::CollectiveOperator::SQUARE_ADD << ' ' << gcl::CommGroup(gcl::CommGroupType::ORTHOGONAL, 2);
    CHECK(out.str() == "SQUARE_ADD CommGroup(ORTHOGONAL, 2, 1)");
}
