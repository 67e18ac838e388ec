// An IPU's floating-point controls. Abele always rounds to nearest, never traps and lets a half overflow to
// infinity, and it warns once when a program asks for anything else.
#ifndef ABELE_POPLAR_CSRFUNCTIONS_HPP
#define ABELE_POPLAR_CSRFUNCTIONS_HPP

#include <poplar/Graph.hpp>
#include <poplar/RandomSeed.hpp>

namespace poplar {

struct FloatingPointBehaviour {
    FloatingPointBehaviour() = default;
    FloatingPointBehaviour(bool trapInvalid, bool trapDivision, bool trapOverflow, bool stochastic,
                           bool nanOnOverflow)
        : inv(trapInvalid), div0(trapDivision), oflo(trapOverflow), esr(stochastic), nanoo(nanOnOverflow)
    {
    }

    FloatingPointBehaviour logicalNot() const { return {!inv, !div0, !oflo, !esr, !nanoo}; }

    bool inv = true, div0 = true, oflo = true, esr = true, nanoo = true;
};

inline void setStochasticRounding(Graph &, program::Sequence &, bool enable, const DebugContext & = {})
{
    if (enable)
        abele_warn_once("stochastic rounding was asked for, but Abele always rounds to nearest");
}

inline void setFloatingPointBehaviour(Graph &graph, program::Sequence &steps,
                                      const FloatingPointBehaviour &behaviour,
                                      const DebugContext &context = {})
{
    if (behaviour.inv || behaviour.div0 || behaviour.oflo)
        abele_warn_once(
            "floating-point traps were asked for, but Abele carries on with a NaN or an infinity");
    if (behaviour.nanoo)
        abele_warn_once("a NaN on overflow was asked for, but in Abele a half overflows to infinity");
    setStochasticRounding(graph, steps, behaviour.esr, context);
}

// The controls as an UNSIGNED_INT for setFloatingPointBehaviour. They are always all off.
inline Tensor getFloatingPointBehaviour(Graph &graph, program::Sequence &, const DebugContext &context = {})
{
    Tensor controls = graph.addConstant(UNSIGNED_INT, {}, 0, context);
    graph.setTileMapping(controls, 0);
    return controls;
}

inline Tensor getAndModifyFloatingPointBehaviour(Graph &graph, program::Sequence &steps,
                                                 const FloatingPointBehaviour & /* toClear */,
                                                 const FloatingPointBehaviour &toSet,
                                                 const DebugContext &context = {})
{
    setFloatingPointBehaviour(graph, steps, toSet, context);
    return getFloatingPointBehaviour(graph, steps, context);
}

// Puts back what one of those two gave. A template, so that {} is still a FloatingPointBehaviour.
template <class Controls, abele::compat::If<std::is_same<Controls, Tensor>::value> = 0>
void setFloatingPointBehaviour(Graph &, program::Sequence &, const Controls &controls,
                               const DebugContext & = {})
{
    unsigned bits = 0;
    if (!controls.getConstantValue(&bits) || bits != 0)
        abele_warn_once("floating-point controls were set from a tensor, but Abele's are always all off");
}

} // namespace poplar

#endif
