/* The .npy format: six bytes of magic, two of version, the header's length, the header, the elements.
 * The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
#include "base/error.h"
#include "base/file.h"
#include "base/headroom.h"
#include "base/text.h"

#include <abele/npy.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, MOST_HEADER_BYTES = 65535, HEADER_ALIGNMENT = 64 };

#define HOST_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')

/* Reading takes the first type that has a code. */
static const struct {
    abele_type type;
    char code[3];
} codes[] = {{ABELE_BOOL, "b1"},   {ABELE_INT8, "i1"},   {ABELE_UINT8, "u1"},  {ABELE_INT16, "i2"},
             {ABELE_UINT16, "u2"}, {ABELE_INT32, "i4"},  {ABELE_UINT32, "u4"}, {ABELE_INT64, "i8"},
             {ABELE_UINT64, "u8"}, {ABELE_HALF, "f2"},   {ABELE_FLOAT, "f4"},  {ABELE_DOUBLE, "f8"},
             {ABELE_CHAR, "i1"},   {ABELE_QUARTER, "u1"}};

/* Whether the shape is within the limits. An extent of 0 excuses none of the others. */
static bool count_elements(size_t rank, const size_t *shape, size_t *count)
{
    size_t product = 1;
    bool is_empty = false;
    for (size_t d = 0; d < rank; d++) {
        is_empty |= shape[d] == 0;
        if (__builtin_mul_overflow(product, AB_MAX(shape[d], 1), &product) || product > ABELE_MAX_ELEMENTS)
            return false;
    }
    *count = is_empty ? 0 : product;
    return true;
}

/* ---- The header ---- */

typedef struct header {
    const char *next; /* what is left to parse, up to a zero byte */
    abele_npy array;
    bool is_swapped, is_fortran;
} header;

static bool accept(header *self, const char *token)
{
    self->next += strspn(self->next, " \t\r\n");
    const bool is_there = strncmp(self->next, token, strlen(token)) == 0;
    self->next += is_there ? strlen(token) : 0;
    return is_there;
}

static bool malformed(const char *expected)
{
    return ab_fail(ABELE_ERROR_FILE, "its header is damaged where %s should be", expected);
}

/* A short string of printable ASCII, in either kind of quotes. */
static bool parse_string(header *self, char (*text)[32])
{
    if (!accept(self, "'") && !accept(self, "\""))
        return false;
    const char quote = self->next[-1];
    for (size_t length = 0; length < sizeof *text && *self->next >= ' ' && *self->next <= '~'; length++) {
        (*text)[length] = *self->next++;
        if ((*text)[length] == quote) {
            (*text)[length] = '\0';
            return true;
        }
    }
    return false;
}

static bool parse_type(header *self)
{
    char descr[32];
    if (accept(self, "["))
        return ab_fail(ABELE_ERROR_FILE, "it holds records; save each field as an array of its own");
    if (!parse_string(self, &descr))
        return malformed("the element type");
    const bool has_order = descr[0] != '\0' && strchr("<>|=", descr[0]);
    self->is_swapped = (descr[0] == '<' || descr[0] == '>') && descr[0] != HOST_ORDER;
    for (size_t i = 0; i < AB_COUNT_OF(codes); i++)
        if (strcmp(descr + has_order, codes[i].code) == 0) {
            self->array.type = codes[i].type;
            return true;
        }
    return ab_fail(ABELE_ERROR_FILE, "its elements are '%s', not bools, integers or floats of up to 64 bits",
                   descr);
}

static bool parse_order(header *self)
{
    self->is_fortran = accept(self, "True");
    return self->is_fortran || accept(self, "False") || malformed("True or False");
}

