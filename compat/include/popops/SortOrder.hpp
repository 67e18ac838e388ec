// The order of the results of a top-k.
#ifndef ABELE_POPOPS_SORT_ORDER_HPP
#define ABELE_POPOPS_SORT_ORDER_HPP

#include <ostream>

namespace popops {

enum class SortOrder { NONE, ASCENDING, DESCENDING };

inline std::ostream &operator<<(std::ostream &out, const SortOrder &order)
{
    return out << (order == SortOrder::NONE        ? "none"
                   : order == SortOrder::ASCENDING ? "ascending"
                                                   : "descending");
}

} // namespace popops

#endif
