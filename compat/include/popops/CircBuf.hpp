// A circular buffer of tensors. See abele_popops_ring.
#ifndef ABELE_POPOPS_CIRC_BUF_HPP
#define ABELE_POPOPS_CIRC_BUF_HPP

#include <abele/popops.h>
#include <poputil/detail/operators.hpp>

namespace popops {

class CircBuf {
public:
    CircBuf(poplar::Graph &graph, const poplar::Type &type, unsigned size,
            const std::vector<std::size_t> &shape, const poplar::DebugContext &context = {})
        : graph_(graph)
    {
        abele::compat::checkOperator(abele_popops_add_ring(graph.toAbele(), context.toAbele(), type.toAbele(),
                                                           size, shape.size(), shape.data(), &ring_));
    }

    poplar::Tensor prev(unsigned age, poplar::program::Sequence &steps,
                        const poplar::DebugContext &context = {})
    {
        return abele::compat::resultOf(
            abele_popops_ring_read(graph_.toAbele(), context.toAbele(), ring_, age, steps.abeleSteps()));
    }

    void add(const poplar::Tensor &entry, poplar::program::Sequence &steps,
             const poplar::DebugContext &context = {})
    {
        abele::compat::addWork(steps, abele_popops_ring_push(ring_, entry.toAbele()), context);
    }

    poplar::Tensor getIndex() const { return poplar::Tensor::fromAbele(ring_.newest); }
    unsigned size() const { return static_cast<unsigned>(abele_tensor_shape(ring_.entries)[0]); }

    // Of one entry.
    poplar::Graph::TileToTensorMapping getTileMapping()
    {
        return graph_.getTileMapping(poplar::Tensor::fromAbele(ring_.entries)[0]);
    }

private:
    poplar::Graph &graph_;
    abele_popops_ring ring_{};
};

} // namespace popops

#endif
