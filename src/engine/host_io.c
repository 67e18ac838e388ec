/* The host's side of an engine's IO: copies between runs, and connections. */
#include "base/error.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "engine/engine.h"

#include <abele/binding.h>
#include <string.h>

/* ---- Copies between runs ---- */

/* The port of a host read or host write, if the user's buffer suits it. */
static const ab_port *find_port(const abele_engine *engine, ab_handle_kind kind, const char *name,
                                const void *data, size_t bytes)
{
    size_t index;
    if (!ab_handles_find(&engine->handles, kind, name, &index))
        return NULL;
    const ab_port *port = kind == AB_HANDLE_READ ? &engine->reads[index] : &engine->writes[index];
    const size_t replicas = engine->own->replica_count, needed = replicas * ab_view_bytes(port->view);
    if (bytes != ABELE_UNKNOWN_SIZE && bytes != needed)
        return ab_fail(ABELE_ERROR_STREAM,
                       "the tensor behind '%s' is %zu bytes (%zu x %s%s), but the buffer has %zu", name,
                       needed, port->view->count, abele_type_name(port->view->type),
                       replicas > 1 ? ab_phrase_of(" for each of %zu replicas", replicas).text : "", bytes);
    return data || needed == 0 ? port : ab_fail(ABELE_ERROR_ARGUMENT, "the buffer for '%s' is null", name);
}

ptrdiff_t abele_engine_bytes(const abele_engine *engine, const char *name, bool is_write)
{
    size_t index;
    if (!ab_given(engine) ||
        !ab_handles_find(&engine->handles, is_write ? AB_HANDLE_WRITE : AB_HANDLE_READ, name, &index))
        return -1;
    const ab_port *port = is_write ? &engine->writes[index] : &engine->reads[index];
    return (ptrdiff_t)(engine->own->replica_count * ab_view_bytes(port->view));
}

bool abele_engine_read(abele_engine *engine, const char *name, void *data, size_t bytes)
{
    const ab_port *port = ab_given(engine) ? find_port(engine, AB_HANDLE_READ, name, data, bytes) : NULL;
    if (!port)
        return false;
    ab_engine_enter(engine);
    for (size_t replica = 0; data && replica < engine->own->replica_count; replica++)
        ab_port_read(port, replica, (char *)data + replica * ab_view_bytes(port->view));
    /* A callback's faults are the run's. */
    return ab_engine_leave(engine, engine->lock.is_running || ab_engine_is_faultless(engine));
}

bool abele_engine_write(abele_engine *engine, const char *name, const void *data, size_t bytes)
{
    const ab_port *port = ab_given(engine) ? find_port(engine, AB_HANDLE_WRITE, name, data, bytes) : NULL;
    if (!port)
        return false;
    ab_engine_enter(engine);
    for (size_t replica = 0; data && replica < engine->own->replica_count; replica++)
        ab_port_write(port, replica, (const char *)data + replica * ab_view_bytes(port->view));
    return ab_engine_leave(engine, true);
}

static bool copy_row(abele_engine *engine, const char *buffer, size_t replica, size_t row, void *data,
                     size_t bytes, bool is_write)
{
    size_t index;
    if (!ab_handles_find(&engine->handles, AB_HANDLE_REMOTE_BUFFER, buffer, &index))
        return false;
    const ab_remote_memory *memory = &engine->io->remote_buffers[index];
    void *found = ab_remote_row(memory, replica, row, bytes);
    if (!found)
        return false;
    if (!data && memory->row_bytes > 0)
        return ab_fail(ABELE_ERROR_ARGUMENT, "the buffer for '%s' is null", buffer);
    ab_engine_enter(engine);
    if (data && engine->cluster)
        ab_cluster_copy_row(engine->cluster, index, replica, row, data, is_write);
    else if (data)
        memcpy(is_write ? found : data, is_write ? data : found, memory->row_bytes);
    if (is_write && engine->mode->define_row)
        engine->mode->define_row(engine->backend, index, replica, row);
    return ab_engine_leave(engine, true);
}

bool abele_engine_read_row(abele_engine *engine, const char *buffer, size_t replica, size_t row, void *data,
                           size_t bytes)
{
    return ab_given(engine) && copy_row(engine, buffer, replica, row, data, bytes, false);
}

bool abele_engine_write_row(abele_engine *engine, const char *buffer, size_t replica, size_t row,
                            const void *data, size_t bytes)
{
    return ab_given(engine) && copy_row(engine, buffer, replica, row, (void *)data, bytes, true);
}

/* ---- Connections ---- */

bool abele_engine_redirect_prints(abele_engine *engine,
                                  bool (*write)(void *context, const char *text, size_t size), void *context)
{
    if (!ab_given(engine))
        return false;
    ab_engine_enter(engine);
    engine->io->write_print = write;
    engine->io->print_context = context;
    return ab_engine_leave(engine, true);
}

bool abele_engine_connect_buffer(abele_engine *engine, const char *stream, void *data, size_t bytes)
{
    size_t index;
    if (!ab_given(engine) || !ab_handles_find(&engine->handles, AB_HANDLE_STREAM, stream, &index))
        return false;
    ab_engine_enter(engine);
    return ab_engine_leave(engine, ab_host_stream_connect_ring(engine->io->streams[index], data, bytes));
}

bool abele_engine_connect_callback(abele_engine *engine, const char *stream, size_t replica,
                                   abele_stream_callback callback)
{
    size_t index;
    if (ab_given(engine) && ab_handles_find(&engine->handles, AB_HANDLE_STREAM, stream, &index)) {
        ab_engine_enter(engine);
        if (ab_engine_leave(engine,
                            ab_host_stream_connect_callback(engine->io->streams[index], replica, callback)))
            return true;
    }
    if (callback.destroy)
        callback.destroy(callback.context);
    return false;
}

bool abele_engine_connect_function(abele_engine *engine, const char *function, size_t replica,
                                   abele_host_callback callback)
{
    size_t index;
    if (ab_given(engine) && ab_handles_find(&engine->handles, AB_HANDLE_FUNCTION, function, &index)) {
        ab_engine_enter(engine);
        if (ab_engine_leave(engine, ab_host_caller_connect(engine->io->functions[index], replica, callback)))
            return true;
    }
    if (callback.destroy)
        callback.destroy(callback.context);
    return false;
}
