// The ways in which public programs write their calls. This file is only compiled, by each compiler at each
// language level, and must give no warning. It includes no standard header, as those programs often do not.

namespace poplar {
class Engine;
class Executable;
class Function;
class FunctionBuffer;
class Graph;
class OptionFlags;
class Target;
class Tensor;
namespace program {
class Sequence;
}
} // namespace poplar

#include <poplar/Engine.hpp>

using namespace poplar;
using namespace poplar::program;
using namespace std;

// Names that the headers use inside are free for programs.
struct Buffer {};
struct Path {};
struct Programs {};
struct Settings {};
struct Sizes {};
int check, given, guarded, detail;
int ownNames(Buffer, Path, Programs, Settings, Sizes)
{
    return check + given + guarded + detail;
}

void standardHeadersComeAlong(const char *text)
{
    assert(strcmp(text, "") != 0);
    printf("%d %f\n", atoi(text), floor(1.5));
    array<uint8_t, 2> bytes{};
    cout << setw(2) << accumulate(bytes.begin(), bytes.end(), 0) << bind(plus<int>(), 1, 2)();
    make_shared<tuple<map<int, int>, unordered_map<Type, string>, unordered_set<int>>>();
#if __cplusplus >= 201703L
    optional<Device> device = Device::createCPUDevice();
#endif
}

struct Members {
    Device device;
    Target target;
    Graph graph;
    Executable executable;
    Tensor tensor;
    DataStream stream;
    RemoteBuffer buffer;
    ComputeSet set;
    VertexRef vertex;
    Function function;
    Type type;
    vector<Device> devices;
};

static_assert(!is_convertible<unsigned, Tensor>::value, "vector<Tensor>{n} must make n tensors");
static_assert(is_base_of<std::exception, poplar_error>::value &&
                  is_base_of<poplar::runtime_error, recoverable_runtime_error>::value,
              "the hierarchy of exceptions");

Graph graphsAreReturned(Members &m)
{
    m.device = Device::createCPUDevice();
    m.graph = Graph(m.device);
    Graph graph{m.target, replication_factor(2)};
    return graph;
}

void variables(Graph &graph, const Tensor &t, unsigned n, const vector<size_t> &shape,
               const DebugNameAndId &parent)
{
    graph.addVariable(FLOAT, {});
    graph.addVariable(FLOAT, {}, {});
    graph.addVariable(FLOAT, {0}, "name");
    graph.addVariable(FLOAT, {n, 2}, string("name"));
    graph.addVariable(FLOAT, shape, {parent, "name"});
    graph.addVariable(FLOAT, t.shape(), VariableMappingMethod::LINEAR, {parent});
    graph.addConstant(equivalent_device_type<float>::value, {}, 0);
    graph.addConstant(equivalent_device_type<unsigned>().value, shape, n, parent);
    graph.addConstant<float>(FLOAT, {1}, {0});
    graph.setInitialValue(t, ArrayRef<size_t>(shape));
    graph.setInitialValue<float>(t, {1.0, 2.0});
    graph.clone(t, "");
    graph.clone(HALF, t, {}, TensorCloneMethod::CREATE_NEW_ORDER);
    graph.setTileMapping(t, 0);
    graph.setTileMapping(t, graph.getTileMapping(t));
    t.slice({n}, {n + 1})
        .slice({0, 0}, {n, n})
        .slice({0, n}, 1)
        .slice(shape, shape)
        .dimShuffle({1, 0})
        .reshape({});
    concat(concat({t, t}), concat(vector<Tensor>{n}, 1), {1});
    cout << "a " + t.elementType().toString() + '\n' << t << t.elementType();
}

