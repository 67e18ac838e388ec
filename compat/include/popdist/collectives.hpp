// Collectives on host memory, among the instances.
#ifndef ABELE_POPDIST_COLLECTIVES_HPP
#define ABELE_POPDIST_COLLECTIVES_HPP

#include <popdist/backend.hpp>
#include <poplar/Type.hpp>

namespace abele {
namespace compat {

// What a collective's calls are matched by: a name, or the number of a communicator.
struct Channel {
    Channel(std::string text) : name(std::move(text)) {}
    Channel(const char *text) : name(text) {}
    Channel(unsigned communicator = 0) : name(communicator ? std::to_string(communicator) : "") {}

    std::string name;
};

} // namespace compat
} // namespace abele

namespace popdist {
namespace collectives {

inline void allGather(const void *data, void *destination, std::size_t count, const poplar::Type &type,
                      const abele::compat::Channel &channel = {}, bool inPlace = false)
{
    abele::compat::checkInstances(abele_instances_gather(channel.name.c_str(), inPlace ? nullptr : data,
                                                         destination,
                                                         count * abele_type_size(type.toAbele())));
}

inline void allReduceSum(void *data, std::size_t count, const poplar::Type &type,
                         const abele::compat::Channel &channel = {})
{
    abele::compat::checkInstances(abele_instances_sum(channel.name.c_str(), data, type.toAbele(), count));
}

inline void broadcast(void *data, std::size_t count, const poplar::Type &type, int root = 0,
                      const abele::compat::Channel &channel = {})
{
    abele::compat::checkInstances(abele_instances_broadcast(
        channel.name.c_str(), data, count * abele_type_size(type.toAbele()), static_cast<std::size_t>(root)));
}

namespace sequential {
using collectives::allGather;
using collectives::allReduceSum;
using collectives::broadcast;
} // namespace sequential

namespace parallel = sequential;

} // namespace collectives
} // namespace popdist

#endif
