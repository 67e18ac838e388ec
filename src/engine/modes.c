/* The back ends. Nothing else in the engine names one. */
#include "check/check.h"
#include "engine/options.h"
#include "host/host.h"
#include "ipu/replay.h"

const ab_mode ab_modes[] = {
    {.name = "fast", .create = ab_host_create},
    {.name = "model", .create = ab_replay_create, .plan_of = ab_replay_plan, .end_run = ab_replay_end_run},
    {.name = "check",
     .create = ab_check_create,
     .plan_of = ab_replay_plan,
     .end_run = ab_replay_end_run,
     .conclude = ab_check_conclude,
     .define_row = ab_check_define_row},
    {0},
};
