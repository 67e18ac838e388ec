// Loading, host IO, callbacks and saved executables.
#include "harness.hpp"

#include <atomic>
#include <fstream>
#include <unistd.h>

namespace {

// Passes one integer from the stream "in" to the stream "out".
struct Relay : Bench {
    Tensor value = zeros({});
    Sequence pass{Copy(graph.addHostToDeviceFIFO("in", INT, 1), value),
                  Copy(value, graph.addDeviceToHostFIFO("out", INT, 1))};
};

struct Source final : StreamCallback {
    Source(std::string &callLog, std::string failingCall) : log(callLog), failing(std::move(failingCall)) {}
    ~Source() override { log += "destroyed "; }

    Result prefetch(void *data) override
    {
        note("prefetch");
        *static_cast<int *>(data) = next++;
        return Result::Success;
    }

    void fetch(void *data) override
    {
        note("fetch");
        *static_cast<int *>(data) = next++;
    }

    void complete() override { note("complete"); }

    void note(const std::string &call)
    {
        log += call + ' ';
        if (call != failing)
            return;
        hasFailed = true;
        throw std::range_error(call + " failed");
    }

    std::string &log;
    std::string failing;
    std::atomic<bool> hasFailed{false};
    int next = 1;
};

struct MoveOnlySink {
    void operator()(void *data) { seen.push_back(*factor * *static_cast<int *>(data)); }

    Ints &seen;
    std::unique_ptr<int> factor;
};

} // namespace

TEST(anEngineNeedsADeviceThatFits)
{
    Bench bench;
    bench.graph.createHostRead("value", bench.zeros({}));
    Engine engine(bench.graph, Sequence());
    int value;
    CHECK_THROWS(application_runtime_error, "load", engine.run());
    CHECK_THROWS(application_runtime_error, "load", engine.readTensor("value", &value));
    CHECK_THROWS(invalid_machine_model, "4", engine.load(Bench(2).device));
    CHECK_THROWS(graph_object_creation_error, "default-constructed", engine.load(Device()));
    engine.loadAndRun(bench.device);
    CHECK_THROWS(stream_connection_error, "valu", engine.readTensor("valu", &value));
    CHECK_THROWS(stream_connection_error, "value", engine.readTensor("value", &value, &value));
    CHECK_THROWS(stream_connection_error, "ends before", engine.readTensor("value", &value + 1, &value));
}

TEST(tensorsArePrintedToTheStreamThatIsSet)
{
    Bench bench;
    Engine engine = bench.load(PrintTensor("t", bench.counting({3})));
    std::ostringstream first, second;
    engine.setPrintTensorStream(first);
    engine.run();
    engine.setPrintTensorStream(second);
    engine.run();
    CHECK(first.str() == "t: [0 1 2]\n" && second.str() == first.str());

    struct : std::streambuf {
        int overflow(int) override { throw std::range_error("full"); }
    } full;
    std::ostream failing(&full);
    failing.exceptions(std::ios::badbit);
    engine.setPrintTensorStream(failing);
    CHECK_THROWS(std::range_error, "full", engine.run());
}

TEST(bracesAreSeveralProgramsAndLoadingAgainResets)
{
    Bench bench;
    const Tensor t = bench.counting({3});
    bench.graph.createHostRead("t", t);
    bench.graph.createHostWrite("t", t);
    Engine engine(bench.graph, {Copy(t[0], t[1]), Copy(t[0], t[2])}, {{"debug.instrument", "true"}});
    engine.load(bench.device);
    engine.writeTensor("t", Ints{7, 8, 9});
    engine.run(1);
    Ints seen(3);
    engine.readTensor("t", seen.data(), seen.data() + 3);
    CHECK(seen == Ints{7, 8, 7});
    engine.load(bench.device);
    engine.readTensor<int>("t", seen);
    CHECK(seen == Ints{0, 1, 2});
}

