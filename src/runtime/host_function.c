#include "runtime/host_function.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

struct ab_host_caller {
    const ab_host_function *function;
    const ab_callback_setup *setup;
    void **arguments; /* of the call in progress: the inputs, then the outputs */
    bool is_busy;     /* one of its callbacks may be running, so none may be replaced */
    size_t replica_count;
    abele_host_callback callbacks[];
};

ab_host_caller *ab_host_caller_create(const ab_host_function *function, size_t replica_count,
                                      const ab_callback_setup *setup)
{
    ab_host_caller *caller = ab_alloc(1, sizeof *caller + replica_count * sizeof *caller->callbacks);
    caller->function = function;
    caller->setup = setup;
    caller->arguments = AB_NEW(void *, function->input_count + function->output_count);
    caller->replica_count = replica_count;
    return caller;
}

static void replace(ab_host_caller *caller, size_t replica, abele_host_callback callback)
{
    const abele_host_callback old = caller->callbacks[replica];
    caller->callbacks[replica] = callback;
    if (old.destroy)
        old.destroy(old.context);
}

void ab_host_caller_destroy(ab_host_caller *caller)
{
    for (size_t replica = 0; replica < caller->replica_count; replica++)
        replace(caller, replica, (abele_host_callback){0});
    free(caller->arguments);
    free(caller);
}

/* "host function 'f'", with the replica if there are several. */
static ab_phrase function_phrase(const ab_host_caller *caller, size_t replica)
{
    return caller->replica_count == 1
               ? ab_phrase_of("host function '%s'", caller->function->name)
               : ab_phrase_of("replica %zu of host function '%s'", replica, caller->function->name);
}

bool ab_host_caller_connect(ab_host_caller *caller, size_t replica, abele_host_callback callback)
{
    const char *name = caller->function->name;
    if (replica >= caller->replica_count)
        return ab_fail(ABELE_ERROR_INDEX, "host function '%s' has no replica %zu; there are %zu", name,
                       replica, caller->replica_count);
    if (!callback.call)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the callback for host function '%s' has no call function",
                       name);
    if (caller->is_busy)
        return ab_fail(ABELE_ERROR_RUNTIME,
                       "host function '%s' cannot be connected while its own callback runs; wait until the "
                       "run has ended",
                       name);
    replace(caller, replica, callback);
    return true;
}

bool ab_host_caller_check_connected(const ab_host_caller *caller)
{
    for (size_t replica = 0; replica < caller->replica_count; replica++)
        if (!caller->callbacks[replica].call)
            return ab_fail(ABELE_ERROR_STREAM, "%s is not connected; connect it to a callback before the run",
                           function_phrase(caller, replica).text);
    return true;
}

static size_t argument_bytes(const ab_view *view)
{
    return ab_round_up(ab_view_bytes(view), AB_CACHE_LINE);
}

size_t ab_host_caller_staging_bytes(const ab_step *step)
{
    size_t bytes = 0;
    for (size_t i = 0; i < step->view_count; i++)
        if (__builtin_add_overflow(bytes, argument_bytes(&step->views[i]), &bytes))
            return SIZE_MAX;
    return bytes;
}

bool ab_host_caller_call(ab_host_caller *caller, const ab_port *ports, size_t replica, char *staging)
{
    const size_t inputs = caller->function->input_count, outputs = caller->function->output_count;
    void **arguments = caller->arguments;
    for (size_t i = 0; i < inputs + outputs; i++) {
        arguments[i] = staging;
        if (i < inputs)
            ab_port_read(&ports[i], replica, staging);
        else
            memset(staging, 0, ab_view_bytes(ports[i].view));
        staging += argument_bytes(ports[i].view);
    }

    const abele_host_callback *callback = &caller->callbacks[replica];
    caller->is_busy = true;
    ab_engine_lock_pause_run(caller->setup->lock);
    const bool ok = callback->call(callback->context, inputs, (const void *const *)arguments, outputs,
                                   arguments + inputs);
    ab_engine_lock_resume_run(caller->setup->lock);
    caller->is_busy = false;
    if (!ok)
        return ab_fail(ABELE_ERROR_CALLBACK, "%s failed", function_phrase(caller, replica).text);

    for (size_t i = inputs; i < inputs + outputs; i++)
        ab_port_write(&ports[i], replica, arguments[i]);
    return true;
}
