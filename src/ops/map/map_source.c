/* The values are divided into passes over a strip, with the calls of primitives between them. A value that a
 * later pass or a primitive needs is kept in an array; any other is a local variable. One that is the same
 * all along a row, as a power of two scalars is, is made once before the passes. */
#include "ops/map/map_source.h"

#include "ops/map/map_code.h"
#include "ops/vector/formulas.h"

#include <inttypes.h>
#include <string.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

/* So many arrays of a strip each stay in the first-level cache, and fit on any thread's stack. */
enum { MOST_ARRAYS = 32, MOST_VALUES = 2048 };

/* ---- The formulas as text ---- */

#define TEXT_OF(...) #__VA_ARGS__
#define TEXT(...) TEXT_OF(__VA_ARGS__)

typedef struct formula {
    const char *text;
    bool is_unsigned; /* it is computed as that, whatever the type */
} formula;

#define ONE(name, TYPE, ...) [ABELE_OP_##name][ABELE_##TYPE] = {TEXT(__VA_ARGS__), false},
#define AS_UNSIGNED(name, TYPE, ...) [ABELE_OP_##name][ABELE_##TYPE] = {TEXT(__VA_ARGS__), true},
#define OPERATION(name, word, arity, cycles)
#define SLEEF(name, ...)
#define REAL(name, ...) ONE(name, FLOAT, __VA_ARGS__) ONE(name, DOUBLE, __VA_ARGS__)
#define SIGNED(name, ...) ONE(name, INT32, __VA_ARGS__) ONE(name, INT64, __VA_ARGS__)
#define UNSIGNED(name, ...) ONE(name, UINT32, __VA_ARGS__) ONE(name, UINT64, __VA_ARGS__)
#define BITS(name, ...)                                                                                      \
    UNSIGNED(name, __VA_ARGS__) AS_UNSIGNED(name, INT32, __VA_ARGS__) AS_UNSIGNED(name, INT64, __VA_ARGS__)
#define LOGIC(name, ...) ONE(name, BOOL, __VA_ARGS__)
#define CLASSIFY(name, ...) REAL(name, __VA_ARGS__)
#define TEST(name, ...) REAL(name, __VA_ARGS__) SIGNED(name, __VA_ARGS__) UNSIGNED(name, __VA_ARGS__)
#define CHOOSE(name, ...)                                                                                    \
    TEST(name, __VA_ARGS__)                                                                                  \
    LOGIC(name, __VA_ARGS__)                                                                                 \
    ONE(name, HALF, __VA_ARGS__)                                                                             \
    ONE(name, INT8, __VA_ARGS__)                                                                             \
    ONE(name, UINT8, __VA_ARGS__) ONE(name, INT16, __VA_ARGS__) ONE(name, UINT16, __VA_ARGS__)
static const formula formulas[AB_OPERATION_COUNT][AB_TYPE_COUNT] = {
#include "ops/vector/operations.def"
};

#define CAST(TO, To, FROM, From, ...) [ABELE_##TO][ABELE_##FROM] = {TEXT(__VA_ARGS__), false},
/* A compiler that knew `one` would compare widened halves as halves, which most CPUs do one at a time. */
static const formula casts[AB_TYPE_COUNT][AB_TYPE_COUNT] = {
    [ABELE_HALF][ABELE_FLOAT] = {"a", false}, [ABELE_FLOAT][ABELE_HALF] = {"(float)a * one", false}, CASTS};

static const char *const type_names[AB_TYPE_COUNT] = {
    [ABELE_BOOL] = "uint8_t",    [ABELE_CHAR] = "int8_t",     [ABELE_INT8] = "int8_t",
    [ABELE_UINT8] = "uint8_t",   [ABELE_INT16] = "int16_t",   [ABELE_UINT16] = "uint16_t",
    [ABELE_INT32] = "int32_t",   [ABELE_UINT32] = "uint32_t", [ABELE_INT64] = "int64_t",
    [ABELE_UINT64] = "uint64_t", [ABELE_HALF] = "_Float16",   [ABELE_FLOAT] = "float",
    [ABELE_DOUBLE] = "double"};