TEST(whatAPrefetchThrowsOnACallbackThreadEndsTheRun)
{
    Relay relay;
    std::string log;
    Engine engine(relay.graph, Repeat(2, relay.pass), {{"streamCallbacks.numWorkerThreads", "1"}});
    engine.load(relay.device);
    auto source = std::make_unique<Source>(log, "prefetch");
    const std::atomic<bool> &hasFailed = source->hasFailed;
    engine.connectStreamToCallback("in", std::move(source));
    engine.connectStreamToCallback("out", [&](void *) { // or the next fetch might forestall the thread
        while (!hasFailed)
            usleep(100);
    });
    CHECK_THROWS(std::range_error, "prefetch failed", engine.run());
    CHECK(log == "fetch complete prefetch ");
}

TEST(streamsAreRingsOrSinglePlaces)
{
    Relay relay;
    Engine engine = relay.load(Repeat(3, relay.pass));
    CHECK_THROWS(stream_connection_error, "'in'", engine.run());
    int ring[] = {1, 2}, single = 9;
    Ints out(6);
    engine.connectStream("in", ring, ring + 2);
    engine.connectStream<int>("out", out);
    engine.run();
    engine.connectStream("in", &single);
    engine.run();
    CHECK(out == Ints{1, 2, 1, 9, 9, 9});
}

TEST(callbacksPrefetchAndAreDestroyed)
{
    Relay relay;
    std::string log;
    Ints out;
    {
        Engine engine = relay.load(Repeat(3, relay.pass));
        engine.connectStreamToCallback("in", std::make_unique<Source>(log, ""));
        engine.connectStreamToCallback("out", MoveOnlySink{out, std::make_unique<int>(10)});
        engine.run();
        CHECK(log.find("destroyed") == std::string::npos);
    }
    CHECK(out == Ints{10, 20, 30});
    for (const char *call : {"prefetch", "complete", "destroyed"})
        CHECK(log.find(call) != std::string::npos);
}

TEST(anExceptionInACallbackComesOutOfRun)
{
    Relay relay;
    std::string log;
    int out = 0;
    Engine engine = relay.load(Repeat(3, relay.pass));
    engine.connectStream("out", &out);
    for (const std::string call : {"prefetch", "complete"}) {
        engine.connectStreamToCallback("in", std::make_unique<Source>(log, call));
        CHECK_THROWS(std::range_error, call + " failed", engine.run());
    }
    engine.connectStreamToCallback("in", [](void *) { throw std::length_error("empty"); });
    CHECK_THROWS(std::length_error, "empty", engine.run());
    CHECK_THROWS(stream_connection_error, "absent", engine.connectStreamToCallback("absent", [](void *) {}));

    engine.load(relay.device);
    engine.connectStreamToCallback("in", std::make_unique<Source>(log, ""));
    engine.run();
    CHECK(out == 3);
}

TEST(hostFunctionsSeeTheirArgumentsAndMayThrow)
{
    Bench bench;
    const Tensor in = bench.counting({3}), out = bench.zeros({}, "out", FLOAT);
    bench.graph.createHostRead("out", out);
    const HostFunction mean = bench.graph.addHostFunction("mean", {{INT, 2}, {INT, 1}}, {{FLOAT, 1}});
    Engine engine = bench.load(Call(mean, {in.slice(0, 2), in[2]}, {out}));
    engine.connectHostFunction(
        "mean", 0, [](ArrayRef<const void *>, ArrayRef<void *>) { throw std::range_error("busy"); });
    CHECK_THROWS(std::range_error, "busy", engine.run());

    engine.connectHostFunction("mean", 0, [](ArrayRef<const void *> inputs, ArrayRef<void *> outputs) {
        CHECK(inputs.size() == 2 && outputs.size() == 1);
        *static_cast<float *>(outputs[0]) = static_cast<float>(static_cast<const int *>(inputs[0])[1] +
                                                               *static_cast<const int *>(inputs[1])) /
                                            2;
    });
    engine.run();
    float result = 0;
    engine.readTensor("out", &result);
    CHECK(result == 1.5F);
}

