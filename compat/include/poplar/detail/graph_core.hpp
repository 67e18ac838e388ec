// The first of the classes that Graph is built from, one on another: its handle and its target.
#ifndef ABELE_POPLAR_DETAIL_GRAPH_CORE_HPP
#define ABELE_POPLAR_DETAIL_GRAPH_CORE_HPP

#include <poplar/IeeeHalf.hpp>
#include <poplar/Target.hpp>
#include <poplar/detail/arguments.hpp>
#include <poplar/detail/ownership.hpp>

namespace poplar {
namespace graph_parts {

class GraphCore {
public:
    abele_graph *toAbele() const { return abele::compat::given(graph_.get(), "Graph"); }

    const Target &getTarget() const { return target_; }
    unsigned getReplicationFactor() const
    {
        return static_cast<unsigned>(abele_graph_replica_count(check(toAbele())));
    }

protected:
    using Sizes = abele::compat::Sizes;
    using Values = abele::compat::Values;
    template <class T> using IfValue = abele::compat::IfValue<T>;

    GraphCore() = default;

    // Takes over the reference.
    void adopt(abele_graph *graph, TargetType type)
    {
        graph_ = abele::compat::GraphReference(check(graph));
        target_ = Target::fromAbele(abele_target_copy(abele_graph_target(graph)), type);
    }

    template <class Result> static Result check(Result result) { return abele::compat::check(result); }

    static Values halves(ArrayRef<std::uint16_t> bits)
    {
        return abele_values{ABELE_HALF, bits.size(), bits.data()};
    }

    abele::compat::GraphReference graph_;
    Target target_;
};

} // namespace graph_parts
} // namespace poplar

#endif
