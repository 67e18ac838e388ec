#include "field.h"

#include "command_line.h"
#include "picture_writer.h"
#include "progress.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool field_allocate(field *self)
{
    self->values = allocate(field_area(self), self->channels * sizeof *self->values);
    return self->values != NULL;
}

/* ---- Files, in which a cell's channels lie together ---- */

static bool ends_in(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

bool field_knows_format(const char *path)
{
    return ends_in(path, ".png") || ends_in(path, ".npy");
}

/* The value that is number `i` in a file. */
static float *value_at(const field *self, size_t i)
{
    return &self->values[i % self->channels * field_area(self) + i / self->channels];
}

static bool is_grey(const picture *source)
{
    for (size_t i = 0; i < source->width * source->height * source->channels; i++)
        if (picture_sample(source, i) != picture_sample(source, i - i % source->channels))
            return false;
    return true;
}

static bool read_png(const char *path, field *result)
{
    picture source;
    if (!picture_read_png(path, &source))
        return false;
    const size_t channels = is_grey(&source) ? 1 : source.channels;
    *result = (field){{source.height, source.width},
                      channels,
                      .has_channel_axis = channels > 1,
                      .white = source.is_deep ? UINT16_MAX : UINT8_MAX,
                      .orientation = source.orientation};
    if (field_allocate(result))
        for (size_t i = 0; i < field_area(result) * channels; i++)
            *value_at(result, i) = (float)picture_sample(&source, channels > 1 ? i : i * source.channels);
    free(source.samples);
    return result->values != NULL;
}

static bool take_array(const char *path, const abele_npy *array, field *result)
{
    const size_t channels = array->rank == 3 ? array->shape[2] : 1;
    if (array->rank < 2 || array->rank > 3 || channels > MOST_CHANNELS || array->count == 0) {
        abele_error_raise(
            ABELE_ERROR_FILE,
            "'%s' has rank %zu and %zu elements, but a grid's shape is (rows, columns) or (rows, "
            "columns, 1 to %d channels), and it has at least one cell",
            path, array->rank, array->count, MOST_CHANNELS);
        return false;
    }
    *result = (field){{array->shape[Y], array->shape[X]},
                      channels,
                      .has_channel_axis = array->rank == 3,
                      .white = array->type == ABELE_UINT8 ? UINT8_MAX : 0};
    float *floats = allocate(array->count, sizeof *floats);
    if (floats && abele_type_convert(ABELE_FLOAT, floats, array->type, array->data, array->count) &&
        field_allocate(result))
        for (size_t i = 0; i < array->count; i++)
            *value_at(result, i) = floats[i];
    free(floats);
    return result->values != NULL;
}

bool field_read(const char *path, field *result)
{
    *result = (field){0};
    if (ends_in(path, ".png"))
        return read_png(path, result);
    abele_npy array;
    if (!abele_npy_load(path, &array))
        return false;
    const bool is_taken = take_array(path, &array, result);
    abele_free(array.data);
    return is_taken;
}

/* What began as a picture keeps its scale and depth. Anything else is stretched from black to white. */
static bool write_png(const char *path, const field *source)
{
    const size_t count = field_area(source) * source->channels;
    double black = source->white ? 0 : INFINITY, white = source->white ? (double)source->white : -INFINITY;
    for (size_t i = 0; i < count && !source->white; i++)
        if (isfinite(source->values[i])) {
            black = fmin(black, source->values[i]);
            white = fmax(white, source->values[i]);
        }
    picture result = {source->shape[X], source->shape[Y], source->channels,
                      .is_deep = source->white > UINT8_MAX, .orientation = source->orientation};
    result.samples = allocate(count, picture_sample_bytes(&result));
    const double most = result.is_deep ? UINT16_MAX : UINT8_MAX;
    for (size_t i = 0; result.samples && i < count; i++) {
        const double scaled = most * (*value_at(source, i) - black) / (white - black);
        picture_set_sample(&result, i, (unsigned)lround(fmin(fmax(scaled, 0), most)));
    }
    const bool is_written = result.samples && picture_write_png(path, &result);
    free(result.samples);
    return is_written;
}

static bool write_npy(const char *path, const field *source)
{
    const size_t shape[] = {source->shape[Y], source->shape[X], source->channels},
                 rank = source->has_channel_axis ? 3 : 2, count = field_area(source) * source->channels;
    if (source->channels == 1)
        return abele_npy_save(path, ABELE_FLOAT, rank, shape, source->values);
    float *floats = allocate(count, sizeof *floats);
    for (size_t i = 0; floats && i < count; i++)
        floats[i] = *value_at(source, i);
    const bool is_written = floats && abele_npy_save(path, ABELE_FLOAT, rank, shape, floats);
    free(floats);
    return is_written;
}

bool field_can_write(const char *path, const field *like)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", path);
    struct stat status;
    const bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (is_folder || access(dirname(folder), W_OK) != 0) {
        abele_error_raise(ABELE_ERROR_FILE, "cannot write '%s': %s", path,
                          strerror(is_folder ? EISDIR : errno));
        return false;
    }
    if (!ends_in(path, ".png") || like->channels == 1 || like->channels == 3)
        return true;
    abele_error_raise(ABELE_ERROR_FILE, "'%s' can have 1 or 3 channels, not %zu; write a .npy file instead",
                      path, like->channels);
    return false;
}

