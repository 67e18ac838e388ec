/* Runs the vertices of a gang twice, one by one and in lanes, and compares all that they leave. */
#ifndef TESTS_CODELET_LANES_RIG_H
#define TESTS_CODELET_LANES_RIG_H

#include "rig.h"

#include "base/text.h"
#include "codelet/gang.h"
#include "codelet/module.h"
#include "codelet/types/gang_object.h"
#include "codelet/types/layout.h"

#include <sys/mman.h>

enum { MOST_FIELDS = 32, MOST_ROWS = 256 };

/* Widened code has no checks of UBSan's, and they would make the plain calls take minutes to compile. Returns
 * whether codelets are built with sanitizers at all. */
static inline bool build_without_ubsan(void)
{
    const char *flags = getenv("ABELE_CODELET_FLAGS");
    if (!flags || !strstr(flags, "-fsanitize"))
        return false;
    setenv("ABELE_CODELET_FLAGS", ab_phrase_of("%s -fno-sanitize=undefined", flags).text, true);
    return true;
}

/* Memory that has an inaccessible page just after it, or just before. */
typedef struct fenced {
    char *data, *mapping;
    size_t mapped;
} fenced;

static inline fenced fence(size_t bytes, bool is_at_end)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), inner = ab_round_up(bytes, page);
    char *mapping = mmap(NULL, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(mapping != MAP_FAILED && mprotect(mapping + page, inner, PROT_READ | PROT_WRITE) == 0);
    return (fenced){mapping + page + (is_at_end ? inner - bytes : 0), mapping, inner + 2 * page};
}

typedef struct trial {
    rig lanes[AB_MAX_LANES], gang;
    const ab_vertex_type *type;
    const ab_gang_shape *shape;
    fenced gang_object;
    size_t counts[MOST_FIELDS]; /* of each lane's elements */
    char *plain[MOST_FIELDS];   /* one lane after another */
    fenced wide[MOST_FIELDS];
    abele_row_entry tables[MOST_FIELDS][1 + AB_MAX_LANES][MOST_ROWS]; /* the gang's, and then each lane's */
    uint32_t shortfall[AB_MAX_LANES]; /* by which a lane's per-lane numbers are below the shape's values */
    unsigned absent;                  /* a bit for each lane */
} trial;

static inline uint64_t number_in_lane(const trial *self, ab_gang_number number, unsigned lane)
{
    return number.value - (number.spread == AB_SPREAD_PER_LANE ? self->shortfall[lane] : 0);
}

/* Reals are between -4 and 4, and integers are often tiny. */
static inline void draw_element(generator *random, abele_type type, char *element)
{
    const double real = (double)(int64_t)random_bits(random) / 0x1p61;
    const uint64_t bits = type == ABELE_BOOL   ? random_below(random, 2)
                          : type == ABELE_HALF ? (random_bits(random) & 0x8fff) + 0x3400
                                               : random_bits(random) >> (random_below(random, 2) ? 0 : 62);
    memcpy(element,
           type == ABELE_DOUBLE  ? (const void *)&real
           : type == ABELE_FLOAT ? (const void *)&(float){(float)real}
                                 : &bits,
           abele_type_size(type));
}

/* With a table, the rows lie in reverse. */
static inline void point_field(trial *self, size_t f, rig *vertex, unsigned lane, void *data,
                               abele_row_entry *table)
{
    const abele_field *field = &self->type->fields[f];
    const ab_gang_field *given = &self->shape->fields[f];
    const abele_rows_layout rows = {data, (uint32_t)number_in_lane(self, given->size, lane),
                                    (uint32_t)number_in_lane(self, given->row_size, lane),
                                    (ptrdiff_t)given->stride.value, given->has_table ? table : NULL};
    assert_true(!given->has_table || given->size.value <= MOST_ROWS);
    for (size_t y = 0; given->has_table && y < given->size.value; y++)
        table[y] = (abele_row_entry){(ptrdiff_t)(given->size.value - 1 - y) * rows.stride,
                                     given->is_ragged        ? (uint32_t)(given->row_size.value - y % 2)
                                     : vertex == &self->gang ? UINT32_MAX
                                                             : rows.row_size};
    memcpy(vertex->object + field->offset, &rows,
           field->form == ABELE_FORM_ROWS     ? sizeof rows
           : field->form == ABELE_FORM_VECTOR ? offsetof(abele_rows_layout, row_size)
                                              : sizeof rows.data);
}

static inline char *wide_element(const trial *self, size_t f, unsigned lane, size_t i)
{
    const bool is_shared = self->shape->fields[f].storage == AB_STORAGE_SHARED;
    return self->wide[f].data +
           (is_shared ? i : i * self->shape->width + lane) * abele_type_size(self->type->fields[f].type);
}

static inline void fill_field(trial *self, size_t f, generator *random)
{
    const abele_field *field = &self->type->fields[f];
    const ab_gang_field *given = &self->shape->fields[f];
    const size_t bytes = abele_type_size(field->type), width = self->shape->width;
    const size_t count = self->counts[f] =
        field->form == ABELE_FORM_SCALAR ? 1
        : field->form == ABELE_FORM_VECTOR
            ? given->size.value
            : (given->size.value - 1) * given->stride.value + given->row_size.value;
    self->wide[f] =
        fence(count * bytes * (given->storage == AB_STORAGE_SHARED ? 1 : width), random_below(random, 4));
    self->plain[f] = ab_alloc(count * width, bytes);
    for (size_t i = 0; i < count * width; i++) {
        char *element = wide_element(self, f, (unsigned)(i / count), i % count);
        draw_element(random, field->type, element);
        if (given->has_value)
            memcpy(element, &given->state.value, bytes);
    }
    for (size_t i = 0; i < count * width; i++)
        memcpy(self->plain[f] + i * bytes, wide_element(self, f, (unsigned)(i / count), i % count), bytes);
    for (unsigned lane = 0; lane < width; lane++)
        point_field(self, f, &self->lanes[lane], lane, self->plain[f] + lane * count * bytes,
                    self->tables[f][1 + lane]);
    point_field(self, f, &self->gang, 0, self->wide[f].data, self->tables[f][0]);
}

