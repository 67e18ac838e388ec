#include "ipu/worker_walk.h"

#include "codelet/types/layout.h"
#include "executable/field_layout.h"
#include "runtime/vertex_object.h"

#include <string.h>

/* An address is the number of a region and an offset in that. Each field has one for its elements, and the
 * next for its table of rows. */
enum { REGION_SHIFT = 40, OBJECT_REGION = 1, FIRST_FIELD_REGION = 2, DEEPEST_CALL = 64 };

enum { MOST_STEADY_GUESSES = 1 << 18 };

typedef struct slot {
    uint64_t value;
    bool is_known;
} slot;

typedef struct walker {
    ab_walk *walk;
    char *object;
    double ticks;
    uint64_t guesses; /* at branches */
} walker;

/* ---- Memory ---- */

static uint64_t region(size_t number)
{
    return (uint64_t)number << REGION_SHIFT;
}

static char *object_of(const ab_walk *walk)
{
    char *object = AB_NEW(char, walk->type->size + 1);
    for (size_t f = 0; f < walk->type->field_count; f++) {
        const abele_field *described = &walk->type->fields[f];
        ab_field field = walk->fields[f];
        abele_rows_layout layout = ab_vertex_object_sizes(described, &field);
        const uint64_t data = region(FIRST_FIELD_REGION + 2 * f),
                       table = region(FIRST_FIELD_REGION + 2 * f + 1);
        memcpy((void *)&layout.data, &data, sizeof data);
        memcpy((void *)&layout.table, &table, sizeof table);
        field.state = ab_field_is_inline(described) ? field.state : NULL;
        ab_vertex_object_write_field(object, described, &field, layout);
    }
    return object;
}

static slot load_from(const void *memory, size_t size, uint64_t offset, size_t bytes)
{
    slot loaded = {.is_known = memory && offset + bytes <= size};
    if (loaded.is_known)
        memcpy(&loaded.value, (const char *)memory + offset, bytes);
    return loaded;
}

static slot load(const walker *self, uint64_t address, size_t bytes)
{
    const ab_walk *walk = self->walk;
    const uint64_t number = address >> REGION_SHIFT, offset = address - region(number);
    if (number == OBJECT_REGION)
        return load_from(self->object, walk->type->size, offset, bytes);
    if (number < FIRST_FIELD_REGION || (number - FIRST_FIELD_REGION) / 2 >= walk->type->field_count)
        return (slot){0};
    const size_t index = (number - FIRST_FIELD_REGION) / 2, row = offset / sizeof(abele_row_entry);
    const ab_field *field = &walk->fields[index];
    if ((number - FIRST_FIELD_REGION) % 2 == 0)
        return load_from(walk->values[index],
                         field->view.count * abele_type_size(walk->type->fields[index].type), offset, bytes);
    if (row >= field->row_count)
        return (slot){0};
    const size_t begin = ab_field_row_begin(field, row);
    const uint64_t entry[] = {begin, ab_field_row_begin(field, row + 1) - begin};
    return load_from(entry, sizeof entry, offset % sizeof entry, bytes);
}

/* ---- Values ---- */

