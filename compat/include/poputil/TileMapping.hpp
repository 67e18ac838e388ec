// Spreading tensors evenly over tiles. See abele_linear_layout.
#ifndef ABELE_POPUTIL_TILE_MAPPING_HPP
#define ABELE_POPUTIL_TILE_MAPPING_HPP

#include <abele/compat/across.hpp>
#include <poplar/Graph.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/exceptions.hpp>

namespace poputil {

inline poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Target &target,
                                                                const abele::compat::Sizes &shape,
                                                                unsigned minElementsPerTile,
                                                                unsigned grainSize, unsigned offset = 0,
                                                                bool ascending = true)
{
    abele::compat::Owned<abele_span> spans;
    const std::size_t count = abele::compat::checkOperatorCount(
        abele_linear_layout_spans({grainSize, minElementsPerTile, offset, !ascending}, target.toAbele(),
                                  shape.product(), spans.slot()));
    // Only a mapping that starts at tile 0 stops at the last tile that it uses.
    return abele::compat::fromSpans(spans.get(), count, offset == 0 && ascending ? 0 : target.getNumTiles());
}

inline poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Graph &graph,
                                                                const abele::compat::Sizes &shape,
                                                                unsigned minElementsPerTile,
                                                                unsigned grainSize, unsigned offset = 0,
                                                                bool ascending = true)
{
    return calcLinearTileMapping(graph.getTarget(), shape, minElementsPerTile, grainSize, offset, ascending);
}

inline poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Target &target,
                                                                const abele::compat::Sizes &shape,
                                                                poplar::Type type, unsigned offset = 0,
                                                                bool ascending = true)
{
    const abele_linear_layout usual = abele_linear_layout_default(target.toAbele(), type.toAbele());
    return calcLinearTileMapping(target, shape, static_cast<unsigned>(usual.least_per_tile),
                                 static_cast<unsigned>(usual.grain), offset, ascending);
}

inline poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Graph &graph,
                                                                const poplar::Tensor &tensor,
                                                                unsigned offset = 0, bool ascending = true)
{
    return calcLinearTileMapping(graph.getTarget(), tensor.shape(), tensor.elementType(), offset, ascending);
}

inline void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        unsigned minElementsPerTile, unsigned grainSize, unsigned offset,
                                        bool ascending = true)
{
    const abele_linear_layout layout = {grainSize, minElementsPerTile, offset, !ascending};
    abele::compat::checkOperator(abele_graph_map_linearly(graph.toAbele(), tensor.toAbele(), &layout));
}

inline void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        unsigned offset = 0, bool ascending = true)
{
    abele_linear_layout layout =
        abele_linear_layout_default(graph.getTarget().toAbele(), tensor.elementType().toAbele());
    layout.first_tile = offset;
    layout.descending = !ascending;
    abele::compat::checkOperator(abele_graph_map_linearly(graph.toAbele(), tensor.toAbele(), &layout));
}

inline void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned minElementsPerTile,
                              unsigned grainSize)
{
    mapTensorLinearlyWithOffset(graph, tensor, minElementsPerTile, grainSize, 0);
}

inline void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor)
{
    mapTensorLinearlyWithOffset(graph, tensor);
}

} // namespace poputil

#endif
