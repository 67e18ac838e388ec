// A borrowed, read-only run of elements. One made from braces lasts until the end of the statement.
#ifndef ABELE_POPLAR_ARRAY_REF_HPP
#define ABELE_POPLAR_ARRAY_REF_HPP

#include <gccs/ArrayRef.hpp>

#include <initializer_list>
#include <vector>

namespace poplar {

template <class T> class ArrayRef : public gccs::ArrayRef<const T> {
public:
    using gccs::ArrayRef<const T>::ArrayRef;

    constexpr ArrayRef() = default;
    constexpr ArrayRef(const gccs::ArrayRef<const T> &items) : gccs::ArrayRef<const T>(items) {}
    constexpr ArrayRef(const std::initializer_list<T> &items)
        : gccs::ArrayRef<const T>(items.begin(), items.size())
    {
    }

    std::vector<typename std::remove_cv<T>::type> cloneAsVector() const
    {
        return {this->begin(), this->end()};
    }
};

#if __cplusplus >= 201703L
template <class T> ArrayRef(const T *, std::size_t) -> ArrayRef<T>;
template <class T, std::size_t count> ArrayRef(const T (&)[count]) -> ArrayRef<T>;
template <class Container> ArrayRef(const Container &) -> ArrayRef<typename Container::value_type>;
#endif

} // namespace poplar

#endif
