// Runs the tests of the file that is named on the command line, such as "tensor".
#include "harness.hpp"

namespace {

struct Test {
    std::string file, name;
    void (*run)();
};

std::vector<Test> &tests()
{
    static std::vector<Test> all;
    return all;
}

Device makeDevice(unsigned tilesPerIPU, unsigned ipus)
{
    IPUModel model;
    model.numIPUs = ipus;
    model.tilesPerIPU = tilesPerIPU;
    return model.createDevice();
}

} // namespace

bool addTest(const char *file, const char *name, void (*test)())
{
    tests().push_back({file, name, test});
    return true;
}

void failTest(const std::string &why, int line)
{
    throw std::logic_error("line " + std::to_string(line) + ": " + why);
}

void checkThrows(const std::type_info &expected, const std::string &words,
                 const std::function<void()> &action, int line)
{
    try {
        action();
    } catch (const std::exception &error) {
        if (typeid(error) != expected || !std::strstr(error.what(), words.c_str()))
            failTest(std::string("expected ") + expected.name() + " with '" + words + "', but got " +
                         typeid(error).name() + ": " + error.what(),
                     line);
        return;
    }
    failTest("nothing was thrown", line);
}

Bench::Bench(unsigned tilesPerIPU, unsigned ipus, unsigned replicas)
    : device(makeDevice(tilesPerIPU, ipus)), graph(device, replication_factor(replicas))
{
}

void Bench::addCodelets()
{
    graph.addCodelets(TESTS_DIR "/codelets.cpp");
}

Tensor Bench::zeros(const Shape &shape, const std::string &name, Type type)
{
    Tensor tensor = graph.addVariable(type, shape, name);
    poputil::mapTensorLinearly(graph, tensor, 1, 1);
    return tensor;
}

Tensor Bench::floats(const Shape &shape, const Floats &initial)
{
    Tensor tensor = zeros(shape, "floats", FLOAT);
    graph.setInitialValue(tensor, ArrayRef<float>(initial));
    return tensor;
}

bool Bench::leavesNear(const Program &program, const Tensor &tensor, const Floats &expected, float tolerance)
{
    const Floats found = valuesAfter<float>(program, tensor);
    return std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                      [&](float a, float b) { return std::fabs(a - b) < tolerance; });
}

Tensor Bench::counting(const Shape &shape, const std::string &name, Type type)
{
    Tensor tensor = zeros(shape, name, type);
    Ints numbers(tensor.numElements());
    std::iota(numbers.begin(), numbers.end(), 0);
    graph.setInitialValue(tensor, numbers);
    return tensor;
}

Engine Bench::load(const abele::compat::Programs &programs)
{
    Engine engine(graph, programs);
    engine.load(device);
    return engine;
}

int main(int argc, char **argv)
{
    int ran = 0, failed = 0;
    for (const Test &test : tests()) {
        if (argc > 1 && test.file.find('/' + std::string(argv[1]) + "_test.cpp") == std::string::npos)
            continue;
        ran++;
        try {
            test.run();
            CHECK(abele_error_report() == 0); // every error record must have become an exception
        } catch (const std::exception &error) {
            std::cerr << "FAIL " << test.name << ": " << error.what() << '\n';
            failed++;
        }
    }
    std::cout << ran - failed << " of " << ran << " passed\n";
    return ran == 0 || failed > 0;
}
