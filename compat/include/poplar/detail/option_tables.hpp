// The options of streams, devices and summaries. Only showExecutionSteps changes what Abele does.
#ifndef ABELE_POPLAR_DETAIL_OPTION_TABLES_HPP
#define ABELE_POPLAR_DETAIL_OPTION_TABLES_HPP

#include <poplar/detail/options.hpp>

namespace abele {
namespace compat {

inline void checkStreamOptions(const char *call, const poplar::OptionFlags &flags)
{
    checkOptions(call, flags,
                 {option::integer("bufferingDepth", 0), option::integer("splitLimit", 0),
                  option::ignored("addressSpace")});
}

// The full list of these keys is not published, so an unknown one is only warned about.
inline void checkDeviceOptions(const char *call, const poplar::OptionFlags &flags)
{
    try {
        checkOptions(call, flags,
                     {option::ignored("ipuLinkConfiguration"), option::ignored("ipuLinkTopology"),
                      option::ignored("ipuLinkDomainSize"), option::ignored("instanceSize"),
                      option::ignored("syncConfiguration"), option::ignored("gatewayMode"),
                      option::ignored("gatewayMultiReadServiceTable"), option::ignored("*.*")});
    } catch (const poplar::invalid_option &error) {
        abele_warn_once("%s", error.what());
    }
}

inline Options summaryOptions(const char *call, const poplar::OptionFlags &flags)
{
    return Options(call, flags,
                   {option::boolean("showExecutionSteps"), option::boolean("showOptimizations"),
                    option::boolean("showPerIpuMemoryUsage"), option::boolean("showVarStorage"),
                    option::ignored("colours"), option::ignored("doLayerWise*")});
}

} // namespace compat
} // namespace abele

#endif
