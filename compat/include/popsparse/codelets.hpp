// Abele's operators are built into the library, so there are no codelets to add.
#ifndef ABELE_POPSPARSE_CODELETS_HPP
#define ABELE_POPSPARSE_CODELETS_HPP

#include <poplar/Graph.hpp>

namespace popsparse {

inline void addCodelets(poplar::Graph &) {}

} // namespace popsparse

#endif
