// Slices and updates at offsets that are known only at run time. See abele/ops/slice.h.
#ifndef ABELE_POPOPS_DYNAMIC_SLICE_HPP
#define ABELE_POPOPS_DYNAMIC_SLICE_HPP

#include <abele/compat/slicing.hpp>
#include <poplar/Graph.hpp>
#include <poputil/DebugInfo.hpp>

namespace abele {
namespace compat {

inline poplar::Tensor addSliceable(poplar::Graph &graph, const poplar::Type &type, const Sizes &shape,
                                   const abele_slicing &slicing, const poplar::DebugContext &context)
{
    return newTensor(graph, abele_graph_add_sliceable(graph.toAbele(), context.toAbele(), type.toAbele(),
                                                      shape.size(), shape.data(), &slicing));
}

inline poplar::Tensor addWindows(poplar::Graph &graph, const poplar::Type &type, const Sizes &shape,
                                 const abele_slicing &slicing, const Sizes &batch,
                                 const poplar::DebugContext &context)
{
    return newTensor(graph,
                     abele_graph_add_windows(graph.toAbele(), context.toAbele(), type.toAbele(), shape.size(),
                                             shape.data(), &slicing, batch.size(), batch.data()));
}

inline Sizes withGroups(std::size_t groups, const Sizes &shape)
{
    std::vector<std::size_t> extents{groups};
    extents.insert(extents.end(), shape.begin(), shape.end());
    return extents;
}

inline poplar::Tensor slice(poplar::Graph &graph, const poplar::Tensor &tensor, const poplar::Tensor &offsets,
                            const abele_slicing &slicing, poplar::program::Sequence &steps,
                            const poplar::DebugContext &context)
{
    return copiedTensor(graph,
                        abele_op_slice(graph.toAbele(), context.toAbele(), tensor.toAbele(),
                                       offsets.toAbele(), &slicing, steps.abeleSteps()),
                        tensor, steps);
}

inline void update(const poplar::Tensor &tensor, const poplar::Tensor &slices, const poplar::Tensor &offsets,
                   const abele_slicing &slicing, abele_combination combination,
                   poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    addWork(steps,
            abele_op_update(tensor.toAbele(), slices.toAbele(), offsets.toAbele(), &slicing, combination),
            context);
}

inline void addScaled(const poplar::Tensor &tensor, const poplar::Tensor &slices,
                      const poplar::Tensor &offsets, const abele_slicing &slicing,
                      const poplar::Tensor &scale, poplar::program::Sequence &steps,
                      const poplar::DebugContext &context)
{
    addWork(steps,
            abele_op_update_scaled(tensor.toAbele(), slices.toAbele(), offsets.toAbele(), &slicing,
                                   scale.toAbele()),
            context);
}

inline abele_slicing oneWindow(const Sizes &dims, const Sizes &sizes, const poplar::OptionFlags &options)
{
    return slicingOf(dims, sizes, false, offsetRule(options, ABELE_OFFSET_WRAPS));
}

inline abele_slicing manyWindows(const Sizes &dims, const Sizes &sizes, const poplar::OptionFlags &options)
{
    return slicingOf(dims, sizes, false, offsetRule(options));
}

inline abele_slicing groupedWindows(const Sizes &dims, const Sizes &sizes, const poplar::OptionFlags &options)
{
    return slicingOf(dims, sizes, true, offsetRule(options));
}

// A dynamic slice may be given the same offsets once for each tile.
inline poplar::Tensor oneOffset(const poplar::Tensor &offset)
{
    return offset.rank() == 2 ? offset[0] : offset.flatten();
}

inline poplar::Tensor constantOffsets(poplar::Graph &graph, poplar::ArrayRef<unsigned> offsets)
{
    poplar::Tensor constant =
        graph.addConstant(poplar::UNSIGNED_INT, {offsets.size(), 1}, offsets, "offsets");
    checkOperator(abele_graph_map_linearly(graph.toAbele(), constant.toAbele(), nullptr));
    return constant;
}

} // namespace compat
} // namespace abele

