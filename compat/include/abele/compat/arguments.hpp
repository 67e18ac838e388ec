// Parameter types that accept each of the ways in which callers write lists and numbers.
#ifndef ABELE_COMPAT_ARGUMENTS_HPP
#define ABELE_COMPAT_ARGUMENTS_HPP

#include <abele/graph.h>
#include <poplar/Type.hpp>

#include <algorithm>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

namespace abele {
namespace compat {

template <bool condition> using If = typename std::enable_if<condition, int>::type;

// The element type of a container with data() and size(). It is a substitution failure for anything else.
template <class Container, class = decltype(std::declval<Container &>().size())>
using ElementOf = typename std::remove_pointer<decltype(std::declval<Container &>().data())>::type;

template <class T> using IfNumber = If<std::is_arithmetic<T>::value || std::is_enum<T>::value>;

// A shape or a list of dimensions: braces, or a container of any integer type.
class Sizes {
public:
    Sizes() = default;
    Sizes(std::initializer_list<std::size_t> sizes) : sizes_(sizes) {}

    template <class Container, If<std::is_integral<ElementOf<const Container>>::value &&
                                  (sizeof(ElementOf<const Container>) > 1)> = 0>
    Sizes(const Container &sizes) : sizes_(sizes.data(), sizes.data() + sizes.size())
    {
    }

    std::size_t size() const { return sizes_.size(); }
    const std::size_t *data() const { return sizes_.data(); }
    const std::size_t *begin() const { return data(); }
    const std::size_t *end() const { return data() + size(); }

    std::size_t product() const
    {
        std::size_t result = 1;
        for (std::size_t extent : sizes_)
            result *= extent;
        return result;
    }

private:
    std::vector<std::size_t> sizes_;
};

template <class T> abele_type typeOf()
{
    return poplar::equivalent_device_type<typename std::remove_cv<T>::type>().value.toAbele();
}

// Host values, which must outlive the result. A bare pointer is taken to have the `wanted` number of them.
template <class T> abele_values valuesOf(const T *const &values, std::size_t wanted, int)
{
    return {typeOf<T>(), wanted, values};
}

// An array may be longer than is wanted, as its pointer would be.
template <class T, std::size_t length>
abele_values valuesOf(const T (&values)[length], std::size_t wanted, int)
{
    using Element = typename std::remove_all_extents<T>::type;
    return {typeOf<Element>(), std::min(wanted, sizeof values / sizeof(Element)), values};
}

template <class Container, class T = ElementOf<const Container>>
abele_values valuesOf(const Container &values, std::size_t, int)
{
    return {typeOf<T>(), values.size(), values.data()};
}

template <class T> abele_values valuesOf(const std::initializer_list<T> &values, std::size_t, int)
{
    return {typeOf<T>(), values.size(), values.begin()};
}

template <class T, If<!std::is_pointer<T>::value && !std::is_array<T>::value> = 0>
abele_values valuesOf(const T &value, std::size_t, long)
{
    return {typeOf<T>(), 1, &value};
}

// The last argument makes a single value the choice of last resort.
template <class Values> abele_values valuesOf(const Values &values, std::size_t wanted = 1)
{
    return compat::valuesOf(values, wanted, 0);
}

} // namespace compat
} // namespace abele

#endif
