// How far a sync reaches: within each IPU, or across them.
#ifndef ABELE_POPLAR_SYNC_TYPE_HPP
#define ABELE_POPLAR_SYNC_TYPE_HPP

#include <abele/compat/enumerations.hpp>

namespace poplar {

enum class SyncType { INTERNAL, EXTERNAL, GLOBAL };
ABELE_PRINTABLE_ENUM(SyncType, "INTERNAL", "EXTERNAL", "GLOBAL")

} // namespace poplar

#endif
