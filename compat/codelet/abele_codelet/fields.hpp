/* What vertex fields are made of. Each is laid out as abele/vertex.h says, and is a view: its own const does
 * not reach its elements.
 *
 * Rows and elements are made on request rather than stored, so that a loop sees a base and a stride. They are
 * returned as const values, to which `auto &` binds. */
#ifndef ABELE_CODELET_FIELDS_HPP
#define ABELE_CODELET_FIELDS_HPP

#include <abele/vertex.h>
#include <abele_codelet/half.hpp>

/* checked.h defines this for a checked build. */
#ifndef ABELE_CHECK_SUBSCRIPT
#define ABELE_CHECK_SUBSCRIPT(data, size, index, is_row)
#endif

namespace std {
struct random_access_iterator_tag;
}

namespace abele_codelet {

/* Abele compiles a copy of each source with this turned on, to learn which vertices write through Inputs. */
constexpr bool abele_inputs_are_const = false;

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

template <class T, int Role>
using element = typename std::conditional<abele_inputs_are_const && Role == ABELE_INPUT,
                                          const typename stored<T>::type, typename stored<T>::type>::type;

/* The first base of every field. Reflection reads its arguments. */
template <class Element, int Role, int Form, unsigned Alignment> struct abele_field_of {
    typedef typename std::remove_cv<Element>::type value_type;
    Element *abele_data;
};

template <class E, int Role> struct scalar_field : abele_field_of<E, Role, ABELE_FORM_SCALAR, 1> {
    scalar_field() = default;
    scalar_field(const scalar_field &) = default;

    E &operator*() const { return *this->abele_data; }
    E *operator->() const { return this->abele_data; }
    operator E &() const { return **this; }

    /* Assigning one field to another copies the element. */
    const scalar_field &operator=(const scalar_field &other) const
    {
        **this = *other;
        return *this;
    }

#define ABELE_ASSIGNMENT(op)                                                                                 \
    template <class U> E &operator op(const U &value) const                                                  \
    {                                                                                                        \
        const number<U> &plain = value;                                                                      \
        return **this op plain;                                                                              \
    }
    /* clang-format off */
    ABELE_ASSIGNMENT(=) ABELE_ASSIGNMENT(+=) ABELE_ASSIGNMENT(-=) ABELE_ASSIGNMENT(*=) ABELE_ASSIGNMENT(/=)
    ABELE_ASSIGNMENT(%=) ABELE_ASSIGNMENT(&=) ABELE_ASSIGNMENT(|=) ABELE_ASSIGNMENT(^=) ABELE_ASSIGNMENT(<<=)
    ABELE_ASSIGNMENT(>>=)
#undef ABELE_ASSIGNMENT
};
/* clang-format on */

template <class E, int Role, unsigned Alignment>
struct vector_field : abele_field_of<E, Role, ABELE_FORM_VECTOR, Alignment> {
    typedef E *iterator;
    typedef const E *const_iterator;

    unsigned size() const { return abele_size; }
    bool empty() const { return abele_size == 0; }
    E &operator[](ptrdiff_t i) const
    {
        ABELE_CHECK_SUBSCRIPT((const void *)this->abele_data, abele_size, i, false);
        return this->abele_data[i];
    }
    E *data() const { return this->abele_data; }
    E *begin() const { return data(); }
    E *end() const { return data() + abele_size; }
    const E *cbegin() const { return begin(); }
    const E *cend() const { return end(); }
    E &front() const { return *begin(); }
    E &back() const { return end()[-1]; }
    const vector_field &operator*() const { return *this; }
    const vector_field *operator->() const { return this; }

    uint32_t abele_size;
};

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
template <class Item, class E, int Role, unsigned Alignment>
struct scalars_field : abele_field_of<E, Role, ABELE_FORM_VECTOR, Alignment> {
    typedef item_iterator<scalars_field, Item> iterator;

    const Item operator[](ptrdiff_t i) const
    {
        ABELE_CHECK_SUBSCRIPT((const void *)this->abele_data, abele_size, i, false);
        Item item;
        item.abele_data = this->abele_data + i;
        return item;
    }
    unsigned size() const { return abele_size; }
    bool empty() const { return abele_size == 0; }
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, abele_size}; }

    uint32_t abele_size;
};

template <class Row, class E, int Role, unsigned Alignment>
struct rows_field : abele_field_of<E, Role, ABELE_FORM_ROWS, Alignment> {
    typedef item_iterator<rows_field, Row> iterator;

    const Row operator[](ptrdiff_t y) const
    {
        ABELE_CHECK_SUBSCRIPT((const void *)this->abele_data, abele_size, y, true);
        Row row;
        row.abele_data = this->abele_data + (abele_table ? abele_table[y].offset : y * abele_stride);
        row.abele_size = abele_table ? abele_table[y].size : abele_row_size;
        return row;
    }
    unsigned size() const { return abele_size; }
    bool empty() const { return abele_size == 0; }
    iterator begin() const { return {this, 0}; }
    iterator end() const { return {this, abele_size}; }
    const rows_field &operator*() const { return *this; }
    const rows_field *operator->() const { return this; }

    uint32_t abele_size, abele_row_size;
    ptrdiff_t abele_stride;
    const abele_row_entry *abele_table;
};

} // namespace abele_codelet

#endif
