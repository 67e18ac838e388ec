/* See binding.h. */
#include "binding.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define fail(...) (abele_error_raise(__VA_ARGS__), false)

typedef struct binding_cursor {
    binding *owner;
    size_t replica, transfers_made;
} binding_cursor;

static bool is_stream(const binding *self)
{
    return self->endpoint.kind != ABELE_ENDPOINT_HOST_WRITE &&
           self->endpoint.kind != ABELE_ENDPOINT_HOST_READ;
}

bool binding_is_input(const binding *self)
{
    return self->endpoint.kind != ABELE_ENDPOINT_HOST_READ &&
           self->endpoint.kind != ABELE_ENDPOINT_STREAM_OUT;
}

const char *binding_noun(const binding *self)
{
    return is_stream(self) ? "stream" : binding_is_input(self) ? "host write" : "host read";
}

/* Of one replica's tensor or transfer. */
static size_t share_bytes(const binding *self)
{
    return self->endpoint.count * abele_type_size(self->endpoint.type);
}

/* ---- Shapes ---- */

typedef struct shape {
    size_t rank;
    size_t extents[ABELE_MAX_RANK + 2];
} shape;

/* That of a file: [transfer][replica] and then the endpoint's own, less the parts that do not apply. */
static shape file_shape(const binding *self, size_t transfers)
{
    shape result = {0};
    if (is_stream(self))
        result.extents[result.rank++] = transfers;
    if (self->replicas > 1)
        result.extents[result.rank++] = self->replicas;
    for (size_t d = 0; d < self->endpoint.rank; d++)
        result.extents[result.rank++] = self->endpoint.shape[d];
    return result;
}

static shape squeezed(size_t rank, const size_t *extents)
{
    shape result = {0};
    for (size_t d = 0; d < rank; d++)
        if (extents[d] != 1)
            result.extents[result.rank++] = extents[d];
    return result;
}

typedef struct shape_text {
    char text[22 * (ABELE_MAX_RANK + 3)];
} shape_text;

static shape_text text_of(size_t rank, const size_t *extents)
{
    shape_text result = {"("};
    char *end = result.text + 1;
    for (size_t d = 0; d < rank; d++)
        end += sprintf(end, d > 0 ? ", %zu" : "%zu", extents[d]);
    sprintf(end, rank == 1 ? ",)" : ")");
    return result;
}

/* A flat array suits any tensor of its size, and the reverse. Two other shapes of one size probably mean a
 * transposed array. */
static bool check_tensor_shape(const binding *self, const abele_npy *array)
{
    const shape wanted = file_shape(self, 1), a = squeezed(wanted.rank, wanted.extents),
                b = squeezed(array->rank, array->shape);
    if (array->count == self->replicas * self->endpoint.count &&
        (a.rank <= 1 || b.rank <= 1 || memcmp(&a, &b, sizeof a) == 0))
        return true;
    return fail(ABELE_ERROR_SHAPE, "'%s' has shape %s, but host write '%s' needs %s", self->path,
                text_of(array->rank, array->shape).text, self->endpoint.name,
                text_of(wanted.rank, wanted.extents).text);
}

static bool count_transfers(binding *self, const abele_npy *array)
{
    const size_t each = self->replicas * self->endpoint.count;
    if (each > 0 ? array->count % each != 0 : array->count > 0)
        return fail(ABELE_ERROR_SHAPE,
                    "'%s' has %zu elements, but stream '%s' takes whole transfers of %zu%s", self->path,
                    array->count, self->endpoint.name, each,
                    self->replicas > 1 ? ", counting all replicas" : "");
    self->transfers = each > 0 ? array->count / each : 0;
    return true;
}

/* ---- Before the run ---- */

/* The type that stands in a file for one that NumPy lacks. */
static abele_type file_type(abele_type type)
{
    return type == ABELE_CHAR ? ABELE_INT8 : type == ABELE_QUARTER ? ABELE_UINT8 : type;
}

static bool convert(binding *self, const abele_npy *array, bool may_convert)
{
    const abele_type type = self->endpoint.type;
    if (!may_convert)
        return fail(ABELE_ERROR_TYPE,
                    "'%s' holds %s, but %s '%s' takes %s; save it as that, or give --convert", self->path,
                    abele_type_name(array->type), binding_noun(self), self->endpoint.name,
                    abele_type_name(file_type(type)));
    self->data = allocate(array->count, abele_type_size(type));
    return self->data && abele_type_convert(type, self->data, array->type, array->data, array->count);
}

static bool load(binding *self, bool may_convert)
{
    abele_npy array;
    if (!abele_npy_load(self->path, &array))
        return false;
    bool ok = is_stream(self) ? count_transfers(self, &array) : check_tensor_shape(self, &array);
    if (array.type == file_type(self->endpoint.type)) {
        self->data = array.data;
        return ok;
    }
    ok = ok && convert(self, &array, may_convert);
    abele_free(array.data);
    return ok;
}

