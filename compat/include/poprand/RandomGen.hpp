// Abele has none of this header's calls. It is here for programs that include it and use nothing from it.
#ifndef ABELE_POPRAND_RANDOM_GEN_HPP
#define ABELE_POPRAND_RANDOM_GEN_HPP

#include <poplar/Graph.hpp>

namespace poprand {
}

#endif
