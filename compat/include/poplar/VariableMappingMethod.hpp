// Whether a new variable is given tiles at once.
#ifndef ABELE_POPLAR_VARIABLE_MAPPING_METHOD_HPP
#define ABELE_POPLAR_VARIABLE_MAPPING_METHOD_HPP

#include <abele/compat/enumerations.hpp>

namespace poplar {

enum class VariableMappingMethod { NONE, LINEAR };
ABELE_PRINTABLE_ENUM(VariableMappingMethod, "NONE", "LINEAR")

} // namespace poplar

#endif
