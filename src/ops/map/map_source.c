/* The values are divided into passes over a strip, with the calls of primitives between them. A value that a
 * later pass or a primitive needs is kept in an array; any other is a local variable. One that is the same
 * all along a row, as a power of two scalars is, is made once before the passes.
 *
 * A pass that saturates halves is first tried without, a block at a time. The first block that shows an
 * infinity or a NaN is not stored, and it and the rest are done with saturation. */
#include "ops/map/map_source.h"

#include "ops/map/map_code.h"

#include <inttypes.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

/* So many arrays of a strip each stay in the first-level cache, and fit on any thread's stack. */
enum { MOST_ARRAYS = 32, MOST_VALUES = 2048 };

/* ---- Passes ---- */

typedef struct loop_plan {
    const ab_map_loop_request *request;
    ab_values values;
    size_t *registers; /* the value in each at the end */
    size_t *passes;    /* by value: the first pass in which it can be used */
    size_t *arrays;    /* by value: one more than the number of its array, or 0 */
    bool *is_uniform;  /* by value: it is the same all along a row */
    bool *is_examined; /* by value: something other than arithmetic takes it */
    bool *is_shown;    /* by value: if it is not finite, nor is a half that its pass saturates later */
    size_t last_pass, array_count;
} loop_plan;

