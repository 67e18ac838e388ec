// How a clone is laid out in memory.
#ifndef ABELE_POPLAR_TENSOR_CLONE_METHOD_HPP
#define ABELE_POPLAR_TENSOR_CLONE_METHOD_HPP

#include <abele/compat/enumerations.hpp>
#include <abele/graph.h>

namespace poplar {

enum class TensorCloneMethod {
    PRESERVE_ORDER_UNLESS_ALIASES = ABELE_CLONE_DEFAULT,
    PRESERVE_ORDER_AND_ALIASES = ABELE_CLONE_SAME,
    CREATE_NEW_ORDER = ABELE_CLONE_ROW_MAJOR,
    GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES = ABELE_CLONE_BY_TILE
};
ABELE_PRINTABLE_ENUM(TensorCloneMethod, "PRESERVE_ORDER_UNLESS_ALIASES", "PRESERVE_ORDER_AND_ALIASES",
                     "CREATE_NEW_ORDER", "GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES")

// Abele gives each of several clones a variable of its own, whichever is chosen.
enum class TensorCloneDuplicationMethod { DUPLICATE_BY_OUTER_DIMENSION, DUPLICATE_BY_TILE_CONTIGUOUS_REGION };
ABELE_PRINTABLE_ENUM(TensorCloneDuplicationMethod, "DUPLICATE_BY_OUTER_DIMENSION",
                     "DUPLICATE_BY_TILE_CONTIGUOUS_REGION")

} // namespace poplar

#endif