static bool parse_shape(header *self)
{
    abele_npy *array = &self->array;
    if (!accept(self, "("))
        return malformed("the shape");
    for (bool has_comma = true; !accept(self, ")"); has_comma = accept(self, ",")) {
        if (!has_comma || *self->next < '0' || *self->next > '9')
            return malformed("the shape");
        if (array->rank == ABELE_MAX_RANK)
            return ab_fail(ABELE_ERROR_FILE, "it has more than %d dimensions", ABELE_MAX_RANK);
        char *end;
        array->shape[array->rank++] = strtoull(self->next, &end, 10); /* saturates */
        self->next = end + (*end == 'L');                             /* as Python 2 wrote it */
    }
    return count_elements(array->rank, array->shape, &array->count) ||
           ab_fail(ABELE_ERROR_FILE, "its shape %s has more than %zu elements",
                   ab_shape_phrase(array->rank, array->shape).text, ABELE_MAX_ELEMENTS);
}

static bool parse_header(header *self)
{
    struct {
        const char *key;
        bool (*parse)(header *self);
        bool is_seen;
    } members[] = {
        {"descr", parse_type, false}, {"fortran_order", parse_order, false}, {"shape", parse_shape, false}};

    for (size_t done = 0; done < AB_COUNT_OF(members); done++) {
        char key[32];
        size_t m = 0;
        const bool has_key =
            accept(self, done == 0 ? "{" : ",") && parse_string(self, &key) && accept(self, ":");
        while (has_key && m < AB_COUNT_OF(members) &&
               (members[m].is_seen || strcmp(key, members[m].key) != 0))
            m++;
        if (!has_key || m == AB_COUNT_OF(members))
            return malformed("'descr', 'fortran_order' or 'shape'");
        members[m].is_seen = true;
        if (!members[m].parse(self))
            return false;
    }
    accept(self, ",");
    return (accept(self, "}") && accept(self, "") && *self->next == '\0') || malformed("its end");
}

/* Returns where the elements begin, or 0. */
static size_t read_header(const unsigned char *file, size_t size, header *result)
{
    const char *fault = NULL;
    if (size >= 2 && memcmp(file, "PK", 2) == 0)
        fault = "it is an .npz archive; save each array with numpy.save";
    else if (size < MAGIC_BYTES + 6 || memcmp(file, magic, MAGIC_BYTES) != 0)
        fault = "it is not an .npy file";
    else if (file[MAGIC_BYTES] < 1 || file[MAGIC_BYTES] > 3)
        fault = "its format is not version 1, 2 or 3";

    size_t begin = 0, length = 0;
    if (!fault) {
        begin = MAGIC_BYTES + 2 + (file[MAGIC_BYTES] == 1 ? 2 : 4);
        for (size_t i = begin; i-- > MAGIC_BYTES + 2;)
            length = length << 8 | file[i];
        if (length > MOST_HEADER_BYTES)
            fault = "its header is longer than 65535 bytes";
        else if (length > size - begin)
            fault = "it ends within its header";
    }
    if (fault) {
        abele_error_raise(ABELE_ERROR_FILE, "%s", fault);
        return 0;
    }

    char *text = ab_format("%.*s", (int)length, (const char *)file + begin);
    *result = (header){.next = text};
    const bool is_parsed = parse_header(result);
    free(text);
    return is_parsed ? begin + length : 0;
}

/* ---- The elements ---- */

static void swap_bytes(unsigned char *data, size_t count, size_t width)
{
    for (unsigned char *element = data; element < data + count * width; element += width)
        for (size_t low = 0, high = width - 1; low < high; low++, high--) {
            const unsigned char kept = element[low];
            element[low] = element[high];
            element[high] = kept;
        }
}

/* In Fortran order the first index runs fastest. */
static void copy_from_fortran(const abele_npy *array, unsigned char *to, const unsigned char *from,
                              size_t width)
{
    size_t strides[ABELE_MAX_RANK], index[ABELE_MAX_RANK] = {0}, offset = 0;
    for (size_t d = 0, stride = width; d < array->rank; stride *= array->shape[d++])
        strides[d] = stride;
    for (size_t i = 0; i < array->count; i++) {
        memcpy(to + i * width, from + offset, width);
        for (size_t d = array->rank; d-- > 0;) {
            offset += strides[d];
            if (++index[d] < array->shape[d])
                break;
            offset -= index[d] * strides[d];
            index[d] = 0;
        }
    }
}

