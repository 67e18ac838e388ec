// A few lines of test framework, because cmocka's longjmp would skip destructors.
#ifndef TESTS_COMPAT_HARNESS_HPP
#define TESTS_COMPAT_HARNESS_HPP

#include <poplar/Engine.hpp>
#include <poplar/IPUModel.hpp>
#include <poputil/TileMapping.hpp>

using namespace poplar;
using namespace poplar::program;

using Ints = std::vector<int>;
using Floats = std::vector<float>;
using Shape = std::vector<std::size_t>;
using Mapping = Graph::TileToTensorMapping;

bool addTest(const char *file, const char *name, void (*test)());
[[noreturn]] void failTest(const std::string &why, int line);

#define TEST(name)                                                                                           \
    static void name();                                                                                      \
    static const bool name##_added = addTest(__FILE__, #name, name);                                         \
    static void name()

#define CHECK(...) ((__VA_ARGS__) ? void() : failTest(#__VA_ARGS__, __LINE__))

// Checks that the statement throws exactly this class, with a message that holds `words`.
#define CHECK_THROWS(Exception, words, ...)                                                                  \
    checkThrows(                                                                                             \
        typeid(Exception), words, [&] { __VA_ARGS__; }, __LINE__)

void checkThrows(const std::type_info &expected, const std::string &words,
                 const std::function<void()> &action, int line);

// A graph on a small device, with the vertices of codelets.cpp on request.
struct Bench {
    explicit Bench(unsigned tilesPerIPU = 4, unsigned ipus = 1, unsigned replicas = 1);

    void addCodelets();

    // A mapped variable that starts with 0, 1, 2...
    Tensor counting(const Shape &shape, const std::string &name = "counting", Type type = INT);

    // A mapped variable of zeros.
    Tensor zeros(const Shape &shape, const std::string &name = "zeros", Type type = INT);

    // A mapped variable that starts with these.
    Tensor floats(const Shape &shape, const Floats &initial);

    Engine load(const abele::compat::Programs &programs);

    // What the tensor holds in each replica in turn, after the program has run on a new engine.
    template <class T = int> std::vector<T> valuesAfter(const Program &program, const Tensor &tensor)
    {
        const std::string handle = "read" + std::to_string(reads++);
        graph.createHostRead(handle, tensor);
        Engine engine = load(program);
        engine.run();
        std::vector<T> values(tensor.numElements() * graph.getReplicationFactor());
        engine.readTensor(handle, values);
        return values;
    }

    template <class T = int> std::vector<T> values(const Tensor &tensor)
    {
        return valuesAfter<T>({}, tensor);
    }

    // Whether the program leaves these in the tensor, give or take `tolerance`.
    bool leavesNear(const Program &program, const Tensor &tensor, const Floats &expected, float tolerance);

    Device device;
    Graph graph;
    unsigned reads = 0;
};

#endif
