/* Executables: compiled graphs. One is immutable, needs no graph, and can be saved and run elsewhere. */
#ifndef ABELE_EXECUTABLE_H
#define ABELE_EXECUTABLE_H

#include <abele/type.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_option {
    const char *key, *value;
} abele_option;

/* Optional settings for abele_compile and abele_engine_create. */
typedef struct abele_settings {
    size_t struct_size; /* sizeof(abele_settings) */

    /* Engine options, which are copied. Those given when compiling stay with the executable; the engine's own
     * override them, and the environment overrides both. */
    size_t option_count;
    const abele_option *options;

    /* Told how far compilation has come, last with done == total. Returns false to stop it. May be NULL. */
    bool (*progress)(void *context, size_t done, size_t total);
    void *context;
} abele_settings;

/* Checks the graph and compiles `count` programs, whose references it takes over. `settings` may be NULL.
 * The graph is not changed, and can be extended and compiled again. */
ABELE_API ABELE_MUST_USE abele_executable *abele_compile(const abele_graph *graph, size_t count,
                                                         abele_program *const *programs,
                                                         const abele_settings *settings);

/* Executables are reference-counted. Retain returns its argument; both ignore NULL. */
ABELE_API abele_executable *abele_executable_retain(abele_executable *executable);
ABELE_API void abele_executable_release(abele_executable *executable);

/* The whole target, with the IPUs of all replicas. */
ABELE_API const abele_target *abele_executable_target(const abele_executable *executable);

ABELE_API size_t abele_executable_program_count(const abele_executable *executable);
ABELE_API size_t abele_executable_replica_count(const abele_executable *executable);

typedef enum abele_endpoint_kind {
    ABELE_ENDPOINT_HOST_WRITE,
    ABELE_ENDPOINT_HOST_READ,
    ABELE_ENDPOINT_STREAM_IN,
    ABELE_ENDPOINT_STREAM_BROADCAST,
    ABELE_ENDPOINT_STREAM_OUT
} abele_endpoint_kind;

/* A named input or output. The pointers live as long as the executable. */
typedef struct abele_endpoint {
    const char *name;
    abele_endpoint_kind kind;
    abele_type type;
    size_t count; /* for one replica: of the tensor, or of one transfer */
    size_t rank;  /* 1 for a stream */
    const size_t *shape;
} abele_endpoint;

/* Lists the host writes, host reads and streams, and returns how many there are. Free `*endpoints` with
 * abele_free. */
ABELE_API ptrdiff_t abele_executable_endpoints(const abele_executable *executable,
                                               abele_endpoint **endpoints);

/* Writes the executable, with its codelets, to a file. The file is replaced whole or not at all. */
ABELE_API bool abele_executable_save(const abele_executable *executable, const char *path);

/* Reads a saved executable. None of its code runs until an engine is made of it. */
ABELE_API ABELE_MUST_USE abele_executable *abele_executable_load(const char *path);

/* The contents of that file, as `*size` bytes to be freed with abele_free. */
ABELE_API ABELE_MUST_USE void *abele_executable_encode(const abele_executable *executable, size_t *size);

/* The reverse. If `used` is not NULL other data may follow, and it receives the executable's length. */
ABELE_API ABELE_MUST_USE abele_executable *abele_executable_decode(const void *bytes, size_t size,
                                                                   size_t *used);

ABELE_END_DECLARATIONS

#endif
