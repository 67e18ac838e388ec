// Converting elements to another type: as a step, or as part of a compute set.
#ifndef ABELE_POPOPS_CAST_HPP
#define ABELE_POPOPS_CAST_HPP

#include <abele/popops.h>
#include <abele/quarter.h>
#include <gccs/CompilerFeatures.hpp>
#include <poplar/Graph.hpp>
#include <popops/ElementWiseUtil.hpp>
#include <poputil/detail/operators.hpp>

namespace abele {
namespace compat {

// The metadata is not valid if none was given.
inline poplar::Tensor addCastOutput(poplar::Graph &graph, const poplar::Tensor &from,
                                    const poplar::Type &type, const poplar::Tensor &metadata,
                                    const poplar::DebugContext &context)
{
    if (type.requiresMetadata() != metadata.valid())
        throw poputil::poplibs_error("cast to " + type.toString() +
                                     (metadata.valid() ? ": only quarters have metadata"
                                                       : ": give the metadata that the result is to have"));
    const poplar::Tensor to = popops::createOutputForElementWiseOp(graph, {from}, type, context);
    return metadata.valid() ? resultOf(abele_tensor_share_metadata(to.toAbele(), metadata.toAbele())) : to;
}

} // namespace compat
} // namespace abele

namespace popops {

inline poplar::program::Program cast(poplar::Graph &, const poplar::Tensor &from, const poplar::Tensor &to,
                                     const poplar::DebugContext &context = {})
{
    // Between quarters a copy would take the metadata with it.
    const bool recodes = from.elementType() == poplar::QUARTER && to.elementType() == poplar::QUARTER;
    return poplar::program::Program::fromAbele(
        abele::compat::checkOperator(recodes ? abele_op_convert_quarters(from.toAbele(), to.toAbele(), false)
                                             : abele_op_convert(from.toAbele(), to.toAbele())),
        context);
}

inline void castWithOutput(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Tensor &to,
                           poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    steps.add(cast(graph, from, to, context));
}

inline poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Type &type,
                           const poplar::Tensor &metadata, poplar::program::Sequence &steps,
                           const poplar::DebugContext &context = {})
{
    poplar::Tensor to = abele::compat::addCastOutput(graph, from, type, metadata, context);
    castWithOutput(graph, from, to, steps, context);
    return to;
}

// From quarters to quarters it is a copy, with their metadata.
inline poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Type &type,
                           poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    if (type == poplar::QUARTER && from.elementType() == type)
        return abele::compat::resultOf(abele_op_duplicate(graph.toAbele(), context.toAbele(), from.toAbele(),
                                                          ABELE_CLONE_DEFAULT, steps.abeleSteps()));
    return cast(graph, from, type, poplar::Tensor(), steps, context);
}

inline void cast(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Tensor &to,
                 const poplar::ComputeSet &set)
{
    const poplar::program::Program work = cast(graph, from, to);
    abele::compat::checkOperator(abele_compute_set_add_steps(set.toAbele(), work.toAbele()));
}

inline poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Type &type,
                           const poplar::Tensor &metadata, const poplar::ComputeSet &set,
                           const poplar::DebugContext &context = {})
{
    poplar::Tensor to = abele::compat::addCastOutput(graph, from, type, metadata, context);
    cast(graph, from, to, set);
    return to;
}

inline poplar::Tensor cast(poplar::Graph &graph, const poplar::Tensor &from, const poplar::Type &type,
                           const poplar::ComputeSet &set, const poplar::DebugContext &context = {})
{
    poplar::program::Sequence steps;
    poplar::Tensor to = cast(graph, from, type, steps, context);
    abele::compat::checkOperator(abele_compute_set_add_steps(set.toAbele(), steps.toAbele()));
    return to;
}

inline poplar::Tensor checkAccuracyWhenCast(poplar::Graph &graph, const poplar::Tensor &scalar,
                                            poplar::Type type, double tolerance,
                                            poplar::program::Sequence &steps,
                                            const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_popops_cast_is_close(
        graph.toAbele(), context.toAbele(), scalar.toAbele(), type.toAbele(), tolerance, steps.abeleSteps()));
}

} // namespace popops

#endif
