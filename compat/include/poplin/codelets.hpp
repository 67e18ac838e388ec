// Abele's operators are built into the library, so there are no codelets to add.
#ifndef ABELE_POPLIN_CODELETS_HPP
#define ABELE_POPLIN_CODELETS_HPP

#include <poplar/Graph.hpp>

namespace poplin {

inline void addCodelets(poplar::Graph &) {}

} // namespace poplin

#endif
