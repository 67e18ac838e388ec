// Abele has none of this header's calls. It is here for programs that include it and use nothing from it.
#ifndef ABELE_POPNN_NON_LINEARITY_DEF_HPP
#define ABELE_POPNN_NON_LINEARITY_DEF_HPP

#include <poplar/Graph.hpp>

namespace popnn {
}

#endif
