// What a vertex is thought to cost on an IPU. No result depends on it.
#ifndef ABELE_POPLAR_PERF_ESTIMATE_FUNC_HPP
#define ABELE_POPLAR_PERF_ESTIMATE_FUNC_HPP

#include <poplar/VertexIntrospector.hpp>

#include <cstdint>
#include <functional>

namespace poplar {

struct VertexPerfEstimate {
    VertexPerfEstimate(std::uint64_t cycleCount = 0, std::uint64_t flopCount = 0)
        : cycles(cycleCount), flops(flopCount)
    {
    }

    std::uint64_t cycles, flops;
};

using PerfEstimateFunc = std::function<VertexPerfEstimate(const VertexIntrospector &, const Target &)>;

} // namespace poplar

#endif
