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

// With a scale that is known only at run time.
inline Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, const Tensor &scale,
                                           program::Sequence &steps, const DebugContext &context = {})
{
    return Tensor::fromAbele(abele_op_quarter_metadata(graph.toAbele(), context.toAbele(),
                                                       QuarterMetadata(format, 0).getBinary(),
                                                       scale.toAbele(), steps.abeleSteps()));
}

} // namespace poplar

#endif