void vertices(Graph &graph, const Members &m, const vector<string> &paths)
{
    graph.addCodelets("a.cpp");
    graph.addCodelets(paths[0], CodeletFileType::Auto, "-O3", "ipu2");
    graph.addCodelets("a.cpp", CodeletFileType::Auto, "-O3", cerr);
    graph.addCodelets(paths, "-O3");
    static_assert(is_void<decltype(graph.addCodelets({"a.cpp"}, "-O3"))>::value, "braces are a list");
    static_assert(is_void<decltype(graph.addCodelets({"a.cpp", "b.cpp"}))>::value, "and never one string");
    graph.addVertex(m.set, "V", {{"in", m.tensor}});
    graph.addVertex(m.set, "V", {{"in", m.tensor}, {"size", 0}, {"on", true}, {"rows", vector<Tensor>()}});
    graph.connect(m.vertex[paths[0]], 0);
    graph.connect(m.vertex["rows"], {m.tensor, m.tensor});
    graph.setInitialValue<unsigned>(m.vertex["size"], 0);
    graph.setPerfEstimate(m.vertex, 0);
    graph.setPerfEstimate(m.vertex, {10, 2});
    graph.addHostToDeviceFIFO("in", FLOAT, 1, ReplicatedStreamMode::REPLICATE, {{"bufferingDepth", "2"}});
}

Program programs(const Members &m, int count, const DebugInfo &info)
{
    const Tensor &t = m.tensor;
    Program p = Execute({m.set});
    vector<Program> all = {Sequence(),
                           Sequence{},
                           Sequence({}),
                           Sequence({}, {info}),
                           Sequence{p},
                           Sequence(p),
                           Sequence{p, p},
                           Sequence({p, p}),
                           Sequence(p, Copy(t, t), p),
                           Sequence({p}, "name"),
                           Repeat{count, p},
                           Repeat(2U, p, info),
                           Copy(t, m.stream, "name"),
                           Copy(t, t, false, {info, "name"}),
                           Copy(m.buffer, t, "name"),
                           Copy(t, m.buffer, t),
                           If(t, p, {}),
                           Switch(t, vector<pair<int32_t, Program>>(), "name"),
                           Switch(t, {{0, p}, {1, p}}),
                           PrintTensor(t),
                           PrintTensor("title", t, "name"),
                           PrintTensor("title", t, PrintTensorFmt::disableFormatting()),
                           Abort("why"),
                           Abort(info)};
    Sequence steps = {};
    steps.add(all[0]);
    return Repeat(count, steps);
}

struct Callback : StreamCallback {
    Result prefetch(void *__restrict) noexcept override { return Result::Success; }
    void fetch(void *__restrict) noexcept override {}
    void complete() noexcept override {}
};

Engine engines(Members &m, const Program &p, const vector<Sequence> &sequences, void *memory)
{
    enum { initialise };
    const OptionFlags single{{"a", "b"}}, wrapped({{"a", "b"}}), none = {};
    Engine{m.graph, p};
    Engine{m.graph, {p}, single};
    Engine(m.graph, sequences, wrapped, [](int, int) {});
    Engine(m.graph, ArrayRef<Program>{p, p}, none);
    Engine(std::move(m.executable), {{"a", "b"}});
    Engine(compileGraph(m.graph, {p, p}, {{"a", "b"}}), RuntimeOptions(single));

    Engine engine(m.graph, {p, p});
    float numbers[4] = {}, number = 0;
    engine.connectStream("s", numbers);
    engine.connectStream("s", &numbers[0], &numbers[4]);
    engine.connectStream("s", &number);
    engine.connectStream("s", memory);
    engine.connectStreamToCallback("s", 1, unique_ptr<Callback>(new Callback));
    engine.connectStreamToCallback("s", function<void(void *)>());
    engine.readTensor("t", &numbers);
    engine.writeTensor("t", gccs::ArrayRef<float>(numbers, 4));
    engine.run(initialise, "name");
    serializeToJSON(cout, engine.getGraphProfile(), false);
    cout << engine.reportTiming(engine.getTimeStamp(), Engine::TimerTimePoint());
    return engine;
}

// What a plain overload takes and a template would not: conversions, braces and arrays of run-time length.
struct OwnShape {
    operator ArrayRef<size_t>() const;
};
struct OwnName {
    operator string() const;
};
struct OwnStep {
    operator Program() const;
};
struct OwnMemory {
    operator void *() const;
};
struct OwnNumber {
    operator float() const;
    unsigned bits : 3;
};

