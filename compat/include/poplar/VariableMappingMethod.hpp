// Whether a new variable is given tiles at once.
#ifndef ABELE_POPLAR_VARIABLE_MAPPING_METHOD_HPP
#define ABELE_POPLAR_VARIABLE_MAPPING_METHOD_HPP

namespace poplar {

enum class VariableMappingMethod { NONE, LINEAR };

} // namespace poplar

#endif
