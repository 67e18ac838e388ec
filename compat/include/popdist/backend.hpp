// The instances are joined before `main` and stay so until it ends, so there is no back end to manage.
#ifndef ABELE_POPDIST_BACKEND_HPP
#define ABELE_POPDIST_BACKEND_HPP

#include <popdist/context.hpp>
#include <poplar/Engine.hpp>

namespace popdist {

// The one communicator, which holds all instances.
inline unsigned defaultCommunicatorId()
{
    return 0;
}

inline void init() {}
inline void registerDefaultBackend() {}
inline void initializeBackend() {}
inline void finalizeBackend() {}

inline bool isBackendRegistered()
{
    return true;
}

inline bool isBackendInitialized()
{
    return true;
}

inline void synchronize()
{
    abele::compat::checkInstances(abele_instances_wait(""));
}

// An engine that spans instances makes them meet by itself.
inline void run(poplar::Engine &engine, unsigned program = 0, const std::string &debugName = "")
{
    engine.run(program, debugName);
}

} // namespace popdist

#endif
