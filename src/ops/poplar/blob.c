/* The format of abele/popef.h. */
#include "base/archive.h"
#include "base/error.h"
#include "base/file.h"

#include <abele/popef.h>
#include <inttypes.h>

static const ab_archive_format format = {"ABELE.BL", 1, "PopEF file"};

typedef struct decoded_blob {
    abele_blob blob;
    ab_arena arena;
} decoded_blob;

static void archive_field(ab_archive *archive, abele_blob_field *field)
{
    ab_archive_string(archive, &field->key);
    ab_archive_string(archive, &field->text);
    AB_ARCHIVE_ARRAY(archive, field->numbers, field->count);
    for (size_t i = 0; i < field->count; i++)
        ab_archive_signed(archive, (int64_t *)&field->numbers[i]);
}

static void archive_blob(ab_archive *archive, abele_blob *blob)
{
    AB_ARCHIVE(archive, blob->kind, ABELE_BLOB_OPAQUE);
    AB_ARCHIVE_ARRAY(archive, blob->fields, blob->field_count);
    for (size_t i = 0; i < blob->field_count; i++)
        archive_field(archive, (abele_blob_field *)&blob->fields[i]);
    AB_ARCHIVE(archive, blob->size, AB_MAX_FILE_BYTES);
    AB_ARCHIVE_SET(archive, blob->data, ab_archive_bytes(archive, blob->data, blob->size));
}

void *abele_blob_encode(const abele_blob *blob, size_t *size)
{
    if (!ab_given(blob) || !ab_given(size) || (blob->size > 0 && !ab_given(blob->data)) ||
        (blob->field_count > 0 && !ab_given(blob->fields)))
        return NULL;
    if (blob->kind > ABELE_BLOB_OPAQUE)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%u is no kind of blob", (unsigned)blob->kind);
    for (size_t i = 0; i < blob->field_count; i++) {
        const abele_blob_field *field = &blob->fields[i];
        if (!ab_given(field->key) || !ab_given(field->text) ||
            (field->count > 0 && !ab_given(field->numbers)))
            return NULL;
    }
    abele_blob copy = *blob;
    ab_archive archive = ab_archive_begin(&format);
    archive_blob(&archive, &copy);
    return ab_archive_finish(&archive, size);
}

abele_blob *abele_blob_decode(const void *data, size_t size, size_t *used)
{
    if (size > 0 && !ab_given(data))
        return NULL;
    decoded_blob *decoded = AB_NEW(decoded_blob, 1);
    decoded->blob.struct_size = sizeof decoded->blob;
    ab_archive archive;
    if (ab_archive_open(&archive, &format, &decoded->arena, data, size, used)) {
        archive_blob(&archive, &decoded->blob);
        if (ab_archive_close(&archive))
            return &decoded->blob;
    }
    abele_blob_destroy(&decoded->blob);
    return NULL;
}

void abele_blob_destroy(abele_blob *blob)
{
    if (blob)
        ab_arena_free(&((decoded_blob *)blob)->arena);
    free(blob);
}

bool abele_blobs_save(const char *path, const void *data, size_t size)
{
    return ab_given(path) && (size == 0 || ab_given(data)) && ab_file_write(path, data, size);
}

ptrdiff_t abele_blob_tensor_bytes(size_t element_bytes, size_t rank, const int64_t *shape)
{
    if (rank > 0 && !ab_given(shape))
        return -1;
    ptrdiff_t bytes = (ptrdiff_t)element_bytes;
    for (size_t dim = 0; dim < rank; dim++)
        if (shape[dim] < 0 || __builtin_mul_overflow(bytes, shape[dim], &bytes)) {
            abele_error_raise(ABELE_ERROR_OVERFLOW,
                              "a tensor's bytes cannot be counted: dimension %zu has the extent %" PRId64,
                              dim, shape[dim]);
            return -1;
        }
    return bytes;
}
