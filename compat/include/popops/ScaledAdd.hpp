// a = scaleA * a + scaleB * b, and its relatives. See abele_popops_scaled_add.
#ifndef ABELE_POPOPS_SCALED_ADD_HPP
#define ABELE_POPOPS_SCALED_ADD_HPP

#include <abele/popops.h>
#include <poplar/Graph.hpp>
#include <poplar/detail/options.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {
enum class ScaledAddSpecialisation { DEFAULT, X_MINUS_AX_PLUS_BY };
}

namespace abele {
namespace compat {

inline void scaledAdd(const poplar::Tensor &a, const poplar::Tensor &b, abele_popops_scales scales,
                      poplar::program::Sequence &steps, const poplar::DebugContext &context,
                      const poplar::OptionFlags &flags)
{
    const Options options(scales.subtracts ? "scaledSubtractFrom" : "scaledAddTo", flags,
                          {option::real("scaleFloatToHalfTolerance"), option::boolean("optimizeForSpeed")});
    scales.tolerance = options.real("scaleFloatToHalfTolerance");
    addWork(steps, abele_popops_scaled_add(a.toAbele(), b.toAbele(), scales), context);
}

} // namespace compat
} // namespace abele

namespace popops {

#define ABELE_SCALED_ADD(name, subtracts, Scale)                                                             \
    inline void name(poplar::Graph &, const poplar::Tensor &a, const poplar::Tensor &b, Scale scaleB,        \
                     poplar::program::Sequence &steps, const poplar::DebugContext &context = {},             \
                     const poplar::OptionFlags &options = {})                                                \
    {                                                                                                        \
        const abele_expr ofB = abele::compat::leafOf(scaleB);                                                \
        abele::compat::scaledAdd(a, b, {nullptr, &ofB, subtracts, false, 0}, steps, context, options);       \
    }                                                                                                        \
    inline void name(poplar::Graph &, const poplar::Tensor &a, Scale scaleA, const poplar::Tensor &b,        \
                     Scale scaleB, poplar::program::Sequence &steps,                                         \
                     const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})      \
    {                                                                                                        \
        const abele_expr ofA = abele::compat::leafOf(scaleA), ofB = abele::compat::leafOf(scaleB);           \
        abele::compat::scaledAdd(a, b, {&ofA, &ofB, subtracts, false, 0}, steps, context, options);          \
    }

#define ABELE_SCALED_ADDS(Scale)                                                                             \
    ABELE_SCALED_ADD(scaledAddTo, false, Scale)                                                              \
    ABELE_SCALED_ADD(scaledSubtractFrom, true, Scale)                                                        \
    inline void scaledAddTo(poplar::Graph &, const poplar::Tensor &a, Scale scaleA, const poplar::Tensor &b, \
                            Scale scaleB, poplar::program::Sequence &steps, ScaledAddSpecialisation form,    \
                            const poplar::DebugContext &context = {},                                        \
                            const poplar::OptionFlags &options = {})                                         \
    {                                                                                                        \
        const abele_expr ofA = abele::compat::leafOf(scaleA), ofB = abele::compat::leafOf(scaleB);           \
        const bool complements = form == ScaledAddSpecialisation::X_MINUS_AX_PLUS_BY;                        \
        abele::compat::scaledAdd(a, b, {&ofA, &ofB, false, complements, 0}, steps, context, options);        \
    }

ABELE_SCALED_ADDS(float)
ABELE_SCALED_ADDS(const poplar::Tensor &)

#undef ABELE_SCALED_ADD
#undef ABELE_SCALED_ADDS

} // namespace popops

#endif
