// Spreading tensors evenly over tiles. See abele_linear_layout.
#ifndef ABELE_POPUTIL_TILE_MAPPING_HPP
#define ABELE_POPUTIL_TILE_MAPPING_HPP

#include <poplar/Graph.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/detail/across.hpp>
#include <poputil/detail/use_tracker.hpp>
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

// With the offset for a tensor that is to follow it round the tiles.
inline std::pair<poplar::Graph::TileToTensorMapping, unsigned>
calcLinearTileMappingAndNewOffset(const poplar::Graph &graph, const poplar::Tensor &tensor,
                                  unsigned offset = 0)
{
    const unsigned tiles = graph.getTarget().getNumTiles();
    auto mapping = calcLinearTileMapping(graph, tensor, offset);
    mapping.resize(tiles);
    return {mapping, static_cast<unsigned>((offset + calcLinearTileMapping(graph, tensor).size()) % tiles)};
}

inline std::size_t chooseMappingOffset(std::size_t tiles, const std::vector<std::size_t> &shape,
                                       std::size_t seed = ABELE_POPUTIL_USUAL_SEED)
{
    return abele::compat::checkOperatorCount(
        abele_poputil_choose_tile(tiles, shape.size(), shape.data(), seed));
}

inline unsigned getTileImbalance(const poplar::Graph::TileToTensorMapping &mapping,
                                 unsigned minElementsPerTile = 0, unsigned grainSize = 1)
{
    const auto spans = abele::compat::toSpans(mapping);
    return static_cast<unsigned>(abele_poputil_imbalance(spans.size(), spans.data(), mapping.size(),
                                                         std::max(minElementsPerTile, grainSize)));
}

inline unsigned getTileImbalance(const poplar::Graph &graph, const poplar::Tensor &tensor,
                                 unsigned minElementsPerTile = 0, unsigned grainSize = 1)
{
    const abele_tensor *ordered = tensor.toAbele();
    abele::compat::checkOperator(abele_tensor_reorder(1, &ordered));
    return getTileImbalance(graph.getTileMapping(poplar::Tensor::fromAbele(ordered)), minElementsPerTile,
                            grainSize);
}

inline std::pair<poplar::Tensor, unsigned> cloneAndExpandAliasing(poplar::Graph &graph,
                                                                  const poplar::Tensor &tensor,
                                                                  unsigned offset = 0,
                                                                  const poplar::DebugContext &context = {})
{
    std::size_t tile = offset;
    const poplar::Tensor clone = abele::compat::resultOf(
        abele_poputil_clone_expanded(graph.toAbele(), context.toAbele(), tensor.toAbele(), &tile));
    return {clone, static_cast<unsigned>(tile)};
}

inline bool dimIsSplitOverTiles(const poplar::Graph &graph, const poplar::Tensor &tensor, unsigned dim)
{
    return abele::compat::checkOperatorCount(
               abele_poputil_is_split(graph.toAbele(), tensor.toAbele(), dim, 1)) != 0;
}

inline bool dimIsSplitOverIPUs(const poplar::Graph &graph, const poplar::Tensor &tensor, unsigned dim)
{
    return graph.getTarget().getNumIPUs() > 1 &&
           abele::compat::checkOperatorCount(abele_poputil_is_split(graph.toAbele(), tensor.toAbele(), dim,
                                                                    graph.getTarget().getTilesPerIPU())) != 0;
}

inline poplar::Tensor createBroadcastOperand(poplar::Graph &graph, const poplar::Tensor &tensor,
                                             const poplar::Type &type, unsigned dim,
                                             bool ditherMapping = false,
                                             const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_poputil_add_broadcast_operand(
        graph.toAbele(), context.toAbele(), type.toAbele(), tensor.toAbele(), dim, ditherMapping));
}

} // namespace poputil

#endif
