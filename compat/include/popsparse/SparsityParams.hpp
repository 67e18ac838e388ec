// Whether a dynamic sparse matrix is of elements or of blocks.
#ifndef ABELE_POPSPARSE_SPARSITY_PARAMS_HPP
#define ABELE_POPSPARSE_SPARSITY_PARAMS_HPP

#include <abele/compat/enumerations.hpp>

#include <array>
#include <tuple>

// Defines <, == and != for a class that has abeleKey().
#define ABELE_ORDERED_BY_KEY(Class)                                                                          \
    friend bool operator<(const Class &a, const Class &b)                                                    \
    {                                                                                                        \
        return a.abeleKey() < b.abeleKey();                                                                  \
    }                                                                                                        \
    friend bool operator==(const Class &a, const Class &b)                                                   \
    {                                                                                                        \
        return a.abeleKey() == b.abeleKey();                                                                 \
    }                                                                                                        \
    friend bool operator!=(const Class &a, const Class &b)                                                   \
    {                                                                                                        \
        return !(a == b);                                                                                    \
    }

namespace popsparse {
namespace dynamic {

enum class SparsityType { Element, Block };
ABELE_PRINTABLE_ENUM(SparsityType, "Element", "Block")

enum class SparsityStructure { Unstructured };
ABELE_PRINTABLE_ENUM(SparsityStructure, "Unstructured")

struct SparsityParams {
    SparsityType type;
    SparsityStructure structure;
    std::array<std::size_t, 2> blockDimensions;

    // The block alone decides the type.
    SparsityParams(SparsityType = SparsityType::Element,
                   SparsityStructure kind = SparsityStructure::Unstructured,
                   std::array<std::size_t, 2> block = {1, 1})
        : type(block[0] * block[1] == 1 ? SparsityType::Element : SparsityType::Block), structure(kind),
          blockDimensions(block)
    {
    }

    std::tuple<SparsityType, SparsityStructure, std::array<std::size_t, 2>> abeleKey() const
    {
        return std::make_tuple(type, structure, blockDimensions);
    }

    ABELE_ORDERED_BY_KEY(SparsityParams)

    friend std::ostream &operator<<(std::ostream &out, const SparsityParams &params)
    {
        return out << "{" << params.type << ", " << params.structure << ", " << params.blockDimensions[0]
                   << " x " << params.blockDimensions[1] << "}";
    }
};

} // namespace dynamic
} // namespace popsparse

#endif
