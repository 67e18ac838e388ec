/* The bases of vertex classes, and all that a codelet expects without another include. */
#ifndef ABELE_POPLAR_VERTEX_HPP
#define ABELE_POPLAR_VERTEX_HPP

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ipudef.h>
#include <poplar/FieldTypes.hpp>
#include <string.h>

/* Abele defines this as the target's number of workers. */
#ifndef ABELE_WORKERS
#define ABELE_WORKERS 6
#endif

namespace poplar {

/* compute() runs once. */
class Vertex {};

/* compute(unsigned worker) runs once for each worker of the tile. */
class MultiVertex {
public:
    static constexpr unsigned numWorkers() { return ABELE_WORKERS; }
};

/* compute() runs once, on an IPU in the tile's supervisor. */
class SupervisorVertex {};

template <bool IsSupervisor>
using SupervisorVertexIf = typename std::conditional<IsSupervisor, SupervisorVertex, Vertex>::type;

} // namespace poplar

#endif
