/* What vertex fields are made of. Each is laid out as abele/vertex.h says, and is a view: its own const does
 * not reach its elements.
 *
 * Rows and elements are made on request rather than stored, so that a loop sees a base and a stride. They are
 * returned as const values, to which `auto &` binds. */
#ifndef ABELE_CODELET_FIELDS_HPP
#define ABELE_CODELET_FIELDS_HPP

#include <abele/vertex.h>
#include <abele_codelet/numbers.hpp>

/* checked.h defines this for a checked build. */
#ifndef ABELE_CHECK_SUBSCRIPT
#define ABELE_CHECK_SUBSCRIPT(data, size, index, is_row)
#endif

namespace std {
struct random_access_iterator_tag;
}

namespace abele_codelet {

/* `long` and `size_t` have 32 bits in an IPU's tensors. */
template <class T> struct stored {
    typedef T type;
};
template <> struct stored<long> : stored<int> {
};
template <> struct stored<unsigned long> : stored<unsigned> {
};
template <class T> struct stored<const T> {
    typedef const typename stored<T>::type type;
};

template <class T> using element = typename stored<T>::type;

/* The first base of every field. Reflection reads its arguments. */
template <class Element, int Role, int Form, unsigned Alignment> struct abele_field_of {
};

/* The last members of every view. */
#define ABELE_METADATA                                                                                       \
    const unsigned char *getMetadata() const                                                                 \
    {                                                                                                        \
        return abele_metadata.address;                                                                       \
    }                                                                                                        \
    [[no_unique_address]] metadata_slot<value_type> abele_metadata;

template <class E> struct scalar_view {
    typedef typename std::remove_cv<E>::type value_type;

    scalar_view() = default;
    scalar_view(const scalar_view &) = default;

    E &operator*() const { return *abele_data; }
    E *operator->() const { return abele_data; }
    operator E &() const { return **this; }

    /* Assigning one field to another copies the element. */
    const scalar_view &operator=(const scalar_view &other) const
    {
        **this = *other;
        return *this;
    }

#define ABELE_ASSIGNMENT(op)                                                                                 \
    template <class U> E &operator op(const U &value) const                                                  \
    {                                                                                                        \
        return **this op plain(value);                                                                       \
    }
    /* clang-format off */
    ABELE_ASSIGNMENT(=) ABELE_ASSIGNMENT(+=) ABELE_ASSIGNMENT(-=) ABELE_ASSIGNMENT(*=) ABELE_ASSIGNMENT(/=)
    ABELE_ASSIGNMENT(%=) ABELE_ASSIGNMENT(&=) ABELE_ASSIGNMENT(|=) ABELE_ASSIGNMENT(^=) ABELE_ASSIGNMENT(<<=)
    ABELE_ASSIGNMENT(>>=)
#undef ABELE_ASSIGNMENT

    E *abele_data;
    ABELE_METADATA
};
/* clang-format on */

/* The built-in operators convert a scalar field by themselves, except beside a half or a vector, or if it
 * holds a half. */
template <class T> using is_scalar_field = std::integral_constant<bool, !std::is_same<number<T>, T>::value>;
template <class Left, class Right>
using if_unconverted = only_if<(is_scalar_field<Left>::value || is_scalar_field<Right>::value) &&
                               (is_extended<Left>::value || is_extended<Right>::value)>;

#define ABELE_OPERATOR(op)                                                                                   \
    template <class Left, class Right, class = if_unconverted<Left, Right>>                                  \
    inline auto operator op(const Left &a, const Right &b)->decltype(plain(a) op plain(b))                   \
    {                                                                                                        \
        return plain(a) op plain(b);                                                                         \
    }
#define ABELE_ARITHMETIC(op)                                                                                 \
    ABELE_OPERATOR(op)                                                                                       \
    template <class Left, class Right, class = if_unconverted<Left, Right>>                                  \
    inline only_if<!std::is_class<Left>::value, Left &> operator op##=(Left &a, const Right &b)              \
    {                                                                                                        \
        return a op## = plain(b);                                                                            \
    }
/* clang-format off */
ABELE_ARITHMETIC(+) ABELE_ARITHMETIC(-) ABELE_ARITHMETIC(*) ABELE_ARITHMETIC(/) ABELE_ARITHMETIC(%)
ABELE_ARITHMETIC(&) ABELE_ARITHMETIC(|) ABELE_ARITHMETIC(^) ABELE_ARITHMETIC(<<) ABELE_ARITHMETIC(>>)
ABELE_OPERATOR(==) ABELE_OPERATOR(!=) ABELE_OPERATOR(<) ABELE_OPERATOR(<=) ABELE_OPERATOR(>) ABELE_OPERATOR(>=)
#undef ABELE_ARITHMETIC
#undef ABELE_OPERATOR

template <class T> using if_half = only_if<is_half<T>::value, number<T>>;
template <class E> inline if_half<E> operator+(const scalar_view<E> &field) { return *field; }
template <class E> inline if_half<E> operator-(const scalar_view<E> &field) { return -*field; }
template <class E> inline if_half<E> &operator++(const scalar_view<E> &field) { return ++*field; }
template <class E> inline if_half<E> &operator--(const scalar_view<E> &field) { return --*field; }
template <class E> inline if_half<E> operator++(const scalar_view<E> &field, int) { return (*field)++; }
template <class E> inline if_half<E> operator--(const scalar_view<E> &field, int) { return (*field)--; }
/* clang-format on */

template <class E> struct vector_view {
    typedef typename std::remove_cv<E>::type value_type;
    typedef E *iterator;
    typedef const E *const_iterator;

    unsigned size() const { return abele_size; }
    bool empty() const { return abele_size == 0; }
    E &operator[](ptrdiff_t i) const
    {
        ABELE_CHECK_SUBSCRIPT((const void *)abele_data, abele_size, i, false);
        return abele_data[i];
    }
    E *data() const { return abele_data; }
    E *begin() const { return data(); }
    E *end() const { return data() + abele_size; }
    const E *cbegin() const { return begin(); }
    const E *cend() const { return end(); }
    E &front() const { return *begin(); }
    E &back() const { return end()[-1]; }

    E *abele_data;
    uint32_t abele_size;
    ABELE_METADATA
};

/* Copies as many elements as both rows have. Check mode goes on, to report a source that does not fit. */
template <class To, class From> inline void copy_row(vector_view<To> to, vector_view<From> from)
{
#ifdef ABELE_CHECKED
    const unsigned count = from.size();
#else
    const unsigned count = from.size() < to.size() ? from.size() : to.size();
#endif
    for (unsigned i = 0; i < count; i++)
        to[i] = from[i];
}

template <class Row> using if_row = decltype(copy_row(std::declval<Row>(), std::declval<Row>()));

/* Walks a field whose items are made on request. */
template <class Field, class Item> struct item_iterator {
    typedef std::random_access_iterator_tag iterator_category;
    typedef Item value_type;
    typedef const Item reference;
    typedef void pointer;
    typedef ptrdiff_t difference_type;

    const Item operator*() const { return (*field)[index]; }
    const Item operator->() const { return **this; }
    const Item operator[](ptrdiff_t i) const { return (*field)[index + i]; }
    item_iterator operator+(ptrdiff_t n) const { return {field, index + n}; }
    item_iterator operator-(ptrdiff_t n) const { return {field, index - n}; }
    item_iterator &operator+=(ptrdiff_t n) { return *this = *this + n; }
    item_iterator &operator-=(ptrdiff_t n) { return *this = *this - n; }
    item_iterator &operator++() { return *this += 1; }
    item_iterator &operator--() { return *this -= 1; }
    item_iterator operator++(int) { return {field, index++}; }
    item_iterator operator--(int) { return {field, index--}; }
    ptrdiff_t operator-(item_iterator other) const { return index - other.index; }
    bool operator==(item_iterator other) const { return index == other.index; }
    bool operator!=(item_iterator other) const { return index != other.index; }
    bool operator<(item_iterator other) const { return index < other.index; }

    const Field *field;
    ptrdiff_t index;
};

/* A vector whose items are scalar fields. */
template <class Item, class E> struct scalars_view {
    typedef typename std::remove_cv<E>::type value_type;
    typedef item_iterator<scalars_view, Item> iterator;

    const Item operator[](ptrdiff_t i) const
    {
        ABELE_CHECK_SUBSCRIPT((const void *)abele_data, abele_size, i, false);
        Item item;
        item.abele_data = abele_data + i;
        item.abele_metadata = abele_metadata;
        return item;
    }
    unsigned size() const { return abele_size; }
    bool empty() const { return abele_size == 0; }
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, abele_size}; }

    E *abele_data;
    uint32_t abele_size;
    ABELE_METADATA
};

template <class Row, class E> struct rows_view {
    typedef typename std::remove_cv<E>::type value_type;
    typedef item_iterator<rows_view, Row> iterator;

    const Row operator[](ptrdiff_t y) const
    {
        ABELE_CHECK_SUBSCRIPT((const void *)abele_data, abele_size, y, true);
        Row row;
        row.abele_data = abele_data + (abele_table ? abele_table[y].offset : y * abele_stride);
        row.abele_size = abele_table ? abele_table[y].size : abele_row_size;
        row.abele_metadata = abele_metadata;
        return row;
    }
    unsigned size() const { return abele_size; }
    bool empty() const { return abele_size == 0; }
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, abele_size}; }

    E *abele_data;
    uint32_t abele_size, abele_row_size;
    ptrdiff_t abele_stride;
    const abele_row_entry *abele_table;
    ABELE_METADATA
};

#undef ABELE_METADATA

} // namespace abele_codelet

#endif
