// Abele has none of this header's calls. It is here for programs that include it and use nothing from it.
#ifndef ABELE_POPOPS_SORT_HPP
#define ABELE_POPOPS_SORT_HPP

#include <poplar/Graph.hpp>

namespace popops {
}

#endif
