// Where this process stands among those that `abele launch --all-ranks` started.
#ifndef ABELE_POPDIST_CONTEXT_HPP
#define ABELE_POPDIST_CONTEXT_HPP

#include <abele/instances.h>
#include <poplar/detail/check.hpp>

namespace popdist {

struct popdist_error : std::runtime_error {
    explicit popdist_error(const std::string &message) : std::runtime_error(message) {}
};

} // namespace popdist

namespace abele {
namespace compat {

inline void checkInstances(bool succeeded)
{
    abele_error error;
    if (!succeeded && abele_error_take(&error) != ABELE_OK)
        throw popdist::popdist_error(error.message);
}

inline abele_instance instance()
{
    abele_instance described = {};
    described.struct_size = sizeof described;
    checkInstances(abele_instance_describe(&described));
    return described;
}

} // namespace compat
} // namespace abele

namespace popdist {

#define ABELE_QUERY(name, member)                                                                            \
    inline unsigned name()                                                                                   \
    {                                                                                                        \
        return static_cast<unsigned>(abele::compat::instance().member);                                      \
    }
ABELE_QUERY(getNumInstances, count)
ABELE_QUERY(getInstanceIndex, index)
ABELE_QUERY(getLocalInstanceIndex, local_index)
ABELE_QUERY(getNumTotalReplicas, replicas)
ABELE_QUERY(getNumLocalReplicas, local_replicas)
ABELE_QUERY(getReplicaIndexOffset, first_replica)
ABELE_QUERY(getNumIpusPerReplica, ipus_per_replica)
#undef ABELE_QUERY

inline bool isPopdistEnvSet()
{
    return abele::compat::instance().is_launched;
}

inline bool isUniformReplicasPerInstance()
{
    return getNumTotalReplicas() % getNumInstances() == 0;
}

inline bool checkNumIpusPerReplica(unsigned expected)
{
    return !isPopdistEnvSet() || expected == getNumIpusPerReplica();
}

} // namespace popdist

#endif
