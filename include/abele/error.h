/* How calls fail.
 *
 * A failing call returns NULL (false if it has no result, -1 for a count), changes nothing, and records a
 * code and a message for the calling thread. A NULL handle passed in makes a call fail too, and the first
 * record stays until it is taken. Calls therefore nest, and one check at the end reports the real cause.
 * While a record waits, abele_compile and abele_engine_run fail as well, so nothing runs half built; take the
 * record to carry on. Accessors that cannot otherwise fail return zero for a NULL handle. */
#ifndef ABELE_ERROR_H
#define ABELE_ERROR_H

#include <abele/common.h>

ABELE_BEGIN_DECLARATIONS

typedef enum abele_error_code {
    ABELE_OK,
    ABELE_ERROR_ARGUMENT,       /* a null handle, a handle of another graph, a name used twice */
    ABELE_ERROR_INDEX,          /* a dimension, index or range is out of bounds */
    ABELE_ERROR_SHAPE,          /* shapes or element counts do not fit together */
    ABELE_ERROR_TYPE,           /* element types do not fit together */
    ABELE_ERROR_OVERFLOW,       /* a size is past a stated limit */
    ABELE_ERROR_TARGET,         /* no such machine, or not the one that was compiled for */
    ABELE_ERROR_MAPPING,        /* no such tile, or something has no tile */
    ABELE_ERROR_UNKNOWN_VERTEX, /* no such vertex type or kernel */
    ABELE_ERROR_UNKNOWN_FIELD,  /* the vertex type has no such field */
    ABELE_ERROR_CONNECTION,     /* a field is unconnected, or connected to the wrong thing */
    ABELE_ERROR_WRITE_CONFLICT, /* one step writes an element twice, or writes a constant */
    ABELE_ERROR_PROGRAM,        /* a malformed program */
    ABELE_ERROR_REPLICATION,    /* replicas do not fit the target, or disagree */
    ABELE_ERROR_CODELET,        /* a codelet does not compile, or there is no compiler */
    ABELE_ERROR_LINK,           /* a vertex needs a symbol that nothing defines */
    ABELE_ERROR_FILE,           /* a file is missing, unwritable, damaged or too new */
    ABELE_ERROR_MEMORY,         /* tensor storage cannot be had */
    ABELE_ERROR_OPTION,         /* an option has a bad value */
    ABELE_ERROR_STREAM,         /* a stream or host handle is unknown, unconnected or of another size */
    ABELE_ERROR_RUNTIME,        /* a program aborted, or the engine was misused */
    ABELE_ERROR_CALLBACK,       /* a callback of the user's returned false */
    ABELE_ERROR_UNSUPPORTED     /* valid on an IPU, but Abele cannot do it */
} abele_error_code;

typedef struct abele_error {
    abele_error_code code;
    char message[4092];
} abele_error;

/* Clears the calling thread's record and returns its code, ABELE_OK if there was none.
 * The record is copied to `error` unless that is NULL. */
ABELE_API abele_error_code abele_error_take(abele_error *error);

/* Takes the record and prints it to stderr. Returns 1 if there was one and 0 if not, so that `main` can end
 * with `return abele_error_report();`. */
ABELE_API int abele_error_report(void);

/* Records an error, unless one is waiting to be taken. For kernels, callbacks and libraries built on Abele.
 */
ABELE_API void abele_error_raise(abele_error_code code, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

ABELE_END_DECLARATIONS

#endif
