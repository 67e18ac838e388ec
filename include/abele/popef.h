/* The files in which frameworks keep an executable together with its weights and their own notes. The format
 * is Abele's own, and not PopEF's. abele.h leaves this header out.
 *
 * A file is any number of blobs, one after another, so two files may be joined. Each has a version and a
 * checksum. */
#ifndef ABELE_POPEF_H
#define ABELE_POPEF_H

#include <abele/common.h>

ABELE_BEGIN_DECLARATIONS

typedef enum abele_blob_kind {
    ABELE_BLOB_EXECUTABLE,
    ABELE_BLOB_METADATA,
    ABELE_BLOB_TENSOR,
    ABELE_BLOB_OPAQUE
} abele_blob_kind;

/* Keys may repeat, and fields keep their order. No text is NULL. */
typedef struct abele_blob_field {
    const char *key, *text;
    size_t count;
    const int64_t *numbers;
} abele_blob_field;

typedef struct abele_blob {
    size_t struct_size;
    abele_blob_kind kind;
    size_t field_count;
    const abele_blob_field *fields;
    size_t size;
    const void *data;
} abele_blob;

/* The blob's `*size` bytes of a file. Free them with abele_free. */
ABELE_API ABELE_MUST_USE void *abele_blob_encode(const abele_blob *blob, size_t *size);

/* Reads the blob at the start of `data`, and sets `*used` to its length. Fails with ABELE_ERROR_FILE. */
ABELE_API ABELE_MUST_USE abele_blob *abele_blob_decode(const void *data, size_t size, size_t *used);

/* Frees what abele_blob_decode gave. Accepts NULL. */
ABELE_API void abele_blob_destroy(abele_blob *blob);

/* Replaces the file at `path` by encoded blobs, or leaves it as it was. */
ABELE_API bool abele_blobs_save(const char *path, const void *data, size_t size);

/* The bytes of a tensor. Fails with ABELE_ERROR_OVERFLOW if there are too many, or an extent is negative. */
ABELE_API ptrdiff_t abele_blob_tensor_bytes(size_t element_bytes, size_t rank, const int64_t *shape);

ABELE_END_DECLARATIONS

#endif
