/* The compiler's entrance, and the parts of a graph that pass into the executable as they are. */
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "compile/compiler.h"
#include "compile/float_mode.h"
#include "compile/sets.h"
#include "compile/steps.h"
#include "compile/variables.h"

static bool copy_options(ab_compiler *compiler, const abele_settings *settings)
{
    if (settings->struct_size != sizeof *settings)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the settings' struct_size is %zu; set it to sizeof(abele_settings)",
                       settings->struct_size);
    for (size_t o = 0; o < settings->option_count; o++) {
        if (!ab_given(settings->options) || !ab_given(settings->options[o].key) ||
            !ab_given(settings->options[o].value))
            return false;
        AB_PUSH(&compiler->executable->options,
                (abele_option){ab_arena_strdup(compiler->arena, settings->options[o].key),
                               ab_arena_strdup(compiler->arena, settings->options[o].value)});
    }
    return true;
}

static ab_host_handle lower_handle(ab_arena *arena, const ab_named_tensor *handle)
{
    const abele_tensor *tensor = handle->tensor;
    return (ab_host_handle){ab_arena_strdup(arena, handle->name), ab_tensor_lower(tensor, arena),
                            tensor->rank, AB_ARENA_COPY(arena, tensor->shape, tensor->rank)};
}

static void copy_host_interface(ab_compiler *compiler)
{
    const ab_contents *graph = compiler->graph;
    abele_executable *executable = compiler->executable;
    ab_arena *arena = compiler->arena;
    for (size_t h = 0; h < graph->host_reads.count; h++)
        AB_PUSH(&executable->host_reads, lower_handle(arena, &graph->host_reads.items[h]));
    for (size_t h = 0; h < graph->host_writes.count; h++)
        AB_PUSH(&executable->host_writes, lower_handle(arena, &graph->host_writes.items[h]));

    for (size_t s = 0; s < graph->streams.count; s++) {
        ab_stream stream = graph->streams.items[s]->description;
        stream.name = ab_arena_strdup(arena, stream.name);
        AB_PUSH(&executable->streams, stream);
    }
    for (size_t b = 0; b < graph->remote_buffers.count; b++) {
        ab_remote_buffer buffer = graph->remote_buffers.items[b]->description;
        buffer.name = ab_arena_strdup(arena, buffer.name);
        AB_PUSH(&executable->remote_buffers, buffer);
    }
    for (size_t f = 0; f < graph->host_functions.count; f++) {
        ab_host_function function = graph->host_functions.items[f]->description;
        function.name = ab_arena_strdup(arena, function.name);
        function.arguments =
            AB_ARENA_COPY(arena, function.arguments, function.input_count + function.output_count);
        AB_PUSH(&executable->host_functions, function);
    }
}

static abele_executable *compile(ab_contents *graph, size_t count, abele_program *const *programs,
                                 const abele_settings *settings)
{
    const uint64_t start = ab_nanoseconds();
    abele_executable *executable = ab_executable_create();
    executable->target = graph->target;
    executable->replica_count = graph->replica_count;
    ab_compiler compiler = {.graph = graph,
                            .executable = executable,
                            .arena = &executable->arena,
                            .set_steps = AB_NEW(size_t, graph->sets.count)};
    for (size_t s = 0; s < graph->sets.count; s++)
        compiler.set_steps[s] = AB_ABSENT;

    copy_host_interface(&compiler);
    const bool compiled = copy_options(&compiler, settings) && ab_compile_variables(&compiler) &&
                          ab_compile_programs(&compiler, count, programs, settings) &&
                          !ab_error_pending(); /* see tensor/pieces.h */
    if (compiled)
        ab_compile_vertex_types(&compiler);
    ab_table_free(&compiler.steps);
    ab_table_free(&compiler.types);
    free(compiler.set_steps);
    free(compiler.used_types.items);
    if (!compiled) {
        abele_executable_release(executable);
        return NULL;
    }
    ab_log(AB_LOG_INFO, "compiled %zu variables, %zu compute sets and %zu steps in %.3f s",
           executable->variables.count, executable->sets.count, executable->steps.count,
           (double)(ab_nanoseconds() - start) * 1e-9);
    return executable;
}

static abele_executable *compile_in_mode(abele_graph *graph, ab_mode_options options, size_t count,
                                         abele_program *const *programs, const abele_settings *settings)
{
    const ab_graph_extent before = ab_graph_measure(graph->contents);
    abele_program **rewritten = AB_NEW(abele_program *, count + 1);
    abele_executable *executable = ab_rewrite_for_float_mode(graph, options, count, programs, rewritten)
                                       ? compile(graph->contents, count, rewritten, settings)
                                       : NULL;
    for (size_t p = 0; p < count; p++)
        abele_program_release(rewritten[p]);
    free(rewritten);
    ab_graph_roll_back(graph->contents, before);
    return executable;
}

static abele_executable *compile_locked(abele_graph *graph, size_t count, abele_program *const *programs,
                                        const abele_settings *settings)
{
    ab_mode_options options;
    if (!ab_mode_options_read(&options, settings))
        return NULL;
    const bool uses_mode = ab_uses_float_mode(options, count, programs);
    (uses_mode ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&graph->contents->compiling);
    abele_executable *executable = uses_mode ? compile_in_mode(graph, options, count, programs, settings)
                                             : compile(graph->contents, count, programs, settings);
    pthread_rwlock_unlock(&graph->contents->compiling);
    return executable;
}

abele_executable *abele_compile(const abele_graph *graph, size_t count, abele_program *const *programs,
                                const abele_settings *settings)
{
    const abele_settings none = {.struct_size = sizeof none};
    for (size_t p = 0; programs && p < count; p++)
        ab_program_take(programs[p]);
    abele_executable *executable =
        !ab_error_pending() && ab_given(graph) && ab_graph_owns_programs("compile", graph, count, programs)
            ? compile_locked(graph->root, count, programs, settings ? settings : &none)
            : NULL;
    for (size_t p = 0; programs && p < count; p++)
        ab_program_drop(programs[p]);
    return executable;
}
