// Regions of images, resampled to one size. See abele_popnn_roi_align.
#ifndef ABELE_POPNN_EXPERIMENTAL_ROI_ALIGN_HPP
#define ABELE_POPNN_EXPERIMENTAL_ROI_ALIGN_HPP

#include <abele/popnn.h>
#include <poplar/Program.hpp>
#include <poputil/detail/operators.hpp>

namespace popnn {
namespace experimental {

struct roiAlignParams {
    unsigned long samplingRatio_, alignedHeight_, alignedWidth_;
    bool aligned_;
    float spatialScale_;

    roiAlignParams(unsigned long points, unsigned long height, unsigned long width, bool aligned, float scale)
        : samplingRatio_(points), alignedHeight_(height), alignedWidth_(width), aligned_(aligned),
          spatialScale_(scale)
    {
    }

    abele_roi_align toAbele() const
    {
        return {alignedHeight_, alignedWidth_, samplingRatio_, spatialScale_, aligned_};
    }
};

inline poplar::Tensor roiAlignFwd(poplar::Graph &graph, poplar::program::Sequence &steps,
                                  const poplar::Tensor &images, const poplar::Tensor &boxes,
                                  const poplar::Tensor &samples, const roiAlignParams &params,
                                  const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popnn_roi_align(graph.toAbele(), context.toAbele(), images.toAbele(),
                                                         boxes.toAbele(), samples.toAbele(), params.toAbele(),
                                                         steps.abeleSteps()));
}

inline poplar::Tensor roiAlignInputGradient(poplar::Graph &graph, poplar::program::Sequence &steps,
                                            const poplar::Tensor &images, const poplar::Tensor &boxes,
                                            const poplar::Tensor &samples, const poplar::Tensor &gradient,
                                            const roiAlignParams &params,
                                            const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popnn_roi_align_gradient(
        graph.toAbele(), context.toAbele(), images.toAbele(), boxes.toAbele(), samples.toAbele(),
        gradient.toAbele(), params.toAbele(), steps.abeleSteps()));
}

} // namespace experimental
} // namespace popnn

#endif