/* The functions that formulas may call and still be inlined, with how many arguments each has. */
static const struct {
    const char *name;
    int arity;
} inlined_functions[] = {{"fabs", 1},  {"sqrt", 1}, {"ceil", 1},    {"floor", 1},
                         {"trunc", 1}, {"rint", 1}, {"copysign", 2}};

/* Integers wrap to other integers and round once to doubles, so C's own conversion does those. */
static formula cast_formula(abele_type to, abele_type from)
{
    if (ab_is_floating(from) || to == ABELE_HALF || to == ABELE_FLOAT)
        return casts[to][from];
    return (formula){to == ABELE_BOOL || from == ABELE_BOOL ? "a != 0" : "a", false};
}

/* Its text is NULL if the value takes a primitive. */
static formula formula_of(const ab_value *value)
{
    const abele_type from = ab_plain_type(value->argument_type);
    if (ab_value_saturates(value) && from == ABELE_FLOAT)
        return (formula){"saturated(a)", false};
    const formula found = value->operation == ABELE_OP_CAST ? cast_formula(ab_plain_type(value->type), from)
                                                            : formulas[value->operation][from];
    return found.text && (strstr(found.text, "fmod") || strstr(found.text, "whole_")) ? (formula){0} : found;
}

/* ---- Passes ---- */

typedef struct loop_plan {
    const ab_map_loop_request *request;
    ab_values values;
    size_t *registers; /* the value in each at the end */
    size_t *passes;    /* by value: the first pass in which it can be used */
    size_t *arrays;    /* by value: one more than the number of its array, or 0 */
    bool *is_uniform;  /* by value: it is the same all along a row */
    size_t last_pass, array_count;
} loop_plan;

static bool is_called(const ab_value *value)
{
    return ab_is_computed(value) && !formula_of(value).text;
}

static bool varies(const loop_plan *self, size_t value)
{
    return ab_is_computed(&self->values.items[value]) && !self->is_uniform[value];
}

static bool find_uniform(const loop_plan *self, const ab_value *value)
{
    const abele_array *operands = self->request->operands;
    if (value->operation == ABELE_OP_TENSOR)
        return operands[value->bits].strides[operands->rank - 1] == 0;
    bool is_uniform = true;
    for (size_t a = 0; ab_is_computed(value) && a < AB_COUNT_OF(value->arguments); a++)
        is_uniform &= self->is_uniform[value->arguments[a]];
    return is_uniform;
}

static void keep_in_array(loop_plan *self, size_t value)
{
    if (!self->arrays[value])
        self->arrays[value] = ++self->array_count;
}

static loop_plan plan_loop(const ab_map_loop_request *request)
{
    loop_plan self = {request, .registers = AB_NEW(size_t, request->code->register_count)};
    for (size_t o = request->code->output_count; o < request->operand_count; o++) {
        self.registers[o] = self.values.count;
        AB_PUSH(
            &self.values,
            (ab_value){.bits = o, .operation = ABELE_OP_TENSOR, .type = (uint8_t)request->operands[o].type});
    }
    ab_map_code_lift(request->code, request->code_bytes, self.registers, &self.values);
    self.passes = AB_NEW(size_t, self.values.count);
    self.arrays = AB_NEW(size_t, self.values.count);
    self.is_uniform = AB_NEW(bool, self.values.count);
    for (size_t v = 0; v < self.values.count; v++) {
        const ab_value *value = &self.values.items[v];
        self.is_uniform[v] = find_uniform(&self, value);
        if (self.is_uniform[v])
            continue;
        for (size_t a = 0; ab_is_computed(value) && a < AB_COUNT_OF(value->arguments); a++)
            self.passes[v] = AB_MAX(self.passes[v], self.passes[value->arguments[a]] + is_called(value));
        for (size_t a = 0; ab_is_computed(value) && a < AB_COUNT_OF(value->arguments); a++) {
            const size_t argument = value->arguments[a];
            if (is_called(value) || (varies(&self, argument) && self.passes[argument] < self.passes[v]))
                keep_in_array(&self, argument);
        }
        if (is_called(value))
            keep_in_array(&self, v);
        self.last_pass = AB_MAX(self.last_pass, self.passes[v]);
    }
    /* An output may be an input too, so all are stored in the last pass. */
    for (size_t o = 0; o < request->code->output_count; o++)
        if (varies(&self, self.registers[o]) && self.passes[self.registers[o]] < self.last_pass)
            keep_in_array(&self, self.registers[o]);
    return self;
}

