// The forms in which a graph can be written out.
#ifndef ABELE_POPLAR_SERIALIZATION_FORMAT_HPP
#define ABELE_POPLAR_SERIALIZATION_FORMAT_HPP

namespace poplar {

enum class SerializationFormat { Binary, JSON };

} // namespace poplar

#endif
