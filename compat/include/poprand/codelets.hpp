// Abele's operators are built into the library, so there are no codelets to add.
#ifndef ABELE_POPRAND_CODELETS_HPP
#define ABELE_POPRAND_CODELETS_HPP

#include <poplar/Graph.hpp>

namespace poprand {

inline void addCodelets(poplar::Graph &) {}

} // namespace poprand

#endif
