// Parameter types that accept each of the ways in which callers write lists and numbers.
#ifndef ABELE_POPLAR_DETAIL_ARGUMENTS_HPP
#define ABELE_POPLAR_DETAIL_ARGUMENTS_HPP

#include <abele/graph.h>
#include <poplar/ArrayRef.hpp>
#include <poplar/Type.hpp>
#include <poplar/exceptions.hpp>

namespace abele {
namespace compat {

// The element type of a container with data() and size(). It is a substitution failure for anything else.
template <class Container, class = decltype(std::declval<Container &>().size())>
using ElementOf = typename std::remove_pointer<decltype(std::declval<Container &>().data())>::type;

template <class T> using IfNumber = If<std::is_arithmetic<T>::value || std::is_enum<T>::value>;

// For a host type that stands for one element: a number, a half, or a class with an equivalent device type.
template <class T>
using IfValue = If<sizeof(poplar::equivalent_device_type<typename std::remove_cv<T>::type>().value) != 0>;

template <class T, class = int> struct HasDeviceType : std::false_type {
};
template <class T> struct HasDeviceType<T, IfValue<T>> : std::true_type {
};

// A shape or a list of dimensions: whatever makes an ArrayRef, with any integer type.
class Sizes {
    template <class T> using IfSize = If<std::is_integral<T>::value && (sizeof(T) > 1)>;

public:
    Sizes() = default;
    Sizes(std::initializer_list<std::size_t> sizes) : sizes_(sizes) {}
    template <class T, IfSize<T> = 0> Sizes(const T *sizes, std::size_t count) : sizes_(sizes, sizes + count)
    {
    }
    template <class T, std::size_t count, IfSize<T> = 0> Sizes(const T (&sizes)[count]) : Sizes(sizes, count)
    {
    }

    template <class Container, IfSize<ElementOf<const Container>> = 0>
    Sizes(const Container &sizes) : Sizes(sizes.data(), sizes.size())
    {
    }

    // A program's own class of shapes. The empty pack makes this the second choice for a container.
    template <class Shape, class... None,
              If<std::is_class<Shape>::value &&
                 std::is_convertible<const Shape &, poplar::ArrayRef<std::size_t>>::value> = 0>
    Sizes(const Shape &shape, None...) : Sizes(converted(shape))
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
    static poplar::ArrayRef<std::size_t> converted(poplar::ArrayRef<std::size_t> sizes) { return sizes; }

    std::vector<std::size_t> sizes_;
};

template <class T> abele_type typeOf()
{
    return poplar::equivalent_device_type<typename std::remove_cv<T>::type>().value.toAbele();
}

// One host value, which must outlive the result.
template <class T> abele_values valuesOf(const T &value)
{
    return {typeOf<T>(), 1, &value};
}

// Several host values, which must outlive this: a pointer, an array or a container.
class Values {
    template <class Array> using Innermost = typename std::remove_all_extents<Array>::type;

public:
    // Exactly these.
    Values(abele_values values) : values_(values) {}
    template <class T, IfValue<T> = 0>
    Values(const T *values, std::size_t count) : values_{typeOf<T>(), count, values}
    {
    }

    template <class Container, IfValue<ElementOf<const Container>> = 0>
    Values(const Container &values) : Values(values.data(), values.size())
    {
    }

    // Generic code names this for element types that it never passes, so it has to compile.
    template <class T, If<std::is_class<T>::value && !HasDeviceType<T>::value> = 0>
    Values(const poplar::ArrayRef<T> &) : values_()
    {
        throw poplar::type_error("the host type of these values has no element type; specialise "
                                 "poplar::equivalent_device_type for it, or pass halves as their bits");
    }

    // As many as are wanted, or as the array has.
    template <class T, std::size_t length, IfValue<Innermost<T>> = 0>
    Values(const T (&values)[length])
        : values_{typeOf<Innermost<T>>(), sizeof values / sizeof(Innermost<T>), values}, mayBeLonger_(true)
    {
    }

    // As many as are wanted. The `volatile` leaves an array of known length to the form above.
    template <class T, IfValue<Innermost<T>> = 0>
    Values(const volatile T *values)
        : Values(unbounded(typeOf<Innermost<T>>(), const_cast<const T *>(values)))
    {
    }

    static Values unbounded(abele_type type, const void *data)
    {
        Values result(abele_values{type, SIZE_MAX, data});
        result.mayBeLonger_ = true;
        return result;
    }

    bool hasLength() const { return values_.count != SIZE_MAX; }

    abele_values toAbele(std::size_t wanted = SIZE_MAX) const
    {
        return {values_.type, mayBeLonger_ && wanted < values_.count ? wanted : values_.count, values_.data};
    }

private:
    abele_values values_;
    bool mayBeLonger_ = false;
};

} // namespace compat
} // namespace abele

#endif
