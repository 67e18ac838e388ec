/* What a binding needs, beside abele_executable_endpoints, to drive an executable that it did not build.
 *
 * Each function returns the length of a list, which is to be freed with abele_free. The pointers in it live
 * as long as the executable. */
#ifndef ABELE_HOST_IO_H
#define ABELE_HOST_IO_H

#include <abele/executable.h>
#include <abele/graph.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_buffer_description {
    const char *name;
    abele_type type;
    size_t count, rows; /* as given to abele_graph_add_remote_buffer */
} abele_buffer_description;

ABELE_API ptrdiff_t abele_executable_remote_buffers(const abele_executable *executable,
                                                    abele_buffer_description **buffers);

typedef struct abele_function_description {
    const char *name;
    size_t input_count, output_count;
    const abele_host_argument *arguments; /* the inputs, then the outputs */
} abele_function_description;

ABELE_API ptrdiff_t abele_executable_host_functions(const abele_executable *executable,
                                                    abele_function_description **functions);

ABELE_END_DECLARATIONS

#endif
