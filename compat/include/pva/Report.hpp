// The parts of a profile that programs ask for. See abele/profile.h.
#ifndef ABELE_PVA_REPORT_HPP
#define ABELE_PVA_REPORT_HPP

#include <pva/Memory.hpp>
#include <pva/Programs.hpp>

namespace pva {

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
            all.emplace_back(tile, TileMemory(*this, tile, {with[tile], without[tile]}, alwaysLive[tile]));
        return all;
    }

    // The nodes of the program tree, and then the phases of the steps.
    std::vector<std::shared_ptr<Program>> programs() const
    {
        std::vector<std::shared_ptr<Program>> all;
        for (std::uint64_t node = 0, nodes = count("nodes"); node < nodes; ++node)
            all.push_back(Program::ofNode(*this, node));
        for (std::uint64_t step = 0, steps = count("steps"); step < steps; ++step)
            Program::addPhases(*this, step, count(item("steps", step) + "phases"), all);
        return all;
    }

    // With the steps of operators, which have no vertices.
    std::vector<ComputeSet> computeSets() const
    {
        std::vector<ComputeSet> all;
        for (const auto &program : programs())
            for (const ComputeSet &set : program->computeSets())
                all.push_back(set);
        return all;
    }
};

class ExecutionReport : public abele::compat::ProfilePart {
public:
    explicit ExecutionReport(const ProfilePart &whole) : ProfilePart(whole) {}

    // A profile counts runs and keeps no order, so all the runs of a step come together.
    std::vector<ExecutionStep> steps() const
    {
        const std::size_t most = 10000000;
        std::vector<ExecutionStep> all;
        for (std::uint64_t step = 0, listed = count("counted") ? count("steps") : 0; step < listed; ++step) {
            std::vector<std::shared_ptr<Program>> phases;
            Program::addPhases(*this, step, count(item("steps", step) + "phases"), phases);
            const std::uint64_t runs = phases.empty() ? 0 : count(item("steps", step) + "runs");
            if (runs > most || all.size() + runs * phases.size() > most)
                throw poplar::poplar_error("the profile has more than 10,000,000 steps to list; profile a "
                                           "shorter run");
            for (std::uint64_t run = 0; run < runs; ++run)
                all.insert(all.end(), phases.begin(), phases.end());
        }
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
    ExecutionReport execution() const { return ExecutionReport(*this); }
    PoplarVersion poplarVersion() const { return PoplarVersion(*this); }
};

// A profile.pop that is not there stands for the profile.json that Abele wrote instead.
inline Report openReport(const std::string &path)
{
    return Report(abele_profile_load(path.c_str()));
}

} // namespace pva

#endif
