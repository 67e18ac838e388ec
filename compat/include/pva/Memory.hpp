// A tile's memory, on the IPU model.
#ifndef ABELE_PVA_MEMORY_HPP
#define ABELE_PVA_MEMORY_HPP

#include <abele/poplar.h>
#include <pva/Programs.hpp>

namespace pva {

class MemoryWithAndWithoutGaps {
public:
    MemoryWithAndWithoutGaps(std::uint64_t with, std::uint64_t without) : with_(with), without_(without) {}
    std::uint64_t includingGaps() const { return with_; }
    std::uint64_t excludingGaps() const { return without_; }

private:
    std::uint64_t with_, without_;
};

// What is not always live counts as overlapped.
class MemoryOverlap {
public:
    std::uint64_t nonOverlapped() const { return bytes_[1]; }
    std::uint64_t overlapped() const { return bytes_[0]; }

private:
    friend class CategoryMemory;
    std::uint64_t bytes_[2] = {};
};

class MemoryRegions {
public:
    MemoryOverlap nonInterleaved() const { return regions_[0]; }
    MemoryOverlap interleaved() const { return regions_[1]; }
    MemoryOverlap overflowed() const { return regions_[2]; }

    std::uint64_t total() const
    {
        std::uint64_t bytes = 0;
        for (const MemoryOverlap &region : regions_)
            bytes += region.overlapped() + region.nonOverlapped();
        return bytes;
    }

private:
    friend class CategoryMemory;
    MemoryOverlap regions_[3];
};

class CategoryMemory : public abele::compat::ProfilePart {
public:
    CategoryMemory(const ProfilePart &whole, unsigned tile) : ProfilePart(whole), tile_(tile) {}
    MemoryRegions variable() const { return of("Variables"); }
    MemoryRegions constant() const { return of("Constants"); }
    MemoryRegions message() const { return of("Temporaries"); }
    MemoryRegions vertexInstanceState() const { return of("Vertex State"); }
    MemoryRegions internalExchangeCode() const { return of("Exchange Code"); }
    MemoryRegions controlCode() const { return of("Other Code"); }
    MemoryRegions stack() const { return of("Stack"); }

    // The model has no such allocations: all that describes a vertex is in its state.
    MemoryRegions copyDescriptor() const { return {}; }
    MemoryRegions vectorListDescriptor() const { return {}; }
    MemoryRegions vertexFieldData() const { return {}; }

private:
    MemoryRegions of(const char *category) const
    {
        std::uint64_t bytes[3][2];
        abele::compat::check(abele_profile_tile_memory(toAbele(), tile_, category, bytes));
        MemoryRegions sums;
        for (std::size_t region = 0; region < 3; ++region)
            std::copy_n(bytes[region], 2, sums.regions_[region].bytes_);
        return sums;
    }

    unsigned tile_;
};

class TileMemory : public abele::compat::ProfilePart {
public:
    TileMemory(const ProfilePart &whole, unsigned tile, MemoryWithAndWithoutGaps total,
               std::uint64_t alwaysLive)
        : ProfilePart(whole), tile_(tile), total_(total), alwaysLive_(alwaysLive)
    {
    }
    MemoryWithAndWithoutGaps total() const { return total_; }
    std::uint64_t alwaysLiveBytes() const { return alwaysLive_; }
    std::uint64_t notAlwaysLiveBytes() const { return total_.excludingGaps() - alwaysLive_; }
    CategoryMemory category() const { return {*this, tile_}; }

    // An entry for each vertex type of the compute sets in which the tile works.
    std::vector<VertexInstances> vertices() const
    {
        std::map<std::string, VertexInstances> types;
        std::vector<std::shared_ptr<Program>> phases;
        for (std::uint64_t step = 0, steps = count("steps"); step < steps; ++step)
            Program::addPhases(*this, step, count(item("steps", step) + "phases"), phases);
        for (const auto &phase : phases)
            for (const ComputeSet &set : phase->computeSets())
                if (set.cyclesByTile().at(tile_))
                    for (const VertexInstances &instances : set.vertices())
                        types.emplace(instances.type().name(), instances);
        std::vector<VertexInstances> all;
        all.reserve(types.size());
        for (const auto &type : types)
            all.push_back(type.second);
        return all;
    }

private:
    unsigned tile_;
    MemoryWithAndWithoutGaps total_;
    std::uint64_t alwaysLive_;
};

class Tile {
public:
    Tile(unsigned id, TileMemory memory) : id_(id), memory_(std::move(memory)) {}
    unsigned tileId() const { return id_; }
    TileMemory memory() const { return memory_; }

private:
    unsigned id_;
    TileMemory memory_;
};

} // namespace pva

#endif
