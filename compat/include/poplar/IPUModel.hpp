// A device whose parameters the program chooses.
#ifndef ABELE_POPLAR_IPUMODEL_HPP
#define ABELE_POPLAR_IPUMODEL_HPP

#include <poplar/Device.hpp>

#include <vector>

namespace poplar {

struct GlobalExchangeFlow {
    GlobalExchangeFlow(unsigned source, unsigned destination) : src(source), dst(destination) {}

    unsigned src, dst; // IPUs
};

// Flows that share a link.
struct GlobalExchangeConstraint {
    GlobalExchangeConstraint(double bitsPerSecond, std::vector<GlobalExchangeFlow> sharing)
        : bandwidth(bitsPerSecond), flows(std::move(sharing))
    {
    }

    double bandwidth;
    std::vector<GlobalExchangeFlow> flows;
};

struct IPUModel {
    enum class RelativeSyncDelayType { AUTO, NO_DELAY };

    explicit IPUModel(const std::string &version = "ipu2")
        : IPUModel(version, Target::createIPUTarget(1, version))
    {
    }

    std::string IPUVersion;
    unsigned numIPUs = 1;
    unsigned tilesPerIPU;
    unsigned numWorkerContexts;
    unsigned memoryBytesPerTile;
    double tileClockFrequency;
    unsigned dataPathWidth;
    unsigned atomicStoreGranularity;
    unsigned exchangeBytesPerCycle;
    unsigned memcpyBytesPerCycle;
    unsigned tilesPerSharedExchangeBus;
    unsigned minIPUSyncDelay;

    // These two change only what Graphcore's profiler would report.
    RelativeSyncDelayType relativeSyncDelay = RelativeSyncDelayType::AUTO;
    bool compileIPUCode = true;

    // Abele models the links between IPUs in its own way, and warns if these are set.
    std::vector<GlobalExchangeConstraint> globalExchangeConstraints;
    unsigned globalSyncCycles = 0;

    // It takes its matrix engine from IPUVersion, and warns if these are changed.
    unsigned fp32ConvUnitInputLoadElemsPerCycle = 2, fp16ConvUnitInputLoadElemsPerCycle = 4,
             fp8ConvUnitInputLoadElemsPerCycle = 8, fp16ConvUnitMaxPipelineDepth = 4,
             fp16InFp16OutConvUnitsPerTile = 16, fp16InFp32OutConvUnitsPerTile = 16;

    // HALF is IEEE binary16 whatever `accurateHalf` says.
    Device createDevice(const OptionFlags &options = {}, bool /* accurateHalf */ = false,
                        unsigned id = 0) const
    {
        abele::compat::checkDeviceOptions("createDevice", options);
        if (!globalExchangeConstraints.empty() || globalSyncCycles != 0)
            abele_warn_once(
                "IPUModel: globalExchangeConstraints and globalSyncCycles do not change the cycles "
                "that Abele models");
        if (matrixEngine() != IPUModel(IPUVersion).matrixEngine())
            abele_warn_once("IPUModel: the ConvUnit members do not change the cycles that Abele models");
        const Target target = Target::fromAbele(
            abele_target_copy(Target::createIPUTarget(numIPUs, IPUVersion).toAbele()), TargetType::IPU_MODEL);
        return {target.with(ABELE_TARGET_TILES_PER_IPU, tilesPerIPU)
                    .with(ABELE_TARGET_WORKERS, numWorkerContexts)
                    .with(ABELE_TARGET_BYTES_PER_TILE, memoryBytesPerTile)
                    .with(ABELE_TARGET_CLOCK_HZ, static_cast<std::uint64_t>(tileClockFrequency))
                    .with(ABELE_TARGET_DATA_PATH_BITS, dataPathWidth)
                    .with(ABELE_TARGET_ATOMIC_STORE_BYTES, atomicStoreGranularity)
                    .with(ABELE_TARGET_EXCHANGE_BYTES_PER_CYCLE, exchangeBytesPerCycle)
                    .with(ABELE_TARGET_MEMCPY_BYTES_PER_CYCLE, memcpyBytesPerCycle)
                    .with(ABELE_TARGET_TILES_PER_EXCHANGE_BUS, tilesPerSharedExchangeBus)
                    .with(ABELE_TARGET_SYNC_CYCLES, minIPUSyncDelay),
                id};
    }

private:
    std::array<unsigned, 6> matrixEngine() const
    {
        return {{fp32ConvUnitInputLoadElemsPerCycle, fp16ConvUnitInputLoadElemsPerCycle,
                 fp8ConvUnitInputLoadElemsPerCycle, fp16ConvUnitMaxPipelineDepth,
                 fp16InFp16OutConvUnitsPerTile, fp16InFp32OutConvUnitsPerTile}};
    }

    IPUModel(std::string version, const Target &usual)
        : IPUVersion(std::move(version)), tilesPerIPU(usual.getTilesPerIPU()),
          numWorkerContexts(usual.getNumWorkerContexts()), memoryBytesPerTile(usual.getBytesPerTile()),
          tileClockFrequency(usual.getTileClockFrequency()), dataPathWidth(usual.getDataPathWidth()),
          atomicStoreGranularity(static_cast<unsigned>(usual.getAtomicStoreGranularity())),
          exchangeBytesPerCycle(usual.getExchangeBytesPerCycle()),
          memcpyBytesPerCycle(usual.getMemcpyBytesPerCycle()),
          tilesPerSharedExchangeBus(usual.getTilesPerSharedExchangeBus()),
          minIPUSyncDelay(usual.getMinIPUSyncDelay())
    {
    }
};

} // namespace poplar

#endif
