// Abele's operators are built into the library, so there are no codelets to add.
#ifndef ABELE_POPOPS_CODELETS_HPP
#define ABELE_POPOPS_CODELETS_HPP

#include <poplar/Graph.hpp>

namespace popops {

inline void addCodelets(poplar::Graph &) {}

} // namespace popops

#endif
