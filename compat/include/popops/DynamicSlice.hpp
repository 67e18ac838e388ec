// Slices and updates at offsets that are known only at run time. See abele/ops/slice.h.
#ifndef ABELE_POPOPS_DYNAMIC_SLICE_HPP
#define ABELE_POPOPS_DYNAMIC_SLICE_HPP

#include <poplar/Graph.hpp>
#include <popops/detail/slicing.hpp>
#include <poputil/DebugInfo.hpp>

namespace abele {
namespace compat {

inline poplar::Tensor addSliceable(poplar::Graph &graph, const poplar::Type &type, const Dims &shape,
                                   const abele_slicing &slicing, const poplar::DebugContext &context)
{
    return resultOf(abele_graph_add_sliceable(graph.toAbele(), context.toAbele(), type.toAbele(),
                                              shape.size(), shape.data(), &slicing));
}

inline poplar::Tensor addWindows(poplar::Graph &graph, const poplar::Type &type, const Dims &shape,
                                 const abele_slicing &slicing, const Dims &batch,
                                 const poplar::DebugContext &context)
{
    return resultOf(abele_graph_add_windows(graph.toAbele(), context.toAbele(), type.toAbele(), shape.size(),
                                            shape.data(), &slicing, batch.size(), batch.data()));
}

inline Dims withGroups(std::size_t groups, const Dims &shape)
{
    std::vector<std::size_t> extents{groups};
    extents.insert(extents.end(), shape.begin(), shape.end());
    return extents;
}

inline poplar::Tensor slice(poplar::Graph &graph, const poplar::Tensor &tensor, const poplar::Tensor &offsets,
                            const abele_slicing &slicing, poplar::program::Sequence &steps,
                            const poplar::DebugContext &context)
{
    return resultOf(abele_op_slice(graph.toAbele(), context.toAbele(), tensor.toAbele(), offsets.toAbele(),
                                   &slicing, steps.abeleSteps()));
}

inline void update(const poplar::Tensor &tensor, const poplar::Tensor &slices, const poplar::Tensor &offsets,
                   const abele_slicing &slicing, abele_combination combination,
                   poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    addWork(steps,
            abele_op_update(tensor.toAbele(), slices.toAbele(), offsets.toAbele(), &slicing, combination),
            context);
}

inline poplar::Tensor oneOffset(const poplar::Tensor &offset, const Dims &dims)
{
    return poplar::Tensor::fromAbele(abele_popops_one_offset(offset.toAbele(), dims.size()));
}

} // namespace compat
} // namespace abele

namespace popops {

// Abele chooses layouts from shapes alone, so a plan holds only what it was made for. PopLibs follows some
// options only with one.
class SlicePlan {
public:
    SlicePlan() = default;

    static SlicePlan abelePlanned(const poplar::Type &type, std::size_t groups, std::size_t entries,
                                  std::size_t width, const std::vector<std::size_t> &lookups,
                                  const poplar::OptionFlags &options)
    {
        const abele::compat::SliceOptions checked("embedding::plan", options);
        std::ostringstream words;
        words << " for " << type << " {" << groups << ", " << entries << ", " << width << "}";
        for (std::size_t count : lookups)
            words << ", " << count << " lookups";
        SlicePlan plan;
        plan.purpose_ = words.str();
        return plan;
    }
    bool abeleIsPlanned() const { return !purpose_.empty(); }

