/* The handles and small conveniences that the rest of the API shares. */
#ifndef ABELE_COMMON_H
#define ABELE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ABELE_VERSION "0.1.0"

#define ABELE_API __attribute__((visibility("default")))
#define ABELE_MUST_USE __attribute__((warn_unused_result))

#ifdef __cplusplus
#define ABELE_BEGIN_DECLARATIONS extern "C" {
#define ABELE_END_DECLARATIONS }
#else
#define ABELE_BEGIN_DECLARATIONS
#define ABELE_END_DECLARATIONS

/* Expands to the two arguments `count, array` that the API takes for a list of `type`. */
#define ABELE_LIST(type, ...) sizeof((type[]){__VA_ARGS__}) / sizeof(type), ((type[]){__VA_ARGS__})

/* A shape or a list of dimensions: abele_tensor_reshape(t, ABELE_DIMS(4, 6)). */
#define ABELE_DIMS(...) ABELE_LIST(const size_t, __VA_ARGS__)
#endif

ABELE_BEGIN_DECLARATIONS

typedef struct abele_target abele_target;
typedef struct abele_graph abele_graph;
typedef struct abele_tensor abele_tensor;
typedef struct abele_compute_set abele_compute_set;
typedef struct abele_vertex abele_vertex;
typedef struct abele_stream abele_stream;
typedef struct abele_remote_buffer abele_remote_buffer;
typedef struct abele_host_function abele_host_function;
typedef struct abele_program abele_program;
typedef struct abele_executable abele_executable;
typedef struct abele_engine abele_engine;

/* The version of the library that is loaded, as "major.minor.patch". */
ABELE_API const char *abele_version(void);

/* Frees text, bytes or an array that the library handed over. NULL is ignored. */
ABELE_API void abele_free(void *memory);

ABELE_END_DECLARATIONS

#endif
