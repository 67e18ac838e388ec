#include "runtime/remote_buffer.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

bool ab_remote_reserve(ab_remote_memory *memory, const ab_remote_buffer *buffer, size_t replica_count)
{
    *memory = (ab_remote_memory){.buffer = buffer, .replica_count = replica_count};
    if (__builtin_mul_overflow(buffer->count, abele_type_size(buffer->type), &memory->row_bytes) ||
        __builtin_mul_overflow(memory->row_bytes, buffer->rows, &memory->bytes) ||
        __builtin_mul_overflow(memory->bytes, replica_count, &memory->bytes))
        return ab_fail(
            ABELE_ERROR_MEMORY,
            "Out of memory: remote buffer '%s', with %zu rows of %zu elements, fits no address space",
            buffer->name, buffer->rows, buffer->count);
    memory->pages = ab_pages_reserve(memory->bytes, AB_PAGES_SPARSE,
                                     ab_phrase_of("remote buffer '%s'", buffer->name).text);
    return memory->pages != NULL;
}

void ab_remote_release(ab_remote_memory *memory)
{
    ab_pages_release(memory->pages, memory->bytes);
}

static char *row_at(const ab_remote_memory *memory, size_t replica, size_t row)
{
    return memory->pages + (replica * memory->buffer->rows + row) * memory->row_bytes;
}

void *ab_remote_row(const ab_remote_memory *memory, size_t replica, size_t row, size_t bytes)
{
    const ab_remote_buffer *buffer = memory->buffer;
    if (replica >= memory->replica_count)
        return ab_fail(ABELE_ERROR_INDEX, "remote buffer '%s' has no replica %zu; there are %zu",
                       buffer->name, replica, memory->replica_count);
    if (row >= buffer->rows)
        return ab_fail(ABELE_ERROR_INDEX, "remote buffer '%s' has no row %zu; there are %zu", buffer->name,
                       row, buffer->rows);
    if (bytes != ABELE_UNKNOWN_SIZE && bytes != memory->row_bytes)
        return ab_fail(ABELE_ERROR_STREAM, "a row of remote buffer '%s' is %zu bytes (%zu x %s), not %zu",
                       buffer->name, memory->row_bytes, buffer->count, abele_type_name(buffer->type), bytes);
    return row_at(memory, replica, row);
}

/* Staging holds the row numbers as int64_t, and after them first the numbers as they were read and then the
 * rows. One row, or rows that count up, are contiguous in the buffer and need no staging. */
size_t ab_remote_staging_bytes(const ab_step *step)
{
    const ab_view *data = &step->views[0], *numbers = &step->views[1];
    const size_t data_bytes = numbers->count > 1 ? ab_view_bytes(data) : 0;
    return numbers->count * sizeof(int64_t) + AB_MAX(ab_view_bytes(numbers), data_bytes);
}

static bool check_row(const ab_remote_memory *memory, int64_t row, size_t replica)
{
    return (row >= 0 && (uint64_t)row < memory->buffer->rows) ||
           ab_fail(ABELE_ERROR_RUNTIME,
                   "the program asked for row %" PRId64 " of remote buffer '%s', which has %zu rows%s", row,
                   memory->buffer->name, memory->buffer->rows,
                   memory->replica_count > 1 ? ab_phrase_of(" (replica %zu)", replica).text : "");
}

bool ab_remote_stage_rows(const ab_remote_memory *memory, const ab_port *ports, size_t replica, char *staging)
{
    const ab_port *data = &ports[0], *numbers = &ports[1];
    const size_t count = numbers->view->count;
    int64_t *rows = (int64_t *)staging;
    if (count == 0)
        return data->view->count == 0 ||
               check_row(memory, (int64_t)(data->view->count / memory->buffer->count) - 1, replica);
    ab_port_read(numbers, replica, rows + count);
    if (!abele_type_convert(ABELE_INT64, rows, numbers->view->type, rows + count, count))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!check_row(memory, rows[i], replica))
            return false;
    return true;
}

bool ab_remote_copy(const ab_remote_memory *memory, const ab_port *ports, size_t replica, char *staging)
{
    if (!ab_remote_stage_rows(memory, ports, replica, staging))
        return false;
    const ab_port *data = &ports[0];
    const bool is_load = data->step->kind == AB_STEP_LOAD_ROWS;
    const size_t count = ports[1].view->count, row_bytes = memory->row_bytes;
    const int64_t *rows = (int64_t *)staging;
    char *staged = staging + count * sizeof *rows;
    const bool is_staged = count > 1;
    char *contiguous = is_staged ? staged : row_at(memory, replica, count ? (size_t)rows[0] : 0);
    if (is_load) {
        for (size_t i = 0; is_staged && i < count; i++)
            memcpy(staged + i * row_bytes, row_at(memory, replica, (size_t)rows[i]), row_bytes);
        ab_port_write(data, replica, contiguous);
    } else {
        ab_port_read(data, replica, contiguous);
        for (size_t i = 0; is_staged && i < count; i++)
            memcpy(row_at(memory, replica, (size_t)rows[i]), staged + i * row_bytes, row_bytes);
    }
    return true;
}
