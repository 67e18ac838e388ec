// poputil's record of which tiles use which elements. See abele_poputil_map_by_use.
#ifndef ABELE_POPUTIL_DETAIL_USE_TRACKER_HPP
#define ABELE_POPUTIL_DETAIL_USE_TRACKER_HPP

#include <abele/poputil.h>
#include <poplar/Graph.hpp>
#include <poputil/exceptions.hpp>

namespace poputil {

inline unsigned transformTileIndex(unsigned tile, unsigned tiles, unsigned offset, bool ascending)
{
    return static_cast<unsigned>(
        abele::compat::checkOperatorCount(abele_poputil_place_of_tile(tiles, offset, ascending, tile)));
}

inline unsigned invTransformTileIndex(unsigned place, unsigned tiles, unsigned offset, bool ascending)
{
    return static_cast<unsigned>(
        abele::compat::checkOperatorCount(abele_poputil_tile_in_place(tiles, offset, ascending, place)));
}

class TensorUseTracker {
public:
    enum class MappingMethod {
        OptimizeHaloRegions = ABELE_USE_NARROWS_HALOS,
        ConstrainMappingToUsedTiles = ABELE_USE_KEEPS_TO_USERS,
        None = ABELE_USE_BY_GRAINS
    };

    TensorUseTracker(unsigned tiles, unsigned startTile = 0, bool ascending = true)
        : tiles_(tiles), start_(startTile), ascending_(ascending)
    {
    }

    void add(const poplar::Graph &, unsigned tile, const poplar::Tensor &tensor)
    {
        if (tile >= tiles_)
            throw poplibs_error("TensorUseTracker: there is no tile " + std::to_string(tile) + " among " +
                                std::to_string(tiles_));
        abele::compat::Owned<abele_run> runs;
        const std::size_t count =
            abele::compat::checkOperatorCount(abele_tensor_runs(tensor.toAbele(), runs.slot()));
        for (const abele_run &run : poplar::ArrayRef<abele_run>(runs.get(), count))
            uses_[run.variable].push_back({run.offset, run.offset + run.end - run.begin,
                                           transformTileIndex(tile, tiles_, start_, ascending_)});
    }

    void add(const TensorUseTracker &other)
    {
        if (other.tiles_ != tiles_)
            throw poplibs_error("TensorUseTracker: one of " + std::to_string(other.tiles_) +
                                " tiles cannot join one of " + std::to_string(tiles_));
        for (const auto &variable : Uses(other.uses_))
            for (const abele_span &use : variable.second)
                uses_[variable.first].push_back(
                    {use.begin, use.end, transformTileIndex(other.tileOf(use), tiles_, start_, ascending_)});
    }

    // Leaves each element with one user.
    void resolve(const poplar::Graph &graph, unsigned grainSize, unsigned minElementsPerTile,
                 bool extendPartialUsage = false, MappingMethod method = MappingMethod::None)
    {
        const abele_use_rule rule = {sizeof rule, grainSize, minElementsPerTile, extendPartialUsage,
                                     static_cast<abele_use_method>(method)};
        for (auto &variable : uses_) {
            const std::size_t elements = abele_tensor_count(
                abele::compat::checkOperator(abele_graph_variable(graph.toAbele(), variable.first)));
            abele::compat::Owned<abele_span> spans;
            const std::size_t count = abele::compat::checkOperatorCount(abele_poputil_map_by_use(
                variable.second.size(), variable.second.data(), elements, &rule, spans.slot()));
            variable.second.assign(spans.get(), spans.get() + count);
        }
    }

    void mapTensorsByUse(poplar::Graph &graph, unsigned grainSize, unsigned minElementsPerTile,
                         bool extendPartialUsage = false, MappingMethod method = MappingMethod::None)
    {
        resolve(graph, grainSize, minElementsPerTile, extendPartialUsage, method);
        for (const auto &variable : uses_) {
            std::vector<abele_span> spans = variable.second;
            for (abele_span &span : spans)
                span.group = tileOf(span);
            abele::compat::checkOperator(
                abele_graph_map_spans(graph.toAbele(), abele_graph_variable(graph.toAbele(), variable.first),
                                      spans.size(), spans.data()));
        }
    }

    bool empty() const { return uses_.empty(); }

private:
    using Uses =
        std::map<std::size_t, std::vector<abele_span>>; // by variable; the groups are places of tiles

    unsigned tileOf(const abele_span &use) const
    {
        return invTransformTileIndex(static_cast<unsigned>(use.group), tiles_, start_, ascending_);
    }

    unsigned tiles_, start_;
    bool ascending_;
    Uses uses_;
};

} // namespace poputil

#endif
