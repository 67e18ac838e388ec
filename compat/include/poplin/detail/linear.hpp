// What the forwarding functions of poplin share: its options, and the sizes of products.
#ifndef ABELE_POPLIN_DETAIL_LINEAR_HPP
#define ABELE_POPLIN_DETAIL_LINEAR_HPP

#include <abele/poplin.h>
#include <poplar/detail/options.hpp>
#include <poputil/detail/operators.hpp>

namespace abele {
namespace compat {

inline abele_poplin_options poplinOptions(abele_poplin_call call, const poplar::OptionFlags &flags)
{
    const std::vector<abele_option> list = listOf(flags);
    abele_poplin_options options = abele_poplin_options();
    options.struct_size = sizeof options;
    check(abele_poplin_options_read(call, list.size(), list.data(), &options));
    return options;
}

inline abele_poplin_options matMulOptions(const poplar::OptionFlags &flags)
{
    return poplinOptions(ABELE_POPLIN_MATMUL, flags);
}

inline abele_poplin_options convolutionOptions(const poplar::OptionFlags &flags)
{
    return poplinOptions(ABELE_POPLIN_CONVOLUTION, flags);
}

// The result points into the shapes.
inline abele_poplin_product productOf(const poplar::Type &inputType, const poplar::Type &outputType,
                                      const std::vector<std::size_t> &aShape,
                                      const std::vector<std::size_t> &bShape)
{
    return {inputType.toAbele(), outputType.toAbele(), aShape.size(),
            aShape.data(),       bShape.size(),        bShape.data()};
}

inline poplar::DebugContext orNamed(const poplar::DebugContext &context, const char *name)
{
    return context.toAbele() ? context : poplar::DebugContext(name);
}

} // namespace compat
} // namespace abele

#endif