/* If it succeeds, the file's memory has become the array's or has been freed. */
static bool decode(unsigned char *file, size_t size, abele_npy *array)
{
    header head;
    const size_t begin = read_header(file, size, &head);
    if (begin == 0)
        return false;
    const size_t width = abele_type_size(head.array.type), bytes = head.array.count * width;
    if (size - begin != bytes)
        return ab_fail(ABELE_ERROR_FILE, "%s %s takes %zu bytes, but %zu follow its header",
                       abele_type_name(head.array.type),
                       ab_shape_phrase(head.array.rank, head.array.shape).text, bytes, size - begin);

    unsigned char *data = head.is_fortran ? ab_alloc_if_room(bytes + 1) : file;
    if (!data)
        return ab_fail(ABELE_ERROR_FILE, "there is no memory to reorder its %zu bytes", bytes);
    if (head.is_fortran) {
        copy_from_fortran(&head.array, data, file + begin, width);
        free(file);
    } else {
        memmove(data, file + begin, bytes);
    }
    if (head.is_swapped)
        swap_bytes(data, head.array.count, width);
    for (size_t i = 0; head.array.type == ABELE_BOOL && i < bytes; i++)
        data[i] = data[i] != 0;
    *array = head.array;
    array->data = data;
    return true;
}

bool abele_npy_load(const char *path, abele_npy *array)
{
    size_t size;
    unsigned char *file =
        ab_given(path) && ab_given(array) ? (unsigned char *)ab_file_read(path, &size) : NULL;
    if (!file)
        return false;
    const bool had_error = ab_error_pending();
    if (decode(file, size, array))
        return true;
    if (!had_error)
        ab_error_prefix("cannot read '%s'", path);
    free(file);
    return false;
}

/* Everything before the elements, as NumPy lays it out. */
static char *make_header(const char *code, size_t rank, const size_t *shape, size_t *size)
{
    ab_text text;
    FILE *file = ab_text_open(&text);
    int length = fprintf(file, "%s....{'descr': '%c%s', 'fortran_order': False, 'shape': (", magic,
                         code[1] == '1' ? '|' : HOST_ORDER, code);
    for (size_t d = 0; d < rank; d++)
        length += fprintf(file, d > 0 ? ", %zu" : "%zu", shape[d]);
    length += fprintf(file, rank == 1 ? ",), }" : "), }");
    fprintf(file, "%*s", HEADER_ALIGNMENT - length % HEADER_ALIGNMENT, "\n");

    char *head = ab_text_close(&text);
    const size_t rest = text.size - MAGIC_BYTES - 4;
    const unsigned char version_and_length[] = {1, 0, rest & 0xFF, (unsigned char)(rest >> 8)};
    memcpy(head + MAGIC_BYTES, version_and_length, sizeof version_and_length);
    *size = text.size;
    return head;
}

bool abele_npy_save(const char *path, abele_type type, size_t rank, const size_t *shape, const void *data)
{
    if (!ab_given(path) || (rank > 0 && !ab_given(shape)))
        return false;
    size_t row = 0, count, header_bytes;
    while (row < AB_COUNT_OF(codes) && codes[row].type != type)
        row++;
    if (row == AB_COUNT_OF(codes))
        return ab_fail(ABELE_ERROR_TYPE, "cannot write '%s': %d is not a type", path, type);
    if (rank > ABELE_MAX_RANK || !count_elements(rank, shape, &count))
        return ab_fail(ABELE_ERROR_OVERFLOW,
                       "cannot write '%s': an array has at most %d dimensions and %zu elements", path,
                       ABELE_MAX_RANK, ABELE_MAX_ELEMENTS);
    if (count > 0 && !ab_given(data))
        return false;

    char *head = make_header(codes[row].code, rank, shape, &header_bytes);
    const bool is_written =
        ab_file_write_headed(path, head, header_bytes, data, count * abele_type_size(type));
    free(head);
    return is_written;
}
