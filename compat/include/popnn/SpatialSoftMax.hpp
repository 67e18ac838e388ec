// The expected coordinates within each of some fields. See abele_popnn_spatial_softmax.
#ifndef ABELE_POPNN_SPATIAL_SOFT_MAX_HPP
#define ABELE_POPNN_SPATIAL_SOFT_MAX_HPP

#include <abele/popnn.h>
#include <poplar/Graph.hpp>
#include <popnn/NonLinearity.hpp>

namespace popnn {

// Gives the coordinates, and the variable that holds the temperature.
inline std::pair<poplar::Tensor, poplar::Tensor>
spatialSoftMax2D(poplar::Graph &graph, poplar::program::Sequence &steps, const poplar::Tensor &fields,
                 float temperature, bool disableSoftmax = false, const poplar::DebugContext &context = {})
{
    const abele_tensor *variable = nullptr;
    const poplar::Tensor coordinates = abele::compat::resultOf(
        abele_popnn_spatial_softmax(graph.toAbele(), context.toAbele(), fields.toAbele(), temperature,
                                    !disableSoftmax, &variable, steps.abeleSteps()));
    return {coordinates, poplar::Tensor::fromAbele(variable)};
}

} // namespace popnn

#endif