TEST(remoteBuffersAreReachedByRow)
{
    Bench bench;
    const Tensor rows = bench.counting({4}, "rows", UNSIGNED_INT), t = bench.zeros({2});
    const RemoteBuffer buffer = bench.graph.addRemoteBuffer("store", INT, 2, 4);
    CHECK(buffer.handle() == "store" && buffer.numElements() == 2 && buffer.getRepeats() == 4);
    Engine engine = bench.load(Sequence{Copy(buffer, t, rows[3]), Copy(t.reverse(0), buffer), Copy(buffer, t),
                                        Copy(t, buffer, rows[1], "back")});
    int row[] = {5, 6};
    engine.copyToRemoteBuffer(row, "store", 3);
    engine.run();
    engine.copyFromRemoteBuffer("store", row, 1);
    CHECK(row[0] == 6 && row[1] == 5);
}

TEST(executablesShareAStreamWithOtherData)
{
    std::stringstream file;
    {
        Relay relay;
        file << "before ";
        compileGraph(relay.graph, relay.pass).serialize(file);
        file << "after";
    }
    std::string word;
    (file >> word).get();
    Engine engine(Executable::deserialize(file));
    CHECK(file >> word && word == "after");

    int in = 42, out = 0;
    engine.connectStream("in", &in);
    engine.connectStream("out", &out);
    engine.loadAndRun(Bench().device);
    CHECK(out == 42);

    CHECK_THROWS(file_load_error, "", Executable::deserialize(std::istringstream(file.str().substr(7, 40))));
    CHECK_THROWS(file_load_error, "", Executable::deserialize(std::istringstream("")));
    CHECK_THROWS(file_load_error, "cannot be read", Executable::deserialize(std::ifstream("absent.exe")));
    std::ofstream closed;
    CHECK_THROWS(poplar_error, "could not be written", engine.serializeExecutable(closed));
}

TEST(progressIsReportedAndMayThrow)
{
    Relay relay;
    int done = -1, total = 0;
    Engine engine(relay.graph, relay.pass, {}, [&](int step, int steps) { done = step, total = steps; });
    CHECK(done == total);
    CHECK_THROWS(std::range_error, "stop",
                 compileGraph(relay.graph, relay.pass, {}, [](int, int) { throw std::range_error("stop"); }));

    std::ostringstream summary;
    engine.printProfileSummary(summary, {{"showExecutionSteps", "true"}});
    CHECK(summary.str().find("Memory Usage:") != std::string::npos);
}

TEST(reportsCountMemoryAndBusyTiles)
{
    Bench bench;
    bench.addCodelets();
    const Tensor t = bench.graph.addVariable(INT, {2, 1000});
    bench.graph.createHostRead("t", t);
    const ComputeSet set = bench.graph.addComputeSet();
    for (unsigned tile = 0; tile < 2; ++tile) {
        const VertexRef vertex = bench.graph.addVertex(set, "Add", {{"value", t[tile][0]}, {"amount", 1}});
        bench.graph.setTileMapping(t[tile], tile);
        bench.graph.setTileMapping(vertex, tile);
        bench.graph.setPerfEstimate(vertex, tile ? 3000 : 1000);
    }
    Engine engine = bench.load({Sequence(), Sequence{Execute(set), Copy(t[0], t[1])}});
    engine.run(1);

    const pva::CompilationReport report = engine.getReport().compilation();
    CHECK(report.graph().numComputeSets() == 1 && report.graph().numVertices() == 2);
    CHECK(report.target().numTiles() == 4 && report.tiles().size() == 4);
    const auto used = report.tiles()[0].memory().total(), unused = report.tiles()[3].memory().total();
    CHECK(used.includingGaps() >= used.excludingGaps() &&
          used.excludingGaps() >= unused.excludingGaps() + 4000);

    std::stringstream rows;
    engine.reportIntervals(rows);
    std::string heading;
    CHECK(rows >> heading && heading == "begin,end,compute,exchange,sync");
    long begin, end, last = 0, computing, exchanging, waiting, alone = 0, exchanged = 0;
    for (char comma;
         rows >> begin >> comma >> end >> comma >> computing >> comma >> exchanging >> comma >> waiting;
         last = end) {
        CHECK(begin == last && end > begin && waiting >= 2 && computing + exchanging + waiting == 4);
        alone += computing == 1 ? end - begin : 0;
        exchanged += exchanging ? end - begin : 0;
    }
    // A worker has one cycle in six, and a tile sends at most 8 bytes in a cycle.
    CHECK(alone == 6L * 2000 && exchanged >= 4000 / 8);
}
