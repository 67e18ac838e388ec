// Element types.
#ifndef ABELE_POPLAR_TYPE_HPP
#define ABELE_POPLAR_TYPE_HPP

#include <abele/type.h>
#include <poplar/StringRef.hpp>

#include <functional>
#include <ostream>
#include <type_traits>

namespace poplar {

class Type {
public:
    constexpr Type() = default;
    constexpr explicit Type(abele_type type) : type_(type) {}
    constexpr abele_type toAbele() const { return type_; }

    StringRef toString() const { return abele_type_name(type_); }
    constexpr bool isFloatingPoint() const
    {
        return type_ == ABELE_QUARTER || type_ == ABELE_HALF || type_ == ABELE_FLOAT || type_ == ABELE_DOUBLE;
    }
    constexpr bool requiresMetadata() const { return type_ == ABELE_QUARTER; }

    friend constexpr bool operator==(Type a, Type b) { return a.type_ == b.type_; }
    friend constexpr bool operator!=(Type a, Type b) { return a.type_ != b.type_; }
    friend constexpr bool operator<(Type a, Type b) { return a.type_ < b.type_; }
    friend std::ostream &operator<<(std::ostream &out, Type type)
    {
        return out << abele_type_name(type.type_);
    }

private:
    abele_type type_ = ABELE_NO_TYPE;
};

constexpr Type BOOL(ABELE_BOOL);
constexpr Type CHAR(ABELE_CHAR);
constexpr Type SIGNED_CHAR(ABELE_INT8);
constexpr Type UNSIGNED_CHAR(ABELE_UINT8);
constexpr Type SHORT(ABELE_INT16);
constexpr Type UNSIGNED_SHORT(ABELE_UINT16);
constexpr Type INT(ABELE_INT32);
constexpr Type UNSIGNED_INT(ABELE_UINT32);
constexpr Type LONGLONG(ABELE_INT64);
constexpr Type UNSIGNED_LONGLONG(ABELE_UINT64);
constexpr Type QUARTER(ABELE_QUARTER);
constexpr Type QUARTER_METADATA(ABELE_UINT8);
constexpr Type HALF(ABELE_HALF);
constexpr Type FLOAT(ABELE_FLOAT);

} // namespace poplar

namespace abele {
namespace compat {

template <class T> constexpr abele_type integerType(abele_type ifSigned, abele_type ifUnsigned)
{
    return std::is_signed<T>::value ? ifSigned : ifUnsigned;
}

template <class T> constexpr abele_type numberType(std::false_type /* is an enum */)
{
    static_assert(std::is_arithmetic<T>::value && sizeof(T) <= 8,
                  "no element type is known for this type; specialise poplar::equivalent_device_type");
    return std::is_same<T, bool>::value     ? ABELE_BOOL
           : std::is_same<T, char>::value   ? ABELE_CHAR
           : std::is_same<T, float>::value  ? ABELE_FLOAT
           : std::is_same<T, double>::value ? ABELE_DOUBLE
           : sizeof(T) == 1                 ? integerType<T>(ABELE_INT8, ABELE_UINT8)
           : sizeof(T) == 2                 ? integerType<T>(ABELE_INT16, ABELE_UINT16)
           : sizeof(T) == 4                 ? integerType<T>(ABELE_INT32, ABELE_UINT32)
                                            : integerType<T>(ABELE_INT64, ABELE_UINT64);
}

template <class T> constexpr abele_type numberType(std::true_type /* is an enum */)
{
    return numberType<typename std::underlying_type<T>::type>(std::false_type());
}

} // namespace compat
} // namespace abele

namespace poplar {

// The element type that has the bits of the host type T. Specialise it for a class of your own.
template <class T> struct equivalent_device_type {
    static const Type value;
};

template <class T>
const Type equivalent_device_type<T>::value(
    abele::compat::numberType<typename std::remove_cv<T>::type>(std::is_enum<T>()));

} // namespace poplar

namespace std {

template <> struct hash<poplar::Type> {
    size_t operator()(poplar::Type type) const noexcept { return type.toAbele(); }
};

} // namespace std

#endif
