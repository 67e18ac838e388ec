// A borrowed run of elements, which may be written unless T is const.
#ifndef ABELE_GCCS_ARRAY_REF_HPP
#define ABELE_GCCS_ARRAY_REF_HPP

#include <abele/compat/standard.hpp>

namespace gccs {

template <class T> class ArrayRef {
public:
    using value_type = typename std::remove_cv<T>::type;
    using size_type = std::size_t;
    using reference = T &;
    using const_reference = const T &;
    using iterator = T *;
    using const_iterator = const T *;

    constexpr ArrayRef() = default;
    constexpr ArrayRef(T *items, std::size_t count) : data_(items), size_(count) {}
    template <std::size_t count> constexpr ArrayRef(T (&items)[count]) : data_(items), size_(count) {}

    // Braces last until the end of the statement.
    template <class Item = T, abele::compat::If<std::is_const<Item>::value> = 0>
    constexpr ArrayRef(const std::initializer_list<value_type> &items) : ArrayRef(items.begin(), items.size())
    {
    }

    template <class Container,
              class Item = typename std::remove_pointer<decltype(std::declval<Container &>().data())>::type,
              class = typename std::enable_if<std::is_same<Item, T>::value ||
                                              std::is_same<const Item, T>::value>::type,
              class = typename std::enable_if<
                  !std::is_base_of<ArrayRef, typename std::decay<Container>::type>::value>::type>
    // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraints above rule out a copy
    constexpr ArrayRef(Container &&items) : data_(items.data()), size_(items.size())
    {
    }

    constexpr T *data() const { return data_; }
    constexpr std::size_t size() const { return size_; }
    constexpr bool empty() const { return size_ == 0; }
    constexpr T *begin() const { return data_; }
    constexpr T *end() const { return data_ + size_; }
    constexpr const T *cbegin() const { return begin(); }
    constexpr const T *cend() const { return end(); }
    std::reverse_iterator<T *> rbegin() const { return std::reverse_iterator<T *>(end()); }
    std::reverse_iterator<T *> rend() const { return std::reverse_iterator<T *>(begin()); }
    constexpr T &front() const { return data_[0]; }
    constexpr T &back() const { return data_[size_ - 1]; }
    constexpr T &operator[](std::size_t index) const { return data_[index]; }

private:
    T *data_ = nullptr;
    std::size_t size_ = 0;
};

#if __cplusplus >= 201703L
template <class Container>
ArrayRef(Container &&items) -> ArrayRef<std::remove_pointer_t<decltype(items.data())>>;
#endif

} // namespace gccs

#endif
