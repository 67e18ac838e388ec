/* The host's side of a host function: one callback for each replica. */
#ifndef AB_RUNTIME_HOST_FUNCTION_H
#define AB_RUNTIME_HOST_FUNCTION_H

#include "runtime/callback_setup.h"
#include "runtime/port.h"

#include <abele/engine.h>

typedef struct ab_host_caller ab_host_caller;

/* The function and the setup must outlive the result. */
ab_host_caller *ab_host_caller_create(const ab_host_function *function, size_t replica_count,
                                      const ab_callback_setup *setup);
void ab_host_caller_destroy(ab_host_caller *caller);

/* If connecting fails, the callback's context still belongs to the caller. */
bool ab_host_caller_connect(ab_host_caller *caller, size_t replica, abele_host_callback callback);

/* Fails with ABELE_ERROR_STREAM unless every replica is connected. One that is connected stays so. */
bool ab_host_caller_check_connected(const ab_host_caller *caller);

/* Runs an AB_STEP_CALL_HOST in one replica. What the callback leaves unwritten in an output is zero. */
size_t ab_host_caller_staging_bytes(const ab_step *step);
bool ab_host_caller_call(ab_host_caller *caller, const ab_port *ports, size_t replica, char *staging);

#endif
