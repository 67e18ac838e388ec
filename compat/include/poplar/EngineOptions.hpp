// All that an engine's options come to, for frameworks that key a cache of executables on them.
#ifndef ABELE_POPLAR_ENGINE_OPTIONS_HPP
#define ABELE_POPLAR_ENGINE_OPTIONS_HPP

#include <poplar/OptionFlags.hpp>
#include <poplar/Target.hpp>

namespace poplar {

class EngineOptions {
public:
    // POPLAR_ENGINE_OPTIONS overrides the flags, as it does for an Engine.
    EngineOptions(OptionFlags flags, const Target &target, unsigned replicas = 1)
    {
        readJSONFromEnv("POPLAR_ENGINE_OPTIONS", flags);
        std::ostringstream text;
        text << flags << ' ' << target.getTargetArchString() << ' ' << target.getNumIPUs() << ' '
             << target.getTilesPerIPU() << ' ' << replicas;
        text_ = text.str();
    }

    friend bool operator==(const EngineOptions &a, const EngineOptions &b) { return a.text_ == b.text_; }
    friend bool operator!=(const EngineOptions &a, const EngineOptions &b) { return a.text_ != b.text_; }

    // For boost::hash.
    friend std::size_t hash_value(const EngineOptions &options)
    {
        return std::hash<std::string>()(options.text_);
    }

private:
    std::string text_;
};

} // namespace poplar

namespace std {

template <> struct hash<poplar::EngineOptions> {
    size_t operator()(const poplar::EngineOptions &options) const { return hash_value(options); }
};

} // namespace std

#endif
