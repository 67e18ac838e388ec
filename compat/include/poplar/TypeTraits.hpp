// A host type, described at run time for the calls that take values through a `void *`.
#ifndef ABELE_POPLAR_TYPE_TRAITS_HPP
#define ABELE_POPLAR_TYPE_TRAITS_HPP

#include <poplar/IeeeHalf.hpp>
#include <poplar/Type.hpp>

namespace poplar {

struct TypeTraits {
    std::size_t size, align;
    bool isIntegral, isFloat, isSigned;

    template <class T> static constexpr bool isSimpleType()
    {
        return std::is_arithmetic<T>::value || isHalf<T>();
    }

    template <class T> static constexpr TypeTraits make()
    {
        return {sizeof(T), alignof(T), std::is_integral<T>::value,
                std::is_floating_point<T>::value || isHalf<T>(), std::is_signed<T>::value || isHalf<T>()};
    }

    // ABELE_NO_TYPE, which every call refuses, if no element type has these traits.
    constexpr abele_type toAbele() const
    {
        return isFloat      ? abele::compat::realType(size)
               : isIntegral ? abele::compat::integerType(size, isSigned)
                            : ABELE_NO_TYPE;
    }

private:
    template <class T> static constexpr bool isHalf() { return std::is_same<const T, const IeeeHalf>::value; }
};

} // namespace poplar

#endif
