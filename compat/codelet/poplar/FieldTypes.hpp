/* The types of a vertex's fields. Layouts choose how an IPU packs a field, and change nothing here. */
#ifndef ABELE_POPLAR_FIELD_TYPES_HPP
#define ABELE_POPLAR_FIELD_TYPES_HPP

#include <abele_codelet/fields.hpp>

namespace poplar {

enum class VectorLayout { SPAN, SHORT_SPAN, ONE_PTR, SCALED_PTR32, SCALED_PTR64, SCALED_PTR128, COMPACT_PTR };
enum class VectorListLayout { DELTAN, DELTANELEMENTS, COMPACT_DELTAN, ONE_PTR };

/* On its own, a vector of state. */
template <class T, VectorLayout Layout = VectorLayout::SPAN, unsigned Alignment = 1, unsigned Interleaved = 0>
class Vector
    : public abele_codelet::vector_field<abele_codelet::element<T, ABELE_STATE>, ABELE_STATE, Alignment> {
};

template <class T, VectorListLayout Layout = VectorListLayout::COMPACT_DELTAN, unsigned Alignment = 1,
          unsigned Interleaved = 0>
class VectorList;

} // namespace poplar

namespace abele_codelet {

/* Chooses the field that an Input, Output or InOut of T is (`type`), and a Vector of those (`many`). */
template <int Role, class T> struct edge {
    typedef scalar_field<element<T, Role>, Role> type;
    template <class Item, unsigned Alignment>
    using many = scalars_field<Item, element<T, Role>, Role, Alignment>;
    typedef typename std::remove_cv<element<T, Role>>::type value;
};

template <int Role, class T, poplar::VectorLayout Layout, unsigned Alignment, unsigned Interleaved>
struct edge<Role, poplar::Vector<T, Layout, Alignment, Interleaved>> {
    typedef vector_field<element<T, Role>, Role, Alignment> type;
    template <class Item, unsigned> using many = rows_field<Item, element<T, Role>, Role, Alignment>;
    typedef type value;
};

template <int Role, class T, poplar::VectorListLayout Layout, unsigned Alignment, unsigned Interleaved>
struct edge<Role, poplar::VectorList<T, Layout, Alignment, Interleaved>> {
    typedef rows_field<vector_field<element<T, Role>, Role, Alignment>, element<T, Role>, Role, Alignment>
        type;
    template <class Item, unsigned> using many = vector_field<Item, Role, 1>;
    typedef type value;
};

} // namespace abele_codelet

#define ABELE_EDGE(Edge, role)                                                                               \
    namespace poplar {                                                                                       \
    template <class T> class Edge : public abele_codelet::edge<role, T>::type {                              \
        typedef typename abele_codelet::edge<role, T>::type abele_base;                                      \
                                                                                                             \
    public:                                                                                                  \
        using abele_base::operator=;                                                                         \
    };                                                                                                       \
    template <class T, VectorLayout Layout, unsigned Alignment, unsigned Interleaved>                        \
    class Vector<Edge<T>, Layout, Alignment, Interleaved>                                                    \
        : public abele_codelet::edge<role, T>::template many<Edge<T>, Alignment> {                           \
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
