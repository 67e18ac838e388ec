// A virtual device: a target and a number. Any number of engines and processes can use one at once.
#ifndef ABELE_POPLAR_DEVICE_HPP
#define ABELE_POPLAR_DEVICE_HPP

#include <abele/poplar.h>
#include <poplar/Target.hpp>

#include <vector>

namespace poplar {

class Device {
public:
    Device() = default;

    static Device createCPUDevice(unsigned ipus = 1) { return {Target::createCPUTarget(false, ipus), 0}; }
    static Device createSimulatorDevice(const Target &target, const OptionFlags &options = {})
    {
        abele::compat::checkDeviceOptions("createSimulatorDevice", options);
        return {target, 0};
    }

    Device createVirtualDevice(unsigned tilesPerIPU) const
    {
        if (tilesPerIPU > target_.getTilesPerIPU())
            throw invalid_machine_model("a virtual device cannot have " + std::to_string(tilesPerIPU) +
                                        " tiles per IPU when the device has " +
                                        std::to_string(target_.getTilesPerIPU()));
        return {target_.createVirtualTarget(target_.getNumIPUs(), tilesPerIPU), id_};
    }

    // Fails only for a default-constructed device.
    bool attach() const { return target_ != Target(); }
    void detach() const {}

    unsigned getId() const { return id_; }
    const Target &getTarget() const { return target_; }
    bool supportsRemoteBuffers() const { return true; }

    // The numbers of its IPUs.
    std::vector<unsigned> getDriverIDs() const
    {
        std::vector<unsigned> ids(target_.getNumIPUs());
        std::size_t first = 0;
        if (abele_device_ipus(id_) == ids.size())
            abele::compat::checkCount(abele_device_parts(id_, 1, &first));
        std::iota(ids.begin(), ids.end(), static_cast<unsigned>(first));
        return ids;
    }

    // Abele's version, since it stands where the driver would.
    void getDriverVersion(unsigned &major, unsigned &minor, unsigned &point) const
    {
        char dot;
        std::istringstream(abele_version()) >> major >> dot >> minor >> dot >> point;
    }

private:
    friend class DeviceManager;
    friend struct IPUModel;

    Device(Target target, unsigned id) : target_(std::move(target)), id_(id) {}

    Target target_;
    unsigned id_ = 0;
};

} // namespace poplar

#endif
