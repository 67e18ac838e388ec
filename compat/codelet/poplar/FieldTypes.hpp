/* The types of a vertex's fields. Layouts choose how an IPU packs a field, and change nothing here.
 *
 * An Input, Output or InOut of a Vector or VectorList is derived from it, and so binds to a reference to it.
 */
#ifndef ABELE_POPLAR_FIELD_TYPES_HPP
#define ABELE_POPLAR_FIELD_TYPES_HPP

#include <abele_codelet/fields.hpp>
#include <ipudef.h>

namespace poplar {

enum class VectorLayout { SPAN, SHORT_SPAN, ONE_PTR, SCALED_PTR32, SCALED_PTR64, SCALED_PTR128, COMPACT_PTR };
enum class VectorListLayout { DELTAN, DELTANELEMENTS, COMPACT_DELTAN, ONE_PTR };

/* On its own, a vector of state. */
template <class T, VectorLayout Layout = VectorLayout::SPAN, unsigned Alignment = 1, unsigned Interleaved = 0>
class Vector : public abele_codelet::abele_field_of<abele_codelet::element<T>, ABELE_STATE, ABELE_FORM_VECTOR,
                                                    Alignment>,
               public abele_codelet::vector_view<abele_codelet::element<T>> {
public:
    const Vector &operator*() const { return *this; }
    const Vector *operator->() const { return this; }

    /* Assigning a row to a row copies its elements. Only a variable that is assigned a row of its very own
     * type is pointed at that row instead, as in `auto row = rows[0]; row = rows[1];`. */
    template <class Row, class = abele_codelet::if_row<Row>> const Vector &operator=(const Row &row) const
    {
        abele_codelet::copy_row(*this, row);
        return *this;
    }
    template <class Row, class = abele_codelet::if_row<Row>> Vector &operator=(const Row &row)
    {
        abele_codelet::copy_row(*this, row);
        return *this;
    }
};

template <class T, VectorListLayout Layout = VectorListLayout::COMPACT_DELTAN, unsigned Alignment = 1,
          unsigned Interleaved = 0>
class VectorList : public abele_codelet::rows_view<Vector<T>, abele_codelet::element<T>> {
public:
    const VectorList &operator*() const { return *this; }
    const VectorList *operator->() const { return this; }
};

} // namespace poplar

namespace abele_codelet {

/* The bases of an Input, Output or InOut of T (`tag` and `view`), and of a Vector of those (`many_tag` and
 * `many_view`). `value` is what it stands for in arithmetic. */
template <int Role, class T> struct edge {
    typedef abele_field_of<element<T>, Role, ABELE_FORM_SCALAR, 1> tag;
    typedef scalar_view<element<T>> view;
    template <unsigned Alignment>
    using many_tag = abele_field_of<element<T>, Role, ABELE_FORM_VECTOR, Alignment>;
    template <class Item> using many_view = scalars_view<Item, element<T>>;
    typedef typename std::remove_cv<element<T>>::type value;
};

template <int Role, class T, poplar::VectorLayout Layout, unsigned Alignment, unsigned Interleaved>
struct edge<Role, poplar::Vector<T, Layout, Alignment, Interleaved>> {
    typedef abele_field_of<element<T>, Role, ABELE_FORM_VECTOR, Alignment> tag;
    typedef poplar::Vector<T, Layout, Alignment, Interleaved> view;
    template <unsigned> using many_tag = abele_field_of<element<T>, Role, ABELE_FORM_ROWS, Alignment>;
    template <class Item> using many_view = rows_view<Item, element<T>>;
    typedef view value;
};

template <int Role, class T, poplar::VectorListLayout Layout, unsigned Alignment, unsigned Interleaved>
struct edge<Role, poplar::VectorList<T, Layout, Alignment, Interleaved>> {
    typedef abele_field_of<element<T>, Role, ABELE_FORM_ROWS, Alignment> tag;
    typedef poplar::VectorList<T, Layout, Alignment, Interleaved> view;
    template <unsigned> using many_tag = abele_field_of<view, Role, ABELE_FORM_VECTOR, 1>;
    template <class Item> using many_view = vector_view<Item>;
    typedef view value;
};

} // namespace abele_codelet

#define ABELE_EDGE(Edge, role)                                                                               \
    namespace poplar {                                                                                       \
    template <class T>                                                                                       \
    class Edge : public abele_codelet::edge<role, T>::tag, public abele_codelet::edge<role, T>::view {       \
        typedef typename abele_codelet::edge<role, T>::view abele_view;                                      \
                                                                                                             \
    public:                                                                                                  \
        template <class U, class Result = decltype(std::declval<const abele_view &>() = std::declval<U>())>  \
        Result operator=(const U &value) const                                                               \
        {                                                                                                    \
            return static_cast<const abele_view &>(*this) = value;                                           \
        }                                                                                                    \
    };                                                                                                       \
    template <class T, VectorLayout Layout, unsigned Alignment, unsigned Interleaved>                        \
    class Vector<Edge<T>, Layout, Alignment, Interleaved>                                                    \
        : public abele_codelet::edge<role, T>::template many_tag<Alignment>,                                 \
          public abele_codelet::edge<role, T>::template many_view<Edge<T>> {                                 \
    public:                                                                                                  \
        const Vector &operator*() const { return *this; }                                                    \
        const Vector *operator->() const { return this; }                                                    \
    };                                                                                                       \
    }                                                                                                        \
    namespace abele_codelet {                                                                                \
    template <class T> struct number_of<poplar::Edge<T>> {                                                   \
        typedef typename edge<role, T>::value type;                                                          \
    };                                                                                                       \
    }
ABELE_EDGE(Input, ABELE_INPUT)
ABELE_EDGE(Output, ABELE_OUTPUT)
ABELE_EDGE(InOut, ABELE_INOUT)
#undef ABELE_EDGE

#endif
