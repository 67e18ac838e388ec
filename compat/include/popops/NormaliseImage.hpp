// Scaling an image and padding it to four channels. See abele_popops_normalise_image.
#ifndef ABELE_POPOPS_NORMALISE_IMAGE_HPP
#define ABELE_POPOPS_NORMALISE_IMAGE_HPP

#include <abele/popops.h>
#include <poputil/detail/operators.hpp>

namespace popops {

inline poplar::Tensor createNormaliseImageInput(poplar::Graph &graph, const poplar::Type &type,
                                                const abele::compat::Sizes &shape,
                                                const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popops_add_image(graph.toAbele(), context.toAbele(), type.toAbele(),
                                                          shape.size(), shape.data()));
}

inline poplar::Tensor normaliseImage(poplar::Graph &graph, poplar::program::Sequence &steps,
                                     const poplar::Tensor &image, float scale, const poplar::Tensor &offsets,
                                     const poplar::Tensor &scales, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popops_normalise_image(graph.toAbele(), context.toAbele(),
                                                                image.toAbele(), scale, offsets.toAbele(),
                                                                scales.toAbele(), steps.abeleSteps()));
}

} // namespace popops

#endif
