// What kind of device a program asked for. Abele runs all three on the host's CPUs.
#ifndef ABELE_POPLAR_TARGET_TYPE_HPP
#define ABELE_POPLAR_TARGET_TYPE_HPP

#include <ostream>
#include <string>

namespace poplar {

enum class TargetType { IPU, IPU_MODEL, CPU };

inline std::string toString(TargetType type)
{
    return type == TargetType::IPU ? "IPU" : type == TargetType::IPU_MODEL ? "IPU_MODEL" : "CPU";
}

inline std::ostream &operator<<(std::ostream &out, TargetType type)
{
    return out << toString(type);
}

} // namespace poplar

#endif
