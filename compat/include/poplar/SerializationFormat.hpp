// The forms in which a graph can be written out.
#ifndef ABELE_POPLAR_SERIALIZATION_FORMAT_HPP
#define ABELE_POPLAR_SERIALIZATION_FORMAT_HPP

#include <abele/compat/enumerations.hpp>

namespace poplar {

enum class SerializationFormat { Binary, JSON };
ABELE_PRINTABLE_ENUM(SerializationFormat, "Binary", "JSON")

} // namespace poplar

#endif
