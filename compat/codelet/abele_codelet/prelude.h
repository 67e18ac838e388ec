/* Read before every codelet source. It holds what Graphcore's compiler has built in, and what generated entry
 * points need, as they are appended to text that is already preprocessed. */
#ifndef ABELE_CODELET_PRELUDE_H
#define ABELE_CODELET_PRELUDE_H

#ifdef ABELE_CHECKED
#include <abele_codelet/checked.h>
#endif

#include <abele/vertex.h>
#include <abele_codelet/entry.h>

#ifdef ABELE_MODE_ROUNDS
#include <abele_codelet/mode.h>
#endif

#ifdef __cplusplus
#include <abele_codelet/ipu_types.h>
#include <abele_codelet/numbers.hpp>
#include <abele_codelet/quarter.hpp>
#include <cstring> /* with Graphcore's library, most standard headers bring it */

/* Fields of quarters end in the address of their metadata, but only in a source that asks for it. */
#pragma abele begin metadata
namespace abele_codelet {
template <> struct metadata_slot<quarter> {
    const unsigned char *address;
};
} // namespace abele_codelet
#pragma abele end metadata
#endif

/* These take longer to parse than most codelets, so Abele leaves them out where none can be called. */
#pragma abele begin builtins
#include <abele_codelet/builtins.h>
#pragma abele end builtins

/* It marks the entry point of a vertex that is written by hand. */
#define colossus_vertex unused

#ifdef ABELE_CHECKED
#include <abele_codelet/hooks.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif
/* Markers, which nothing defines: reaching one tells Abele something about a vertex type. */
__attribute__((noreturn)) void abele_marks_assembly(void);
__attribute__((noreturn)) void abele_marks_no_compute(void);
void abele_marks_no_constructor(void);
void abele_marks_initial(unsigned field, unsigned long long bits);
#ifdef __cplusplus
}

/* The user's fixed-width names are replaced by these, which are the types that they are on an IPU. A `long`
 * that remains is then known to mean 32 bits. */
typedef long long abele_int64_t;
typedef unsigned long long abele_uint64_t;
typedef unsigned abele_size_t;
namespace std {
using ::abele_int64_t;
using ::abele_size_t;
using ::abele_uint64_t;
} // namespace std

/* For placement without <new>. */
struct abele_place {
    void *at;
};
inline void *operator new(size_t, abele_place place)
{
    return place.at;
}

namespace abele_codelet {

/* An integer of the vector's size keeps its bits, as in Graphcore's compiler. A long has 32 bits there. */
template <class To> struct vector_from {
    To value;

    template <class From, class N = number<typename std::remove_reference<From>::type>>
    static constexpr bool keeps_bits()
    {
        return std::is_integral<N>::value &&
               (sizeof(N) == sizeof(To) ||
                (sizeof(To) == 4 && (__is_same(N, long) || __is_same(N, unsigned long))));
    }
    template <class From, only_if<keeps_bits<From>(), int> = 0>
    __attribute__((always_inline)) constexpr explicit vector_from(From from)
        : value(__builtin_bit_cast(
              To, (typename std::conditional<sizeof(To) == 4, unsigned, number<From>>::type) from))
    {
    }
    template <class From, only_if<!keeps_bits<From>() && !std::is_class<From>::value, int> = 0>
    __attribute__((always_inline)) constexpr explicit vector_from(From from) : value((To)from)
    {
    }
    template <class From,
              only_if<!keeps_bits<From>() && std::is_class<typename std::remove_reference<From>::type>::value,
                      int> = 0>
    __attribute__((always_inline)) constexpr explicit vector_from(From &&from)
        : value((To) static_cast<From &&>(from))
    {
    }
    __attribute__((always_inline)) constexpr operator To() const { return value; }
};

/* Abele turns (To)x into (To)(cast_to<To>)x wherever that may cast an integer to a vector. In a template, To
 * may be any other type too. */
template <class To>
using cast_to = typename std::conditional<(lanes<typename std::remove_cv<To>::type>::value > 0),
                                          vector_from<To>, To>::type;

/* The result of a builtin that only the hardware has. */
struct hardware_value {
    template <class T> operator T() const;
    hardware_value operator[](int) const;
};

/* Calls compute(), which may return a truth value or nothing. */
template <class V, class... Worker>
__attribute__((always_inline, flatten)) inline auto compute(int, V *vertex, Worker... worker)
    -> decltype(static_cast<bool>(vertex->compute(worker...)))
{
    return static_cast<bool>(vertex->compute(worker...));
}

template <class V, class... Worker>
__attribute__((always_inline, flatten)) inline auto compute(int, V *vertex, Worker... worker)
    -> only_if<std::is_void<decltype(vertex->compute(worker...))>::value, bool>
{
    vertex->compute(worker...);
    return true;
}

template <class V, class... Worker> inline bool compute(long, V *, Worker...)
{
    abele_marks_no_compute();
}

/* A const member with no initialiser deletes the default constructor, but an aggregate still takes braces. */
template <class V> auto construct(void *at, int) -> decltype(void(V()))
{
    ::new (abele_place{at}) V();
}

template <class V> auto construct(void *at, long) -> decltype(void(V{}))
{
    ::new (abele_place{at}) V(V{});
}

template <class V> void construct(void *, ...)
{
    abele_marks_no_constructor();
}

} // namespace abele_codelet

#endif

#endif