static int64_t with_sign(uint64_t value, uint64_t bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static slot known(uint64_t value)
{
    return (slot){value, true};
}

static slot divide(ab_outline_kind kind, uint64_t a, uint64_t b, uint64_t bits)
{
    const int64_t x = with_sign(a, bits), y = with_sign(b, bits);
    if (b == 0)
        return (slot){0};
    if (kind == AB_OUTLINE_DIVIDE || kind == AB_OUTLINE_REMAINDER)
        return known(kind == AB_OUTLINE_DIVIDE ? a / b : a % b);
    if (y == -1)
        return known(kind == AB_OUTLINE_DIVIDE_SIGNED ? -a : 0);
    return known((uint64_t)(kind == AB_OUTLINE_DIVIDE_SIGNED ? x / y : x % y));
}

static slot combine(const ab_outline_instruction *at, uint64_t a, uint64_t b)
{
    switch (at->kind) {
    case AB_OUTLINE_ADD:
        return known(a + b);
    case AB_OUTLINE_SUBTRACT:
        return known(a - b);
    case AB_OUTLINE_MULTIPLY:
        return known(a * b);
    case AB_OUTLINE_AND:
        return known(a & b);
    case AB_OUTLINE_OR:
        return known(a | b);
    case AB_OUTLINE_XOR:
        return known(a ^ b);
    case AB_OUTLINE_SHIFT_LEFT:
        return known(a << b % 64);
    case AB_OUTLINE_SHIFT_RIGHT:
        return known(a >> b % 64);
    case AB_OUTLINE_SHIFT_RIGHT_SIGNED:
        return known((uint64_t)(with_sign(a, at->number) >> b % 64));
    case AB_OUTLINE_EQUAL:
        return known(a == b);
    case AB_OUTLINE_LESS:
        return known(a < b);
    case AB_OUTLINE_LESS_SIGNED:
        return known(with_sign(a, at->number) < with_sign(b, at->number));
    default:
        return divide(at->kind, a, b, at->number);
    }
}

static slot evaluate(const walker *self, const ab_outline_instruction *at, const slot *frame)
{
    const slot a = frame[at->a], b = frame[at->b];
    switch (at->kind) {
    case AB_OUTLINE_CONSTANT:
        return known(at->number);
    case AB_OUTLINE_MOVE:
        return a;
    case AB_OUTLINE_EXTEND:
        return (slot){(uint64_t)with_sign(a.value, at->number), a.is_known};
    case AB_OUTLINE_LOAD:
        return a.is_known ? load(self, a.value, ab_divide_up(at->bits, 8)) : a;
    case AB_OUTLINE_SELECT:
        if (a.is_known)
            return a.value ? b : frame[at->c];
        return (slot){b.value, b.is_known && frame[at->c].is_known && b.value == frame[at->c].value};
    default:
        break;
    }
    if (a.is_known && b.is_known)
        return combine(at, a.value, b.value);
    /* One operand may settle a conjunction or a disjunction. */
    const slot one = a.is_known ? a : b;
    const bool settles =
        at->kind == AB_OUTLINE_AND ? one.value == 0 : at->kind == AB_OUTLINE_OR && at->bits == 1 && one.value;
    return settles ? one : (slot){0};
}

/* ---- Control ---- */

static void count(walker *self, uint64_t site, uint64_t times)
{
    self->walk->counts[site] += times;
    self->ticks += (double)times * self->walk->code->sites.items[site].ticks;
}

static uint64_t value_or_guess(walker *self, slot value, uint64_t guess)
{
    self->walk->has_guessed |= !value.is_known;
    return value.is_known ? value.value : guess;
}

static bool takes_branch(walker *self, slot condition, bool guess)
{
    if (condition.is_known)
        return condition.value;
    ab_walk *walk = self->walk;
    walk->has_guessed = true;
    walk->is_stuck = ++self->guesses > MOST_STEADY_GUESSES && !walk->varies;
    const uint64_t scattered = self->guesses * self->guesses * 0x9e3779b97f4a7c15;
    return guess != (walk->varies && scattered < UINT64_MAX / AB_GUESSED_ITERATIONS);
}

/* A loop's state is known once one of its tests has been, and counts the guesses to go on. A loop that has
 * such a test is taken to end only there. */
static bool test_loop(walker *self, slot condition, bool goes_on_if, slot *state)
{
    state->is_known |= condition.is_known;
    state->value += !condition.is_known;
    const bool may_go_on = state->is_known || state->value < AB_GUESSED_ITERATIONS;
    const bool outcome = value_or_guess(self, condition, may_go_on == goes_on_if);
    if (outcome != goes_on_if)
        *state = (slot){0};
    return outcome;
}

static slot call(walker *self, size_t number, const slot *arguments, size_t argument_count, unsigned depth)
{
    const ab_outline_function *function = &self->walk->code->functions.items[number];
    slot *frame = AB_NEW(slot, function->slot_count + argument_count), result = {0};
    memcpy(frame + 1, arguments, argument_count * sizeof *frame);
    self->walk->fuel -= AB_MIN(self->walk->fuel, function->slot_count / 8);
    bool has_returned = false;
    for (size_t next = 0;
         !has_returned && depth < DEEPEST_CALL && self->walk->fuel > 0 && !self->walk->is_stuck;) {
        const ab_outline_instruction *at = &function->instructions.items[next++];
        self->walk->fuel--;
        switch (at->kind) {
        case AB_OUTLINE_VISIT:
            count(self, at->number, 1);
            break;
        case AB_OUTLINE_COUNT:
            count(self, at->number, value_or_guess(self, frame[at->a], AB_GUESSED_ITERATIONS));
            break;
        case AB_OUTLINE_JUMP:
            next = at->b;
            break;
        case AB_OUTLINE_BRANCH:
            next = takes_branch(self, frame[at->a], at->number) ? at->b : at->c;
            break;
        case AB_OUTLINE_TEST:
            next = test_loop(self, frame[at->a], at->number, &frame[at->to]) ? at->b : at->c;
            break;
        case AB_OUTLINE_CALL:
            /* Recursion that data ends would be guessed never to. */
            frame[at->to] = self->walk->has_guessed && depth >= AB_GUESSED_ITERATIONS
                                ? (slot){0}
                                : call(self, at->number, &frame[at->a], at->b, depth + 1);
            break;
        case AB_OUTLINE_RETURN:
            result = frame[at->a];
            has_returned = true;
            break;
        default:
            frame[at->to] = evaluate(self, at, frame);
            frame[at->to].value &= UINT64_MAX >> (64 - at->bits);
        }
    }
    self->walk->has_guessed |= !has_returned;
    free(frame);
    return result;
}

double ab_walk_worker(ab_walk *walk, uint32_t worker)
{
    walker self = {walk, object_of(walk), 0, 0};
    const slot arguments[] = {known(region(OBJECT_REGION)), known(worker)};
    call(&self, walk->code->types.items[walk->type->index].function, arguments, AB_COUNT_OF(arguments), 0);
    walk->is_stuck |= walk->fuel == 0 && self.guesses > 0 && !walk->varies;
    free(self.object);
    return self.ticks;
}
