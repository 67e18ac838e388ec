// Histograms. See abele_op_histogram. Counts are exact, whichever arithmetic the options ask for.
#ifndef ABELE_POPOPS_GATHER_STATISTICS_HPP
#define ABELE_POPOPS_GATHER_STATISTICS_HPP

#include <abele/ops/statistics.h>
#include <poplar/detail/options.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

inline void histogram(poplar::Graph &graph, const poplar::Tensor &input, const poplar::Tensor &output,
                      bool update, const poplar::Tensor &levels, bool absolute,
                      poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                      const poplar::OptionFlags &options = {})
{
    const abele::compat::Options checked(
        "histogram", options,
        {abele::compat::option::choice("useFloatArithmetic", "false"),
         abele::compat::option::boolean("useFloatArithmeticWithUnsignedIntOutput")});
    if (checked.boolean("useFloatArithmeticWithUnsignedIntOutput") &&
        output.elementType() != poplar::UNSIGNED_INT)
        throw poputil::poplibs_error(
            "histogram: useFloatArithmeticWithUnsignedIntOutput needs an output of unsigned int, not " +
            output.elementType().toString());
    addWork(steps,
            abele_op_histogram(graph.toAbele(), context.toAbele(), output.toAbele(), input.toAbele(),
                               levels.toAbele(), absolute, update),
            context);
}

inline poplar::Tensor histogram(poplar::Graph &graph, const poplar::Tensor &input,
                                const poplar::Tensor &levels, bool absolute, poplar::program::Sequence &steps,
                                const poplar::DebugContext &context = {},
                                const poplar::OptionFlags &options = {})
{
    const abele::compat::Options checked(
        "histogram", options,
        {abele::compat::option::boolean("useFloatArithmetic"),
         abele::compat::option::boolean("useFloatArithmeticWithUnsignedIntOutput")});
    const bool givesFloats = checked.boolean("useFloatArithmetic");
    if (givesFloats && checked.boolean("useFloatArithmeticWithUnsignedIntOutput"))
        throw poplar::invalid_option(
            "histogram: set only one of useFloatArithmetic and useFloatArithmeticWithUnsignedIntOutput");
    poplar::Tensor counts =
        graph.addVariable(givesFloats ? poplar::FLOAT : poplar::UNSIGNED_INT, {levels.numElements() + 1},
                          poplar::VariableMappingMethod::LINEAR, context);
    histogram(graph, input, counts, false, levels, absolute, steps, context);
    return counts;
}

} // namespace popops

#endif
