// Offers the virtual ipu2 devices that abele_device_ipus lists.
#ifndef ABELE_POPLAR_DEVICE_MANAGER_HPP
#define ABELE_POPLAR_DEVICE_MANAGER_HPP

#include <poplar/Device.hpp>

#include <vector>

namespace poplar {

class DeviceManager {
public:
    static DeviceManager createDeviceManager() { return {}; }

    std::vector<Device> getDevices(const OptionFlags &options = {}) const
    {
        abele::compat::checkDeviceOptions("getDevices", options);
        std::vector<Device> devices;
        for (unsigned id = 0; abele_device_ipus(id) > 0; ++id)
            devices.push_back(
                Device(Target::createIPUTarget(static_cast<unsigned>(abele_device_ipus(id)), "ipu2"), id));
        return devices;
    }

    std::vector<Device> getDevices(TargetType type, unsigned ipus, const OptionFlags &options = {}) const
    {
        std::vector<Device> devices;
        for (const Device &device : getDevices(options))
            if (type == TargetType::IPU && device.getTarget().getNumIPUs() == ipus)
                devices.push_back(device);
        return devices;
    }

    Device getDevice(unsigned id, const OptionFlags &options = {}) const
    {
        if (id >= getNumDevices())
            throw index_error("there is no device " + std::to_string(id) + " among " +
                              std::to_string(getNumDevices()));
        return getDevices(options)[id];
    }

    std::vector<unsigned> getChildDeviceIds(unsigned parent, unsigned ipusPerChild = 1) const
    {
        std::size_t first = 0;
        std::vector<unsigned> ids(
            abele::compat::checkCount(abele_device_parts(parent, ipusPerChild, &first)));
        std::iota(ids.begin(), ids.end(), static_cast<unsigned>(first));
        return ids;
    }

    std::size_t getNumDevices() const { return getDevices().size(); }
};

} // namespace poplar

#endif
