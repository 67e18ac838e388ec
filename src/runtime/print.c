/* Printing takes three passes over the elements that are shown: their range picks the notation, the notation
 * gives the width, and then they are written. */
#include "runtime/print.h"

#include "tensor/type.h"

#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <string.h>

enum { MAX_DIGITS = 64 };

/* One element as text. There is room for the largest double in fixed notation. */
typedef struct word {
    char text[DBL_MAX_10_EXP + MAX_DIGITS + 8];
} word;

typedef struct printer {
    const abele_print_format *format;
    abele_type type;
    const ab_shape *shape;
    const char *data;
    size_t strides[ABELE_MAX_RANK];
    bool summarises;

    double smallest, largest; /* of the finite magnitudes that are not zero */
    abele_float_style style;  /* settled, so not ABELE_FLOAT_AUTO */
    int width;

    FILE *out;
    size_t column;
} printer;

/* ---- One element ---- */

static void load(const printer *self, size_t element, abele_type type, void *value)
{
    abele_type_convert(type, value, self->type, self->data + element * abele_type_size(self->type), 1);
}

static bool reads_back_as(const char *text, abele_type type, double value)
{
    const double read = strtod(text, NULL);
    return value == (type == ABELE_HALF    ? ab_half_to_float(ab_half_from_double(read))
                     : type == ABELE_FLOAT ? (float)read
                                           : read);
}

/* Uses the fewest digits that tell the value from its neighbours in `type`. */
static void spell_shortest(word *result, abele_type type, double value)
{
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(result->text, sizeof result->text, "%.*g", digits, value);
        if (reads_back_as(result->text, type, value))
            break;
    }
    if (strstr(result->text, "e+") && fabs(value) < 1e16) /* 100, not 1e+02 */
        snprintf(result->text, sizeof result->text, "%.0f", value);
}

static void spell_real(const printer *self, word *result, double value)
{
    const uint32_t digits = self->format->digits ? self->format->digits : abele_print_format_default().digits;
    const int decimals = (int)AB_MIN(digits, MAX_DIGITS) - 1;
    if (isnan(value))
        snprintf(result->text, sizeof result->text, "nan");
    else if (self->style == ABELE_FLOAT_SHORTEST)
        spell_shortest(result, self->type, value);
    else
        snprintf(result->text, sizeof result->text, self->style == ABELE_FLOAT_FIXED ? "%.*f" : "%.*e",
                 decimals, value);
}

static word spell(const printer *self, size_t element)
{
    word result;
    if (self->type == ABELE_QUARTER) {
        snprintf(result.text, sizeof result.text, "0x%02x", (uint8_t)self->data[element]);
    } else if (ab_type_is_integral(self->type)) {
        int64_t value = 0;
        load(self, element, ABELE_INT64, &value);
        if (self->type == ABELE_BOOL)
            snprintf(result.text, sizeof result.text, "%s", value ? "true" : "false");
        else
            snprintf(result.text, sizeof result.text, self->type == ABELE_UINT64 ? "%" PRIu64 : "%" PRId64,
                     value);
    } else {
        double value = 0;
        load(self, element, ABELE_DOUBLE, &value);
        spell_real(self, &result, value);
    }
    return result;
}

/* ---- The elements that are shown ---- */

/* Whether an ellipsis stands for entry `index` of a dimension, and for those up to the far edge. */
static bool begins_gap(const printer *self, size_t extent, size_t index)
{
    const size_t edge = self->format->edge_items;
    return self->summarises && index == edge && extent > 2 * edge;
}

static size_t next_shown(const printer *self, size_t extent, size_t index)
{
    return begins_gap(self, extent, index) ? extent - self->format->edge_items : index + 1;
}

static void each_shown(printer *self, size_t dim, size_t first, void visit(printer *, size_t element))
{
    if (dim == self->shape->rank) {
        visit(self, first);
        return;
    }
    const size_t extent = self->shape->extents[dim];
    for (size_t i = 0; i < extent; i = next_shown(self, extent, i))
        if (!begins_gap(self, extent, i))
            each_shown(self, dim + 1, first + i * self->strides[dim], visit);
}

