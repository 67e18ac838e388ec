// What the headers of the slicing operators share.
#ifndef ABELE_POPOPS_DETAIL_SLICING_HPP
#define ABELE_POPOPS_DETAIL_SLICING_HPP

#include <abele/popops.h>
#include <poplar/Graph.hpp>
#include <poplar/detail/options.hpp>
#include <poputil/Util.hpp>
#include <poputil/detail/operators.hpp>

namespace abele {
namespace compat {

using Dims = std::vector<std::size_t>;

class SliceOptions : public Options {
public:
    SliceOptions(const char *call, const poplar::OptionFlags &flags)
        : Options(call, flags,
                  {option::boolean("remapOutOfBoundIndices"), option::boolean("paddingIndexUsed"),
                   option::boolean("validateIndices"), option::type("partialType", "none|half|float"),
                   // The rest steer PopLibs' planner.
                   option::text("planConstraints"), option::boolean("usedForSlice"),
                   option::boolean("usedForUpdate"), option::choice("operationForUpdate", "none|add|max|mul"),
                   option::real("availableMemoryProportion", 0, 1),
                   option::choice("indicesDistribution", "uniform|onePoint"),
                   option::boolean("indicesAreSorted"),
                   option::boolean("internal.alwaysIncludeBaseRearrangementCost"),
                   option::ignored("planMinimisationTarget")}),
          call_(call)
    {
    }

    // Remapping comes first, and so leaves nothing to pad or validate.
    abele_offset_rule rule(abele_bad_offset usual) const
    {
        if (boolean("remapOutOfBoundIndices"))
            return {ABELE_OFFSET_IS_ZERO, false};
        return {usual, boolean("paddingIndexUsed")};
    }

    abele_offset_rule validatedRule() const
    {
        return rule(boolean("validateIndices") ? ABELE_OFFSET_FAILS : ABELE_OFFSET_SKIPS);
    }

    // For the calls that accept validateIndices and do not act on it.
    abele_offset_rule unvalidatedRule(abele_bad_offset usual = ABELE_OFFSET_SKIPS) const
    {
        if (boolean("validateIndices"))
            abele_warn_once("%s: validateIndices has no effect on this call, as in PopLibs", call_);
        return rule(usual);
    }

private:
    const char *call_;
};

// The result points into both lists.
inline abele_slicing slicingOf(const Dims &dims, const Dims &sizes, bool grouped = false,
                               abele_offset_rule rule = {})
{
    if (dims.size() != sizes.size())
        throw poputil::poplibs_error("slice or update: " + std::to_string(dims.size()) +
                                     " dimensions are given, but " + std::to_string(sizes.size()) + " sizes");
    return {dims.size(), dims.data(), sizes.data(), grouped, rule};
}

// Owns the lists of an abele_indexing.
class Indexing {
public:
    Indexing(std::size_t vectorDim, const std::vector<unsigned> &indexed, Dims dropped, Dims window,
             abele_offset_rule rule)
        : indexed_(indexed.begin(), indexed.end()), dropped_(std::move(dropped)),
          window_(std::move(window)), indexing_{
                                          vectorDim,       indexed_.size(), indexed_.data(), dropped_.size(),
                                          dropped_.data(), window_.size(),  window_.data(),  rule}
    {
    }
    Indexing(const Indexing &) = delete;
    Indexing &operator=(const Indexing &) = delete;

    const abele_indexing *toAbele() const { return &indexing_; }

private:
    Dims indexed_, dropped_, window_;
    abele_indexing indexing_;
};

} // namespace compat
} // namespace abele

#endif
