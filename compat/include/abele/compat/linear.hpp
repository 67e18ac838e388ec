// The options of poplin's matrix products and convolutions. All but partialsType and those that
// preArrangeMatMulInputRHS reads steer an IPU's planner, and are only checked.
#ifndef ABELE_COMPAT_LINEAR_HPP
#define ABELE_COMPAT_LINEAR_HPP

#include <abele/compat/options.hpp>

namespace abele {
namespace compat {

inline OptionTable productRules()
{
    return {option::type("partialsType"),
            option::real("availableMemoryProportion", 0),
            option::text("planConstraints"),
            option::boolean("use128BitConvUnitLoad"),
            option::boolean("enableMultiStageReduce"),
            option::boolean("enableFastReduce"),
            option::boolean("remapOutputTensor"),
            option::boolean("disableSRForAMPVertices"),
            option::ignored("enableSingleInputReduce")};
}

inline Options matMulOptions(const poplar::OptionFlags &flags)
{
    return Options(
        "matMul", flags,
        joined(productRules(), {option::choice("fullyConnectedPass",
                                               "NONE|INFERENCE_FWD|TRAINING_FWD|TRAINING_BWD|TRAINING_WU"),
                                option::boolean("inputRHSIsPreArranged"), option::boolean("gatherOutput")}));
}

// A sum is never divided among tiles or IPUs, so the types in which its parts would travel change nothing.
inline Options convolutionOptions(const poplar::OptionFlags &flags)
{
    return Options(
        "convolution", flags,
        joined(productRules(),
               {option::choice("pass", "NONE|NONE_MATMUL|INFERENCE_FWD|TRAINING_FWD|TRAINING_BWD|TRAINING_WU|"
                                       "FC_INFERENCE_FWD|FC_TRAINING_FWD|FC_TRAINING_BWD|FC_TRAINING_WU"),
                option::type("partialsType.interTile"), option::type("partialsType.interIPU"),
                option::text("planConstraintsOutputFilename"), option::boolean("enableConvDithering"),
                option::boolean("disableTransformations"), option::boolean("insertTransformsCycleCountProgs"),
                option::boolean("gatherConvOutput"), option::boolean("enableTileLevelExpandDims"),
                option::boolean("experimental.convTransformsEstimates"),
                option::boolean("experimental.slicVmac16"), option::ignored("enableAmpHalfEnginesPlan"),
                option::ignored("enableTransformsConvTable")}));
}

inline abele_type partialsOf(const Options &options)
{
    return options.type("partialsType", poplar::FLOAT).toAbele();
}

} // namespace compat
} // namespace abele

#endif