    friend bool operator==(const SlicePlan &a, const SlicePlan &b) noexcept
    {
        return a.purpose_ == b.purpose_;
    }
    friend bool operator!=(const SlicePlan &a, const SlicePlan &b) noexcept { return !(a == b); }
    friend bool operator<(const SlicePlan &a, const SlicePlan &b) noexcept { return a.purpose_ < b.purpose_; }
    friend std::ostream &operator<<(std::ostream &out, const SlicePlan &plan)
    {
        return out << "SlicePlan" << plan.purpose_;
    }

private:
    std::string purpose_;
};

namespace embedding {

inline SlicePlan plan(const poplar::Graph &, const poplar::Type &type, std::size_t entries, std::size_t width,
                      const std::vector<std::size_t> &lookups, const poplar::OptionFlags &options)
{
    return SlicePlan::abelePlanned(type, 1, entries, width, lookups, options);
}

inline SlicePlan plan(const poplar::Graph &, const poplar::Type &type, std::size_t groups,
                      std::size_t entries, std::size_t width, const std::vector<std::size_t> &lookups,
                      const poplar::OptionFlags &options)
{
    return SlicePlan::abelePlanned(type, groups, entries, width, lookups, options);
}

struct SlicePlanningParameters {
    SlicePlanningParameters(const poplar::Graph &planned, const poplar::Type &type, std::size_t groups,
                            std::size_t entries, std::size_t width, std::vector<std::size_t> lookups,
                            poplar::OptionFlags options)
        : graph(planned), dataType(type), groupSize(groups), numEntries(entries), outputSize(width),
          numLookups(std::move(lookups)), optionFlags(std::move(options))
    {
    }

    SlicePlanningParameters(const poplar::Graph &planned, const poplar::Type &type, std::size_t entries,
                            std::size_t width, std::vector<std::size_t> lookups, poplar::OptionFlags options)
        : SlicePlanningParameters(planned, type, 1, entries, width, std::move(lookups), std::move(options))
    {
    }

