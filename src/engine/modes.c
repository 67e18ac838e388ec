/* The back ends. Nothing else in the engine names one. */
#include "engine/options.h"
#include "host/host.h"
#include "ipu/replay.h"

const ab_mode ab_modes[] = {
    {"fast", ab_host_create, NULL, NULL},
    {"model", ab_replay_create, ab_replay_plan, ab_replay_end_run},
    {NULL, NULL, NULL, NULL},
};
