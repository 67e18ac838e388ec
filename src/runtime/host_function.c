#include "runtime/host_function.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

struct ab_callee {
    const ab_host_function *function;
    void **arguments; /* of the call in progress: the inputs, then the outputs */
    bool is_busy;     /* one of its callbacks may be running, so none may be replaced */
    size_t replica_count;
    abele_host_callback callbacks[];
};

ab_callee *ab_callee_create(const ab_host_function *function, size_t replica_count)
{
    ab_callee *callee = ab_alloc(1, sizeof *callee + replica_count * sizeof *callee->callbacks);
    callee->function = function;
    callee->arguments = AB_NEW(void *, function->input_count + function->output_count);
    callee->replica_count = replica_count;
    return callee;
}

static void replace(ab_callee *callee, size_t replica, abele_host_callback callback)
{
    const abele_host_callback old = callee->callbacks[replica];
    callee->callbacks[replica] = callback;
    if (old.destroy)
        old.destroy(old.context);
}

void ab_callee_destroy(ab_callee *callee)
{
    for (size_t replica = 0; replica < callee->replica_count; replica++)
        replace(callee, replica, (abele_host_callback){0});
    free(callee->arguments);
    free(callee);
}

/* "host function 'f'", with the replica if there are several. */
static ab_phrase callee_phrase(const ab_callee *callee, size_t replica)
{
    return callee->replica_count == 1
               ? ab_phrase_of("host function '%s'", callee->function->name)
               : ab_phrase_of("replica %zu of host function '%s'", replica, callee->function->name);
}

bool ab_callee_connect(ab_callee *callee, size_t replica, abele_host_callback callback)
{
    const char *name = callee->function->name;
    if (replica >= callee->replica_count)
        return ab_fail(ABELE_ERROR_INDEX, "host function '%s' has no replica %zu; there are %zu", name,
                       replica, callee->replica_count);
    if (!callback.call)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the callback for host function '%s' has no call function",
                       name);
    if (callee->is_busy)
        return ab_fail(
            ABELE_ERROR_RUNTIME,
            "host function '%s' cannot be connected from its own callback; wait until the run has ended",
            name);
    replace(callee, replica, callback);
    return true;
}

bool ab_callee_check_connected(const ab_callee *callee)
{
    for (size_t replica = 0; replica < callee->replica_count; replica++)
        if (!callee->callbacks[replica].call)
            return ab_fail(ABELE_ERROR_STREAM, "%s is not connected; connect it to a callback before the run",
                           callee_phrase(callee, replica).text);
    return true;
}

static size_t argument_bytes(const ab_view *view)
{
    return ab_round_up(ab_view_bytes(view), AB_CACHE_LINE);
}

size_t ab_callee_staging_bytes(const ab_step *step)
{
    size_t bytes = 0;
    for (size_t i = 0; i < step->view_count; i++)
        if (__builtin_add_overflow(bytes, argument_bytes(&step->views[i]), &bytes))
            return SIZE_MAX;
    return bytes;
}

bool ab_callee_call(ab_callee *callee, const ab_port *ports, size_t replica, char *staging)
{
    const size_t inputs = callee->function->input_count, outputs = callee->function->output_count;
    void **arguments = callee->arguments;
    for (size_t i = 0; i < inputs + outputs; i++) {
        arguments[i] = staging;
        if (i < inputs)
            ab_port_read(&ports[i], replica, staging);
        else
            memset(staging, 0, ab_view_bytes(ports[i].view));
        staging += argument_bytes(ports[i].view);
    }

    const abele_host_callback *callback = &callee->callbacks[replica];
    callee->is_busy = true;
    const bool ok = callback->call(callback->context, inputs, (const void *const *)arguments, outputs,
                                   arguments + inputs);
    callee->is_busy = false;
    if (!ok)
        return ab_fail(ABELE_ERROR_CALLBACK, "%s failed", callee_phrase(callee, replica).text);

    for (size_t i = inputs; i < inputs + outputs; i++)
        ab_port_write(&ports[i], replica, arguments[i]);
    return true;
}
