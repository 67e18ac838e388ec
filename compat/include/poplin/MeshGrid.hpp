// Evenly spaced numbers, and grids of them. See abele/poplin.h.
#ifndef ABELE_POPLIN_MESH_GRID_HPP
#define ABELE_POPLIN_MESH_GRID_HPP

#include <abele/poplin.h>
#include <poplar/Graph.hpp>

namespace poplin {

inline poplar::Tensor linspace(poplar::Graph &graph, const poplar::Type &type, float left, float right,
                               std::size_t count, const poplar::DebugContext &context = {})
{
    return poplar::Tensor::fromAbele(
        abele_poplin_linspace(graph.toAbele(), context.toAbele(), type.toAbele(), left, right, count));
}

inline std::vector<poplar::Tensor> meshgrid2d(poplar::Graph &, const poplar::Tensor &x,
                                              const poplar::Tensor &y)
{
    const abele_tensor *grids[2];
    abele::compat::check(abele_poplin_mesh_grid(x.toAbele(), y.toAbele(), grids));
    return {poplar::Tensor::fromAbele(grids[0]), poplar::Tensor::fromAbele(grids[1])};
}

} // namespace poplin

#endif
