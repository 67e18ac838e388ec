#include "measure.h"

#include "command_line.h"

#include <stdlib.h>

static size_t bytes_of(const abele_tensor *tensor)
{
    return abele_tensor_count(tensor) * abele_type_size(abele_tensor_type(tensor));
}

/* An odd multiplier makes every word different, and none is zero, which is what an unwritten one holds. */
static uint32_t word_number(size_t i)
{
    return (uint32_t)(i + 1) * 0x9E3779B1U;
}

static bool run_and_check(const probe *request, abele_executable *executable, size_t sent_bytes,
                          measurement *result)
{
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 1, .options = &(abele_option){"abele.mode", "model"}};
    abele_engine *engine = abele_engine_create(abele_executable_retain(executable), &settings);
    uint32_t *sent = allocate(sent_bytes, 1), *received = allocate(result->bytes, 1);
    for (size_t i = 0; sent && i < sent_bytes / sizeof *sent; i++)
        sent[i] = word_number(i);
    const bool has_run = sent && received && abele_engine_write(engine, "sent", sent, sent_bytes) &&
                         abele_engine_run(engine, 0) &&
                         abele_engine_read(engine, "received", received, result->bytes);

    const size_t row = result->size * abele_type_size(request->pattern->type) / sizeof *sent;
    for (size_t i = 0; has_run && i < result->bytes / sizeof *received; i++)
        result->wrong_words +=
            received[i] != sent[request->pattern->origin(request->parameters, i / row) * row + i % row];
    free(sent);
    free(received);
    abele_engine_destroy(engine);
    return has_run;
}

static bool read_schedule(const abele_executable *executable, size_t tile, measurement *result)
{
    char *text = abele_executable_inspect(executable, ABELE_INSPECT_JSON, tile, &result->fits);
    if (!text)
        return false;
    json_error_t error;
    json_t *plan = json_loads(text, 0, &error), *stages, *stage;
    abele_free(text);
    if (!plan || json_unpack_ex(plan, &error, 0, "{s[{sI}]so}", "programs", "cycles", &result->cycles,
                                "stages", &stages)) {
        abele_error_raise(ABELE_ERROR_RUNTIME, "cannot read the modelled schedule: %s", error.text);
        json_decref(plan);
        return false;
    }
    result->phases = json_array();
    for (size_t s = 0; (stage = json_array_get(stages, s)); s++)
        json_array_extend(result->phases, json_object_get(stage, "phases"));
    json_decref(plan);
    return true;
}

bool measure(const probe *request, progress *meter, size_t done, measurement *result)
{
    abele_graph *graph = abele_graph_create(request->target);
    traffic made = request->pattern->build(graph, request->parameters);
    abele_graph_add_host_write(graph, "sent", made.sent);
    abele_graph_add_host_read(graph, "received", made.received);
    abele_executable *executable = abele_compile(graph, 1, &made.copies, NULL);

    *result = (measurement){.size = request->parameters[SIZE], .bytes = bytes_of(made.received)};
    progress_update(meter, done + 1);
    bool ok = executable && (!request->path || abele_executable_save(executable, request->path)) &&
              run_and_check(request, executable, bytes_of(made.sent), result);
    progress_update(meter, done + 2);
    ok = ok && read_schedule(executable, request->tile, result);
    abele_executable_release(executable);
    abele_graph_release(graph);
    return ok;
}
