// Where a function's code would be kept on an IPU.
#ifndef ABELE_POPLAR_FUNCTION_BUFFER_MAPPING_TYPE_HPP
#define ABELE_POPLAR_FUNCTION_BUFFER_MAPPING_TYPE_HPP

#include <abele/compat/enumerations.hpp>

namespace poplar {

enum class FunctionBufferMappingType { REMOTE };
ABELE_PRINTABLE_ENUM(FunctionBufferMappingType, "REMOTE")

} // namespace poplar

#endif
