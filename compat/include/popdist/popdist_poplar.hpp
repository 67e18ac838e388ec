// Graphs, devices and engine options for a program whose instances each feed their own replicas.
#ifndef ABELE_POPDIST_POPDIST_POPLAR_HPP
#define ABELE_POPDIST_POPDIST_POPLAR_HPP

#include <popdist/context.hpp>
#include <poplar/DeviceManager.hpp>
#include <poplar/Graph.hpp>

namespace popdist {

// Devices are virtual, so each instance gets one with the IPUs of the whole job. 0 IPUs is the launch's
// number.
inline unsigned getDeviceId(unsigned ipusPerReplica = 0)
{
    if (ipusPerReplica && !checkNumIpusPerReplica(ipusPerReplica))
        throw popdist_error("the program has " + std::to_string(ipusPerReplica) +
                            " IPUs in a replica, and the job " + std::to_string(getNumIpusPerReplica()) +
                            "; give abele launch --ipus-per-replica");
    const unsigned ipus = getNumTotalReplicas() * (ipusPerReplica ? ipusPerReplica : getNumIpusPerReplica());
    for (unsigned id = 0; abele_device_ipus(id) > 0; ++id)
        if (abele_device_ipus(id) == ipus)
            return id;
    throw popdist_error("no device has " + std::to_string(ipus) + " IPUs; each has a power of two, up to 64");
}

inline poplar::Device getDevice(poplar::TargetType /* type */, unsigned ipusPerReplica,
                                const poplar::OptionFlags &options = {})
{
    return poplar::DeviceManager().getDevice(getDeviceId(ipusPerReplica), options);
}

inline poplar::Graph createGraph(poplar::TargetType type, unsigned ipusPerReplica)
{
    return {getDevice(type, ipusPerReplica), poplar::replication_factor(getNumTotalReplicas())};
}

inline void setEngineOptions(poplar::OptionFlags &options)
{
    options.set("target.firstRuntimeReplica", std::to_string(getReplicaIndexOffset()));
    options.set("target.numberRuntimeReplica", std::to_string(getNumLocalReplicas()));
}

} // namespace popdist

#endif