static void free_plan(loop_plan *self)
{
    free(self->values.items);
    free(self->registers);
    free(self->passes);
    free(self->arrays);
    free(self->is_uniform);
}

ab_primitive *const *ab_map_loop_primitives(const ab_map_loop_request *request, ab_arena *arena)
{
    loop_plan self = plan_loop(request);
    bool is_possible = self.array_count <= MOST_ARRAYS && self.values.count <= MOST_VALUES;
    ab_primitive **primitives = is_possible ? AB_ARENA_NEW(arena, ab_primitive *, self.values.count) : NULL;
    for (size_t v = 0; v < self.values.count && is_possible; v++) {
        const ab_value *value = &self.values.items[v];
        if (is_called(value)) {
            primitives[v] = ab_primitive_for(value->operation, value->argument_type);
            is_possible = primitives[v] != NULL;
        }
    }
    free_plan(&self);
    return is_possible ? primitives : NULL;
}

/* ---- Text ---- */

void ab_map_loops_begin(FILE *out)
{
    fputs("#include <stddef.h>\n#include <stdint.h>\n"
          "typedef void primitive(void *, const void *, const void *, const void *, size_t);\n"
          "typedef struct { const char *next; size_t bytes_per_strip; } lookahead;\n"
          "typedef char line __attribute__((vector_size(64), aligned(64), may_alias));\n"
          /* Adding so small a multiple brings back an infinity or a NaN, and changes no other half. */
          "static inline float saturated(float x) {\n"
          "#pragma clang fp contract(on)\n"
          "  const float below = x < 65504 ? x : 65504, within = below > -65504 ? below : -65504;\n"
          "  return x * 0x1p-126f + within;\n"
          "}\n"
          "static inline void stream(char *to, const char *from, size_t bytes) {\n"
          "  size_t at = 0;\n"
          "  for (; at < bytes && (uintptr_t)(to + at) % 64; at++) to[at] = from[at];\n"
          "  for (line held; at + 64 <= bytes; at += 64) {\n"
          "    __builtin_memcpy(&held, from + at, 64);\n"
          "    __builtin_nontemporal_store(held, (line *)(to + at));\n"
          "  }\n"
          "  for (; at < bytes; at++) to[at] = from[at];\n"
          "}\n",
          out);
    for (size_t f = 0; f < 2 * AB_COUNT_OF(inlined_functions); f++) {
        const char *name = inlined_functions[f / 2].name, *type = f % 2 ? "float" : "double",
                   *suffix = f % 2 ? "f" : "";
        if (inlined_functions[f / 2].arity == 1)
            fprintf(out, "static inline %s %s%s(%s x) { return __builtin_%s%s(x); }\n", type, name, suffix,
                    type, name, suffix);
        else
            fprintf(out, "static inline %s %s%s(%s x, %s y) { return __builtin_%s%s(x, y); }\n", type, name,
                    suffix, type, type, name, suffix);
    }
}

static void write_formula(FILE *out, const ab_value *value)
{
    const formula found = formula_of(value);
    const char *type = !found.is_unsigned                           ? type_names[value->argument_type]
                       : abele_type_size(value->argument_type) == 4 ? "uint32_t"
                                                                    : "uint64_t";
    fprintf(out,
            "({ typedef %s T; const T a = (T)v%u, b = (T)v%u; const __auto_type c = v%u; (void)b, (void)c; "
            "(%s)(%s); })",
            type, value->arguments[0], value->arguments[1], value->arguments[2], type_names[value->type],
            found.text);
}

