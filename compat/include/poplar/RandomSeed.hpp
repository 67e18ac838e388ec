// The state of the generators behind codelets' random builtins on a graph's own tiles:
// UNSIGNED_INT {tiles, workers, 4}.
#ifndef ABELE_POPLAR_RANDOM_SEED_HPP
#define ABELE_POPLAR_RANDOM_SEED_HPP

#include <poplar/Graph.hpp>

namespace poplar {

inline Tensor getHwSeeds(Graph &graph, program::Sequence &steps, const DebugContext &context = {})
{
    return Tensor::fromAbele(abele_op_duplicate(graph.toAbele(), context.toAbele(),
                                                abele_poprand_state(graph.toAbele()), ABELE_CLONE_DEFAULT,
                                                steps.abeleSteps()));
}

inline void setHwSeeds(Graph &graph, const Tensor &seeds, program::Sequence &steps,
                       const DebugContext &context = {})
{
    steps.add(program::Copy(seeds, Tensor::fromAbele(abele_poprand_state(graph.toAbele())), false, context));
}

} // namespace poplar

#endif
