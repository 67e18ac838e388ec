// An IPU's floating-point controls, as the mode of abele/float_mode.h.
#ifndef ABELE_POPLAR_CSRFUNCTIONS_HPP
#define ABELE_POPLAR_CSRFUNCTIONS_HPP

#include <abele/float_mode.h>
#include <poplar/Graph.hpp>
#include <poplar/RandomSeed.hpp>

namespace abele {
namespace compat {

inline void addModeStep(poplar::Graph &graph, poplar::program::Sequence &steps, abele_program *step)
{
    check(abele_program_add(steps.abeleSteps(), abele_program_confine_float_mode(step, graph.toAbele())));
}

} // namespace compat
} // namespace abele

namespace poplar {

struct FloatingPointBehaviour {
    FloatingPointBehaviour() = default;
    FloatingPointBehaviour(bool trapInvalid, bool trapDivision, bool trapOverflow, bool stochastic,
                           bool nanOnOverflow)
        : inv(trapInvalid), div0(trapDivision), oflo(trapOverflow), esr(stochastic), nanoo(nanOnOverflow)
    {
    }

    FloatingPointBehaviour logicalNot() const { return {!inv, !div0, !oflo, !esr, !nanoo}; }

    unsigned toAbele() const
    {
        return unsigned(inv * ABELE_TRAP_INVALID | div0 * ABELE_TRAP_DIVISION | oflo * ABELE_TRAP_OVERFLOW |
                        esr * ABELE_ROUND_STOCHASTICALLY | nanoo * ABELE_NAN_ON_OVERFLOW);
    }

    bool inv = true, div0 = true, oflo = true, esr = true, nanoo = true;
};

inline void setStochasticRounding(Graph &graph, program::Sequence &steps, bool enable,
                                  const DebugContext & = {})
{
    abele::compat::addModeStep(
        graph, steps,
        abele_program_change_float_mode(ABELE_ROUND_STOCHASTICALLY,
                                        enable ? unsigned(ABELE_ROUND_STOCHASTICALLY) : 0));
}

// Clearing nanoo makes quarters saturate, as halves do from the start.
inline void setFloatingPointBehaviour(Graph &graph, program::Sequence &steps,
                                      const FloatingPointBehaviour &behaviour, const DebugContext & = {})
{
    const unsigned saturates = behaviour.nanoo ? 0 : unsigned(ABELE_SATURATE);
    abele::compat::addModeStep(
        graph, steps, abele_program_change_float_mode(ABELE_FLOAT_MODE_ALL, behaviour.toAbele() | saturates));
}

// The controls as an UNSIGNED_INT for setFloatingPointBehaviour.
inline Tensor getFloatingPointBehaviour(Graph &graph, program::Sequence &steps,
                                        const DebugContext &context = {})
{
    Tensor controls = graph.addVariable(UNSIGNED_INT, {}, context);
    graph.setTileMapping(controls, 0);
    abele::compat::addModeStep(graph, steps, abele_program_save_float_mode(controls.toAbele()));
    return controls;
}

// Gives the controls as they were before.
inline Tensor getAndModifyFloatingPointBehaviour(Graph &graph, program::Sequence &steps,
                                                 const FloatingPointBehaviour &toClear,
                                                 const FloatingPointBehaviour &toSet,
                                                 const DebugContext &context = {})
{
    Tensor before = getFloatingPointBehaviour(graph, steps, context);
    const unsigned saturates = ABELE_SATURATE;
    abele::compat::addModeStep(
        graph, steps,
        abele_program_change_float_mode(toClear.toAbele() | (toSet.nanoo ? saturates : 0),
                                        toSet.toAbele() | (toClear.nanoo && !toSet.nanoo ? saturates : 0)));
    return before;
}

// Puts back what one of those two gave. A template, so that {} is still a FloatingPointBehaviour.
template <class Controls, abele::compat::If<std::is_same<Controls, Tensor>::value> = 0>
void setFloatingPointBehaviour(Graph &graph, program::Sequence &steps, const Controls &controls,
                               const DebugContext & = {})
{
    abele::compat::addModeStep(graph, steps, abele_program_restore_float_mode(controls.toAbele()));
}

} // namespace poplar

#endif
