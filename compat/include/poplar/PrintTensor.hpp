// How program::PrintTensor lays out its values. See abele_print_format.
#ifndef ABELE_POPLAR_PRINT_TENSOR_HPP
#define ABELE_POPLAR_PRINT_TENSOR_HPP

#include <abele/compat/enumerations.hpp>
#include <abele/program.h>

namespace poplar {

class PrintTensorFmt {
public:
    enum class FloatFormat {
        Auto = ABELE_FLOAT_AUTO,
        Fixed = ABELE_FLOAT_FIXED,
        Scientific = ABELE_FLOAT_SCIENTIFIC,
        None = ABELE_FLOAT_SHORTEST
    };

    PrintTensorFmt(unsigned summariseThreshold = abele_print_format_default().summarise_above,
                   unsigned edgeItems = abele_print_format_default().edge_items,
                   unsigned maxLineWidth = abele_print_format_default().line_width,
                   unsigned digits = abele_print_format_default().digits,
                   FloatFormat floatFormat = FloatFormat::Auto, char separator = ' ', char openBracket = '[',
                   char closeBracket = ']')
        : format_{summariseThreshold,
                  edgeItems,
                  maxLineWidth,
                  digits,
                  static_cast<abele_float_style>(floatFormat),
                  separator,
                  openBracket,
                  closeBracket}
    {
    }

    // Every value, on one line, as SDKs before 3.0 printed them.
    static PrintTensorFmt disableFormatting() { return {0, 0, 0, 0, FloatFormat::None, ',', '{', '}'}; }

    const abele_print_format *toAbele() const { return &format_; }

private:
    abele_print_format format_;
};

ABELE_PRINTABLE_ENUM(PrintTensorFmt::FloatFormat, "Auto", "Fixed", "Scientific", "None")

} // namespace poplar

#endif
