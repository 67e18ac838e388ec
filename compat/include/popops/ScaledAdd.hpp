// a = scaleA * a + scaleB * b, and its relatives. Halves are always computed as floats, whatever the options.
#ifndef ABELE_POPOPS_SCALED_ADD_HPP
#define ABELE_POPOPS_SCALED_ADD_HPP

#include <abele/compat/operators.hpp>
#include <poplar/Graph.hpp>

namespace popops {
enum class ScaledAddSpecialisation { DEFAULT, X_MINUS_AX_PLUS_BY };
}

namespace abele {
namespace compat {

inline void scaleBoth(const poplar::Tensor &a, const abele_expr &scaleA, popops::ScaledAddSpecialisation form,
                      bool subtract, const poplar::Tensor &b, const abele_expr &scaleB,
                      poplar::program::Sequence &steps, const poplar::DebugContext &context)
{
    // X - aX is (1 - a) X. The difference is taken as a float, since a half near 1 would lose a small scale.
    static const float one = 1;
    const abele_expr unit = leafOf(one), widened = {ABELE_OP_CAST, {&scaleA}, nullptr, {}, ABELE_FLOAT};
    const abele_expr rest = {ABELE_OP_SUBTRACT, {&unit, &widened}, nullptr, {}, ABELE_NO_TYPE};
    const abele_expr *left = form == popops::ScaledAddSpecialisation::DEFAULT ? &scaleA : &rest;
    addWork(steps, abele_op_scaled_add(a.toAbele(), left, subtract, b.toAbele(), &scaleB), context);
}

} // namespace compat
} // namespace abele

namespace popops {

// ---- Scales that are numbers ----

inline void scaledAddTo(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &b, float scaleB,
                        poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                        const poplar::OptionFlags & = {})
{
    const abele_expr right = abele::compat::leafOf(scaleB);
    abele::compat::addWork(steps, abele_op_scaled_add(a.toAbele(), nullptr, false, b.toAbele(), &right),
                           context);
}

inline void scaledSubtractFrom(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &b,
                               float scaleB, poplar::program::Sequence &steps,
                               const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    const abele_expr right = abele::compat::leafOf(scaleB);
    abele::compat::addWork(steps, abele_op_scaled_add(a.toAbele(), nullptr, true, b.toAbele(), &right),
                           context);
}

inline void scaledAddTo(poplar::Graph &, const poplar::Tensor &a, float scaleA, const poplar::Tensor &b,
                        float scaleB, poplar::program::Sequence &steps, ScaledAddSpecialisation form,
                        const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    abele::compat::scaleBoth(a, abele::compat::leafOf(scaleA), form, false, b, abele::compat::leafOf(scaleB),
                             steps, context);
}

inline void scaledAddTo(poplar::Graph &, const poplar::Tensor &a, float scaleA, const poplar::Tensor &b,
                        float scaleB, poplar::program::Sequence &steps,
                        const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    abele::compat::scaleBoth(a, abele::compat::leafOf(scaleA), ScaledAddSpecialisation::DEFAULT, false, b,
                             abele::compat::leafOf(scaleB), steps, context);
}

inline void scaledSubtractFrom(poplar::Graph &, const poplar::Tensor &a, float scaleA,
                               const poplar::Tensor &b, float scaleB, poplar::program::Sequence &steps,
                               const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    abele::compat::scaleBoth(a, abele::compat::leafOf(scaleA), ScaledAddSpecialisation::DEFAULT, true, b,
                             abele::compat::leafOf(scaleB), steps, context);
}

// ---- Scales that are tensors ----

inline void scaledAddTo(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &b,
                        const poplar::Tensor &scaleB, poplar::program::Sequence &steps,
                        const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    const abele_expr right = abele::compat::leafOf(scaleB);
    abele::compat::addWork(steps, abele_op_scaled_add(a.toAbele(), nullptr, false, b.toAbele(), &right),
                           context);
}

inline void scaledSubtractFrom(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &b,
                               const poplar::Tensor &scaleB, poplar::program::Sequence &steps,
                               const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    const abele_expr right = abele::compat::leafOf(scaleB);
    abele::compat::addWork(steps, abele_op_scaled_add(a.toAbele(), nullptr, true, b.toAbele(), &right),
                           context);
}

inline void scaledAddTo(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &scaleA,
                        const poplar::Tensor &b, const poplar::Tensor &scaleB,
                        poplar::program::Sequence &steps, ScaledAddSpecialisation form,
                        const poplar::DebugContext &context = {}, const poplar::OptionFlags & = {})
{
    abele::compat::scaleBoth(a, abele::compat::leafOf(scaleA), form, false, b, abele::compat::leafOf(scaleB),
                             steps, context);
}

inline void scaledAddTo(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &scaleA,
                        const poplar::Tensor &b, const poplar::Tensor &scaleB,
                        poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                        const poplar::OptionFlags & = {})
{
    abele::compat::scaleBoth(a, abele::compat::leafOf(scaleA), ScaledAddSpecialisation::DEFAULT, false, b,
                             abele::compat::leafOf(scaleB), steps, context);
}

inline void scaledSubtractFrom(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &scaleA,
                               const poplar::Tensor &b, const poplar::Tensor &scaleB,
                               poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                               const poplar::OptionFlags & = {})
{
    abele::compat::scaleBoth(a, abele::compat::leafOf(scaleA), ScaledAddSpecialisation::DEFAULT, true, b,
                             abele::compat::leafOf(scaleB), steps, context);
}

} // namespace popops

#endif
