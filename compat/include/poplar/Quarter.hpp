// What gives the bytes of a QUARTER tensor their values. abele/quarter.h gives the bits.
#ifndef ABELE_POPLAR_QUARTER_HPP
#define ABELE_POPLAR_QUARTER_HPP

#include <abele/compat/enumerations.hpp>
#include <poplar/Type.hpp>
#include <poplar/exceptions.hpp>

namespace poplar {

// It is the one byte that a metadata tensor holds, so it can be read and written as such.
class QuarterMetadata {
public:
    enum class Format { F152, F143 };

    QuarterMetadata() = default;
    explicit QuarterMetadata(unsigned char binary) : binary_(binary) {}

    QuarterMetadata(Format format, long long scale)
        : binary_(static_cast<unsigned char>((format == Format::F143 ? 0x80 : 0) | (scale & 0x3f)))
    {
        if (scale != getScale())
            throw tensor_metadata_error("the scale of QUARTER metadata must be from -32 to 31, not " +
                                        std::to_string(scale));
    }

    Format getFormat() const { return binary_ & 0x80 ? Format::F143 : Format::F152; }
    signed char getScale() const { return static_cast<signed char>((binary_ & 0x1f) - (binary_ & 0x20)); }
    unsigned char getBinary() const { return binary_; }

    std::string toString() const
    {
        return (getFormat() == Format::F143 ? "F143, scale " : "F152, scale ") + std::to_string(getScale());
    }

    friend bool operator==(QuarterMetadata a, QuarterMetadata b) { return a.binary_ == b.binary_; }
    friend bool operator!=(QuarterMetadata a, QuarterMetadata b) { return a.binary_ != b.binary_; }

private:
    unsigned char binary_ = 0;
};

template <> struct equivalent_device_type<QuarterMetadata> : abele::compat::DeviceType<ABELE_UINT8> {
};

ABELE_PRINTABLE_ENUM(QuarterMetadata::Format, "F152", "F143")

template <class = void> std::ostream &operator<<(std::ostream &out, const QuarterMetadata &metadata)
{
    return out << metadata.toString();
}

} // namespace poplar

#endif