/* So that a mistyped path does not cost a long run. */
static bool check_writable(const char *path)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return fail(ABELE_ERROR_FILE, "cannot write '%s': it is a directory", path);
    char *copy = allocate(strlen(path) + 1, 1);
    if (!copy)
        return false;
    memcpy(copy, path, strlen(path) + 1);
    const bool ok = access(exists && !S_ISREG(status.st_mode) ? path : dirname(copy), W_OK) == 0 ||
                    fail(ABELE_ERROR_FILE, "cannot write '%s': %s", path, strerror(errno));
    free(copy);
    return ok;
}

bool binding_open(binding *self, bool may_convert)
{
    return !self->path || (binding_is_input(self) ? load(self, may_convert) : check_writable(self->path));
}

/* ---- During it ---- */

static char *next_share(binding_cursor *cursor)
{
    const binding *self = cursor->owner;
    return self->data + (cursor->transfers_made++ * self->replicas + cursor->replica) * share_bytes(self);
}

static bool give(void *context, void *data)
{
    binding_cursor *cursor = context;
    const binding *self = cursor->owner;
    if (share_bytes(self) == 0)
        return true;
    if (!self->path)
        return fail(ABELE_ERROR_STREAM, "the program reads stream '%s'; give it with --input %s=FILE.npy",
                    self->endpoint.name, self->endpoint.name);
    if (cursor->transfers_made == self->transfers)
        return fail(ABELE_ERROR_STREAM,
                    "the program reads more from stream '%s' than the %zu transfer%s in '%s'",
                    self->endpoint.name, self->transfers, self->transfers == 1 ? "" : "s", self->path);
    memcpy(data, next_share(cursor), share_bytes(self));
    return true;
}

static bool take(void *context, void *data)
{
    binding_cursor *cursor = context;
    binding *self = cursor->owner;
    if (!self->path || share_bytes(self) == 0) {
        cursor->transfers_made++;
        return true;
    }
    if (cursor->transfers_made == self->transfers) {
        const size_t room = self->transfers + self->transfers / 2 + 1;
        char *grown = reallocarray(self->data, room, self->replicas * share_bytes(self));
        if (!grown)
            return fail(ABELE_ERROR_MEMORY, "there is no memory for more than %zu transfers of stream '%s'",
                        self->transfers, self->endpoint.name);
        self->data = grown;
        self->transfers = room;
    }
    memcpy(next_share(cursor), data, share_bytes(self));
    return true;
}

bool binding_attach(binding *self, abele_engine *engine)
{
    if (!is_stream(self))
        return !self->path || !binding_is_input(self) ||
               abele_engine_write(engine, self->endpoint.name, self->data,
                                  self->replicas * share_bytes(self));

    self->cursors = allocate(self->replicas, sizeof *self->cursors);
    bool ok = self->cursors != NULL;
    for (size_t replica = 0; ok && replica < self->replicas; replica++) {
        self->cursors[replica] = (binding_cursor){self, replica, 0};
        const abele_stream_callback callback = {.fetch = binding_is_input(self) ? give : take,
                                                .context = &self->cursors[replica]};
        ok = abele_engine_connect_callback(engine, self->endpoint.name, replica, callback);
    }
    return ok;
}

/* ---- After it ---- */

static bool save(const binding *self, size_t transfers)
{
    const shape whole = file_shape(self, transfers);
    return abele_npy_save(self->path, self->endpoint.type, whole.rank, whole.extents, self->data);
}

static bool finish_stream(const binding *self)
{
    size_t least = SIZE_MAX, most = 0;
    for (const binding_cursor *cursor = self->cursors; cursor < self->cursors + self->replicas; cursor++) {
        least = cursor->transfers_made < least ? cursor->transfers_made : least;
        most = cursor->transfers_made > most ? cursor->transfers_made : most;
    }
    const char *name = self->endpoint.name;
    if (binding_is_input(self)) {
        if (most < self->transfers)
            fprintf(stderr, "abele: warning: stream '%s' took only %zu of the %zu transfers in '%s'\n", name,
                    most, self->transfers, self->path);
        return true;
    }
    if (!self->path) {
        if (most > 0)
            fprintf(stderr,
                    "abele: warning: stream '%s' was thrown away; keep it with --output %s=FILE.npy\n", name,
                    name);
        return true;
    }
    return least == most
               ? save(self, most)
               : fail(ABELE_ERROR_REPLICATION,
                      "the replicas sent from %zu to %zu transfers to stream '%s', which makes no array",
                      least, most, name);
}

bool binding_finish(binding *self, abele_engine *engine)
{
    if (is_stream(self))
        return finish_stream(self);
    if (!self->path || binding_is_input(self))
        return true;
    self->data = allocate(self->replicas, share_bytes(self));
    return self->data &&
           abele_engine_read(engine, self->endpoint.name, self->data, self->replicas * share_bytes(self)) &&
           save(self, 1);
}

void binding_free(binding *self)
{
    free(self->data);
    free(self->cursors);
}
