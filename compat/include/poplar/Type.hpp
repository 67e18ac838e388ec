// Element types.
#ifndef ABELE_POPLAR_TYPE_HPP
#define ABELE_POPLAR_TYPE_HPP

#include <abele/type.h>
#include <poplar/StringRef.hpp>

namespace poplar {

class Type {
public:
    constexpr Type() = default;
    constexpr explicit Type(abele_type type, bool isLong = false) : type_(type), isLong_(isLong) {}
    constexpr abele_type toAbele() const { return type_; }

    // The text lasts as long as the program, so pointers into it may be kept.
    const StringRef &toString() const
    {
        static const std::vector<StringRef> names = allNames();
        return names[number()];
    }

    constexpr bool isFloatingPoint() const
    {
        return type_ == ABELE_QUARTER || type_ == ABELE_HALF || type_ == ABELE_FLOAT || type_ == ABELE_DOUBLE;
    }
    constexpr bool requiresMetadata() const { return type_ == ABELE_QUARTER; }

    friend constexpr bool operator==(Type a, Type b) { return a.number() == b.number(); }
    friend constexpr bool operator!=(Type a, Type b) { return a.number() != b.number(); }
    friend constexpr bool operator<(Type a, Type b) { return a.number() < b.number(); }
    friend std::ostream &operator<<(std::ostream &out, Type type) { return out << type.toString(); }

private:
    // The two longs come after the C API's types.
    constexpr unsigned number() const
    {
        return isLong_ ? ABELE_DOUBLE + (type_ == ABELE_INT32 ? 1U : 2U) : static_cast<unsigned>(type_);
    }

    static std::vector<StringRef> allNames()
    {
        std::vector<StringRef> names;
        for (unsigned type = ABELE_NO_TYPE; type <= ABELE_DOUBLE; ++type)
            names.emplace_back(abele_type_name(static_cast<abele_type>(type)));
        names.insert(names.end(), {"long", "unsigned long"});
        return names;
    }

    abele_type type_ = ABELE_NO_TYPE;
    bool isLong_ = false;
};

// Programs bind these to `Type &`, so they cannot be const. Each is one object in the whole program, and has
// its value before any constructor runs.
#define ABELE_TYPE __attribute__((weak)) Type
ABELE_TYPE BOOL(ABELE_BOOL);
ABELE_TYPE CHAR(ABELE_CHAR);
ABELE_TYPE SIGNED_CHAR(ABELE_INT8);
ABELE_TYPE UNSIGNED_CHAR(ABELE_UINT8);
ABELE_TYPE SHORT(ABELE_INT16);
ABELE_TYPE UNSIGNED_SHORT(ABELE_UINT16);
ABELE_TYPE INT(ABELE_INT32);
ABELE_TYPE UNSIGNED_INT(ABELE_UINT32);
ABELE_TYPE LONG(ABELE_INT32, true); // 32 bits, as on an IPU; a tensor that is made with it holds INT
ABELE_TYPE UNSIGNED_LONG(ABELE_UINT32, true);
ABELE_TYPE LONGLONG(ABELE_INT64);
ABELE_TYPE UNSIGNED_LONGLONG(ABELE_UINT64);
ABELE_TYPE QUARTER(ABELE_QUARTER);
ABELE_TYPE QUARTER_METADATA(ABELE_UINT8);
ABELE_TYPE HALF(ABELE_HALF);
ABELE_TYPE FLOAT(ABELE_FLOAT);
#undef ABELE_TYPE

} // namespace poplar

namespace abele {
namespace compat {

constexpr abele_type integerType(std::size_t bytes, bool isSigned)
{
    return bytes == 1   ? (isSigned ? ABELE_INT8 : ABELE_UINT8)
           : bytes == 2 ? (isSigned ? ABELE_INT16 : ABELE_UINT16)
           : bytes == 4 ? (isSigned ? ABELE_INT32 : ABELE_UINT32)
           : bytes == 8 ? (isSigned ? ABELE_INT64 : ABELE_UINT64)
                        : ABELE_NO_TYPE;
}

constexpr abele_type realType(std::size_t bytes)
{
    return bytes == 2 ? ABELE_HALF : bytes == 4 ? ABELE_FLOAT : bytes == 8 ? ABELE_DOUBLE : ABELE_NO_TYPE;
}

template <class T> constexpr abele_type numberType()
{
    return std::is_same<T, bool>::value       ? ABELE_BOOL
           : std::is_same<T, char>::value     ? ABELE_CHAR
           : std::is_floating_point<T>::value ? realType(sizeof(T))
                                              : integerType(sizeof(T), std::is_signed<T>::value);
}

template <abele_type type> struct DeviceType {
    static const poplar::Type value;
};
template <abele_type type> const poplar::Type DeviceType<type>::value(type);
template <> struct DeviceType<ABELE_NO_TYPE> {
};

template <class T, bool = std::is_arithmetic<T>::value, bool = std::is_enum<T>::value> struct DeviceTypeOf {
};
template <class T> struct DeviceTypeOf<T, true, false> : DeviceType<numberType<T>()> {
};
template <class T>
struct DeviceTypeOf<T, false, true> : DeviceType<numberType<typename std::underlying_type<T>::type>()> {
};

} // namespace compat
} // namespace abele

namespace poplar {

// Its `value` is the element type that has the bits of the host type T, and is missing if there is none.
// Specialise it for a class of your own.
template <class T>
struct equivalent_device_type : abele::compat::DeviceTypeOf<typename std::remove_cv<T>::type> {
};

} // namespace poplar

namespace std {

template <> struct hash<poplar::Type> {
    size_t operator()(poplar::Type type) const noexcept { return type.toAbele(); }
};

} // namespace std

#endif
