// Compiling a graph and running it. abele/engine.h gives the meaning of each call.
#ifndef ABELE_POPLAR_ENGINE_HPP
#define ABELE_POPLAR_ENGINE_HPP

#include <abele/binding.h>
#include <abele/engine.h>
#include <abele/inspect.h>
#include <poplar/Device.hpp>
#include <poplar/Executable.hpp>
#include <poplar/Graph.hpp>
#include <poplar/HostFunctionCallback.hpp>
#include <poplar/ProfileValue.hpp>
#include <poplar/Program.hpp>
#include <poplar/RuntimeOptions.hpp>
#include <poplar/StreamCallback.hpp>
#include <pva/Report.hpp>

#include <chrono>

namespace abele {
namespace compat {

using Progress = std::function<void(int, int)>;

// Options and a progress callback as the C API takes them. Both must outlive this.
class Settings {
public:
    explicit Settings(const poplar::OptionFlags &flags, const Progress *progress = nullptr)
        : options_(listOf(flags))
    {
        settings_.struct_size = sizeof settings_;
        settings_.option_count = options_.size();
        settings_.options = options_.data();
        settings_.progress = progress && *progress ? report : nullptr;
        settings_.context = const_cast<Progress *>(progress);
    }

    const abele_settings *get() const { return &settings_; }

private:
    static bool report(void *progress, std::size_t done, std::size_t total)
    {
        return guarded([=] {
            (*static_cast<const Progress *>(progress))(static_cast<int>(done), static_cast<int>(total));
        });
    }

    std::vector<abele_option> options_;
    abele_settings settings_ = {};
};

// Host memory. `Void` is const if it is only read.
template <class Void> struct Buffer {
    // Its size is not checked.
    static Buffer at(Void *start) { return {start, ABELE_UNKNOWN_SIZE, 1}; }

    static Buffer between(Void *begin, const void *end)
    {
        if (end < begin)
            throw poplar::stream_connection_error("a host buffer ends before it begins");
        return {begin,
                static_cast<std::size_t>(static_cast<const char *>(end) - static_cast<const char *>(begin)),
                1};
    }

    Buffer(Void *start, std::size_t count, std::size_t size) : data(start), bytes(count * size) {}
    template <class T> Buffer(T *items, std::size_t count) : Buffer(items, count, sizeof(T)) {}

    template <class Container, class T = ElementOf<Container>>
    // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraints above rule out a copy
    Buffer(Container &&items) : Buffer(items.data(), items.size(), sizeof(T))
    {
    }

    Void *data;
    std::size_t bytes;
};

} // namespace compat
} // namespace abele

namespace poplar {

inline Executable compileGraph(const Graph &graph, const abele::compat::Programs &programs,
                               const OptionFlags &options = {}, const abele::compat::Progress &progress = {},
                               const DebugContext &context = {})
{
    const abele::compat::Settings settings(options, &progress);
    const auto handles = programs.toAbele();
    Executable executable =
        Executable::fromAbele(abele_compile(graph.toAbele(), handles.size(), handles.data(), settings.get()));
    if (context.toAbele())
        abele::compat::check(abele_executable_report(executable.toAbele(), context.toAbele()));
    return executable;
}

// Host memory is given as a pointer, as two that bound it, or as a container. The last form is a template
// only because callers may name the element type.
class Engine {
    using Buffer = abele::compat::Buffer<void>;
    using ConstBuffer = abele::compat::Buffer<const void>;

public:
    using ProgressFunc = abele::compat::Progress;
    using TimerTimePoint = std::chrono::steady_clock::time_point;

    Engine(const Graph &graph, const abele::compat::Programs &programs, const OptionFlags &options = {},
           const ProgressFunc &progress = {}, const DebugContext &context = {})
        : Engine(compileGraph(graph, programs, options, progress, context))
    {
    }

    Engine(const Executable &executable, const OptionFlags &options = {})
        : engine_(abele::compat::check(abele_engine_create(abele_executable_retain(executable.toAbele()),
                                                           abele::compat::Settings(options).get())),
                  abele_engine_destroy)
    {
    }

    abele_engine *toAbele() const { return abele::compat::given(engine_.get(), "Engine"); }

    // Loading again starts afresh: variables, vertex state and remote buffers are as they were at first.
    void load(const Device &device)
    {
        prepare(device);
        deploy();
    }

    void prepare(const Device &device)
    {
        abele::compat::check(
            abele_executable_fits(abele_engine_executable(toAbele()), device.getTarget().toAbele()));
        prepared_ = true;
    }

    void deploy()
    {
        if (!prepared_)
            throw application_runtime_error("deploy: the engine has no device; call Engine::prepare first");
        if (loaded_)
            abele::compat::check(abele_engine_reset(toAbele()));
        loaded_ = true;
    }

    void run(unsigned program = 0, const StringRef & /* debugName */ = "")
    {
        abele::compat::check(abele_engine_run(loaded("run"), program));
        __atomic_store_n(&lastProgram_, program, __ATOMIC_RELAXED);
    }

    void loadAndRun(const Device &device, unsigned program = 0)
    {
        load(device);
        run(program);
    }

