// What the headers of the slicing and sorting operators share.
#ifndef ABELE_COMPAT_SLICING_HPP
#define ABELE_COMPAT_SLICING_HPP

#include <abele/compat/operators.hpp>
#include <poplar/Graph.hpp>
#include <poputil/Util.hpp>

namespace abele {
namespace compat {

inline bool isSwitchedOn(const poplar::OptionFlags &options, const std::string &key)
{
    for (const auto &option : options)
        if (option.first == key) {
            if (option.second != "true" && option.second != "false")
                throw poplar::invalid_option("option '" + key + "' must be true or false, not '" +
                                             option.second + "'");
            return option.second == "true";
        }
    return false;
}

// The other options steer PopLibs' planner, and change no value.
inline abele_offset_rule offsetRule(const poplar::OptionFlags &options,
                                    abele_bad_offset usual = ABELE_OFFSET_SKIPS)
{
    const bool remap = isSwitchedOn(options, "remapOutOfBoundIndices"),
               validate = isSwitchedOn(options, "validateIndices");
    return {remap      ? ABELE_OFFSET_IS_ZERO
            : validate ? ABELE_OFFSET_FAILS
                       : usual,
            isSwitchedOn(options, "paddingIndexUsed")};
}

// The result points into both lists.
inline abele_slicing slicingOf(const Sizes &dims, const Sizes &sizes, bool grouped = false,
                               abele_offset_rule rule = {})
{
    if (dims.size() != sizes.size())
        throw poputil::poplibs_error("slice or update: " + std::to_string(dims.size()) +
                                     " dimensions are given, but " + std::to_string(sizes.size()) + " sizes");
    return {dims.size(), dims.data(), sizes.data(), grouped, rule};
}

// The result points into the lists.
inline abele_indexing indexingOf(std::size_t vectorDim, const Sizes &indexed, const Sizes &dropped,
                                 const Sizes &window, const poplar::OptionFlags &options)
{
    return {vectorDim,      indexed.size(), indexed.data(), dropped.size(),
            dropped.data(), window.size(),  window.data(),  offsetRule(options)};
}

// An operator's new tensor. One of QUARTER gets metadata of its own.
inline poplar::Tensor newTensor(poplar::Graph &, const abele_tensor *made)
{
    return resultOf(abele_tensor_share_metadata(made, abele_tensor_metadata(made)));
}

// The same, for a tensor whose elements were copied from `source`.
inline poplar::Tensor copiedTensor(poplar::Graph &graph, const abele_tensor *made,
                                   const poplar::Tensor &source, poplar::program::Sequence &steps)
{
    const poplar::Tensor tensor = newTensor(graph, made);
    check(
        abele_program_add(steps.abeleSteps(), abele_program_copy_metadata(abele_program_sequence(0, nullptr),
                                                                          source.toAbele(), made)));
    return tensor;
}

} // namespace compat
} // namespace abele

#endif
