/* What a host needs to know to drive an executable that it did not build. */
#include "base/error.h"
#include "executable/executable.h"

#include <abele/host_io.h>

size_t abele_executable_program_count(const abele_executable *executable)
{
    return executable ? executable->programs.count : 0;
}

size_t abele_executable_replica_count(const abele_executable *executable)
{
    return executable ? executable->replica_count : 0;
}

static abele_endpoint of_handle(const ab_host_handle *handle, abele_endpoint_kind kind)
{
    return (abele_endpoint){handle->name,       kind,         handle->view.type,
                            handle->view.count, handle->rank, handle->shape};
}

static abele_endpoint of_stream(const ab_stream *stream)
{
    static const abele_endpoint_kind kinds[] = {[ABELE_STREAM_IN] = ABELE_ENDPOINT_STREAM_IN,
                                                [ABELE_STREAM_BROADCAST] = ABELE_ENDPOINT_STREAM_BROADCAST,
                                                [ABELE_STREAM_OUT] = ABELE_ENDPOINT_STREAM_OUT};
    return (abele_endpoint){stream->name,  kinds[stream->kind], stream->type, stream->count, 1,
                            &stream->count};
}

ptrdiff_t abele_executable_endpoints(const abele_executable *executable, abele_endpoint **endpoints)
{
    if (!ab_given(executable) || !ab_given(endpoints))
        return -1;
    AB_ARRAY(abele_endpoint) all = {0};
    for (size_t i = 0; i < executable->host_writes.count; i++)
        AB_PUSH(&all, of_handle(&executable->host_writes.items[i], ABELE_ENDPOINT_HOST_WRITE));
    for (size_t i = 0; i < executable->host_reads.count; i++)
        AB_PUSH(&all, of_handle(&executable->host_reads.items[i], ABELE_ENDPOINT_HOST_READ));
    for (size_t i = 0; i < executable->streams.count; i++)
        AB_PUSH(&all, of_stream(&executable->streams.items[i]));
    *endpoints = all.items;
    return (ptrdiff_t)all.count;
}

ptrdiff_t abele_executable_remote_buffers(const abele_executable *executable,
                                          abele_buffer_description **buffers)
{
    if (!ab_given(executable) || !ab_given(buffers))
        return -1;
    *buffers = AB_NEW(abele_buffer_description, executable->remote_buffers.count);
    for (size_t i = 0; i < executable->remote_buffers.count; i++) {
        const ab_remote_buffer *buffer = &executable->remote_buffers.items[i];
        (*buffers)[i] = (abele_buffer_description){buffer->name, buffer->type, buffer->count, buffer->rows};
    }
    return (ptrdiff_t)executable->remote_buffers.count;
}

ptrdiff_t abele_executable_host_functions(const abele_executable *executable,
                                          abele_function_description **functions)
{
    if (!ab_given(executable) || !ab_given(functions))
        return -1;
    *functions = AB_NEW(abele_function_description, executable->host_functions.count);
    for (size_t i = 0; i < executable->host_functions.count; i++) {
        const ab_host_function *function = &executable->host_functions.items[i];
        (*functions)[i] = (abele_function_description){function->name, function->input_count,
                                                       function->output_count, function->arguments};
    }
    return (ptrdiff_t)executable->host_functions.count;
}
