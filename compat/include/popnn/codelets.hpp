// Abele's operators are built into the library, so there are no codelets to add.
#ifndef ABELE_POPNN_CODELETS_HPP
#define ABELE_POPNN_CODELETS_HPP

#include <poplar/Graph.hpp>

namespace popnn {

inline void addCodelets(poplar::Graph &) {}

} // namespace popnn

#endif
