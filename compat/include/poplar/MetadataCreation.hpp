// Metadata for QUARTER tensors, already mapped to tile 0.
#ifndef ABELE_POPLAR_METADATA_CREATION_HPP
#define ABELE_POPLAR_METADATA_CREATION_HPP

#include <poplar/Graph.hpp>
#include <poplar/Quarter.hpp>

namespace poplar {

inline Tensor createConstantMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                           const DebugContext &context = {})
{
    Tensor metadata = graph.addConstant(QUARTER_METADATA, {}, QuarterMetadata(format, scale), context);
    graph.setTileMapping(metadata, 0);
    return metadata;
}

inline Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                           const DebugContext &context = {})
{
    const QuarterMetadata value(format, scale);
    Tensor metadata = graph.addVariable(QUARTER_METADATA, {}, context);
    graph.setTileMapping(metadata, 0);
    graph.setInitialValue(metadata, value);
    return metadata;
}

} // namespace poplar

#endif