namespace popops {

// Abele chooses layouts from shapes alone, so a plan holds nothing and all plans are equal.
class SlicePlan {
public:
    friend bool operator==(const SlicePlan &, const SlicePlan &) noexcept { return true; }
    friend bool operator!=(const SlicePlan &, const SlicePlan &) noexcept { return false; }
    friend bool operator<(const SlicePlan &, const SlicePlan &) noexcept { return false; }
    friend std::ostream &operator<<(std::ostream &out, const SlicePlan &) { return out << "SlicePlan"; }
};

namespace embedding {

inline SlicePlan plan(const poplar::Graph &, const poplar::Type &, std::size_t /* entries */,
                      std::size_t /* width */, const std::vector<std::size_t> & /* lookups */,
                      const poplar::OptionFlags &)
{
    return {};
}

inline SlicePlan plan(const poplar::Graph &, const poplar::Type &, std::size_t /* groups */,
                      std::size_t /* entries */, std::size_t /* width */,
                      const std::vector<std::size_t> & /* lookups */, const poplar::OptionFlags &)
{
    return {};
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
    return std::vector<SlicePlan>(all.size());
}

} // namespace embedding

// ---- Making tensors ----

inline poplar::Tensor
createSliceableTensor(poplar::Graph &graph, const poplar::Type &type, const abele::compat::Sizes &shape,
                      const abele::compat::Sizes &dims, const abele::compat::Sizes &sizes,
                      std::size_t /* minGrainSize */ = 0, const poplar::DebugContext &context = {})
{
    return abele::compat::addSliceable(graph, type, shape, abele::compat::slicingOf(dims, sizes), context);
}

inline poplar::Tensor
createSliceableTensor(poplar::Graph &graph, const poplar::Type &type, const abele::compat::Sizes &shape,
                      const abele::compat::Sizes &dims, const abele::compat::Sizes &sizes, const SlicePlan &,
                      const poplar::OptionFlags &, const poplar::DebugContext &context = {})
{
    return createSliceableTensor(graph, type, shape, dims, sizes, 0, context);
}

inline poplar::Tensor createGroupedSliceableTensor(poplar::Graph &graph, const poplar::Type &type,
                                                   std::size_t groups, const abele::compat::Sizes &shape,
                                                   const abele::compat::Sizes &dims,
                                                   const abele::compat::Sizes &sizes, const SlicePlan &,
                                                   const poplar::OptionFlags &,
                                                   const poplar::DebugContext &context = {})
{
    return abele::compat::addSliceable(graph, type, abele::compat::withGroups(groups, shape),
                                       abele::compat::slicingOf(dims, sizes, true), context);
}

// Each of the slices is mapped as `slice` is.
inline poplar::Tensor createSliceableTensorFromSlice(poplar::Graph &graph, const poplar::Tensor &slice,
                                                     const abele::compat::Sizes &dims,
                                                     const abele::compat::Sizes &counts,
                                                     const poplar::DebugContext &context = {})
{
    const abele_slicing slicing = abele::compat::slicingOf(dims, counts);
    poplar::Tensor whole = slice;
    for (std::size_t i = 0; i < slicing.dim_count; ++i)
        whole =
            whole.broadcast(static_cast<unsigned>(slicing.sizes[i]), static_cast<unsigned>(slicing.dims[i]));
    return graph.clone(whole, context, poplar::TensorCloneMethod::CREATE_NEW_ORDER);
}

inline poplar::Tensor createSliceTensor(poplar::Graph &graph, const poplar::Type &type,
                                        const abele::compat::Sizes &shape, const abele::compat::Sizes &dims,
                                        const abele::compat::Sizes &sizes, std::size_t count,
                                        const SlicePlan &, const poplar::OptionFlags &,
                                        const poplar::DebugContext &context = {})
{
    return abele::compat::addWindows(graph, type, shape, abele::compat::slicingOf(dims, sizes), {count},
                                     context);
}

inline poplar::Tensor createSliceTensor(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        const abele::compat::Sizes &dims, const abele::compat::Sizes &sizes,
                                        std::size_t count, const poplar::DebugContext &context = {})
{
    return createSliceTensor(graph, tensor.elementType(), tensor.shape(), dims, sizes, count, {}, {},
                             context);
}

inline poplar::Tensor createGroupedSliceTensor(poplar::Graph &graph, const poplar::Type &type,
                                               std::size_t groups, const abele::compat::Sizes &shape,
                                               const abele::compat::Sizes &dims,
                                               const abele::compat::Sizes &sizes, std::size_t count,
                                               const SlicePlan &, const poplar::OptionFlags &,
                                               const poplar::DebugContext &context = {})
{
    return abele::compat::addWindows(graph, type, abele::compat::withGroups(groups, shape),
                                     abele::compat::slicingOf(dims, sizes, true), {groups, count}, context);
}

inline poplar::Tensor createGroupedIndicesTensor(poplar::Graph &graph, std::size_t groups,
                                                 const abele::compat::Sizes &dims, std::size_t count,
                                                 const SlicePlan &, const poplar::OptionFlags &,
                                                 const poplar::DebugContext &context = {})
{
    return graph.addVariable(poplar::UNSIGNED_INT, {groups, count, dims.size()},
                             poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor createIndicesTensor(poplar::Graph &graph, const abele::compat::Sizes &dims,
                                          std::size_t count, const SlicePlan &plan,
                                          const poplar::OptionFlags &options,
                                          const poplar::DebugContext &context = {})
{
    return createGroupedIndicesTensor(graph, 1, dims, count, plan, options, context)[0];
}

inline poplar::Tensor createDynamicSliceOutput(poplar::Graph &graph, const poplar::Tensor &tensor,
                                               const poplar::Tensor & /* offset */,
                                               const abele::compat::Sizes &dims,
                                               const abele::compat::Sizes &sizes,
                                               const poplar::DebugContext &context = {},
                                               const poplar::OptionFlags & = {})
{
    return abele::compat::addWindows(graph, tensor.elementType(), tensor.shape(),
                                     abele::compat::slicingOf(dims, sizes), {}, context);
}

inline poplar::Graph::TileToTensorMapping getSliceMapping(poplar::Graph &graph, const poplar::Tensor &tensor,
                                                          const abele::compat::Sizes &dims,
                                                          const abele::compat::Sizes &sizes)
{
    return graph.getTileMapping(createDynamicSliceOutput(graph, tensor, {}, dims, sizes));
}

// ---- One window. An offset outside its dimension wraps, unless the options say otherwise. ----

inline poplar::Tensor dynamicSlice(poplar::Graph &graph, const poplar::Tensor &tensor,
                                   const poplar::Tensor &offset, const abele::compat::Sizes &dims,
                                   const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                                   const poplar::DebugContext &context = {},
                                   const poplar::OptionFlags &options = {})
{
    return abele::compat::slice(graph, tensor, abele::compat::oneOffset(offset),
                                abele::compat::oneWindow(dims, sizes, options), steps, context);
}

inline void dynamicSliceWithOutput(poplar::Graph &, const poplar::Tensor &output,
                                   const poplar::Tensor &tensor, const poplar::Tensor &offset,
                                   const abele::compat::Sizes &dims, const abele::compat::Sizes &sizes,
                                   poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                                   const poplar::OptionFlags &options = {})
{
    const abele_slicing slicing = abele::compat::oneWindow(dims, sizes, options);
    abele::compat::addWork(steps,
                           abele_op_slice_into(output.toAbele(), tensor.toAbele(),
                                               abele::compat::oneOffset(offset).toAbele(), &slicing),
                           context);
    if (tensor.hasMetadata() && output.hasMetadata())
        steps.add(poplar::program::Copy(tensor.getMetadata(), output.getMetadata()));
}

inline void dynamicUpdate(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slice,
                          const poplar::Tensor &offset, const abele::compat::Sizes &dims,
                          const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                          const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    abele::compat::update(tensor, slice, abele::compat::oneOffset(offset),
                          abele::compat::oneWindow(dims, sizes, options), ABELE_COMBINE_REPLACE, steps,
                          context);
}

// ---- Many windows. An offset outside its dimension skips, unless the options say otherwise. ----

inline poplar::Tensor multiSlice(poplar::Graph &graph, const poplar::Tensor &tensor,
                                 const poplar::Tensor &offsets, const abele::compat::Sizes &dims,
                                 const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                                 const SlicePlan &, const poplar::OptionFlags &options,
                                 const poplar::DebugContext &context = {})
{
    return abele::compat::slice(graph, tensor, offsets, abele::compat::manyWindows(dims, sizes, options),
                                steps, context);
}

inline poplar::Tensor multiSlice(poplar::Graph &graph, const poplar::Tensor &tensor,
                                 poplar::ArrayRef<unsigned> offsets, std::size_t dim,
                                 poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                                 const poplar::OptionFlags &options = {})
{
    return multiSlice(graph, tensor, abele::compat::constantOffsets(graph, offsets), {dim}, {1}, steps, {},
                      options, context);
}

inline poplar::Tensor groupedMultiSlice(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        const poplar::Tensor &offsets, const abele::compat::Sizes &dims,
                                        const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                                        const SlicePlan &, const poplar::OptionFlags &options,
                                        const poplar::DebugContext &context = {})
{
    return abele::compat::slice(graph, tensor, offsets, abele::compat::groupedWindows(dims, sizes, options),
                                steps, context);
}

inline void multiUpdate(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                        const poplar::Tensor &offsets, const abele::compat::Sizes &dims,
                        const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                        const SlicePlan &, const poplar::OptionFlags &options,
                        const poplar::DebugContext &context = {})
{
    abele::compat::update(tensor, slices, offsets, abele::compat::manyWindows(dims, sizes, options),
                          ABELE_COMBINE_REPLACE, steps, context);
}

inline void groupedMultiUpdate(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                               const poplar::Tensor &offsets, const abele::compat::Sizes &dims,
                               const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                               const SlicePlan &, const poplar::OptionFlags &options,
                               const poplar::DebugContext &context = {})
{
    abele::compat::update(tensor, slices, offsets, abele::compat::groupedWindows(dims, sizes, options),
                          ABELE_COMBINE_REPLACE, steps, context);
}

inline void multiUpdateMax(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                           const poplar::Tensor &offsets, const abele::compat::Sizes &dims,
                           const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                           const SlicePlan &, const poplar::OptionFlags &options,
                           const poplar::DebugContext &context = {})
{
    abele::compat::update(tensor, slices, offsets, abele::compat::manyWindows(dims, sizes, options),
                          ABELE_COMBINE_MAX, steps, context);
}

inline void groupedMultiUpdateMax(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                                  const poplar::Tensor &offsets, const abele::compat::Sizes &dims,
                                  const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                                  const SlicePlan &, const poplar::OptionFlags &options,
                                  const poplar::DebugContext &context = {})
{
    abele::compat::update(tensor, slices, offsets, abele::compat::groupedWindows(dims, sizes, options),
                          ABELE_COMBINE_MAX, steps, context);
}

inline void multiUpdateMul(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                           const poplar::Tensor &offsets, const abele::compat::Sizes &dims,
                           const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                           const SlicePlan &, const poplar::OptionFlags &options,
                           const poplar::DebugContext &context = {})
{
    abele::compat::update(tensor, slices, offsets, abele::compat::manyWindows(dims, sizes, options),
                          ABELE_COMBINE_MULTIPLY, steps, context);
}

inline void groupedMultiUpdateMul(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                                  const poplar::Tensor &offsets, const abele::compat::Sizes &dims,
                                  const abele::compat::Sizes &sizes, poplar::program::Sequence &steps,
                                  const SlicePlan &, const poplar::OptionFlags &options,
                                  const poplar::DebugContext &context = {})
{
    abele::compat::update(tensor, slices, offsets, abele::compat::groupedWindows(dims, sizes, options),
                          ABELE_COMBINE_MULTIPLY, steps, context);
}

inline void multiUpdateAdd(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                           const poplar::Tensor &offsets, const poplar::Tensor &scale,
                           const abele::compat::Sizes &dims, const abele::compat::Sizes &sizes,
                           poplar::program::Sequence &steps, const SlicePlan &,
                           const poplar::OptionFlags &options, const poplar::DebugContext &context = {})
{
    abele::compat::addScaled(tensor, slices, offsets, abele::compat::manyWindows(dims, sizes, options), scale,
                             steps, context);
}

inline void groupedMultiUpdateAdd(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                                  const poplar::Tensor &offsets, const poplar::Tensor &scale,
                                  const abele::compat::Sizes &dims, const abele::compat::Sizes &sizes,
                                  poplar::program::Sequence &steps, const SlicePlan &,
                                  const poplar::OptionFlags &options,
                                  const poplar::DebugContext &context = {})
{
    abele::compat::addScaled(tensor, slices, offsets, abele::compat::groupedWindows(dims, sizes, options),
                             scale, steps, context);
}

inline void multiUpdateAdd(poplar::Graph &graph, const poplar::Tensor &tensor, const poplar::Tensor &slices,
                           poplar::ArrayRef<unsigned> offsets, const poplar::Tensor &scale, std::size_t dim,
                           poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                           const poplar::OptionFlags &options = {})
{
    multiUpdateAdd(graph, tensor, slices, abele::compat::constantOffsets(graph, offsets), scale, {dim}, {1},
                   steps, {}, options, context);
}

} // namespace popops

#endif
