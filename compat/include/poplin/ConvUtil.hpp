// Which entries of a convolution meet, and the parameters of its gradients. See abele_poplin_params_narrow.
#ifndef ABELE_POPLIN_CONV_UTIL_HPP
#define ABELE_POPLIN_CONV_UTIL_HPP

#include <poplin/Convolution.hpp>

#include <tuple>
#include <vector>

namespace abele {
namespace compat {

using Entries = std::pair<unsigned, unsigned>;

inline Entries allEntries()
{
    return {0, UINT_MAX};
}

inline Entries narrowed(const poplin::ConvParams &sizes, unsigned dim, abele_poplin_operand wanted,
                        Entries inputs, Entries taps, Entries outputs)
{
    const abele_poplin_params params = paramsOf(sizes);
    abele_span ranges[] = {
        {inputs.first, inputs.second, 0}, {taps.first, taps.second, 0}, {outputs.first, outputs.second, 0}};
    checkOperatorCount(abele_poplin_params_narrow(&params, dim, ranges));
    return {static_cast<unsigned>(ranges[wanted].begin), static_cast<unsigned>(ranges[wanted].end)};
}

inline unsigned onlyEntry(Entries entries)
{
    return entries.first == entries.second ? ~0U : entries.first;
}

} // namespace compat
} // namespace abele

namespace poplin {

inline unsigned getDilatedSize(unsigned size, unsigned dilation)
{
    return size == 0 ? 0 : (size - 1) * dilation + 1;
}

// ---- The least range that takes part in a product with the given entries, or {0, 0} ----

inline std::pair<unsigned, unsigned> getOutputRangeForKernelIndex(unsigned dim,
                                                                  std::pair<unsigned, unsigned> outputs,
                                                                  unsigned tap, const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_OUTPUT, abele::compat::allEntries(),
                                   {tap, tap + 1}, outputs);
}

inline std::pair<unsigned, unsigned> getOutputRangeForInputIndex(unsigned dim,
                                                                 std::pair<unsigned, unsigned> outputs,
                                                                 unsigned input, const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_OUTPUT, {input, input + 1},
                                   abele::compat::allEntries(), outputs);
}

inline std::pair<unsigned, unsigned> getOutputRangeForKernelRange(unsigned dim,
                                                                  std::pair<unsigned, unsigned> outputs,
                                                                  std::pair<unsigned, unsigned> taps,
                                                                  const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_OUTPUT, abele::compat::allEntries(), taps,
                                   outputs);
}

inline std::pair<unsigned, unsigned> getOutputRangeForInputRange(unsigned dim,
                                                                 std::pair<unsigned, unsigned> outputs,
                                                                 std::pair<unsigned, unsigned> inputs,
                                                                 const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_OUTPUT, inputs, abele::compat::allEntries(),
                                   outputs);
}

inline std::pair<unsigned, unsigned> getInputRange(unsigned dim, std::pair<unsigned, unsigned> outputs,
                                                   unsigned tap, const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_INPUT, abele::compat::allEntries(),
                                   {tap, tap + 1}, outputs);
}

inline std::pair<unsigned, unsigned> getInputRange(unsigned dim, std::pair<unsigned, unsigned> outputs,
                                                   std::pair<unsigned, unsigned> taps,
                                                   const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_INPUT, abele::compat::allEntries(), taps,
                                   outputs);
}

inline std::pair<unsigned, unsigned> getInputRange(unsigned dim, std::pair<unsigned, unsigned> outputs,
                                                   const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_INPUT, abele::compat::allEntries(),
                                   abele::compat::allEntries(), outputs);
}

inline std::pair<unsigned, unsigned>
getInputRange(unsigned dim, unsigned output, std::pair<unsigned, unsigned> taps, const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_INPUT, abele::compat::allEntries(), taps,
                                   {output, output + 1});
}

inline std::pair<unsigned, unsigned> getInputRange(unsigned dim, unsigned output, const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_INPUT, abele::compat::allEntries(),
                                   abele::compat::allEntries(), {output, output + 1});
}

inline std::pair<unsigned, unsigned> getKernelRange(unsigned dim, std::pair<unsigned, unsigned> outputs,
                                                    unsigned input, const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_WEIGHTS, {input, input + 1},
                                   abele::compat::allEntries(), outputs);
}

inline std::pair<unsigned, unsigned> getKernelRange(unsigned dim, std::pair<unsigned, unsigned> outputs,
                                                    std::pair<unsigned, unsigned> inputs,
                                                    const ConvParams &params)
{
    return abele::compat::narrowed(params, dim, ABELE_POPLIN_WEIGHTS, inputs, abele::compat::allEntries(),
                                   outputs);
}

// ---- The entry that completes a product, or ~0U ----

inline unsigned getInputIndex(unsigned dim, unsigned output, unsigned tap, const ConvParams &params)
{
    return abele::compat::onlyEntry(getInputRange(dim, {output, output + 1}, tap, params));
}

inline unsigned getKernelIndex(unsigned dim, unsigned output, unsigned input, const ConvParams &params)
{
    return abele::compat::onlyEntry(getKernelRange(dim, {output, output + 1}, input, params));
}

// ---- Gradients ----

inline ConvParams getGradientParams(const ConvParams &params)
{
    return abele::compat::rewritten(params, abele_poplin_params_to_gradient);
}

inline ConvParams getWeightUpdateParams(const ConvParams &params)
{
    return abele::compat::rewritten(params, abele_poplin_params_to_weight_update);
}

} // namespace poplin

#endif
