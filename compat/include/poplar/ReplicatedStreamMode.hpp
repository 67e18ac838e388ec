// Whether each replica gets its own data from a stream, or all get the same.
#ifndef ABELE_POPLAR_REPLICATED_STREAM_MODE_HPP
#define ABELE_POPLAR_REPLICATED_STREAM_MODE_HPP

#include <abele/compat/enumerations.hpp>

namespace poplar {

enum class ReplicatedStreamMode { REPLICATE, BROADCAST };
ABELE_PRINTABLE_ENUM(ReplicatedStreamMode, "REPLICATE", "BROADCAST")

} // namespace poplar

#endif
