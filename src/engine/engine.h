/* How calls on an engine keep out of each other's way. */
#ifndef AB_ENGINE_ENGINE_H
#define AB_ENGINE_ENGINE_H

#include "engine/state.h"

/* One of the first two, and then the third, bracket every call that touches what an engine can change. */
void ab_engine_enter(abele_engine *engine);

/* For what cannot be done in the middle of a run. Waiting for its end could be waiting for oneself. */
bool ab_engine_enter_idle(abele_engine *engine, const char *verb);

/* Returns `result`. The engine is freed if a callback has destroyed it. */
bool ab_engine_leave(abele_engine *engine, bool result);

/* Fails if check mode has found faults, and reports them. */
bool ab_engine_is_faultless(const abele_engine *engine);

#endif
