/* The back ends. Nothing else in the engine names one. */
#include "engine/options.h"
#include "host/host.h"

const ab_mode ab_modes[] = {
    {"fast", ab_host_create},
    {NULL, NULL},
};
