// Abele has none of this header's calls. It is here for programs that include it and use nothing from it.
#ifndef ABELE_POPLIN_CONVOLUTION_HPP
#define ABELE_POPLIN_CONVOLUTION_HPP

#include <poplar/Graph.hpp>

namespace poplin {
}

#endif
