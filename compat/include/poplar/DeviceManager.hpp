// Offers virtual ipu2 devices: sixteen single IPUs, then eight pairs and so on, up to one of 64 IPUs.
#ifndef ABELE_POPLAR_DEVICE_MANAGER_HPP
#define ABELE_POPLAR_DEVICE_MANAGER_HPP

#include <poplar/Device.hpp>

#include <vector>

namespace poplar {

class DeviceManager {
public:
    static DeviceManager createDeviceManager() { return {}; }

    std::vector<Device> getDevices(const OptionFlags & = {}) const
    {
        std::vector<Device> devices;
        for (unsigned ipus = 1; ipus <= ABELE_MAX_IPUS; ipus *= 2) {
            const Target target = Target::createIPUTarget(ipus, "ipu2");
            for (unsigned first = 0; first < 16; first += ipus)
                devices.push_back(Device(target, static_cast<unsigned>(devices.size())));
        }
        return devices;
    }

    std::vector<Device> getDevices(TargetType type, unsigned ipus, const OptionFlags & = {}) const
    {
        std::vector<Device> devices;
        for (const Device &device : getDevices())
            if (type == TargetType::IPU && device.getTarget().getNumIPUs() == ipus)
                devices.push_back(device);
        return devices;
    }

    Device getDevice(unsigned id, const OptionFlags & = {}) const
    {
        if (id >= getNumDevices())
            throw index_error("there is no device " + std::to_string(id) + " among " +
                              std::to_string(getNumDevices()));
        return getDevices()[id];
    }

    std::size_t getNumDevices() const { return getDevices().size(); }
};

} // namespace poplar

#endif
