// What gives the bytes of a QUARTER tensor their values. Abele stores and copies both, and computes with
// neither.
#ifndef ABELE_POPLAR_QUARTER_HPP
#define ABELE_POPLAR_QUARTER_HPP

#include <poplar/Type.hpp>

namespace poplar {

class QuarterMetadata {
public:
    enum class Format { F152, F143 };

    QuarterMetadata() = default;
    QuarterMetadata(Format format, int scale) : format_(format), scale_(static_cast<signed char>(scale)) {}

    Format getFormat() const { return format_; }
    signed char getScale() const { return scale_; }

    friend bool operator==(QuarterMetadata a, QuarterMetadata b)
    {
        return a.format_ == b.format_ && a.scale_ == b.scale_;
    }
    friend bool operator!=(QuarterMetadata a, QuarterMetadata b) { return !(a == b); }

private:
    Format format_ = Format::F152;
    signed char scale_ = 0;
};

} // namespace poplar

#endif
