/* The code of an executable's vertex types, loaded and ready to call.
 *
 * Each tile has its own copy of a codelet's mutable globals. A module that has some is loaded once for each
 * of a few lanes; a tile always uses lane `tile % lanes`, and its globals are swapped in when it does. */
#ifndef AB_RUNTIME_VERTEX_CODE_H
#define AB_RUNTIME_VERTEX_CODE_H

#include "codelet/library.h"
#include "runtime/backend.h"

typedef struct ab_vertex_code ab_vertex_code;

/* Loads the modules and finds the registered types. */
ab_vertex_code *ab_vertex_code_load(const abele_executable *executable, const ab_backend_options *options,
                                    size_t lanes);

/* The same, with something other than ab_library_load. */
typedef struct ab_library_loader {
    ab_library *(*load)(void *context, ab_module *module);
    void *context;
} ab_library_loader;
ab_vertex_code *ab_vertex_code_load_with(const abele_executable *executable,
                                         const ab_backend_options *options, size_t lanes,
                                         ab_library_loader loader);

/* NULL is ignored. */
void ab_vertex_code_unload(ab_vertex_code *code);

/* Puts every tile's globals back as they were at load. */
void ab_vertex_code_reset(ab_vertex_code *code);

/* The entry point of a type that needs nothing done around its calls, or NULL. */
ab_vertex_entry *ab_vertex_code_plain_entry(const ab_vertex_code *code, size_t type);

/* Whether calls of this type must all come from the thread that started the run. */
bool ab_vertex_code_is_serial(const ab_vertex_code *code, size_t type);

/* Runs vertex objects of any one type, in order. Two threads may not be in one lane of a type with globals.
 */
void ab_vertex_code_run(ab_vertex_code *code, size_t type, void *const *objects, size_t count,
                        size_t replica);

/* Runs one worker of a vertex whose type has a module; worker 0 is all of any but a MultiVertex. */
void ab_vertex_code_run_worker(ab_vertex_code *code, size_t type, void *object, size_t replica,
                               uint32_t worker);

/* For callers of plain entry points: some vertex of the type returned false. Any thread may call it. */
void ab_vertex_code_note_false(ab_vertex_code *code, size_t type);

/* Warns, or fails if the options say so, about the vertices that have returned false since the last call. */
bool ab_vertex_code_check(ab_vertex_code *code);

#endif
