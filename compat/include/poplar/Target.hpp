// The machine that a graph is built for.
#ifndef ABELE_POPLAR_TARGET_HPP
#define ABELE_POPLAR_TARGET_HPP

#include <abele/target.h>
#include <abele/tile_memory.h>
#include <poplar/OptionFlags.hpp>
#include <poplar/TargetType.hpp>
#include <poplar/Type.hpp>
#include <poplar/detail/check.hpp>
#include <poplar/detail/option_tables.hpp>

#include <cstdint>
#include <memory>

namespace poplar {

class Target {
public:
    Target() = default;

    // Takes over `target`.
    static Target fromAbele(abele_target *target, TargetType type = TargetType::IPU)
    {
        Target result;
        result.target_.reset(abele::compat::check(target), abele_target_destroy);
        result.type_ = type;
        result.system_ = result.architecture_ = abele_target_architecture(target);
        return result;
    }

    const abele_target *toAbele() const { return abele::compat::given(target_.get(), "Target"); }

    static Target createCPUTarget(bool /* accurateHalf */ = false, unsigned ipus = 1)
    {
        return fromAbele(abele_target_create("cpu", ipus), TargetType::CPU);
    }

    // `system` is an architecture ("ipu2") or a product ("IPU-POD16").
    static Target createIPUTarget(unsigned ipus, const StringRef &system, const OptionFlags &options = {})
    {
        abele::compat::checkDeviceOptions("createIPUTarget", options);
        Target result = fromAbele(abele_target_create(system.c_str(), ipus));
        result.system_ = system;
        result.options_ = options;
        return result;
    }

    static Target createIPUTarget(unsigned ipus, unsigned tilesPerIPU, const StringRef &system,
                                  const OptionFlags &options = {})
    {
        return createIPUTarget(ipus, system, options).createVirtualTarget(ipus, tilesPerIPU);
    }

    Target createVirtualTarget(unsigned ipus, unsigned tilesPerIPU) const
    {
        return with(ABELE_TARGET_IPUS, ipus).with(ABELE_TARGET_TILES_PER_IPU, tilesPerIPU);
    }

    // Abele's own: a copy with one parameter changed.
    Target with(abele_target_parameter parameter, std::uint64_t value) const
    {
        Target result = fromAbele(abele_target_copy(toAbele()), type_);
        result.system_ = system_;
        result.options_ = options_;
        abele::compat::check(abele_target_set(result.target_.get(), parameter, value));
        return result;
    }

    TargetType getTargetType() const { return type_; }
    const OptionFlags &getTargetOptions() const { return options_; }
    const StringRef &getTargetSystemString() const { return system_; }
    const StringRef &getTargetArchString() const
    {
        abele::compat::check(toAbele());
        return architecture_;
    }

    unsigned getNumIPUs() const { return get(ABELE_TARGET_IPUS); }
    unsigned getTilesPerIPU() const { return get(ABELE_TARGET_TILES_PER_IPU); }
    unsigned getNumTiles() const { return get(ABELE_TARGET_TILES); }
    unsigned getNumWorkerContexts() const { return get(ABELE_TARGET_WORKERS); }
    unsigned getBytesPerTile() const { return get(ABELE_TARGET_BYTES_PER_TILE); }
    std::uint64_t getMemoryBytes() const { return std::uint64_t{getBytesPerTile()} * getNumTiles(); }
    double getTileClockFrequency() const { return get<double>(ABELE_TARGET_CLOCK_HZ); }
    unsigned getDataPathWidth() const { return get(ABELE_TARGET_DATA_PATH_BITS); }
    std::size_t getAtomicStoreGranularity() const { return get(ABELE_TARGET_ATOMIC_STORE_BYTES); }
    unsigned getExchangeBytesPerCycle() const { return get(ABELE_TARGET_EXCHANGE_BYTES_PER_CYCLE); }
    unsigned getMemcpyBytesPerCycle() const { return get(ABELE_TARGET_MEMCPY_BYTES_PER_CYCLE); }
    unsigned getTilesPerSharedExchangeBus() const { return get(ABELE_TARGET_TILES_PER_EXCHANGE_BUS); }
    bool supportsExchangeBusSharing() const { return getTilesPerSharedExchangeBus() > 1; }
    unsigned getMinIPUSyncDelay() const { return get(ABELE_TARGET_SYNC_CYCLES); }

    // The most passes of a hardware loop.
    unsigned getRptCountMax() const { return getTargetArchString() == "ipu1" ? 0xfff : 0xffff; }

    std::vector<unsigned> getMemoryElementOffsets() const
    {
        std::vector<unsigned> offsets;
        for (std::uint64_t offset = 0; offset < getBytesPerTile();
             offset = abele_target_element_offset(toAbele(), static_cast<std::uint32_t>(offsets.size())))
            offsets.push_back(static_cast<unsigned>(offset));
        return offsets;
    }

    std::size_t getTypeSize(const Type &type) const
    {
        if (type == Type())
            throw type_error("a default-constructed Type has no size");
        return abele_type_size(type.toAbele());
    }

    unsigned getVectorWidth(const Type &type) const
    {
        getTypeSize(type);
        return static_cast<unsigned>(
            abele_target_vector_width(abele::compat::check(toAbele()), type.toAbele()));
    }

    unsigned getFloatVectorWidth() const { return getVectorWidth(FLOAT); }
    unsigned getQuarterVectorWidth() const { return getVectorWidth(QUARTER); }
    unsigned getHalfVectorWidth() const { return getVectorWidth(HALF); }

    // A unit of the matrix engine holds 256 bits of weights.
    unsigned getWeightsPerConvUnit(const Type &type) const
    {
        return 32 / static_cast<unsigned>(getTypeSize(type));
    }

    // The form of SDK 2.x.
    unsigned getWeightsPerConvUnit(bool isFloat) const
    {
        return getWeightsPerConvUnit(isFloat ? FLOAT : HALF);
    }

    friend bool operator==(const Target &a, const Target &b)
    {
        if (!a.target_ || !b.target_)
            return a.target_ == b.target_;
        return a.type_ == b.type_ && abele_target_equal(a.target_.get(), b.target_.get());
    }

    friend bool operator!=(const Target &a, const Target &b) { return !(a == b); }

private:
    template <class T = unsigned> T get(abele_target_parameter parameter) const
    {
        return static_cast<T>(abele_target_get(abele::compat::check(toAbele()), parameter));
    }

    std::shared_ptr<abele_target> target_; // never changed once it is shared
    TargetType type_ = TargetType::CPU;
    StringRef system_, architecture_;
    OptionFlags options_;
};

} // namespace poplar

#endif
