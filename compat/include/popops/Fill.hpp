// Setting every element of a tensor to one value: as a step, or as vertices of a compute set.
#ifndef ABELE_POPOPS_FILL_HPP
#define ABELE_POPOPS_FILL_HPP

#include <poplar/Graph.hpp>
#include <poputil/exceptions.hpp>

namespace abele {
namespace compat {

inline void fillInSet(poplar::Graph &graph, const poplar::Tensor &tensor,
                      const std::vector<abele_span> &spans, const poplar::ComputeSet &set, abele_values value)
{
    checkOperator(abele_op_fill_in_set(graph.toAbele(), set.toAbele(), tensor.toAbele(), spans.size(),
                                       spans.data(), value));
}

} // namespace compat
} // namespace abele

namespace popops {

template <class T>
void fill(poplar::Graph &, const poplar::Tensor &tensor, poplar::program::Sequence &steps, T value,
          const poplar::DebugContext &context = {})
{
    steps.add(poplar::program::Program::fromAbele(
        abele::compat::checkOperator(abele_op_fill(tensor.toAbele(), abele::compat::valuesOf(value))),
        context));
}

template <class T>
void fill(poplar::Graph &graph, const poplar::Tensor &tensor,
          const poplar::Graph::TileToTensorMapping &mapping, const poplar::ComputeSet &set, T value)
{
    abele::compat::fillInSet(graph, tensor, abele::compat::toSpans(mapping), set,
                             abele::compat::valuesOf(value));
}

template <class T>
void fill(poplar::Graph &graph, const poplar::Tensor &tensor, const std::vector<poplar::Interval> &regions,
          unsigned tile, const poplar::ComputeSet &set, T value)
{
    auto spans = abele::compat::toSpans(regions);
    for (abele_span &span : spans)
        span.group = tile;
    abele::compat::fillInSet(graph, tensor, spans, set, abele::compat::valuesOf(value));
}

template <class T>
void fill(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned tile, const poplar::ComputeSet &set,
          T value)
{
    abele::compat::fillInSet(graph, tensor, {{0, tensor.numElements(), tile}}, set,
                             abele::compat::valuesOf(value));
}

} // namespace popops

#endif
