// The forms of popops::fill, with the value zero.
#ifndef ABELE_POPOPS_ZERO_HPP
#define ABELE_POPOPS_ZERO_HPP

#include <popops/Fill.hpp>

namespace popops {

inline void zero(poplar::Graph &graph, const poplar::Tensor &tensor, poplar::program::Sequence &steps,
                 const poplar::DebugContext &context = {})
{
    fill(graph, tensor, steps, 0, context);
}

inline void zero(poplar::Graph &graph, const poplar::Tensor &tensor,
                 const poplar::Graph::TileToTensorMapping &mapping, const poplar::ComputeSet &set)
{
    fill(graph, tensor, mapping, set, 0);
}

inline void zero(poplar::Graph &graph, const poplar::Tensor &tensor,
                 const std::vector<poplar::Interval> &regions, unsigned tile, const poplar::ComputeSet &set)
{
    fill(graph, tensor, regions, tile, set, 0);
}

inline void zero(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned tile,
                 const poplar::ComputeSet &set)
{
    fill(graph, tensor, tile, set, 0);
}

} // namespace popops

#endif
