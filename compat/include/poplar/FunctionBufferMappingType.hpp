// Where a function's code would be kept on an IPU.
#ifndef ABELE_POPLAR_FUNCTION_BUFFER_MAPPING_TYPE_HPP
#define ABELE_POPLAR_FUNCTION_BUFFER_MAPPING_TYPE_HPP

namespace poplar {

enum class FunctionBufferMappingType { REMOTE };

} // namespace poplar

#endif
