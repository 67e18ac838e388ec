// The parts of a profile that programs ask for. See abele/profile.h.
#ifndef ABELE_PVA_REPORT_HPP
#define ABELE_PVA_REPORT_HPP

#include <abele/compat/ownership.hpp>
#include <abele/profile.h>

#include <cstdint>
#include <vector>

namespace abele {
namespace compat {

// Shares a profile, so that a chain of accessors may start from a temporary.
class ProfilePart {
public:
    explicit ProfilePart(abele_profile *owned) : profile_(check(owned), abele_profile_destroy) {}

    // Abele's own.
    std::string render(abele_profile_format format) const
    {
        return takeText(abele_profile_render(profile_.get(), format));
    }

protected:
    std::uint64_t count(const char *path) const
    {
        double number = 0;
        check(abele_profile_number(profile_.get(), path, &number));
        return static_cast<std::uint64_t>(number);
    }

    std::string text(const char *path) const { return check(abele_profile_string(profile_.get(), path)); }

    std::vector<std::uint64_t> series(const char *path) const
    {
        Owned<std::uint64_t> values;
        const std::size_t tiles = checkCount(abele_profile_series(profile_.get(), path, values.slot()));
        return {values.get(), values.get() + tiles};
    }

private:
    std::shared_ptr<abele_profile> profile_;
};

} // namespace compat
} // namespace abele

namespace pva {

class MemoryWithAndWithoutGaps {
public:
    MemoryWithAndWithoutGaps(std::uint64_t with, std::uint64_t without) : with_(with), without_(without) {}
    std::uint64_t includingGaps() const { return with_; }
    std::uint64_t excludingGaps() const { return without_; }

private:
    std::uint64_t with_, without_;
};

class TileMemory {
public:
    TileMemory(MemoryWithAndWithoutGaps total, std::uint64_t alwaysLive)
        : total_(total), alwaysLive_(alwaysLive)
    {
    }
    MemoryWithAndWithoutGaps total() const { return total_; }
    std::uint64_t alwaysLiveBytes() const { return alwaysLive_; }
    std::uint64_t notAlwaysLiveBytes() const { return total_.excludingGaps() - alwaysLive_; }

private:
    MemoryWithAndWithoutGaps total_;
    std::uint64_t alwaysLive_;
};

class Tile {
public:
    Tile(unsigned id, TileMemory memory) : id_(id), memory_(memory) {}
    unsigned tileId() const { return id_; }
    TileMemory memory() const { return memory_; }

private:
    unsigned id_;
    TileMemory memory_;
};

class Graph : public abele::compat::ProfilePart {
public:
    explicit Graph(const ProfilePart &whole) : ProfilePart(whole) {}
    std::uint64_t numComputeSets() const { return count("graph/computeSets"); }
    std::uint64_t numVertices() const { return count("graph/vertices"); }
    std::uint64_t numEdges() const { return count("graph/edges"); }
    std::uint64_t numVars() const { return count("graph/variables"); }
};

class Target : public abele::compat::ProfilePart {
public:
    explicit Target(const ProfilePart &whole) : ProfilePart(whole) {}
    std::uint64_t numTiles() const { return tilesPerReplica() * numReplicas(); }
    std::uint64_t numIPUs() const { return count("target/ipus"); }
    std::uint64_t numReplicas() const { return count("target/replicas"); }
    std::uint64_t tilesPerIpu() const { return count("target/tilesPerIpu"); }
    std::uint64_t tilesPerReplica() const { return count("target/tiles"); }
    std::uint64_t bytesPerTile() const { return count("target/bytesPerTile"); }
    double clockFrequency() const { return static_cast<double>(count("target/clockHz")); }
};

class CompilationReport : public abele::compat::ProfilePart {
public:
    explicit CompilationReport(const ProfilePart &whole) : ProfilePart(whole) {}
    Graph graph() const { return Graph(*this); }
    Target target() const { return Target(*this); }

    // Of one replica.
    std::vector<Tile> tiles() const
    {
        const auto with = series("memory/bytes"), without = series("memory/occupiedBytes"),
                   alwaysLive = series("memory/alwaysLiveBytes");
        std::vector<Tile> all;
        for (unsigned tile = 0; tile < with.size(); ++tile)
            all.emplace_back(tile, TileMemory({with[tile], without[tile]}, alwaysLive[tile]));
        return all;
    }
};

// That of the Abele which wrote the profile.
class PoplarVersion : public abele::compat::ProfilePart {
public:
    explicit PoplarVersion(const ProfilePart &whole) : ProfilePart(whole) {}
    std::string string() const { return "Abele " + text("producer"); }
};

class Report : public abele::compat::ProfilePart {
public:
    using ProfilePart::ProfilePart;
    CompilationReport compilation() const { return CompilationReport(*this); }
    PoplarVersion poplarVersion() const { return PoplarVersion(*this); }
};

// A profile.pop that is not there stands for the profile.json that Abele wrote instead.
inline Report openReport(const std::string &path)
{
    return Report(abele_profile_load(path.c_str()));
}

} // namespace pva

#endif
