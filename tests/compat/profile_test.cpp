// Profiles through Poplar's calls: the engine's own, pva and pvti.
#include "harness.hpp"

#include <pva/pva.hpp>
#include <pvti/pvti.hpp>

#include <filesystem>
#include <fstream>
#include <unistd.h>

namespace {

bool holds(const std::string &text, const std::string &words)
{
    return text.find(words) != std::string::npos;
}

Program shift(Bench &bench)
{
    const Tensor t = bench.zeros({2}, "pair");
    return Repeat(1000, Copy(t[0], t[1], false, "shift"));
}

// How often the listing says that the shift ran.
std::string runsListed(const Engine &engine)
{
    std::ostringstream out;
    engine.printProfileSummary(out, {{"showExecutionSteps", "true"}});
    const std::string text = out.str();
    std::istringstream line(text.substr(text.rfind('\n', text.find("copy 'shift'"))));
    std::string cycles, runs;
    line >> cycles >> runs;
    return runs;
}

} // namespace

TEST(profilingCanBePausedAndReset)
{
    Bench bench;
    Engine engine = bench.load(shift(bench));
    engine.run();
    engine.disableExecutionProfiling();
    engine.run();
    engine.enableExecutionProfiling();
    engine.run();
    CHECK(runsListed(engine) == "2,000");
    engine.resetExecutionProfile();
    for (int run = 0; run < 3; ++run)
        engine.run();
    CHECK(runsListed(engine) == "3,000");

    std::ostringstream brief;
    engine.printProfileSummary(brief, {{"showExecutionSteps", "false"}});
    CHECK(!holds(brief.str(), "Execution Steps:"));
}

TEST(autoReportLeavesAReportForPvaAndATraceOfTracepoints)
{
    const std::filesystem::path folder =
        std::filesystem::temp_directory_path() / ("abele-report-" + std::to_string(getpid()));
    {
        pvti::TraceChannel channel = {"app"};
        Bench bench(4, 2, 2);
        Engine engine(bench.graph, shift(bench),
                      {{"autoReport.all", "true"}, {"autoReport.directory", folder.string()}});
        engine.load(bench.device);
        const pvti::Tracepoint scope(&channel, "scoped");
        pvti::Tracepoint::begin(&channel, "paired");
        engine.run();
        pvti::Tracepoint::end(&channel, "paired");
        pvti::Graph("speed", "GB/s").addSeries("read").add(2.5);
    }
    const pva::Report report = pva::openReport((folder / "profile.pop").string());
    std::ostringstream trace;
    trace << std::ifstream(folder / "trace.json").rdbuf();
    std::filesystem::remove_all(folder);

    CHECK(report.poplarVersion().string() == "Abele " ABELE_VERSION);
    CHECK(report.compilation().target().numTiles() == 8 && report.compilation().tiles().size() == 4);
    CHECK(report.compilation().graph().numVars() == 1);
    CHECK(holds(trace.str(), R"("name":"scoped","cat":"app")") && holds(trace.str(), R"("name":"paired")"));
    CHECK(holds(trace.str(), "speed (GB/s)") && holds(trace.str(), R"({"read":2.5})"));
    CHECK_THROWS(poplar::file_load_error, "profile.json", pva::openReport((folder / "profile.pop").string()));
}