static bool is_streamed(const ab_map_loop_request *request, size_t output)
{
    return output < 32 && request->streamed >> output & 1;
}

/* Whatever a pass turns out not to need, the compiler drops. */
static void write_loop(FILE *out, const loop_plan *self, size_t pass, const char *hints, const char *begin,
                       const char *end)
{
    const ab_map_loop_request *request = self->request;
    fprintf(out,
            "#pragma clang loop vectorize(assume_safety)%s\n"
            "    for (ptrdiff_t i = %s; i < %s; i++) {\n",
            hints, begin, end);
    for (size_t v = 0; v < self->values.count; v++) {
        const ab_value *value = &self->values.items[v];
        if (self->is_uniform[v] && pass == 0 && self->arrays[v])
            fprintf(out, "      kept%zu[i] = v%zu;\n", v, v);
        const bool is_made_here = self->passes[v] == pass && !is_called(value);
        if (self->is_uniform[v] || self->passes[v] > pass ||
            (ab_is_computed(value) && !is_made_here && !self->arrays[v]))
            continue;
        fprintf(out, "      const %s v%zu = ", type_names[value->type], v);
        if (value->operation == ABELE_OP_TENSOR)
            fprintf(out, "p%" PRIu64 "[(first + i) * s%" PRIu64 "]", value->bits, value->bits);
        else if (is_made_here)
            write_formula(out, value);
        else
            fprintf(out, "kept%zu[i]", v);
        fputs(";\n", out);
        if (is_made_here && self->arrays[v])
            fprintf(out, "      kept%zu[i] = v%zu;\n", v, v);
    }
    const size_t stored = pass == self->last_pass ? request->code->output_count : 0;
    for (size_t o = 0; o < stored; o++)
        if (is_streamed(request, o))
            fprintf(out, "      result%zu[i] = v%zu;\n", o, self->registers[o]);
        else
            fprintf(out, "      p%zu[(first + i) * s%zu] = v%zu;\n", o, o, self->registers[o]);
    fputs("    }\n", out);
}

static bool narrows_to_half(const loop_plan *self, size_t pass)
{
    for (size_t v = 0; v < self->values.count; v++) {
        const ab_value *value = &self->values.items[v];
        if (self->passes[v] == pass && varies(self, v) && value->operation == ABELE_OP_CAST &&
            value->type == ABELE_HALF)
            return true;
    }
    return false;
}

/* LLVM overprices casts to half, and by itself gives a loop that has one four lanes at most. */
static void write_pass(FILE *out, const loop_plan *self, size_t pass)
{
    const ab_map_loop_request *request = self->request;
    const bool is_widened = narrows_to_half(self, pass);
    if (is_widened)
        write_loop(out, self, pass, " vectorize_width(16) interleave_count(2)", "0", "(count & -32)");
    write_loop(out, self, pass, "", is_widened ? "count & -32" : "0", "count");
    const size_t stored = pass == self->last_pass ? request->code->output_count : 0;
    for (size_t o = 0; o < stored; o++)
        if (is_streamed(request, o))
            fprintf(out,
                    "    stream((char *)(p%zu + first), (char *)result%zu, (size_t)count * sizeof *p%zu);\n",
                    o, o, o);
}

static void write_calls(FILE *out, const loop_plan *self, size_t pass)
{
    for (size_t v = 0; v < self->values.count; v++) {
        const ab_value *value = &self->values.items[v];
        if (self->passes[v] == pass && is_called(value) && !self->is_uniform[v])
            fprintf(out, "    primitives[%zu](kept%zu, kept%u, kept%u, kept%u, (size_t)count);\n", v, v,
                    value->arguments[0], value->arguments[1], value->arguments[2]);
    }
}

