// Padded views. See abele/ops/arrange.h.
#ifndef ABELE_POPOPS_PAD_HPP
#define ABELE_POPOPS_PAD_HPP

#include <poplar/Graph.hpp>
#include <poputil/detail/operators.hpp>
#include <poputil/exceptions.hpp>

namespace popops {
namespace padding {

enum class Type { EDGE, REFLECT };

enum class MappingMethod { NONE, ZERO, EDGE };

} // namespace padding
} // namespace popops

namespace abele {
namespace compat {

using Margins = std::vector<abele_margin>;

inline Margins marginsOf(const std::vector<std::ptrdiff_t> &before, const std::vector<std::ptrdiff_t> &after)
{
    if (before.size() != after.size())
        throw poputil::poplibs_error("pad: there are " + std::to_string(before.size()) +
                                     " lower margins, but " + std::to_string(after.size()) + " upper ones");
    Margins margins;
    for (std::size_t dim = 0; dim < before.size(); ++dim)
        margins.push_back({before[dim], after[dim]});
    return margins;
}

inline Margins marginsOf(std::ptrdiff_t before, std::ptrdiff_t after, unsigned dim)
{
    if (dim >= ABELE_MAX_RANK)
        throw poputil::poplibs_error("pad: there is no dimension " + std::to_string(dim));
    Margins margins(dim + 1);
    margins.back() = {before, after};
    return margins;
}

template <class Number, IfNumber<Number> = 0>
poplar::Tensor pad(poplar::Graph &graph, const poplar::Tensor &tensor, const Margins &margins, Number value,
                   popops::padding::MappingMethod method)
{
    return resultOf(abele_graph_pad(
        graph.toAbele(), tensor.toAbele(), margins.size(), margins.data(), compat::valuesOf(value),
        method == popops::padding::MappingMethod::NONE   ? ABELE_MARGIN_UNMAPPED
        : method == popops::padding::MappingMethod::ZERO ? ABELE_MARGIN_ON_TILE_ZERO
                                                         : ABELE_MARGIN_ON_EDGE));
}

// The one element keeps its tile, if it has one.
inline poplar::Tensor pad(poplar::Graph &graph, const poplar::Tensor &tensor, const Margins &margins,
                          const poplar::Tensor &value, popops::padding::MappingMethod method)
{
    poplar::Tensor padded =
        resultOf(abele_tensor_pad(tensor.toAbele(), margins.size(), margins.data(), value.toAbele()));
    bool isMapped = false;
    graph.getTopLevelGraph().getTileMapping(value, &isMapped);
    if (!isMapped && method != popops::padding::MappingMethod::NONE)
        graph.setTileMapping(value, 0);
    return padded;
}

inline poplar::Tensor pad(const poplar::Tensor &tensor, const Margins &margins, popops::padding::Type type)
{
    return resultOf(abele_tensor_extend(tensor.toAbele(), margins.size(), margins.data(),
                                        type == popops::padding::Type::REFLECT));
}

} // namespace compat
} // namespace abele

namespace popops {

#define ABELE_PAD(valueParameter)                                                                            \
    inline poplar::Tensor pad(poplar::Graph &graph, const poplar::Tensor &tensor,                            \
                              const std::vector<std::ptrdiff_t> &before,                                     \
                              const std::vector<std::ptrdiff_t> &after, valueParameter,                      \
                              padding::MappingMethod method = padding::MappingMethod::ZERO)                  \
    {                                                                                                        \
        return abele::compat::pad(graph, tensor, abele::compat::marginsOf(before, after), value, method);    \
    }                                                                                                        \
    inline poplar::Tensor pad(poplar::Graph &graph, const poplar::Tensor &tensor, std::ptrdiff_t before,     \
                              std::ptrdiff_t after, unsigned dim, valueParameter,                            \
                              padding::MappingMethod method = padding::MappingMethod::ZERO)                  \
    {                                                                                                        \
        return abele::compat::pad(graph, tensor, abele::compat::marginsOf(before, after, dim), value,        \
                                  method);                                                                   \
    }

ABELE_PAD(float value = 0)
ABELE_PAD(int value)
ABELE_PAD(const poplar::Tensor &value)

#undef ABELE_PAD

// These settle what would be ambiguous: margins such as {1}, and numbers of other types.

template <class Number, abele::compat::IfNumber<Number> = 0>
poplar::Tensor pad(poplar::Graph &graph, const poplar::Tensor &tensor,
                   std::initializer_list<std::ptrdiff_t> before, std::initializer_list<std::ptrdiff_t> after,
                   Number value, padding::MappingMethod method = padding::MappingMethod::ZERO)
{
    return abele::compat::pad(graph, tensor, abele::compat::marginsOf(before, after), value, method);
}

template <class Number, abele::compat::IfNumber<Number> = 0>
poplar::Tensor pad(poplar::Graph &graph, const poplar::Tensor &tensor,
                   const std::vector<std::ptrdiff_t> &before, const std::vector<std::ptrdiff_t> &after,
                   Number value, padding::MappingMethod method = padding::MappingMethod::ZERO)
{
    return abele::compat::pad(graph, tensor, abele::compat::marginsOf(before, after), value, method);
}

template <class Number, abele::compat::IfNumber<Number> = 0>
poplar::Tensor pad(poplar::Graph &graph, const poplar::Tensor &tensor, std::ptrdiff_t before,
                   std::ptrdiff_t after, unsigned dim, Number value,
                   padding::MappingMethod method = padding::MappingMethod::ZERO)
{
    return abele::compat::pad(graph, tensor, abele::compat::marginsOf(before, after, dim), value, method);
}

inline poplar::Tensor pad(const poplar::Tensor &tensor, const std::vector<std::ptrdiff_t> &before,
                          const std::vector<std::ptrdiff_t> &after, padding::Type type)
{
    return abele::compat::pad(tensor, abele::compat::marginsOf(before, after), type);
}

inline poplar::Tensor pad(const poplar::Tensor &tensor, std::ptrdiff_t before, std::ptrdiff_t after,
                          unsigned dim, padding::Type type)
{
    return abele::compat::pad(tensor, abele::compat::marginsOf(before, after, dim), type);
}

} // namespace popops

#endif