static void note_magnitude(printer *self, size_t element)
{
    double value = 0;
    load(self, element, ABELE_DOUBLE, &value);
    if (isfinite(value) && value != 0) {
        self->smallest = fmin(self->smallest, fabs(value));
        self->largest = fmax(self->largest, fabs(value));
    }
}

static void note_width(printer *self, size_t element)
{
    const int width = (int)strlen(spell(self, element).text);
    self->width = AB_MAX(self->width, width);
}

static abele_float_style choose_style(printer *self)
{
    if (self->type < ABELE_HALF)
        return ABELE_FLOAT_FIXED;
    if (self->format->float_style != ABELE_FLOAT_AUTO)
        return self->format->float_style;
    if (self->format->digits == 0)
        return ABELE_FLOAT_SHORTEST;
    self->smallest = INFINITY;
    each_shown(self, 0, 0, note_magnitude);
    const bool is_wide =
        self->largest >= 1e8 || self->smallest < 1e-4 || self->largest > 1e3 * self->smallest;
    return is_wide ? ABELE_FLOAT_SCIENTIFIC : ABELE_FLOAT_FIXED;
}

/* ---- Layout ---- */

static void put(printer *self, char character)
{
    fputc(character, self->out);
    self->column++;
}

static void begin_line(printer *self, size_t indent)
{
    fprintf(self->out, "\n%*s", (int)indent, "");
    self->column = indent;
}

static void print_row(printer *self, size_t dim, size_t first)
{
    const size_t extent = self->shape->extents[dim], line_width = self->format->line_width;
    for (size_t i = 0; i < extent; i = next_shown(self, extent, i)) {
        const bool is_gap = begins_gap(self, extent, i);
        const word item = is_gap ? (word){"..."} : spell(self, first + i);
        const size_t width = AB_MAX(strlen(item.text), is_gap ? 0 : (size_t)self->width);
        if (i > 0) {
            put(self, self->format->separator);
            if (line_width && self->column + width + 1 > line_width)
                begin_line(self, dim + 2);
        }
        fprintf(self->out, "%*s", (int)width, item.text);
        self->column += width;
    }
}

static void print_dimension(printer *self, size_t dim, size_t first)
{
    const size_t extent = self->shape->extents[dim];
    put(self, self->format->open_bracket);
    if (dim + 1 == self->shape->rank) {
        print_row(self, dim, first);
    } else {
        for (size_t i = 0; i < extent; i = next_shown(self, extent, i)) {
            begin_line(self, dim + 1);
            if (begins_gap(self, extent, i))
                fputs("...", self->out);
            else
                print_dimension(self, dim + 1, first + i * self->strides[dim]);
        }
        begin_line(self, dim);
    }
    put(self, self->format->close_bracket);
}

void ab_print_values(FILE *out, size_t column, const abele_print_format *format, abele_type type,
                     const ab_shape *shape, const void *data)
{
    printer self = {
        .format = format, .type = type, .shape = shape, .data = data, .out = out, .column = column};
    size_t count = 1;
    for (size_t dim = shape->rank; dim-- > 0; count *= shape->extents[dim])
        self.strides[dim] = count;
    if (count == 0) {
        fprintf(out, "%c%c", format->open_bracket, format->close_bracket);
        return;
    }

    /* The user's locale may write a decimal comma. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), users = uselocale(plain);
    self.summarises = format->summarise_above && count > format->summarise_above;
    self.style = choose_style(&self);
    if (format->digits && self.style != ABELE_FLOAT_SHORTEST)
        each_shown(&self, 0, 0, note_width);
    if (shape->rank == 0)
        fputs(spell(&self, 0).text, out);
    else
        print_dimension(&self, 0, 0);
    uselocale(users);
    freelocale(plain);
}