static void write_uniform(FILE *out, const ab_value *value, size_t v)
{
    const char *type = type_names[value->type];
    if (is_called(value)) { /* through copies, since a variable whose address is known stays in memory */
        fprintf(out, "   %s made%zu; primitives[%zu](&made%zu", type, v, v, v);
        for (size_t a = 0; a < AB_COUNT_OF(value->arguments); a++)
            fprintf(out, ", &(__typeof__(v%u)){v%u}", value->arguments[a], value->arguments[a]);
        fputs(", 1);\n", out);
    }
    fprintf(out, "   const %s v%zu = ", type, v);
    if (value->operation == ABELE_OP_NUMBER)
        fprintf(out, "((union { uint64_t bits; %s value; }){0x%" PRIx64 "}).value", type, value->bits);
    else if (value->operation == ABELE_OP_TENSOR)
        fprintf(out, "*p%" PRIu64, value->bits);
    else if (is_called(value))
        fprintf(out, "made%zu", v);
    else
        write_formula(out, value);
    fputs(";\n", out);
}

void ab_map_loop_write(FILE *out, const char *symbol, const ab_map_loop_request *request)
{
    loop_plan self = plan_loop(request);
    fprintf(out,
            "\n__attribute__((visibility(\"default\"))) void %s(char *const *operands, const ptrdiff_t "
            "*row_bytes,\n"
            "    size_t rows, size_t columns, primitive *const *primitives, lookahead *ahead) {\n"
            "  const float one = *(volatile float *)&(float){1};\n",
            symbol);
    for (size_t v = 0; v < self.values.count; v++)
        if (self.arrays[v])
            fprintf(out, "  _Alignas(64) %s kept%zu[%d];\n", type_names[self.values.items[v].type], v,
                    AB_MAP_STRIP);
    for (size_t o = 0; o < request->code->output_count; o++)
        if (is_streamed(request, o))
            fprintf(out, "  _Alignas(64) %s result%zu[%d];\n", type_names[request->operands[o].type], o,
                    AB_MAP_STRIP);
    fputs("  for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++) {\n", out);
    for (size_t o = 0; o < request->operand_count; o++) {
        const char *type = type_names[request->operands[o].type];
        const ptrdiff_t stride = request->operands[o].strides[request->operands->rank - 1];
        fprintf(
            out,
            "   %s *const p%zu = (%s *)(operands[%zu] + row * row_bytes[%zu]); const ptrdiff_t s%zu = %td;\n",
            type, o, type, o, o, o, stride);
    }
    for (size_t v = 0; v < self.values.count; v++)
        if (self.is_uniform[v])
            write_uniform(out, &self.values.items[v], v);
    if (self.array_count || request->streamed || request->looks_ahead)
        fprintf(out,
                "   for (ptrdiff_t first = 0; first < (ptrdiff_t)columns; first += %d) {\n"
                "    const ptrdiff_t count = (ptrdiff_t)columns - first < %d ? (ptrdiff_t)columns - first : "
                "%d;\n",
                AB_MAP_STRIP, AB_MAP_STRIP, AB_MAP_STRIP);
    else
        fputs("   {\n    const ptrdiff_t first = 0, count = (ptrdiff_t)columns;\n", out);
    if (request->looks_ahead)
        fputs("    for (size_t at = 0; at < ahead->bytes_per_strip; at += 64) __builtin_prefetch(ahead->next "
              "+ at);\n"
              "    ahead->next += ahead->bytes_per_strip;\n",
              out);
    for (size_t pass = 0; pass <= self.last_pass; pass++) {
        write_calls(out, &self, pass);
        write_pass(out, &self, pass);
    }
    fputs("   }\n  }\n}\n", out);
    free_plan(&self);
}

/* Only on x86 are such stores ordered more weakly than others. */
void ab_map_end_streaming(void)
{
#if defined(__x86_64__)
    _mm_sfence();
#endif
}
