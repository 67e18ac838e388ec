// Programs are values, and each kind does what its name says.
#include "harness.hpp"

#include <poplar/CSRFunctions.hpp>
#include <poplar/CycleCount.hpp>

namespace {

// One integer, and programs that change it.
struct Counter : Bench {
    Counter() { addCodelets(); }

    Program add(int amount, const Tensor &to)
    {
        const ComputeSet set = graph.addComputeSet();
        const VertexRef vertex = graph.addVertex(set, "Add", {{"value", to}, {"amount", amount}});
        graph.setTileMapping(vertex, 0);
        return Execute(set);
    }

    Program add(int amount) { return add(amount, total); }
    int after(const Program &program) { return valuesAfter(program, total).at(0); }

    Tensor total = zeros({}, "total"), numbers = counting({8}, "numbers");
};

} // namespace

TEST(changingASequenceLeavesItsCopiesAlone)
{
    Counter c;
    Sequence body{c.add(1)};
    const Program loop = Repeat(3, body), copy = body;
    body.add(c.add(10));
    body.add(body);
    CHECK(c.after(loop) == 3 && c.after(copy) == 1 && c.after(body) == 22);
    CHECK(c.after(Sequence(loop, copy, body)) == 26);
    CHECK(Program().isEmpty() && Sequence({}, "named").isEmpty() && !body.isEmpty());
}

TEST(branchesAndLoopsFollowTheirTensors)
{
    Counter c;
    CHECK(c.after(If(c.numbers[5], c.add(1), c.add(2))) == 1);
    CHECK(c.after(If(c.numbers[0], c.add(1), c.add(2))) == 2);
    CHECK(c.after(RepeatWhileTrue(c.add(-1, c.numbers[5]), c.numbers[5], c.add(1))) == 4);
    CHECK(c.after(RepeatWhileFalse(c.add(10), c.numbers[0], c.add(1, c.numbers[0]))) == 20);

    Switch choice(c.numbers[3], {{2, c.add(20)}}, c.add(-1));
    CHECK(c.after(choice) == -1);
    choice.add(3, c.add(30));
    CHECK_THROWS(control_program_error, "3", choice.add(3, c.add(40)));
    CHECK(c.after(choice) == 30);
    CHECK(c.after(Switch(c.numbers[1], "no cases")) == 0);
}

TEST(functionsAndBlocksRunTheirBodies)
{
    Counter c;
    const Function twice = c.graph.addFunction(Repeat(2, c.add(1)), "twice");
    CHECK(c.after(Sequence{Call(twice), Sync(SyncType::EXTERNAL), Block(Call(twice), "again")}) == 4);
    CHECK_THROWS(graph_object_creation_error, "Function", Call{Function()});
}

TEST(abortsEndTheRunWithTheirMessage)
{
    Counter c;
    CHECK_THROWS(application_runtime_error, "Abort Program", c.after(Abort()));
    CHECK_THROWS(application_runtime_error, "too big", c.after(AbortOnCondition(c.numbers[1], "too big")));
    CHECK(c.after(Sequence{AbortOnCondition(c.numbers[0]), c.add(1)}) == 1);
    CHECK_THROWS(application_runtime_error, "7", c.after(ErrorProgram("saw", c.numbers[7])));
}

TEST(malformedProgramsThrowWhenTheyAreMade)
{
    Counter c;
    CHECK_THROWS(tensor_creation_error, "numbers", Copy(c.numbers, c.total));
    CHECK_THROWS(control_program_error, "-2", Repeat(-2, Sequence()));
    CHECK_THROWS(graph_object_creation_error, "Tensor", If(Tensor(), c.add(1), c.add(2)));

    Sequence steps{c.add(1)};
    CHECK_THROWS(graph_object_creation_error, "graph", steps.add(WriteUndef(Bench().zeros({1}))));
    CHECK(c.after(steps) == 1);
}

TEST(cycleCountWrapsTheSequenceInPlace)
{
    Counter c;
    Sequence steps{c.add(1)};
    CHECK_THROWS(invalid_tile_mapping, "99", cycleCount(c.graph, steps, 99));
    const Tensor before = cycleStamp(c.graph, steps, 0, SyncType::INTERNAL);
    const Tensor cycles = cycleCount(c.graph, steps, 2, SyncType::INTERNAL, "timer");
    steps.add(c.add(10));
    const Tensor later = cycleStamp(c.graph, steps, 0);
    CHECK(c.after(steps) == 11 && c.graph.getTileMapping(cycles)[2].size() == 1);

    const auto words = c.valuesAfter<unsigned>(steps, concat({cycles, before, later}));
    const auto count = [&](std::size_t i) { return std::uint64_t{words[2 * i + 1]} << 32 | words[2 * i]; };
    CHECK(count(0) > 0 && count(1) <= count(2));
}

TEST(hardwareSeedsCanBeSetAndRead)
{
    Bench bench;
    Sequence steps;
    const Tensor seeds = bench.counting({4, 6, 4}, "seeds", UNSIGNED_INT);
    setHwSeeds(bench.graph, seeds, steps);
    const Tensor seen = getHwSeeds(bench.graph, steps);
    CHECK(seen.shape() == seeds.shape() && bench.valuesAfter(steps, seen) == bench.values(seeds));
}