static bool is_called(const ab_value *value)
{
    return ab_is_computed(value) && !ab_map_formula_of(value).text;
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

static bool is_arithmetic(const ab_value *value)
{
    return value->operation == ABELE_OP_ADD || value->operation == ABELE_OP_SUBTRACT ||
           value->operation == ABELE_OP_MULTIPLY || value->operation == ABELE_OP_DIVIDE;
}

/* How many of its first arguments keep it from being finite if they are not. */
static size_t arguments_shown(const ab_value *value)
{
    if (is_arithmetic(value))
        return value->operation == ABELE_OP_DIVIDE ? 1 : 2;
    return value->operation == ABELE_OP_NEGATE || value->operation == ABELE_OP_ABS ||
           (value->operation == ABELE_OP_CAST && ab_is_floating(value->argument_type));
}

static void note_uses(loop_plan *self)
{
    self->is_examined = AB_NEW(bool, self->values.count);
    self->is_shown = AB_NEW(bool, self->values.count);
    for (size_t v = self->values.count; v-- > 0;) {
        const ab_value *value = &self->values.items[v];
        const size_t shown = self->is_shown[v] || ab_value_saturates(value) ? arguments_shown(value) : 0;
        for (size_t a = 0; ab_is_computed(value) && a < AB_COUNT_OF(value->arguments); a++) {
            const size_t argument = value->arguments[a];
            self->is_examined[argument] |= !is_arithmetic(value);
            self->is_shown[argument] |= a < shown && self->passes[argument] == self->passes[v];
        }
    }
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
    note_uses(&self);
    return self;
}

static void free_plan(loop_plan *self)
{
    free(self->values.items);
    free(self->registers);
    free(self->passes);
    free(self->arrays);
    free(self->is_uniform);
    free(self->is_examined);
    free(self->is_shown);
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

static void write_formula(FILE *out, const loop_plan *self, size_t v)
{
    const ab_value *value = &self->values.items[v];
    ab_map_formula found = ab_map_formula_of(value);
    /* A compiler that knew `one` would compare widened halves as halves, which most CPUs do one at a time. */
    if (value->operation == ABELE_OP_CAST && value->argument_type == ABELE_HALF && self->is_examined[v])
        found.text = "(float)a * one";
    const char *type = !found.is_unsigned                           ? ab_map_type_names[value->argument_type]
                       : abele_type_size(value->argument_type) == 4 ? "uint32_t"
                                                                    : "uint64_t";
    fprintf(out,
            "({ typedef %s T; const T a = (T)v%u, b = (T)v%u; const __auto_type c = v%u; (void)b, (void)c; "
            "(%s)(%s); })",
            type, value->arguments[0], value->arguments[1], value->arguments[2],
            ab_map_type_names[value->type], found.text);
}

static bool is_streamed(const ab_map_loop_request *request, size_t output)
{
    return output < 32 && request->streamed >> output & 1;
}

static size_t outputs_of(const loop_plan *self, size_t pass)
{
    return pass == self->last_pass ? self->request->code->output_count : 0;
}

/* Those of element `i`. Whatever a pass turns out not to need, the compiler drops. */
static void write_values(FILE *out, const loop_plan *self, size_t pass, bool is_trial)
{
    for (size_t v = 0; v < self->values.count; v++) {
        const ab_value *value = &self->values.items[v];
        if (self->is_uniform[v] && pass == 0 && self->arrays[v])
            fprintf(out, "      kept%zu[i] = v%zu;\n", v, v);
        const bool is_made_here = self->passes[v] == pass && !is_called(value);
        if (self->is_uniform[v] || self->passes[v] > pass ||
            (ab_is_computed(value) && !is_made_here && !self->arrays[v]))
            continue;
        const bool is_tried = is_trial && is_made_here && ab_value_saturates(value);
        fprintf(out, "      const %s v%zu = ", ab_map_type_names[value->type], v);
        if (value->operation == ABELE_OP_TENSOR)
            fprintf(out, "p%" PRIu64 "[(first + i) * s%" PRIu64 "]", value->bits, value->bits);
        else if (is_tried)
            fprintf(out, "(_Float16)v%u", value->arguments[0]);
        else if (is_made_here)
            write_formula(out, self, v);
        else
            fprintf(out, "kept%zu[i]", v);
        fputs(";\n", out);
        if (is_tried && !self->is_shown[v])
            fprintf(out, "      has_failed |= is_unusual(v%zu);\n", v);
        if (is_made_here && self->arrays[v])
            fprintf(out, "      kept%zu[i] = v%zu;\n", v, v);
    }
}

static void write_place(FILE *out, const loop_plan *self, size_t output)
{
    if (is_streamed(self->request, output))
        fprintf(out, "      result%zu[i]", output);
    else
        fprintf(out, "      p%zu[(first + i) * s%zu]", output, output);
}

/* From `done`, which it advances. */
static void write_loop(FILE *out, const loop_plan *self, size_t pass, const char *hints, const char *end)
{
    fprintf(out,
            "#pragma clang loop vectorize(assume_safety)%s\n"
            "    for (ptrdiff_t i = done; i < %s; i++) {\n",
            hints, end);
    write_values(out, self, pass, false);
    for (size_t o = 0; o < outputs_of(self, pass); o++) {
        write_place(out, self, o);
        fprintf(out, " = v%zu;\n", self->registers[o]);
    }
    fprintf(out, "    }\n    done = %s;\n", end);
}

/* Outputs are held back, since they may be inputs too. */
static void write_trial(FILE *out, const loop_plan *self, size_t pass)
{
    static const char each[] = "#pragma clang loop vectorize(assume_safety) vectorize_width(32) "
                               "interleave_count(BLOCK / 32) unroll(disable)\n"
                               "    for (ptrdiff_t at = 0; at < BLOCK; at++) {\n"
                               "      const ptrdiff_t i = done + at;\n";
    fputs("   for (; done + BLOCK <= count; done += BLOCK) {\n    _Bool has_failed = 0;\n", out);
    for (size_t o = 0; o < outputs_of(self, pass); o++)
        fprintf(out, "    %s held%zu[BLOCK];\n", ab_map_type_names[self->request->operands[o].type], o);
    fputs(each, out);
    write_values(out, self, pass, true);
    for (size_t o = 0; o < outputs_of(self, pass); o++)
        fprintf(out, "      held%zu[at] = v%zu;\n", o, self->registers[o]);
    fprintf(out, "    }\n    if (__builtin_expect(has_failed, 0)) break;\n%s", each);
    for (size_t o = 0; o < outputs_of(self, pass); o++) {
        write_place(out, self, o);
        fprintf(out, " = held%zu[at];\n", o);
    }
    fputs("    }\n   }\n", out);
}

static void write_pass(FILE *out, const loop_plan *self, size_t pass)
{
    bool narrows = false, saturates = false;
    for (size_t v = 0; v < self->values.count; v++) {
        const ab_value *value = &self->values.items[v];
        if (self->passes[v] == pass && varies(self, v) && value->operation == ABELE_OP_CAST) {
            narrows |= value->type == ABELE_HALF;
            saturates |= ab_value_saturates(value);
        }
    }
    fputs("    done = 0;\n", out);
    if (saturates)
        write_trial(out, self, pass);
    if (narrows) /* LLVM overprices casts to half, and by itself gives their loop four lanes at most */
        write_loop(out, self, pass, " vectorize_width(16) interleave_count(2)", "(count & -32)");
    write_loop(out, self, pass, "", "count");
    for (size_t o = 0; o < outputs_of(self, pass); o++)
        if (is_streamed(self->request, o))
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

static void write_uniform(FILE *out, const loop_plan *self, size_t v)
{
    const ab_value *value = &self->values.items[v];
    const char *type = ab_map_type_names[value->type];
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
        write_formula(out, self, v);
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
            fprintf(out, "  _Alignas(64) %s kept%zu[%d];\n", ab_map_type_names[self.values.items[v].type], v,
                    AB_MAP_STRIP);
    for (size_t o = 0; o < request->code->output_count; o++)
        if (is_streamed(request, o))
            fprintf(out, "  _Alignas(64) %s result%zu[%d];\n", ab_map_type_names[request->operands[o].type],
                    o, AB_MAP_STRIP);
    fputs("  for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++) {\n", out);
    for (size_t o = 0; o < request->operand_count; o++) {
        const char *type = ab_map_type_names[request->operands[o].type];
        const ptrdiff_t stride = request->operands[o].strides[request->operands->rank - 1];
        fprintf(
            out,
            "   %s *const p%zu = (%s *)(operands[%zu] + row * row_bytes[%zu]); const ptrdiff_t s%zu = %td;\n",
            type, o, type, o, o, o, stride);
    }
    for (size_t v = 0; v < self.values.count; v++)
        if (self.is_uniform[v])
            write_uniform(out, &self, v);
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
    fputs("    ptrdiff_t done;\n", out);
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
