// Abele has none of this header's calls. It is here for programs that include it and use nothing from it.
#ifndef ABELE_POPEF_TYPES_HPP
#define ABELE_POPEF_TYPES_HPP

#include <poplar/Graph.hpp>

namespace popef {
}

#endif
