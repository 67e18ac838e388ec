// Abele has none of this header's calls. It is here for programs that include it and use nothing from it.
#ifndef ABELE_POPNN_RNN_HPP
#define ABELE_POPNN_RNN_HPP

#include <poplar/Graph.hpp>
#include <poputil/DebugInfo.hpp>

namespace popnn {
}

#endif
