// The engine options that matter after compilation. Abele takes every option at either time.
#ifndef ABELE_POPLAR_RUNTIME_OPTIONS_HPP
#define ABELE_POPLAR_RUNTIME_OPTIONS_HPP

#include <poplar/OptionFlags.hpp>

namespace poplar {

class RuntimeOptions : public OptionFlags {
public:
    using OptionFlags::OptionFlags;
    RuntimeOptions() = default;
    RuntimeOptions(const OptionFlags &options) : OptionFlags(options) {}
};

} // namespace poplar

#endif
