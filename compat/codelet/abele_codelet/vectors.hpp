/* The short vector types: float2, half4 and the rest. They need only their element's alignment, because
 * codelets cast the address of any element to them.
 *
 * gcc forgets a built-in vector's reduced alignment when it is a template argument, so there they are
 * classes. clang can be told to keep it (-fmax-type-align), and its own vectors bring swizzles with them. */
#ifndef ABELE_CODELET_VECTORS_HPP
#define ABELE_CODELET_VECTORS_HPP

#include <abele_codelet/half.hpp>
#include <stddef.h>

namespace abele_codelet {

template <class T, int N> struct vector {
    T lane[N];
    T &operator[](ptrdiff_t i) { return lane[i]; }
    constexpr const T &operator[](ptrdiff_t i) const { return lane[i]; }
};

template <class T> struct vector<T, 2> {
    union {
        T lane[2];
        __extension__ struct {
            T x, y;
        };
    };
    T &operator[](ptrdiff_t i) { return lane[i]; }
    constexpr const T &operator[](ptrdiff_t i) const { return lane[i]; }
};

template <class T> struct vector<T, 4> {
    union {
        T lane[4];
        __extension__ struct {
            T x, y, z, w;
        };
    };
    T &operator[](ptrdiff_t i) { return lane[i]; }
    constexpr const T &operator[](ptrdiff_t i) const { return lane[i]; }
};

template <class T> struct is_number {
    static constexpr bool value =
        std::is_arithmetic<number<T>>::value || std::is_same<number<T>, half>::value;
};

/* The lanes of a comparison's result: all ones or zero, as wide as the lanes compared. */
template <class T>
using mask = typename std::conditional<
    sizeof(T) == 1, signed char,
    typename std::conditional<sizeof(T) == 2, short,
                              typename std::conditional<sizeof(T) == 4, int, long long>::type>::type>::type;

template <class T, int N, class S> inline vector<T, N> splat(const S &scalar)
{
    const number<S> &plain = scalar;
    vector<T, N> result;
    for (int i = 0; i < N; i++)
        result[i] = static_cast<T>(plain);
    return result;
}

#define ABELE_VECTOR_OPERATOR(op, Lane, sign)                                                                \
    template <class T, int N> inline vector<Lane, N> operator op(vector<T, N> a, vector<T, N> b)             \
    {                                                                                                        \
        vector<Lane, N> result;                                                                              \
        for (int i = 0; i < N; i++)                                                                          \
            result[i] = static_cast<Lane>(sign(a[i] op b[i]));                                               \
        return result;                                                                                       \
    }                                                                                                        \
    template <class T, int N, class S>                                                                       \
    inline only_if<is_number<S>::value, vector<Lane, N>> operator op(vector<T, N> a, const S &b)             \
    {                                                                                                        \
        return a op splat<T, N>(b);                                                                          \
    }                                                                                                        \
    template <class T, int N, class S>                                                                       \
    inline only_if<is_number<S>::value, vector<Lane, N>> operator op(const S &a, vector<T, N> b)             \
    {                                                                                                        \
        return splat<T, N>(a) op b;                                                                          \
    }
#define ABELE_VECTOR_ARITHMETIC(op)                                                                          \
    ABELE_VECTOR_OPERATOR(op, T, )                                                                           \
    template <class T, int N, class B> inline vector<T, N> &operator op##=(vector<T, N> &a, const B &b)      \
    {                                                                                                        \
        return a = a op b;                                                                                   \
    }
ABELE_VECTOR_ARITHMETIC(+)
ABELE_VECTOR_ARITHMETIC(-)
ABELE_VECTOR_ARITHMETIC(*)
ABELE_VECTOR_ARITHMETIC(/)
ABELE_VECTOR_ARITHMETIC(%)
ABELE_VECTOR_ARITHMETIC(&)
ABELE_VECTOR_ARITHMETIC(|)
ABELE_VECTOR_ARITHMETIC(^)
ABELE_VECTOR_ARITHMETIC(<<)
ABELE_VECTOR_ARITHMETIC(>>)
ABELE_VECTOR_OPERATOR(==, mask<T>, -)
ABELE_VECTOR_OPERATOR(!=, mask<T>, -)
ABELE_VECTOR_OPERATOR(<, mask<T>, -)
ABELE_VECTOR_OPERATOR(<=, mask<T>, -)
ABELE_VECTOR_OPERATOR(>, mask<T>, -)
ABELE_VECTOR_OPERATOR(>=, mask<T>, -)
#undef ABELE_VECTOR_ARITHMETIC
#undef ABELE_VECTOR_OPERATOR

template <class T, int N> inline vector<T, N> operator-(vector<T, N> a)
{
    for (int i = 0; i < N; i++)
        a[i] = static_cast<T>(-a[i]);
    return a;
}

template <class T, int N> inline vector<T, N> operator~(vector<T, N> a)
{
    return a ^ -1;
}

/* How many lanes a vector type has, of either kind; 0 for other types. */
template <class V> struct lanes : std::integral_constant<int, 0> {
};
template <class T, int N> struct lanes<vector<T, N>> : std::integral_constant<int, N> {
};

} // namespace abele_codelet

#if defined(__clang__) && defined(__POPC__)
namespace abele_codelet {
template <class T, int N> using builtin_vector = T __attribute__((ext_vector_type(N)));
template <class T, int N> struct lanes<builtin_vector<T, N>> : std::integral_constant<int, N> {
};
} // namespace abele_codelet
#define ABELE_VECTOR_TYPE(name, T, N) typedef T name __attribute__((ext_vector_type(N), aligned(sizeof(T))));
#else
#define ABELE_VECTOR_TYPE(name, T, N) typedef abele_codelet::vector<T, N> name;
#endif
#include <abele_codelet/vector_types.h>

typedef abele_codelet::vector<half, 2> half2;
typedef abele_codelet::vector<half, 4> half4;
typedef abele_codelet::vector<half, 8> half8;

#endif
