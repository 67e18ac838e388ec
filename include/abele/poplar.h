/* What only the bindings of Poplar's own library need, on behalf of frameworks. abele.h leaves it out. */
#ifndef ABELE_POPLAR_H
#define ABELE_POPLAR_H

#include <abele/executable.h>
#include <abele/graph.h>
#include <abele/profile.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* ---- The debug file ----
 * A JSON object. Its "contexts" say where each part of a graph came from, in the order in which they ended.
 * Their names, files and functions are places in its "stringTable". A process has at most one open. */

/* Closes any that is open, and begins one at `path`. It is written when it is closed, or at exit. */
ABELE_API bool abele_debug_open(const char *path);
ABELE_API bool abele_debug_close(void);

typedef struct abele_debug_origin {
    size_t struct_size;
    uint64_t id, parent; /* a parent of 0 is none */
    const char *name, *layer;
    const char *function, *file;
    unsigned line; /* 0 if the place in the source is not known */
} abele_debug_origin;

typedef struct abele_debug_context abele_debug_context;

/* A number for a context: 1 at first, and then each time the next. */
ABELE_API uint64_t abele_debug_next_id(void);

/* Returns NULL, with no error, if no file is open. */
ABELE_API abele_debug_context *abele_debug_begin(const abele_debug_origin *origin);

/* Gives the context a member, from JSON text. */
ABELE_API bool abele_debug_set(abele_debug_context *context, const char *key, const char *json);

/* Adds the context to the file, if one is still open, and frees it. Accepts NULL. */
ABELE_API void abele_debug_end(abele_debug_context *context);

/* ---- Programs and profiles ---- */

/* Runs `then` unless the one element of `scalar`, which may be floating, is zero. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_if_nonzero(const abele_tensor *scalar, abele_program *then);

/* If the executable's options ask for a profile, writes that of abele_executable_profile in their folder, as
 * NAME/profile.pop. Frameworks look for it there as soon as they have compiled. */
ABELE_API bool abele_executable_report(const abele_executable *executable, const char *name);

/* The bytes that one category of memory takes on a tile. The first index says where: in memory that is not
 * interleaved, in memory that is, or past the end. The second is 1 for what is always live. */
ABELE_API bool abele_profile_tile_memory(const abele_profile *profile, size_t tile, const char *category,
                                         uint64_t bytes[3][2]);

/* ---- Devices ---- */

/* The devices (see abele_device_ipus) of `ipus` IPUs that make up `device` have consecutive numbers. Sets
 * `*first` and returns how many there are. */
ABELE_API ptrdiff_t abele_device_parts(size_t device, size_t ipus, size_t *first);

/* ---- Saved tensors ---- */

/* The `*size` bytes of a blob (see abele/popef.h) with each tensor's type, shape and tiles, but neither its
 * values nor its order in memory. Free them with abele_free. */
ABELE_API ABELE_MUST_USE void *abele_tensors_encode(const abele_graph *graph, size_t count,
                                                    const abele_tensor *const *tensors, size_t *size);

/* Adds a variable like each of those, and returns how many there are. Free `*tensors` with abele_free. */
ABELE_API ptrdiff_t abele_tensors_decode(abele_graph *graph, const void *data, size_t size,
                                         const abele_tensor ***tensors);

/* ---- FP8 ---- */

/* The metadata of all the elements. It fails if they have none, or if theirs could differ in a run. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_one_metadata(const abele_tensor *tensor);

/* Lets the next two calls reach the metadata, if any, of the tensor behind a host read or write. Constants
 * cannot be written. A write reaches every part in every replica, and a read fails if they differ. */
ABELE_API bool abele_graph_add_host_metadata(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                             bool is_write);
ABELE_API bool abele_engine_write_metadata(abele_engine *engine, const char *name, uint8_t metadata);
ABELE_API bool abele_engine_read_metadata(abele_engine *engine, const char *name, uint8_t *metadata);

/* A constant of ABELE_QUARTER with this metadata. Values of another type are encoded by the metadata, which
 * must then be a constant too, unless they are all zero. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_graph_add_quarter_constant(abele_graph *graph, const char *name, const abele_tensor *metadata,
                                 size_t rank, const size_t *shape, abele_values values);

/* A new scalar of metadata on tile 0, with the format of `format` and the low six bits of `scale`, which is
 * one integer. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_quarter_metadata(abele_graph *graph, const char *name,
                                                                       uint8_t format,
                                                                       const abele_tensor *scale,
                                                                       abele_program **steps);

/* Keeps the format of `*metadata`, and sets its scale to the one from -31 to 31 with which the finite values
 * suffer the least squared error. Of equals it takes the nearest to 0. */
ABELE_API bool abele_quarter_choose_scale(uint8_t *metadata, abele_type type, const void *values,
                                          size_t count);

ABELE_END_DECLARATIONS

#endif
