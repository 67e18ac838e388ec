// Tensors that are laid out for transfers to and from the host. See abele_popops_add_packets.
#ifndef ABELE_POPOPS_HOST_SLICE_TENSOR_HPP
#define ABELE_POPOPS_HOST_SLICE_TENSOR_HPP

#include <abele/popops.h>
#include <poputil/detail/operators.hpp>

namespace popops {

struct IndicesAndTensor {
    poplar::Tensor indices;
    poplar::Tensor tensor;
};

inline IndicesAndTensor createHostSliceableTensor(poplar::Graph &graph, const poplar::Type &type,
                                                  const std::vector<std::size_t> &shape, bool /* isRead */,
                                                  std::size_t offset,
                                                  const poplar::DebugContext &context = {})
{
    const abele_tensor *indices = nullptr;
    const poplar::Tensor tensor = abele::compat::resultOf(abele_popops_add_packets(
        graph.toAbele(), context.toAbele(), type.toAbele(), shape.size(), shape.data(), offset, &indices));
    return {poplar::Tensor::fromAbele(indices), tensor};
}

inline IndicesAndTensor createHostSliceableTensor(poplar::Graph &graph, const poplar::Type &type,
                                                  const std::vector<std::size_t> &shape, bool isRead,
                                                  const poplar::DebugContext &context = {})
{
    return createHostSliceableTensor(graph, type, shape, isRead, 0, context);
}

inline poplar::Tensor createHostTransferableTensor(poplar::Graph &graph, const poplar::Type &type,
                                                   const std::vector<std::size_t> &shape, bool isRead,
                                                   std::size_t offset,
                                                   const poplar::DebugContext &context = {})
{
    return createHostSliceableTensor(graph, type, {1, abele::compat::Sizes(shape).product()}, isRead, offset,
                                     context)
        .tensor.reshape(shape);
}

inline poplar::Tensor createHostTransferableTensor(poplar::Graph &graph, const poplar::Type &type,
                                                   const std::vector<std::size_t> &shape, bool isRead,
                                                   const poplar::DebugContext &context = {})
{
    return createHostTransferableTensor(graph, type, shape, isRead, 0, context);
}

} // namespace popops

#endif
