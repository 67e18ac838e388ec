// A product is cut up from its shape in no time, so the cache only counts what has been planned ahead.
#ifndef ABELE_POPLIN_PLANNING_CACHE_HPP
#define ABELE_POPLIN_PLANNING_CACHE_HPP

#include <poplin/ConvParams.hpp>
#include <poplin/detail/linear.hpp>

#include <set>
#include <tuple>

namespace poplin {

class PlanningCache {
public:
    std::size_t size() const { return planned_.size(); }

    // Checks both, as planning would.
    void abeleAdd(const ConvParams &params, const poplar::OptionFlags &options)
    {
        abele::compat::convolutionOptions(options);
        planned_.emplace(params.canonicalize(),
                         std::map<std::string, std::string>(options.begin(), options.end()));
    }

private:
    std::set<std::tuple<ConvParams, std::map<std::string, std::string>>> planned_;
};

namespace matmul {

class PlanningCache : public poplin::PlanningCache {
public:
    poplin::PlanningCache &getImpl() { return *this; }
};

} // namespace matmul
} // namespace poplin

#endif