    void serializeExecutable(std::ostream &out) const
    {
        Executable::fromAbele(abele_executable_retain(abele_engine_executable(toAbele()))).serialize(out);
    }

    // ---- Tensors and remote buffers ----

    template <class = void> void readTensor(const StringRef &handle, Buffer to)
    {
        abele_engine *engine = loaded("readTensor");
        abele::compat::check(
            abele_engine_read(engine, handle.c_str(), to.data, usedBytes(engine, handle, false, to.bytes)));
    }

    template <class = void> void writeTensor(const StringRef &handle, ConstBuffer from)
    {
        abele_engine *engine = loaded("writeTensor");
        abele::compat::check(abele_engine_write(engine, handle.c_str(), from.data,
                                                usedBytes(engine, handle, true, from.bytes)));
    }

    void readTensor(const StringRef &handle, void *to) { readTensor(handle, Buffer::at(to)); }
    void readTensor(const StringRef &handle, void *begin, void *end)
    {
        readTensor(handle, Buffer::between(begin, end));
    }
    void writeTensor(const StringRef &handle, const void *from)
    {
        writeTensor(handle, ConstBuffer::at(from));
    }
    void writeTensor(const StringRef &handle, const void *begin, const void *end)
    {
        writeTensor(handle, ConstBuffer::between(begin, end));
    }

    template <class T, abele::compat::IfValue<T> = 0>
    void writeTensor(const StringRef &handle, std::initializer_list<T> from)
    {
        writeTensor(handle, from.begin(), from.end());
    }

    // A QUARTER tensor with its metadata.
    void readTensor(const StringRef &handle, QuarterMetadata &metadata, void *begin, void *end)
    {
        readTensor(handle, begin, end);
        std::uint8_t binary = 0;
        abele::compat::check(abele_engine_read_metadata(toAbele(), handle.c_str(), &binary));
        metadata = QuarterMetadata(binary);
    }

    void writeTensor(const StringRef &handle, const QuarterMetadata &metadata, const void *begin,
                     const void *end)
    {
        abele::compat::check(
            abele_engine_write_metadata(loaded("writeTensor"), handle.c_str(), metadata.getBinary()));
        writeTensor(handle, begin, end);
    }

    template <class = void> void readTensor(const StringRef &handle, QuarterMetadata &metadata, Buffer to)
    {
        readTensor(handle, metadata, to.data, static_cast<char *>(to.data) + to.bytes);
    }

    template <class = void>
    void writeTensor(const StringRef &handle, const QuarterMetadata &metadata, ConstBuffer from)
    {
        writeTensor(handle, metadata, from.data, static_cast<const char *>(from.data) + from.bytes);
    }

    template <class = void>
    void copyFromRemoteBuffer(const StringRef &handle, Buffer to, std::size_t row, unsigned replica = 0)
    {
        abele::compat::check(abele_engine_read_row(loaded("copyFromRemoteBuffer"), handle.c_str(), replica,
                                                   row, to.data, to.bytes));
    }

    template <class = void>
    void copyToRemoteBuffer(ConstBuffer from, const StringRef &handle, std::size_t row, unsigned replica = 0)
    {
        abele::compat::check(abele_engine_write_row(loaded("copyToRemoteBuffer"), handle.c_str(), replica,
                                                    row, from.data, from.bytes));
    }

    void copyFromRemoteBuffer(const StringRef &handle, void *to, std::size_t row, unsigned replica = 0)
    {
        copyFromRemoteBuffer(handle, Buffer::at(to), row, replica);
    }

    void copyToRemoteBuffer(const void *from, const StringRef &handle, std::size_t row, unsigned replica = 0)
    {
        copyToRemoteBuffer(ConstBuffer::at(from), handle, row, replica);
    }

    template <class T, abele::compat::IfValue<T> = 0>
    void copyToRemoteBuffer(std::initializer_list<T> from, const StringRef &handle, std::size_t row,
                            unsigned replica = 0)
    {
        copyToRemoteBuffer(ConstBuffer(from.begin(), from.size()), handle, row, replica);
    }

    // ---- Streams and host functions ----

    template <class = void> void connectStream(const StringRef &handle, Buffer ring)
    {
        abele::compat::check(abele_engine_connect_buffer(toAbele(), handle.c_str(), ring.data, ring.bytes));
    }

    void connectStream(const StringRef &handle, void *entry) { connectStream(handle, Buffer::at(entry)); }
    void connectStream(const StringRef &handle, void *begin, void *end)
    {
        connectStream(handle, Buffer::between(begin, end));
    }

    template <class = void> void connectStream(const DataStream &stream, Buffer ring)
    {
        connectStream(stream.handle(), ring);
    }
    void connectStream(const DataStream &stream, void *entry) { connectStream(stream.handle(), entry); }
    void connectStream(const DataStream &stream, void *begin, void *end)
    {
        connectStream(stream.handle(), begin, end);
    }

    void connectStreamToCallback(const StringRef &handle, unsigned replica, StreamCallbackHandle callback)
    {
        const abele_stream_callback functions = std::move(callback).toAbele();
        abele::compat::check(abele_engine_connect_callback(toAbele(), handle.c_str(), replica, functions));
    }