    const poplar::Graph &graph;
    poplar::Type dataType;
    std::size_t groupSize, numEntries, outputSize;
    std::vector<std::size_t> numLookups;
    poplar::OptionFlags optionFlags;
};

inline std::vector<SlicePlan> planMultiple(const std::vector<SlicePlanningParameters> &all)
{
    std::vector<SlicePlan> plans;
    plans.reserve(all.size());
    for (const SlicePlanningParameters &one : all)
        plans.push_back(plan(one.graph, one.dataType, one.groupSize, one.numEntries, one.outputSize,
                             one.numLookups, one.optionFlags));
    return plans;
}

} // namespace embedding

// ---- Making tensors ----

inline poplar::Tensor
createSliceableTensor(poplar::Graph &graph, const poplar::Type &type, const std::vector<std::size_t> &shape,
                      const std::vector<std::size_t> &dims, const std::vector<std::size_t> &sizes,
                      std::size_t /* minGrainSize */ = 0, const poplar::DebugContext &context = {})
{
    return abele::compat::addSliceable(graph, type, shape, abele::compat::slicingOf(dims, sizes), context);
}

inline poplar::Tensor createSliceableTensor(poplar::Graph &graph, const poplar::Type &type,
                                            const std::vector<std::size_t> &shape,
                                            const std::vector<std::size_t> &dims,
                                            const std::vector<std::size_t> &sizes, const SlicePlan &,
                                            const poplar::OptionFlags &,
                                            const poplar::DebugContext &context = {})
{
    return createSliceableTensor(graph, type, shape, dims, sizes, 0, context);
}

inline poplar::Tensor createGroupedSliceableTensor(poplar::Graph &graph, const poplar::Type &type,
                                                   std::size_t groups, const std::vector<std::size_t> &shape,
                                                   const std::vector<std::size_t> &dims,
                                                   const std::vector<std::size_t> &sizes, const SlicePlan &,
                                                   const poplar::OptionFlags &,
                                                   const poplar::DebugContext &context = {})
{
    return abele::compat::addSliceable(graph, type, abele::compat::withGroups(groups, shape),
                                       abele::compat::slicingOf(dims, sizes, true), context);
}

// Each of the slices is contiguous, and mapped as `slice` is.
inline poplar::Tensor createSliceableTensorFromSlice(poplar::Graph &graph, const poplar::Tensor &slice,
                                                     const std::vector<std::size_t> &dims,
                                                     const std::vector<std::size_t> &counts,
                                                     const poplar::DebugContext &context = {})
{
    const abele_slicing slicing = abele::compat::slicingOf(dims, counts);
    return abele::compat::resultOf(
        abele_popops_add_slices(graph.toAbele(), context.toAbele(), slice.toAbele(), &slicing));
}

inline poplar::Tensor createSliceTensor(poplar::Graph &graph, const poplar::Type &type,
                                        const std::vector<std::size_t> &shape,
                                        const std::vector<std::size_t> &dims,
                                        const std::vector<std::size_t> &sizes, std::size_t count,
                                        const SlicePlan &, const poplar::OptionFlags &,
                                        const poplar::DebugContext &context = {})
{
    return abele::compat::addWindows(graph, type, shape, abele::compat::slicingOf(dims, sizes), {count},
                                     context);
}

inline poplar::Tensor createSliceTensor(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        const std::vector<std::size_t> &dims,
                                        const std::vector<std::size_t> &sizes, std::size_t count,
                                        const poplar::DebugContext &context = {})
{
    return createSliceTensor(graph, tensor.elementType(), tensor.shape(), dims, sizes, count, {}, {},
                             context);
}

inline poplar::Tensor createGroupedSliceTensor(poplar::Graph &graph, const poplar::Type &type,
                                               std::size_t groups, const std::vector<std::size_t> &shape,
                                               const std::vector<std::size_t> &dims,
                                               const std::vector<std::size_t> &sizes, std::size_t count,
                                               const SlicePlan &, const poplar::OptionFlags &,
                                               const poplar::DebugContext &context = {})
{
    return abele::compat::addWindows(graph, type, abele::compat::withGroups(groups, shape),
                                     abele::compat::slicingOf(dims, sizes, true), {groups, count}, context);
}

inline poplar::Tensor createGroupedIndicesTensor(poplar::Graph &graph, std::size_t groups,
                                                 const std::vector<std::size_t> &dims, std::size_t count,
                                                 const SlicePlan &, const poplar::OptionFlags &,
                                                 const poplar::DebugContext &context = {})
{
    return graph.addVariable(poplar::UNSIGNED_INT, {groups, count, dims.size()},
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createIndicesTensor(poplar::Graph &graph, const std::vector<std::size_t> &dims,
                                          std::size_t count, const SlicePlan &plan,
                                          const poplar::OptionFlags &options,
                                          const poplar::DebugContext &context = {})
{
    return createGroupedIndicesTensor(graph, 1, dims, count, plan, options, context)[0];
}

inline poplar::Tensor createDynamicSliceOutput(poplar::Graph &graph, const poplar::Tensor &tensor,
                                               const poplar::Tensor & /* offset */,
                                               const std::vector<std::size_t> &dims,
                                               const std::vector<std::size_t> &sizes,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags &options = {})
{
    const abele::compat::SliceOptions checked("createDynamicSliceOutput", options);
    return abele::compat::addWindows(graph, tensor.elementType(), tensor.shape(),
                                     abele::compat::slicingOf(dims, sizes), {}, context);
}

inline poplar::Graph::TileToTensorMapping getSliceMapping(poplar::Graph &graph, const poplar::Tensor &tensor,
                                                          const std::vector<std::size_t> &dims,
                                                          const std::vector<std::size_t> &sizes)
{
    return graph.getTileMapping(createDynamicSliceOutput(graph, tensor, {}, dims, sizes));
}

// ---- One window. At an offset outside its dimension nothing is moved, unless the options say otherwise.
// ----

inline poplar::Tensor dynamicSlice(poplar::Graph &graph, const poplar::Tensor &tensor,
                                   const poplar::Tensor &offset, const std::vector<std::size_t> &dims,
                                   const std::vector<std::size_t> &sizes, poplar::program::Sequence &steps,
                                   const poplar::DebugContext &context = {},
                                   const poplar::OptionFlags &options = {})
{
    return abele::compat::slice(
        graph, tensor, abele::compat::oneOffset(offset, dims),
        abele::compat::slicingOf(dims, sizes, false,
                                 abele::compat::SliceOptions("dynamicSlice", options).unvalidatedRule()),
        steps, context);
}

inline void dynamicSliceWithOutput(poplar::Graph &, const poplar::Tensor &output,
                                   const poplar::Tensor &tensor, const poplar::Tensor &offset,
                                   const std::vector<std::size_t> &dims,
                                   const std::vector<std::size_t> &sizes, poplar::program::Sequence &steps,
                                   const poplar::DebugContext &context = {},
                                   const poplar::OptionFlags &options = {})
{
    const abele::compat::SliceOptions checked("dynamicSliceWithOutput", options);
    const abele_bad_offset usual =
        checked.boolean("paddingIndexUsed") ? ABELE_OFFSET_SKIPS : ABELE_OFFSET_KEEPS;
    const abele_slicing slicing =
        abele::compat::slicingOf(dims, sizes, false, checked.unvalidatedRule(usual));
    abele::compat::addWork(steps,
                           abele_op_slice_into(output.toAbele(), tensor.toAbele(),
                                               abele::compat::oneOffset(offset, dims).toAbele(), &slicing),
                           context);
}

inline void dynamicUpdate(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slice,
                          const poplar::Tensor &offset, const std::vector<std::size_t> &dims,
                          const std::vector<std::size_t> &sizes, poplar::program::Sequence &steps,
                          const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    const abele_slicing slicing = abele::compat::slicingOf(
        dims, sizes, false, abele::compat::SliceOptions("dynamicUpdate", options).unvalidatedRule());
    abele::compat::addWork(
        steps,
        abele_popops_update(tensor.toAbele(), slice.toAbele(), abele::compat::handleOrNull(offset), &slicing),
        context);
}

// ---- Many windows. An offset outside its dimension skips, unless the options say otherwise. ----

inline poplar::Tensor multiSlice(poplar::Graph &graph, const poplar::Tensor &tensor,
                                 const poplar::Tensor &offsets, const std::vector<std::size_t> &dims,
                                 const std::vector<std::size_t> &sizes, poplar::program::Sequence &steps,
                                 const SlicePlan &, const poplar::OptionFlags &options,
                                 const poplar::DebugContext &context = {})
{
    return abele::compat::slice(
        graph, tensor, offsets,
        abele::compat::slicingOf(dims, sizes, false,
                                 abele::compat::SliceOptions("multiSlice", options).validatedRule()),
        steps, context);
}

inline poplar::Tensor groupedMultiSlice(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        const poplar::Tensor &offsets, const std::vector<std::size_t> &dims,
                                        const std::vector<std::size_t> &sizes,
                                        poplar::program::Sequence &steps, const SlicePlan &,
                                        const poplar::OptionFlags &options,
                                        const poplar::DebugContext &context = {})
{
    return abele::compat::slice(
        graph, tensor, offsets,
        abele::compat::slicingOf(dims, sizes, true,
                                 abele::compat::SliceOptions("groupedMultiSlice", options).validatedRule()),
        steps, context);
}

inline void multiUpdate(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                        const poplar::Tensor &offsets, const std::vector<std::size_t> &dims,
                        const std::vector<std::size_t> &sizes, poplar::program::Sequence &steps,
                        const SlicePlan &plan, const poplar::OptionFlags &options,
                        const poplar::DebugContext &context = {})
{
    const abele::compat::SliceOptions checked("multiUpdate", options);
    const abele_offset_rule rule =
        plan.abeleIsPlanned() ? checked.validatedRule() : checked.unvalidatedRule();
    abele::compat::update(tensor, slices, offsets, abele::compat::slicingOf(dims, sizes, false, rule),
                          ABELE_COMBINE_REPLACE, steps, context);
}

#define ABELE_UPDATE(name, grouped, COMBINATION)                                                             \
    inline void name(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,            \
                     const poplar::Tensor &offsets, const std::vector<std::size_t> &dims,                    \
                     const std::vector<std::size_t> &sizes, poplar::program::Sequence &steps,                \
                     const SlicePlan &, const poplar::OptionFlags &options,                                  \
                     const poplar::DebugContext &context = {})                                               \
    {                                                                                                        \
        const abele_offset_rule rule = abele::compat::SliceOptions(#name, options).validatedRule();          \
        abele::compat::update(tensor, slices, offsets, abele::compat::slicingOf(dims, sizes, grouped, rule), \
                              ABELE_COMBINE_##COMBINATION, steps, context);                                  \
    }

#define ABELE_UPDATE_ADD(name, grouped)                                                                      \
    inline void name(poplar::Graph &graph, const poplar::Tensor &tensor, const poplar::Tensor &slices,       \
                     const poplar::Tensor &offsets, const poplar::Tensor &scale,                             \
                     const std::vector<std::size_t> &dims, const std::vector<std::size_t> &sizes,            \
                     poplar::program::Sequence &steps, const SlicePlan &plan,                                \
                     const poplar::OptionFlags &options, const poplar::DebugContext &context = {})           \
    {                                                                                                        \
        const abele::compat::SliceOptions checked(#name, options);                                           \
        const abele_slicing slicing =                                                                        \
            abele::compat::slicingOf(dims, sizes, grouped, checked.validatedRule());                         \
        const poplar::Type own = tensor.elementType(),                                                       \
                           partial = plan.abeleIsPlanned() ? checked.type("partialType", own) : own;         \
        abele::compat::addWork(steps,                                                                        \
                               abele_popops_update_add(graph.toAbele(), context.toAbele(), tensor.toAbele(), \
                                                       slices.toAbele(), offsets.toAbele(), &slicing,        \
                                                       scale.toAbele(), partial.toAbele()),                  \
                               context);                                                                     \
    }

ABELE_UPDATE(groupedMultiUpdate, true, REPLACE)
ABELE_UPDATE(multiUpdateMax, false, MAX)
ABELE_UPDATE(groupedMultiUpdateMax, true, MAX)
ABELE_UPDATE(multiUpdateMul, false, MULTIPLY)
ABELE_UPDATE(groupedMultiUpdateMul, true, MULTIPLY)
ABELE_UPDATE_ADD(multiUpdateAdd, false)
ABELE_UPDATE_ADD(groupedMultiUpdateAdd, true)

#undef ABELE_UPDATE
#undef ABELE_UPDATE_ADD

// ---- Constant offsets. One outside its dimension is refused, unless the options say otherwise. ----

inline poplar::Tensor multiSlice(poplar::Graph &graph, const poplar::Tensor &tensor,
                                 poplar::ArrayRef<unsigned> offsets, std::size_t dim,
                                 poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                                 const poplar::OptionFlags &options = {})
{
    const abele_offset_rule rule =
        abele::compat::SliceOptions("multiSlice", options).rule(ABELE_OFFSET_FAILS);
    const poplar::Tensor constant = abele::compat::resultOf(
        abele_popops_offsets(graph.toAbele(), tensor.toAbele(), dim, offsets.size(), offsets.data(), rule));
    return abele::compat::slice(graph, tensor, constant, {1, &dim, nullptr, false, rule}, steps, context);
}

inline void multiUpdateAdd(poplar::Graph &graph, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                           poplar::ArrayRef<unsigned> offsets, const poplar::Tensor &scale, std::size_t dim,
                           poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                           const poplar::OptionFlags &options = {})
{
    const abele::compat::SliceOptions checked("multiUpdateAdd", options);
    const abele_offset_rule rule =
        checked.rule(checked.boolean("paddingIndexUsed") ? ABELE_OFFSET_SKIPS : ABELE_OFFSET_FAILS);
    abele::compat::addWork(steps,
                           abele_popops_update_add_at(graph.toAbele(), context.toAbele(), tensor.toAbele(),
                                                      slices.toAbele(), dim, offsets.size(), offsets.data(),
                                                      rule, scale.toAbele()),
                           context);
}

} // namespace popops

#endif
