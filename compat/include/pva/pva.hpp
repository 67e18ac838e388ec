// Abele has none of this header's calls. It is here for programs that include it and use nothing from it.
#ifndef ABELE_PVA_PVA_HPP
#define ABELE_PVA_PVA_HPP

#include <poplar/Graph.hpp>

namespace pva {
}

#endif
