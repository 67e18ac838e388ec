// Counting cycles. A count is two UNSIGNED_INT, low word first. See abele_program_count_cycles.
#ifndef ABELE_POPLAR_CYCLE_COUNT_HPP
#define ABELE_POPLAR_CYCLE_COUNT_HPP

#include <poplar/Graph.hpp>
#include <poplar/SyncType.hpp>

namespace abele {
namespace compat {

inline poplar::Tensor addCycleCounter(poplar::Graph &graph, unsigned tile,
                                      const poplar::DebugContext &context)
{
    checkCount(
        abele_graph_root_tile(graph.toAbele(), tile)); // a bad tile must not leave an unmapped variable
    poplar::Tensor counter = graph.addVariable(poplar::UNSIGNED_INT, {2}, {context, "cycles"});
    graph.setTileMapping(counter, tile);
    return counter;
}

} // namespace compat
} // namespace abele

namespace poplar {

// Times what `steps` holds now. What is added to it later is not counted.
inline Tensor cycleCount(Graph &graph, program::Sequence &steps, unsigned tile, SyncType sync,
                         const DebugContext &context = {})
{
    Tensor cycles = abele::compat::addCycleCounter(graph, tile, context);
    const program::Sequence timed{steps, program::Sync(sync)};
    steps = {
        program::Sync(sync),
        program::Program::fromAbele(abele_program_count_cycles(timed.toAbele(), cycles.toAbele()), context)};
    return cycles;
}

inline Tensor cycleCount(Graph &graph, program::Sequence &steps, unsigned tile,
                         const DebugContext &context = {})
{
    return cycleCount(graph, steps, tile, SyncType::INTERNAL, context);
}

inline std::vector<Tensor> cycleStamp(Graph &graph, program::Sequence &steps,
                                      const std::vector<unsigned> &tiles, SyncType sync,
                                      const DebugContext &context = {})
{
    std::vector<Tensor> stamps;
    steps.add(program::Sync(sync));
    for (unsigned tile : tiles) {
        stamps.push_back(abele::compat::addCycleCounter(graph, tile, context));
        steps.add(program::Program::fromAbele(abele_program_cycle_stamp(stamps.back().toAbele()), context));
    }
    return stamps;
}

inline Tensor cycleStamp(Graph &graph, program::Sequence &steps, unsigned tile, SyncType sync,
                         const DebugContext &context = {})
{
    return cycleStamp(graph, steps, std::vector<unsigned>{tile}, sync, context).front();
}

inline Tensor cycleStamp(Graph &graph, program::Sequence &steps, unsigned tile,
                         const DebugContext &context = {})
{
    return cycleStamp(graph, steps, tile, SyncType::INTERNAL, context);
}

} // namespace poplar

#endif
