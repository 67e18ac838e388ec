// Abele has none of this header's calls. It is here for programs that include it and use nothing from it.
#ifndef ABELE_POPFLOAT_EXPERIMENTAL_CAST_TO_HALF_HPP
#define ABELE_POPFLOAT_EXPERIMENTAL_CAST_TO_HALF_HPP

#include <poplar/Graph.hpp>

namespace popfloat {
}

#endif