/* Per-lane numbers fall short by up to `most_shortfall`. */
static inline trial *trial_create(const ab_vertex_type *type, const ab_gang_shape *shape,
                                  uint32_t most_shortfall, generator *random)
{
    trial *self = ab_alloc_aligned(sizeof *self);
    self->type = type;
    self->shape = shape;
    assert_true(type->field_count <= MOST_FIELDS && type->size <= sizeof self->gang.object);
    for (unsigned lane = 0; lane < shape->width; lane++) {
        self->shortfall[lane] = (uint32_t)random_below(random, most_shortfall + 1);
        self->absent |= (unsigned)(shape->may_lack_lanes && random_below(random, 6) == 0) << lane;
    }
    for (size_t f = 0; f < type->field_count; f++) {
        const abele_field *field = &type->fields[f];
        if (!ab_field_is_inline(field))
            fill_field(self, f, random);
        for (unsigned lane = 0; ab_field_is_inline(field) && lane <= shape->width; lane++)
            memcpy((lane < shape->width ? &self->lanes[lane] : &self->gang)->object + field->offset,
                   &(uint64_t){number_in_lane(self, shape->fields[f].state, lane < shape->width ? lane : 0)},
                   abele_type_size(field->type));
    }
    self->gang_object = fence(ab_round_up(ab_gang_bytes(type, shape), 8), true);
    memcpy(self->gang_object.data, self->gang.object, type->size);
    for (unsigned lane = 0; lane < shape->width; lane++)
        if (!(self->absent >> lane & 1))
            ab_gang_set_lane(type, shape, self->gang_object.data, lane, self->lanes[lane].object);
    return self;
}

static inline void trial_destroy(trial *self)
{
    for (size_t f = 0; f < self->type->field_count; f++) {
        if (self->plain[f])
            munmap(self->wide[f].mapping, self->wide[f].mapped);
        free(self->plain[f]);
    }
    munmap(self->gang_object.mapping, self->gang_object.mapped);
    free(self);
}

/* Each returns how many calls returned false. */
static inline size_t trial_run_plain(trial *self, ab_vertex_entry *entry)
{
    size_t failures = 0;
    for (unsigned lane = 0; lane < self->shape->width; lane++) {
        self->lanes[lane].entry = entry;
        failures += self->absent >> lane & 1 ? 0 : rig_run(&self->lanes[lane]);
    }
    return failures;
}

static inline size_t trial_run_gang(trial *self, ab_vertex_entry *entry)
{
    return entry((void *[]){self->gang_object.data}, 1, 0, WORKERS, &self->gang.running);
}

/* Copies a lane's own sizes and state to the gang's plain object. */
static inline void trial_read_lane(trial *self, unsigned lane)
{
    for (size_t f = 0, end = 0; f < self->type->field_count; f++) {
        const ab_gang_members members = ab_gang_members_of(self->type, self->shape, f, &end);
        for (const ab_gang_member *member = members.items; member < members.items + members.count; member++)
            if (member->number.spread == AB_SPREAD_PER_LANE)
                memcpy(self->gang.object + member->offset,
                       self->gang_object.data + member->lanes_offset + lane * member->bytes, member->bytes);
    }
}

/* The name of the first field in which a lane differs from its vertex, or NULL. */
static inline const char *trial_difference(trial *self)
{
    for (unsigned lane = 0; lane < self->shape->width; lane++) {
        trial_read_lane(self, lane);
        for (size_t f = 0; f < self->type->field_count; f++) {
            const abele_field *field = &self->type->fields[f];
            const size_t bytes = abele_type_size(field->type);
            bool differs = ab_field_is_inline(field) && !(self->absent >> lane & 1) &&
                           memcmp(self->gang.object + field->offset, self->lanes[lane].object + field->offset,
                                  bytes) != 0;
            for (size_t i = 0; i < self->counts[f]; i++)
                differs |= memcmp(self->plain[f] + (lane * self->counts[f] + i) * bytes,
                                  wide_element(self, f, lane, i), bytes) != 0;
            if (differs)
                return field->name;
        }
    }
    return NULL;
}

/* Runs a gang on new data, twice over, and says what went wrong; or returns NULL. */
static inline const char *compare_with_plain(const ab_vertex_type *type, const ab_gang_shape *shape,
                                             ab_vertex_entry *plain, ab_vertex_entry *wide,
                                             uint32_t most_shortfall, generator *random)
{
    trial *self = trial_create(type, shape, most_shortfall, random);
    const char *fault = NULL;
    for (int round = 0; round < 2 && !fault; round++)
        fault = trial_run_plain(self, plain) == trial_run_gang(self, wide) ? trial_difference(self)
                                                                           : "its failures";
    assert_ptr_equal(self->gang.running, (const ab_vertex_header *)(void *)self->gang_object.data - 1);
    trial_destroy(self);
    return fault;
}

#endif
