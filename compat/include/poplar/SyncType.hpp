// How far a sync reaches: within each IPU, or across them.
#ifndef ABELE_POPLAR_SYNC_TYPE_HPP
#define ABELE_POPLAR_SYNC_TYPE_HPP

namespace poplar {

enum class SyncType { INTERNAL, EXTERNAL, GLOBAL };

} // namespace poplar

#endif