bool field_write(const char *path, const field *source)
{
    return ends_in(path, ".png") ? write_png(path, source) : write_npy(path, source);
}

/* ---- The plain loop ---- */

void field_number_blocks(field *self, const tiling *grid)
{
    float *cell = self->values;
    for (size_t y = 0; y < self->shape[Y]; y++)
        for (size_t x = 0; x < self->shape[X]; x++) {
            const size_t block = y / grid->side * blocks_along(grid, X) + x / grid->side;
            *cell++ = (float)(block + 1);
        }
}

/* `framed` is room for the cells inside a frame of zeros. */
static void average_once(float *cells, float *framed, size_t height, size_t width)
{
    const size_t pitch = width + 2;
    for (size_t y = 0; y < height; y++)
        memcpy(framed + (y + 1) * pitch + 1, cells + y * width, width * sizeof *cells);
    for (size_t y = 0; y < height; y++) {
        const float *a = framed + y * pitch, *b = a + pitch, *c = b + pitch;
        for (size_t x = 0; x < width; x++)
            cells[y * width + x] =
                (a[x] + a[x + 1] + a[x + 2] + b[x] + b[x + 1] + b[x + 2] + c[x] + c[x + 1] + c[x + 2]) / 9;
    }
}

bool field_average(field *self, size_t steps)
{
    float *framed = allocate((self->shape[Y] + 2) * (self->shape[X] + 2), sizeof *framed);
    if (!framed)
        return false;
    progress meter = progress_start("steps of the plain loop", self->channels * steps);
    for (size_t done = 0; done < meter.total; progress_update(&meter, ++done))
        average_once(self->values + done / steps * field_area(self), framed, self->shape[Y], self->shape[X]);
    progress_clear(&meter);
    free(framed);
    return true;
}

bool field_equals(const field *found, const field *expected, const char *what)
{
    for (size_t i = 0; i < field_area(found) * found->channels; i++) {
        const float a = found->values[i], b = expected->values[i];
        if ((a == b && !signbit(a) == !signbit(b)) || (isnan(a) && isnan(b)))
            continue;
        abele_error_raise(ABELE_ERROR_RUNTIME, "%s: row %zu, column %zu of channel %zu is %.9g, not %.9g",
                          what, i % field_area(found) / found->shape[X], i % found->shape[X],
                          i / field_area(found), a, b);
        return false;
    }
    return true;
}