    void connectStreamToCallback(const StringRef &handle, StreamCallbackHandle callback)
    {
        connectStreamToCallback(handle, 0, std::move(callback));
    }

    void connectStreamToCallback(const DataStream &stream, unsigned replica, StreamCallbackHandle callback)
    {
        connectStreamToCallback(stream.handle(), replica, std::move(callback));
    }

    void connectStreamToCallback(const DataStream &stream, StreamCallbackHandle callback)
    {
        connectStreamToCallback(stream.handle(), 0, std::move(callback));
    }

    void connectHostFunction(const StringRef &handle, unsigned replica, HostCallbackHandle callback)
    {
        const abele_host_callback functions = std::move(callback).toAbele();
        abele::compat::check(abele_engine_connect_function(toAbele(), handle.c_str(), replica, functions));
    }

    // Where PrintTensor writes. The stream must last as long as the engine runs.
    void setPrintTensorStream(std::ostream &out)
    {
        const auto write = [](void *stream, const char *text, std::size_t size) {
            return abele::compat::guarded([=] {
                static_cast<std::ostream *>(stream)->write(text, static_cast<std::streamsize>(size)).flush();
            });
        };
        abele::compat::check(abele_engine_redirect_prints(toAbele(), write, &out));
    }

    // ---- Profiles ----

    void printProfileSummary(std::ostream &out, const OptionFlags &options = {}) const
    {
        const bool showsSteps =
            abele::compat::summaryOptions("printProfileSummary", options).boolean("showExecutionSteps");
        out << summary();
        if (showsSteps)
            out << '\n' << getReport().render(ABELE_PROFILE_STEPS);
    }

    // The calls of SDK 1.x. Each gives a JSON object whose one member is the summary.
    ProfileValue getGraphProfile() const { return ProfileValue::Map{{"summary", summary()}}; }
    ProfileValue getExecutionProfile() const { return getGraphProfile(); }

    void enableExecutionProfiling() { abele::compat::check(abele_engine_set_profiling(toAbele(), true)); }
    void disableExecutionProfiling() { abele::compat::check(abele_engine_set_profiling(toAbele(), false)); }
    void resetExecutionProfile() { abele::compat::check(abele_engine_clear_profile(toAbele())); }

    pva::Report getReport(bool reportExecution = true) const
    {
        return pva::Report(reportExecution ? abele_engine_profile(toAbele())
                                           : abele_executable_profile(abele_engine_executable(toAbele())));
    }

    // Of the program that was run last, or else of the first.
    void reportIntervals(std::ostream &out) const
    {
        out << abele::compat::takeText(abele_executable_intervals(
            abele_engine_executable(toAbele()), __atomic_load_n(&lastProgram_, __ATOMIC_RELAXED)));
    }

    static TimerTimePoint getTimeStamp() { return std::chrono::steady_clock::now(); }

    static std::string reportTiming(const TimerTimePoint &start, const TimerTimePoint &end)
    {
        return "Time elapsed: " + std::to_string(std::chrono::duration<double>(end - start).count()) + " s";
    }

private:
    // Programs pass ranges that are longer than the tensor. It may also mean a wrong type, hence the warning.
    static std::size_t usedBytes(abele_engine *engine, const StringRef &handle, bool isWrite,
                                 std::size_t given)
    {
        const std::size_t needed =
            abele::compat::checkCount(abele_engine_bytes(engine, handle.c_str(), isWrite));
        if (given > needed && given != ABELE_UNKNOWN_SIZE)
            abele_warn_once("the tensor behind '%s' is %zu bytes, so the rest of a buffer of %zu is not used",
                            handle.c_str(), needed, given);
        return std::min(given, needed);
    }

    abele_engine *loaded(const char *call) const
    {
        if (!loaded_)
            throw application_runtime_error(std::string(call) +
                                            ": the engine is not on a device; call Engine::load first");
        return toAbele();
    }

    std::string summary() const { return abele::compat::takeText(abele_engine_summary(toAbele())); }

    std::unique_ptr<abele_engine, void (*)(abele_engine *)> engine_;
    bool prepared_ = false, loaded_ = false;
    unsigned lastProgram_ = 0; // threads share it, and a std::atomic would make the engine immovable
};

// These three read a profile that a run has saved.
inline void printGraphSummary(std::ostream &out, const std::string &profile, const OptionFlags &options = {})
{
    const bool showsSteps =
        abele::compat::summaryOptions("printGraphSummary", options).boolean("showExecutionSteps");
    const pva::Report report = pva::openReport(profile);
    out << report.render(ABELE_PROFILE_TEXT);
    if (showsSteps)
        out << '\n' << report.render(ABELE_PROFILE_STEPS);
}

inline void printExecutionSummary(std::ostream &out, const std::string &profile,
                                  const OptionFlags &options = {})
{
    printGraphSummary(out, profile, options);
}

inline void printProfileSummary(std::ostream &out, const std::string &profile,
                                const OptionFlags &options = {})
{
    printGraphSummary(out, profile, options);
}

} // namespace poplar

#endif
