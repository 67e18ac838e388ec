// Choosing tiles to set aside for IO. Give the lists to Graph::createVirtualGraph.
#ifndef ABELE_GCL_TILE_ALLOCATION_HPP
#define ABELE_GCL_TILE_ALLOCATION_HPP

#include <poplar/Graph.hpp>

namespace gcl {

// What programs expect of an IPU. Abele itself needs none.
inline unsigned getMinIoTiles(const poplar::Graph &)
{
    return 32;
}

// `count` tiles of an IPU, after the first `offset`. They are always in order, and so in pairs.
inline std::vector<unsigned> perIPUTiles(const poplar::Graph &graph, unsigned offset, unsigned count,
                                         bool /* sorted */ = true, bool /* tilePairs */ = true)
{
    const abele::compat::Owned<std::size_t> tiles(
        abele::compat::check(abele_graph_ipu_tiles(graph.toAbele(), offset, count)));
    return std::vector<unsigned>(tiles.get(), tiles.get() + count);
}

} // namespace gcl

#endif
