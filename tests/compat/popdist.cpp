// usage: cluster_popdist REPLICAS
// A program for any number of instances, which cluster/launch.sh runs. Each feeds its own replicas.
#include <gcl/Collectives.hpp>
#include <popdist/collectives.hpp>
#include <popdist/popdist_poplar.hpp>

#include <future>
#include <iostream>

#define CHECK(condition) check(condition, #condition)

namespace {

using namespace poplar;

void check(bool holds, const char *condition)
{
    if (!holds)
        throw std::runtime_error(condition);
}

// Replica r is given 10 (r + 1), and gets back the sum of all and its own index.
void trainReplicas(unsigned replicas)
{
    const unsigned first = popdist::getReplicaIndexOffset(), own = popdist::getNumLocalReplicas();
    Graph graph = popdist::createGraph(TargetType::IPU, 1);
    CHECK(graph.getReplicationFactor() == replicas);
    const Tensor given = graph.addVariable(UNSIGNED_INT, {1}), index = graph.addReplicationIndexConstant();
    graph.setTileMapping(given, 0);
    graph.setTileMapping(index, 0);
    program::Sequence steps{program::Copy(graph.addHostToDeviceFIFO("in", UNSIGNED_INT, 1), given)};
    const Tensor sum = gcl::allReduceCrossReplica(graph, given, gcl::CollectiveOperator::ADD, steps);
    graph.createHostRead("out", concat(sum, index.reshape({1})));

    OptionFlags options;
    popdist::setEngineOptions(options);
    Engine engine(graph, steps, options);
    engine.load(popdist::getDevice(TargetType::IPU, 1));
    std::vector<unsigned> in(own), out(2 * in.size());
    for (unsigned r = 0; r < own; r++)
        in[r] = 10 * (first + r + 1);
    engine.connectStream("in", in.data(), in.data() + own);
    popdist::run(engine);
    engine.readTensor("out", out.data(), out.data() + out.size());
    for (std::size_t r = 0; r < own; r++)
        CHECK(out[2 * r] == 5 * replicas * (replicas + 1) && out[2 * r + 1] == first + r);
}

void shareHostData()
{
    const unsigned count = popdist::getNumInstances(), index = popdist::getInstanceIndex();
    float total = static_cast<float>(index) + 0.5F;
    popdist::collectives::allReduceSum(&total, 1, FLOAT);
    CHECK(total == static_cast<float>(count * count) / 2);

    std::vector<unsigned> all(count);
    all[index] = index * index;
    popdist::collectives::allGather(nullptr, all.data(), 1, UNSIGNED_INT, popdist::defaultCommunicatorId(),
                                    true);
    for (unsigned other = 0; other < count; other++)
        CHECK(all[other] == other * other);

    // Threads match by name, though each instance starts them in another order.
    std::vector<std::future<void>> threads;
    for (unsigned t = 0; t < 6; t++)
        threads.push_back(std::async(std::launch::async, [=] {
            const unsigned name = (t + 2 * index) % 6, root = name % count;
            std::vector<unsigned> data(50000, 100 * index + name);
            popdist::collectives::broadcast(data.data(), data.size(), UNSIGNED_INT, static_cast<int>(root),
                                            std::to_string(name));
            CHECK(data.back() == 100 * root + name);
        }));
    for (auto &thread : threads)
        thread.get();

    bool isRefused = false;
    try {
        popdist::collectives::broadcast(&total, 1, FLOAT, static_cast<int>(count));
    } catch (const popdist::popdist_error &) {
        isRefused = true;
    }
    CHECK(isRefused);
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): that is how a check fails
int main(int argc, char **argv)
{
    CHECK(argc == 2);
    popdist::init();
    trainReplicas(static_cast<unsigned>(std::stoul(argv[1])));
    shareHostData();
    popdist::synchronize();
    std::cout << "instance " << popdist::getInstanceIndex() << " has " << popdist::getNumLocalReplicas()
              << std::endl;
}
