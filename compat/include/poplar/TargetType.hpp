// What kind of device a program asked for. Abele runs all three on the host's CPUs.
#ifndef ABELE_POPLAR_TARGET_TYPE_HPP
#define ABELE_POPLAR_TARGET_TYPE_HPP

#include <abele/compat/enumerations.hpp>

namespace poplar {

enum class TargetType { IPU, IPU_MODEL, CPU };
ABELE_PRINTABLE_ENUM(TargetType, "IPU", "IPU_MODEL", "CPU")

} // namespace poplar

#endif