void conversions(Members &m, Engine &engine, const OwnNumber &own, const vector<unsigned> &one, size_t length)
{
    Graph &graph = m.graph;
    const size_t extents[] = {2, 3};
    const unsigned order[] = {1, 0};
    graph.addVariable(FLOAT, extents).dimShuffle(order).reshape(OwnShape()).reshape({extents, 2});
    graph.addConstant<float>(FLOAT, {}, own);
    graph.addConstant<float>(FLOAT, {}, 0);
    graph.addConstant<bool>(BOOL, {}, {true}, "name");
    graph.addConstant(UNSIGNED_INT, {}, one, "name");
    graph.addConstant<unsigned>(UNSIGNED_INT, {2}, {order, 2});
    graph.addConstant(QUARTER, m.tensor, {2}, 0, "name");
    graph.addConstantHalf(HALF, {}, 0);
    graph.clone(m.tensor, {});
    graph.clone(m.tensor, m.tensor, {});
    graph.clone(QUARTER, m.tensor, {});
    graph.clone(QUARTER, m.tensor, m.tensor);
    graph.addVertex(m.set, OwnName(), {{OwnName(), own.bits}, {"half", IeeeHalf(1)}});
    graph.setInitialValue(m.vertex[OwnName()], own.bits);
    graph.addCodelets(stringstream(), "-O3", "ipu2");
    const Program steps[2];
    Engine(graph, steps);
    Engine(graph, OwnStep());
    engine.connectStream(m.stream, OwnMemory());
    engine.connectStream(m.stream, nullptr);
    engine.connectStreamToCallback(m.stream, {[](void *) {}});
    engine.readTensor(OwnName(), OwnMemory());
    engine.writeTensor<float>("t", {1});
    engine.writeTensor("t", gccs::ArrayRef<const int>({1, 2}));
    engine.copyToRemoteBuffer<int>({0, 1}, "b", 0);
#if __cplusplus >= 201703L
    graph.createHostRead("name"sv, m.tensor);
#endif

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wvla"
#ifdef __clang__
#pragma clang diagnostic ignored "-Wvla-extension"
#endif
    float numbers[length];
#pragma GCC diagnostic pop
    engine.connectStream(m.stream, numbers);
    engine.connectStream(m.stream, numbers, numbers + length);
    engine.readTensor("t", numbers);
    engine.writeTensor<float>("t", {numbers, length});
    engine.copyToRemoteBuffer(numbers, "b", 0);
    engine.copyFromRemoteBuffer("b", numbers, 0);
    graph.addConstant(FLOAT, {length}, numbers);
    graph.addConstant<float>(FLOAT, {length}, numbers);
    graph.setInitialValue(m.tensor, numbers);
}

struct OwnTraits {
    static constexpr Type &type = FLOAT;
};

template <class T, class = void> struct HasDeviceType : false_type {
};
template <class T>
struct HasDeviceType<T, decltype(void(sizeof(equivalent_device_type<T>::value)))> : true_type {
};
static_assert(HasDeviceType<const float>::value && HasDeviceType<IeeeHalf>::value &&
                  !HasDeviceType<string>::value && !HasDeviceType<float *>::value &&
                  !HasDeviceType<long double>::value,
              "programs detect which types have a device type");

// A program's own way to print one of Poplar's enumerations comes first.
namespace poplar {
inline ostream &operator<<(ostream &out, SerializationFormat)
{
    return out << SyncType::INTERNAL;
}
} // namespace poplar

#include <poplar/CSRFunctions.hpp>
#include <poputil/DebugInfo.hpp>
#include <pvti/pvti.hpp>

void libraries(Graph &graph, Sequence &steps, const Tensor &t, const DebugContext &context)
{
    static pvti::TraceChannel channel = {"name"};
    pvti::Tracepoint scoped(&channel, "name");
    const pvti::Metadata details = pvti::createJsonMetadata("{}");
    pvti::Tracepoint detailed(&channel, "name", 4, &details);
    cout << SerializationFormat::JSON;
    setFloatingPointBehaviour(graph, steps, {});
    setFloatingPointBehaviour(graph, steps, getAndModifyFloatingPointBehaviour(graph, steps, {}, {}));
    pvti::Graph("title", "unit").addSeries("name").add(1);
    poputil::PoplibsOpDebugInfo info(context, DI_ARGS(t, steps));
    info.setValue("t", poputil::toProfileValue(t));
    info.setValue("shape", poputil::toProfileValue(t.shape()));
    info.setValue("steps", poputil::toProfileValue(steps));
    setFloatingPointBehaviour(graph, steps, {true, true, true, false, true}, {info, "name"});
    DebugContext("name", SourceLocation::Current());
}
