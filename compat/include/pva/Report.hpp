// What an executable would take on an IPU. See abele_executable_measure.
#ifndef ABELE_PVA_REPORT_HPP
#define ABELE_PVA_REPORT_HPP

#include <abele/compat/ownership.hpp>
#include <abele/inspect.h>
#include <abele/target.h>

#include <cstdint>
#include <vector>

// Each accessor returns a copy, so that a chain of them may start from a temporary.
namespace pva {

class MemoryWithAndWithoutGaps {
public:
    explicit MemoryWithAndWithoutGaps(abele_tile_memory memory) : memory_(memory) {}
    std::uint64_t includingGaps() const { return memory_.bytes; }
    std::uint64_t excludingGaps() const { return memory_.occupied_bytes; }

private:
    abele_tile_memory memory_;
};

class TileMemory {
public:
    explicit TileMemory(abele_tile_memory memory) : memory_(memory) {}
    MemoryWithAndWithoutGaps total() const { return MemoryWithAndWithoutGaps(memory_); }

private:
    abele_tile_memory memory_;
};

class Tile {
public:
    Tile(unsigned id, abele_tile_memory memory) : id_(id), memory_(memory) {}
    unsigned tileId() const { return id_; }
    TileMemory memory() const { return TileMemory(memory_); }

private:
    unsigned id_;
    abele_tile_memory memory_;
};

class Graph {
public:
    explicit Graph(abele_measures measures) : measures_(measures) {}
    std::uint64_t numComputeSets() const { return measures_.compute_sets; }
    std::uint64_t numVertices() const { return measures_.vertices; }
    std::uint64_t numVars() const { return measures_.variables; }

private:
    abele_measures measures_;
};

class Target {
public:
    explicit Target(const abele_target *target)
        : tiles_(abele_target_get(target, ABELE_TARGET_TILES)),
          ipus_(abele_target_get(target, ABELE_TARGET_IPUS)),
          bytesPerTile_(abele_target_get(target, ABELE_TARGET_BYTES_PER_TILE))
    {
    }
    std::uint64_t numTiles() const { return tiles_; }
    std::uint64_t numIPUs() const { return ipus_; }
    std::uint64_t bytesPerTile() const { return bytesPerTile_; }

private:
    std::uint64_t tiles_, ipus_, bytesPerTile_;
};

class CompilationReport {
public:
    explicit CompilationReport(const abele_executable *executable)
        : target_(abele_executable_target(abele::compat::check(executable)))
    {
        abele::compat::Owned<abele_tile_memory> memory;
        abele::compat::check(abele_executable_measure(executable, &measures_, memory.slot()));
        for (unsigned tile = 0; tile < measures_.tiles; ++tile)
            tiles_.emplace_back(tile, memory[tile]);
    }
    Graph graph() const { return Graph(measures_); }
    Target target() const { return target_; }
    std::vector<Tile> tiles() const { return tiles_; }

private:
    Target target_;
    abele_measures measures_ = {};
    std::vector<Tile> tiles_;
};

class Report {
public:
    explicit Report(const abele_executable *executable) : compilation_(executable) {}
    CompilationReport compilation() const { return compilation_; }

private:
    CompilationReport compilation_;
};

} // namespace pva

#endif
