// Loops with a counter. See abele/ops/control.h.
#ifndef ABELE_POPOPS_LOOP_HPP
#define ABELE_POPOPS_LOOP_HPP

#include <abele/popops.h>
#include <poplar/Graph.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/VertexTemplates.hpp>
#include <poputil/detail/operators.hpp>

#include <functional>

namespace abele {
namespace compat {

inline poplar::Tensor addCounter(poplar::Graph &graph, const poplar::Type &type,
                                 const std::vector<std::size_t> &shape, const poplar::DebugContext &context)
{
    poplar::Tensor counter = graph.addVariable(type, shape, {context, "counter"});
    graph.setTileMapping(counter, 0);
    return counter;
}

} // namespace compat
} // namespace abele

namespace popops {

// Is given the counter.
using CountedLoopBodyType = std::function<poplar::program::Program(const poplar::Tensor &)>;

inline poplar::program::Sequence countedLoop(poplar::Graph &graph, std::size_t begin, std::size_t end,
                                             std::size_t step, const CountedLoopBodyType &body,
                                             const poplar::DebugContext &context = {})
{
    const poplar::Tensor counter = abele::compat::addCounter(graph, poplar::UNSIGNED_INT, {1}, context);
    poplar::program::Sequence loop;
    abele::compat::addWork(loop,
                           abele_op_counted_loop(counter.toAbele(), static_cast<std::int64_t>(begin),
                                                 static_cast<std::int64_t>(end),
                                                 static_cast<std::int64_t>(step), body(counter).toAbele()),
                           context);
    return loop;
}

inline poplar::program::Sequence countedLoop(poplar::Graph &graph, std::size_t count,
                                             const CountedLoopBodyType &body,
                                             const poplar::DebugContext &context = {})
{
    return countedLoop(graph, 0, count, 1, body, context);
}

inline poplar::program::Sequence countedForLoop(poplar::Graph &graph, const poplar::Tensor &counter,
                                                int begin, const poplar::Tensor &limit, int step,
                                                const poplar::program::Program &body,
                                                const poplar::DebugContext &context = {})
{
    poplar::program::Sequence loop;
    abele::compat::addWork(loop,
                           abele_op_loop_until(graph.toAbele(), context.toAbele(), counter.toAbele(), begin,
                                               limit.toAbele(), step, body.toAbele()),
                           context);
    return loop;
}

inline poplar::program::Sequence countedForLoop(poplar::Graph &graph, int begin, const poplar::Tensor &limit,
                                                int step, const poplar::program::Program &body,
                                                const poplar::DebugContext &context = {})
{
    return countedForLoop(graph, abele::compat::addCounter(graph, limit.elementType(), {}, context), begin,
                          limit, step, body, context);
}

inline poplar::Tensor addForLoopCounterVertex(poplar::Graph &graph, const poplar::Tensor &counter,
                                              const poplar::Tensor &limit, int step, unsigned tile,
                                              poplar::program::Sequence &steps,
                                              const poplar::DebugContext &context)
{
    return abele::compat::resultOf(abele_popops_advance(graph.toAbele(), context.toAbele(), counter.toAbele(),
                                                        limit.toAbele(), step, tile, steps.abeleSteps()));
}

} // namespace popops

#endif
