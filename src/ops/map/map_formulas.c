#include "ops/map/map_formulas.h"

#include "ops/map/map_code.h"
#include "ops/vector/formulas.h"

#include <string.h>

#define TEXT_OF(...) #__VA_ARGS__
#define TEXT(...) TEXT_OF(__VA_ARGS__)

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
static const ab_map_formula formulas[AB_OPERATION_COUNT][AB_TYPE_COUNT] = {
#include "ops/vector/operations.def"
};

#define CAST(TO, To, FROM, From, ...) [ABELE_##TO][ABELE_##FROM] = {TEXT(__VA_ARGS__), false},
static const ab_map_formula casts[AB_TYPE_COUNT][AB_TYPE_COUNT] = {
    [ABELE_HALF][ABELE_FLOAT] = {"a", false}, [ABELE_FLOAT][ABELE_HALF] = {"a", false}, CASTS};

const char *const ab_map_type_names[AB_TYPE_COUNT] = {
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
static ab_map_formula cast_formula(abele_type to, abele_type from)
{
    if (ab_is_floating(from) || to == ABELE_HALF || to == ABELE_FLOAT)
        return casts[to][from];
    return (ab_map_formula){to == ABELE_BOOL || from == ABELE_BOOL ? "a != 0" : "a", false};
}

ab_map_formula ab_map_formula_of(const ab_value *value)
{
    const abele_type from = ab_plain_type(value->argument_type);
    if (ab_value_saturates(value) && from == ABELE_FLOAT)
        return (ab_map_formula){"saturated(a)", false};
    const ab_map_formula found = value->operation == ABELE_OP_CAST
                                     ? cast_formula(ab_plain_type(value->type), from)
                                     : formulas[value->operation][from];
    return found.text && (strstr(found.text, "fmod") || strstr(found.text, "whole_")) ? (ab_map_formula){0}
                                                                                      : found;
}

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
          "static inline _Bool is_unusual(_Float16 x) {\n"
          "  return ((union { _Float16 half; uint16_t bits; }){x}.bits & 0x7c00) == 0x7c00;\n"
          "}\n"
          "#ifdef __AVX512BW__\nenum { BLOCK = 64 };\n#else\nenum { BLOCK = 32 };\n#endif\n"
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
