// A product is cut up from its shape in no time, so there is nothing to cache.
#ifndef ABELE_POPLIN_PLANNING_CACHE_HPP
#define ABELE_POPLIN_PLANNING_CACHE_HPP

#include <cstddef>

namespace poplin {

class PlanningCache {
public:
    std::size_t size() const { return 0; }
};

namespace matmul {

class PlanningCache : public poplin::PlanningCache {
public:
    poplin::PlanningCache &getImpl() { return *this; }
};

} // namespace matmul
} // namespace poplin

#endif
