/* Engines: an executable with its data, ready to run.
 *
 * Any thread may use an engine, and calls take turns. Callbacks run on the thread that called
 * abele_engine_run, except for prefetches when the options ask for callback threads. One that returns false
 * ends the run, with ABELE_ERROR_CALLBACK unless it has raised an error itself. The engine owns the `context`
 * of a callback, even when connecting fails, and gives it to `destroy`, if there is one, once it is no longer
 * needed. */
#ifndef ABELE_ENGINE_H
#define ABELE_ENGINE_H

#include <abele/executable.h>

ABELE_BEGIN_DECLARATIONS

/* Plans and loads `executable`, whose reference it takes over. `settings` may be NULL. */
ABELE_API ABELE_MUST_USE abele_engine *abele_engine_create(abele_executable *executable,
                                                           const abele_settings *settings);

/* NULL is ignored. */
ABELE_API void abele_engine_destroy(abele_engine *engine);

/* The engine's executable. No reference is added. */
ABELE_API abele_executable *abele_engine_executable(const abele_engine *engine);

/* Puts all variables, vertex state, codelet globals and remote buffers back as they were when the engine was
 * created. Connections stay. */
ABELE_API bool abele_engine_reset(abele_engine *engine);

/* Runs one of the compiled programs to its end. Data lasts from one run to the next. Every stream and host
 * function that the program reaches must be connected. */
ABELE_API bool abele_engine_run(abele_engine *engine, size_t program);

/* Makes the run that is under way, if any, fail soon with ABELE_ERROR_RUNTIME. It may be called from any
 * thread or signal handler, and does not wait. Vertices and callbacks that have begun are finished; in a job
 * of several ranks, so is a Repeat of pure work. Whatever the program writes is left with unspecified values,
 * and the engine stays usable. */
ABELE_API void abele_engine_interrupt(abele_engine *engine);

/* For a `bytes` argument: the buffer is as large as it has to be, and is not checked. */
#define ABELE_UNKNOWN_SIZE SIZE_MAX

/* Copies the tensor behind a host read or host write, for one replica after another. `bytes` must be the size
 * of all that. */
ABELE_API bool abele_engine_read(abele_engine *engine, const char *name, void *data, size_t bytes);
ABELE_API bool abele_engine_write(abele_engine *engine, const char *name, const void *data, size_t bytes);

/* That size, for the host write of this name if `is_write` is set, and else for the host read. */
ABELE_API ptrdiff_t abele_engine_bytes(const abele_engine *engine, const char *name, bool is_write);

/* Connects a stream to memory laid out as [transfer][replica][element]; a broadcast stream has no replica
 * dimension. Each transfer takes the next entry, wrapping at the end, and only connecting again goes back to
 * the first. ABELE_UNKNOWN_SIZE is one entry. The memory must outlive the runs. */
ABELE_API bool abele_engine_connect_buffer(abele_engine *engine, const char *stream, void *data,
                                           size_t bytes);

typedef enum abele_prefetch_result {
    ABELE_PREFETCH_FAILED, /* ends the run */
    ABELE_PREFETCH_DONE,
    ABELE_PREFETCH_NOT_READY
} abele_prefetch_result;

typedef struct abele_stream_callback {
    /* Fills `data` with one transfer of a stream in, or takes one transfer of a stream out from it. */
    bool (*fetch)(void *context, void *data);

    /* For streams in; may be NULL. Offered the next transfer early, possibly when none will follow. If it is
     * done, `fetch` is skipped for that transfer. */
    abele_prefetch_result (*prefetch)(void *context, void *data);

    bool (*complete)(void *context);   /* after each transfer; may be NULL */
    bool (*invalidate)(void *context); /* when prefetched data is thrown away; may be NULL */
    void (*destroy)(void *context);
    void *context;
} abele_stream_callback;

/* Connects one replica's end of a stream to a callback. A broadcast stream has only replica 0. */
ABELE_API bool abele_engine_connect_callback(abele_engine *engine, const char *stream, size_t replica,
                                             abele_stream_callback callback);

typedef struct abele_host_callback {
    /* Each pointer is to the elements that the host function declared. */
    bool (*call)(void *context, size_t input_count, const void *const *inputs, size_t output_count,
                 void *const *outputs);
    void (*destroy)(void *context);
    void *context;
} abele_host_callback;

/* Connects one replica's calls of a host function. */
ABELE_API bool abele_engine_connect_function(abele_engine *engine, const char *function, size_t replica,
                                             abele_host_callback callback);

/* Copies one row of one replica's remote buffer. `bytes` must be the size of a row. */
ABELE_API bool abele_engine_read_row(abele_engine *engine, const char *buffer, size_t replica, size_t row,
                                     void *data, size_t bytes);
ABELE_API bool abele_engine_write_row(abele_engine *engine, const char *buffer, size_t replica, size_t row,
                                      const void *data, size_t bytes);

/* Describes the target, the graph, its memory and the runs so far, as text to be freed with abele_free. */
ABELE_API ABELE_MUST_USE char *abele_engine_summary(const abele_engine *engine);

ABELE_END_DECLARATIONS

#endif
