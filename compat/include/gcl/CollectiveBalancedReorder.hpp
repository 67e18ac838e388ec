// Sharding a tensor over replicas. See abele/gcl.h.
#ifndef ABELE_GCL_COLLECTIVE_BALANCED_REORDER_HPP
#define ABELE_GCL_COLLECTIVE_BALANCED_REORDER_HPP

#include <abele/gcl.h>
#include <poplar/Graph.hpp>

namespace gcl {

// The part that needs no graph, and so can be saved.
class CollectiveBalancedHostRearrangement {
public:
    unsigned getReplicationFactor() const { return replicas_; }
    void setReplicationFactor(unsigned replicas) { replicas_ = replicas; }

    std::size_t getTotalElementsPerReplica() const { return shardSize_; }
    void setTotalElementsPerReplica(std::size_t count) { shardSize_ = count; }

    const std::vector<poplar::Interval> &getGatheredToRefSlices() const { return slices_; }
    void setGatheredToRefSlices(std::vector<poplar::Interval> slices) { slices_ = std::move(slices); }

    std::size_t getNumRearrangedTensorElems() const { return replicas_ * shardSize_; }

    // The sizes are in bytes.
    void rearrangeForCollective(const void *from, std::size_t fromSize, void *to, std::size_t toSize,
                                std::size_t elementSize) const
    {
        rearrange(true, from, fromSize, to, toSize, elementSize);
    }

    void undoRearrangeForCollective(const void *from, std::size_t fromSize, void *to, std::size_t toSize,
                                    std::size_t elementSize) const
    {
        rearrange(false, from, fromSize, to, toSize, elementSize);
    }

    template <class T> void rearrangeForCollective(const std::vector<T> &from, std::vector<T> &to) const
    {
        rearrange(true, from.data(), from.size() * sizeof(T), to.data(), to.size() * sizeof(T), sizeof(T));
    }

    template <class T> void undoRearrangeForCollective(const std::vector<T> &from, std::vector<T> &to) const
    {
        rearrange(false, from.data(), from.size() * sizeof(T), to.data(), to.size() * sizeof(T), sizeof(T));
    }

private:
    void rearrange(bool gathers, const void *from, std::size_t fromSize, void *to, std::size_t toSize,
                   std::size_t elementSize) const
    {
        const auto spans = abele::compat::toSpans(slices_);
        abele::compat::check(abele_gcl_rearrange(spans.size(), spans.data(), elementSize, gathers, from,
                                                 fromSize, to, toSize));
    }

    unsigned replicas_ = 0;
    std::size_t shardSize_ = 0;
    std::vector<poplar::Interval> slices_;
};

class CollectiveBalancedReorder {
public:
    // The last two parameters tune an IPU's exchanges, and change no value.
    CollectiveBalancedReorder(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned replicas,
                              const poplar::DebugNameAndId &name, bool /* allowElementMap */ = false,
                              unsigned /* grainSize */ = 1)
        : graph_(abele_graph_retain(abele::compat::check(graph.toAbele()))), shape_(tensor.shape()),
          name_(name)
    {
        host_.setReplicationFactor(replicas);
        host_.setTotalElementsPerReplica(
            abele::compat::checkCount(abele_gcl_shard_size(tensor.numElements(), replicas)));
        host_.setGatheredToRefSlices({poplar::Interval(0, tensor.numElements())});
    }

    poplar::Tensor createReplicaSlice(const poplar::Type &type) const { return addShards(type, 1, "shard"); }

    poplar::Tensor createCollectivesTensor(const poplar::Type &type, const std::string &name) const
    {
        return addShards(type, host_.getReplicationFactor(), name);
    }

    // A view of a gathered tensor, without its padding and in the first tensor's shape.
    poplar::Tensor undoRearrangeForCollective(const poplar::Tensor &gathered) const
    {
        return gathered.flatten().slice(host_.getGatheredToRefSlices().front()).reshape(shape_);
    }

    std::vector<std::size_t> getReferenceShape() const { return shape_; }
    std::size_t getNumRearrangedTensorElems() const { return host_.getNumRearrangedTensorElems(); }
    const CollectiveBalancedHostRearrangement &getHostRearrangement() const { return host_; }

private:
    poplar::Tensor addShards(const poplar::Type &type, std::size_t shards, const std::string &name) const
    {
        return poplar::Tensor::fromAbele(
            abele_gcl_add_shards(graph_.get(), poplar::DebugNameAndId(name_, name).toAbele(), type.toAbele(),
                                 shards, host_.getTotalElementsPerReplica()));
    }

    abele::compat::GraphReference graph_;
    std::vector<std::size_t> shape_;
    poplar::DebugNameAndId name_;
    CollectiveBalancedHostRearrangement host_;
};

} // namespace gcl

#endif
