// Sparse operators need no planning, so the caches hold nothing.
#ifndef ABELE_POPSPARSE_PLANNING_CACHE_HPP
#define ABELE_POPSPARSE_PLANNING_CACHE_HPP

#include <abele/compat/standard.hpp>

namespace poplin {
class PlanningCache;
} // namespace poplin

namespace popsparse {
namespace dynamic {

class PlanningCache {
public:
    PlanningCache(poplin::PlanningCache * = nullptr) {}
};

} // namespace dynamic

namespace static_ {

class PlanningCache {
public:
    PlanningCache(poplin::PlanningCache * = nullptr) {}
};

} // namespace static_
} // namespace popsparse

#endif
