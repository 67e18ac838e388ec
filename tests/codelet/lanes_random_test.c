/* Random codelets, in C and C++, give the same bits in lanes as in plain calls.
 *
 * The codelets have no undefined behaviour. Their reals are kept finite, as which NaN an operation gives is
 * not defined. Where a lane takes the other side of a branch, its index is far out of bounds or its divisor
 * is zero. */
#include "lanes_rig.h"

enum { TYPES_IN_SOURCE = 10, TRIALS = 12, SIZE = 12, ROWS = 4 };

static const char common_source[] = "#include <ipudef.h>\n#include <math.h>\n#include <string.h>\n" CODE(
    typedef unsigned char byte; typedef unsigned long long wide; typedef struct {
        float x;
        unsigned short s;
        byte b, c;
        unsigned u;
    } cell;
    typedef struct __attribute__((packed)) {
        byte b;
        unsigned u;
    } odd;
    static const unsigned primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
    static inline float tame(float x) { return x > -900 && x < 900 ? x : 1.25f; } static inline double tamed(
        double x) { return x > -900 && x < 900 ? x : -0.75; } static inline unsigned bits_of(float x) {
        unsigned u;
        memcpy(&u, &x, 4);
        return u;
    });

/* Each is a name, an element and whether it is written. */
static const struct {
    const char *name, *element;
    bool is_output;
} vectors[] = {{"in", "float", false},  {"keys", "unsigned", false}, {"F", "float", true},
               {"U", "unsigned", true}, {"H", "half", true},         {"B", "byte", true},
               {"D", "double", true},   {"Q", "wide", true}};

/* In a pattern, $ and a letter stand for a random piece of that kind:
 * f, d: a float, a double;  u, q: an unsigned integer of 32 or 64 bits;  c: a condition;  n: a digit;
 * i: an index below n;  x, k: a float or unsigned variable;  s: statements;  l: those of a loop;
 * v: the counter of the loop that the pattern begins;  w: that of some loop around;  e: a way out. */
typedef struct kind {
    char letter;
    size_t leaf_count; /* the first patterns, which are all that is used when deep */
    const char *patterns[48];
} kind;

/* clang-format off */
static const kind kinds[] = {
    {'x', 3, {"x0", "x1", "x2"}},
    {'k', 3, {"k0", "k1", "k2"}},
    {'n', 7, {"1", "2", "3", "4", "5", "6", "7"}},
    {'i', 6, {"$w", "$w", "$w", "$n", "(n - 1)", "(n - 1 - $w)", "$u % n", "$w / 2"}},
    {'f', 9, {"$x", "$x", "in[$i]", "in[$i]", "F[$i]", "gain", "0.$nf", "(float)H[$i]", "a[$w % 8]",
              "($f + $f)", "($f - $f)", "($f * $f)", "($f * $f + $f)", "($f / $f)", "($c ? $f : $f)", "-($f)",
              "($c ? in[$i] : F[$i])", "in[$c ? $n : $w]", "(*($c ? &a[$n] : &in[$i]))", "(float)$u", "(float)(int)$u", "(float)$d",
              "sqrtf($f)", "floorf($f)", "fabsf($f)", "roundf($f)", "sinf($f)", "cosf($f)", "expf($f)", "powf($f, 2)",
              "powf($f, $f)", "fmodf($f, $f)", "fmaf($f, $f, $f)", "sinf($w * 0.$nf)", "a[$u % 8]",
              "(float)((half)$f * H[$i] + (half)$f)", "ROW($n % 3)[$i % ROW_SIZE(1)]", "cells[$i / 3].x"}},
    {'d', 3, {"y", "D[$i]", "0.$n", "($d * $d)", "($d + $f)", "($d / $d)", "log($d)", "(double)$q"}},
    {'u', 9, {"$k", "$k", "keys[$i]", "U[$i]", "B[$i]", "$nu", "$w", "count", "n",
              "($u + $u)", "($u - $u)", "($u * $u)", "($u ^ $u)", "($u & $u)", "($u >> $n)", "($u << $u % 32)",
              "($u / $n)", "($u % ($u | 1))", "(unsigned)((int)$u / (int)($u % 9 + 1))", "(k1 ? $u / k1 : 5)",
              "($c ? $u : $u)", "(unsigned)$q", "(unsigned)(int)tame($f)", "bits_of(tame($f))", "primes[$u % 8]",
              "(unsigned)__builtin_popcount($u)", "t[$u % 6]", "(k2 < n ? keys[k2] : 0)", "((byte *)U)[$i * 3]",
              "cells[$i / 3].s", "((odd *)U)[$i / 2].u", "(unsigned)(signed char)$u", "ROW_SIZE($n % 3)", "worker"}},
    {'q', 2, {"z", "Q[$i]", "($q * $q)", "($q + $u)", "($q >> $n)", "(z ? $q % z : 1)", "((wide)$u << 2$n)"}},
    {'c', 6, {"$x > 0", "in[$i] < 1", "$k & 1", "$w > $n", "n % 2", "gain > 0",
              "$f < $f", "$u % 3 == 0", "$u < $u", "(($c) && ($c))", "(($c) || ($c))", "!($c)"}},
    {'s', 22, {"$x = tame($f);", "$x = tame($x + $f);", "$k = $u;", "$k += $u;", "F[$i] = tame($f);", "F[$i] = tame($f);",
               "U[$i] = $u;", "H[$i] = (half)tame($f);", "B[$i] = (byte)$u;", "D[$i] = y = tamed($d);",
               "Q[$i] = z = $q;", "H[$i] = (half)tamed($d);", "a[$u % 8] = tame($f);", "t[$w % 6] = (unsigned short)$u;",
               "count += $u % 3;", "if (k0 < n) U[k0] = $u;", "if ($c) $e;", "if ($c) $e;", "$m", "$m", "$m",
               "ROW($n % 3)[$i % ROW_SIZE(1)] = tame($f);",
               "$s $s", "$s $s", "$s $s $s", "if ($c) { $s }", "if ($c) { $s $s }", "if ($c) { $s } else { $s }",
               "if ($c) { $s $s } else { $s }", "if ($c) { $s $e; }",
               "switch ($u % 5) { case 0: $s break; case 1: $s case 3: $s break; default: $s }",
               "for (unsigned $v = 0; $v < n; $v++) { $l }", "for (unsigned $v = 0; $v < n; $v++) { $l }",
               "for (int $v = 1; $v < (int)n - 1; $v++) { $l }", "for (unsigned $v = n; $v-- > 0;) { $l }",
               "for (unsigned $v = 0, end = $u % 7; $v != end; $v++) { $l }",
               "for (unsigned $v = $u % 4; $v < 7; $v += 2) { $l }", "for (unsigned $v = 0; $v < 3; $v++) { $l }",
               "for (unsigned $v = 0; $v < 7 && ($c); $v++) { $l }",
               "for (const float *p = in; p != in + n; p++) { const unsigned $v = p - in; x0 = tame(x0 + *p); $l }"}},
    {'m', 17, {"{ float2 r = *(const float2 *)&in[$i / 2] * $f; *(float2 *)&F[$i / 2] = (float2){tame(r.y), tame(r.x)}; }",
               "{ half4 r = *(half4 *)&H[$i / 2]; *(half4 *)&H[$n / 2] = r * (half)0.5f - r.wzyx * (half)0.25f; }",
               "memcpy(a, in + $n / 2, $n / 2 * sizeof(float));", "memcpy(F, in, $i * sizeof(float));",
               "memcpy(B, keys, $i);", "memmove(U + $n / 2, U + $n / 2, $i / 2 * 4);", "memset(U, (int)$u, $i * 3);",
               "memset(a, 0, sizeof a);", "memcpy(&z, U + $i / 2, 8);", "memcpy(U + $i / 2, &z, 8);",
               "cells[$i / 3] = cells[$n / 3];", "cells[$i / 3].c = (byte)$u;", "((odd *)U)[$i / 2].u = $u;",
               "{ float *p = a, *q = F; for (unsigned j = $u % 3; j; j--) { float *o = p; p = q; q = o; *p = tame(*q + 1); } }",
               "{ int e; $x = frexpf(tame($f), &e); $k += (unsigned)e; }",
               "{ unsigned r; $k += __builtin_mul_overflow($u, $u, &r); $k ^= r; }",
               "{ float *to[2] = {F, a}; to[$u % 2][$n] = tame($f); }"}}};
/* clang-format on */

typedef struct author {
    FILE *out;
    generator *random;
    int loops;  /* around what is being written */
    int budget; /* of statements that are not leaves */
} author;

static void write_piece(author *self, char letter, int depth);

static void write_pattern(author *self, const char *pattern, int depth)
{
    static const char *const exits[] = {"return true", "return false", "goto done",
                                        "break",       "break",        "continue"};
    for (const char *at = pattern; *at; at++) {
        if (*at != '$') {
            fputc(*at, self->out);
        } else if (*++at == 'v') {
            fprintf(self->out, "i%d", self->loops + 1);
        } else if (*at == 'w') {
            fprintf(self->out, "(unsigned)i%d",
                    self->loops - (self->loops > 1 && random_below(self->random, 3) == 0));
        } else if (*at == 'e') {
            fputs(exits[self->loops && random_below(self->random, 4) ? 3 + random_below(self->random, 3)
                                                                     : random_below(self->random, 3)],
                  self->out);
        } else if (*at == 'l') {
            self->loops++;
            write_pattern(self, "$s $s", depth);
            self->loops--;
        } else {
            write_piece(self, *at, depth);
        }
    }
}

/* `depth` is that of expressions; statements nest while the budget lasts. */
static void write_piece(author *self, char letter, int depth)
{
    const kind *own = kinds;
    while (own->letter != letter)
        own++;
    size_t first = 0, end = own->leaf_count;
    const bool nests =
        letter == 's' ? self->budget > 0 && self->loops < 3 && random_below(self->random, 2) : depth < 3;
    while (nests && end < AB_COUNT_OF(own->patterns) && own->patterns[end])
        end++;
    if (letter == 's' && nests) {
        first = own->leaf_count;
        self->budget--;
    }
    write_pattern(self, own->patterns[first + random_below(self->random, end - first)],
                  letter == 's' || letter == 'm' ? 1 : depth + 1);
    fputs(letter == 's' ? "\n" : "", self->out);
}

static void write_type(FILE *out, generator *random, bool is_c, int number)
{
    const bool is_multi = !is_c && random_below(random, 4) == 0;
    if (is_c)
        fputs("typedef struct {\n", out);
    else
        fprintf(out, "struct T%d : %sVertex {\n", number, is_multi ? "Multi" : "");
    for (size_t v = 0; v < AB_COUNT_OF(vectors); v++)
        fprintf(out, is_c ? "ABELE_%s_VECTOR(%s) %s_;\n" : "%s<Vector<%s>> %s_;\n",
                vectors[v].is_output ? is_c ? "INOUT" : "InOut"
                : is_c               ? "INPUT"
                                     : "Input",
                vectors[v].element, vectors[v].name);
    if (is_c)
        fprintf(out,
                "ABELE_INOUT_ROWS(float) rows; float gain_; unsigned count_; } T%d;\nABELE_VERTEX(T%d) {\n"
                "const unsigned n = self->in_.size, worker = 0;\n",
                number, number);
    else
        fprintf(out,
                "Vector<InOut<Vector<float>>> rows; float gain_; unsigned count_;\n"
                "bool compute(%s) { auto self = this; const unsigned n = in_.size()%s;\n",
                is_multi ? "unsigned worker" : "", is_multi ? "" : ", worker = 0");
    for (size_t v = 0; v < AB_COUNT_OF(vectors); v++)
        fprintf(out, "%s%s *%s = self->%s_.data%s;\n", vectors[v].is_output ? "" : "const ",
                vectors[v].element, vectors[v].name, vectors[v].name, is_c ? "" : "()");
    fputs(CODE(cell *cells = (cell *)U; const unsigned i0 = 0;
               float x0 = in[0], x1 = gain, x2 = 0, a[8] = {1, in[1]};
               unsigned k0 = keys[0], k1 = keys[1], k2 = keys[2]; unsigned short t[6] = {0}; double y = 1;
               wide z = k1;),
          out);
    author self = {out, random, .budget = 6};
    write_pattern(&self, "$s $s for (unsigned $v = 0; $v < n; $v++) { $l } $s $s", 0);
    fprintf(out,
            "done: F[0] = tame(x0 + x1 * x2 + a[1] - a[6]); U[0] ^= k0 + k1 * k2 + t[2]; return true; }%s\n",
            is_c ? "" : "};");
}

static char *random_source(generator *random, bool is_c)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    fputs(is_c ? "#include <abele/vertex.h>\n#define ROW(y) ABELE_ROW(self->rows, y)\n"
                 "#define ROW_SIZE(y) ABELE_ROW_SIZE(self->rows, y)\n"
               : POPLAR "#define ROW(y) rows[y]\n#define ROW_SIZE(y) rows[y].size()\n",
          out);
    fprintf(out, "%s#define gain self->gain_\n#define count self->count_\n", common_source);
    for (int t = 0; t < TYPES_IN_SOURCE; t++)
        write_type(out, random, is_c, t);
    return ab_text_close(&text);
}

static ab_gang_number random_number(generator *random, uint64_t value)
{
    return (ab_gang_number){(ab_spread)AB_MIN(random_below(random, 4), AB_SPREAD_PER_LANE), value};
}

static ab_gang_shape random_shape(generator *random, ab_arena *arena, const ab_vertex_type *type)
{
    ab_gang_field *fields = AB_ARENA_NEW(arena, ab_gang_field, type->field_count), *field = fields;
    const ab_gang_number size = {random_below(random, 4) ? AB_SPREAD_PER_LANE : AB_SPREAD_UNIFORM, SIZE};
    for (size_t v = 0; v < AB_COUNT_OF(vectors); v++)
        *field++ = (ab_gang_field){.storage = !vectors[v].is_output && random_below(random, 3) == 0
                                                  ? AB_STORAGE_SHARED
                                                  : AB_STORAGE_OWNED,
                                   .size = size};
    *field = (ab_gang_field){.storage = AB_STORAGE_OWNED,
                             .size = {AB_SPREAD_UNIFORM, ROWS},
                             .stride = {(ab_spread)random_below(random, 2), SIZE + 1}};
    field->row_size = random_number(random, SIZE);
    field->has_table = random_below(random, 2);
    field->is_ragged = field->has_table && random_below(random, 2);
    field[1].state = random_number(random, 0x3fc00000);
    field[2].state = (ab_gang_number){AB_SPREAD_PER_LANE, 9};

    ab_gang_shape shape = {.type_index = type->index, .fields = fields};
    shape.width = random_below(random, 2) ? ab_gang_width() : 2U << random_below(random, 4);
    shape.fields_are_disjoint = random_below(random, 2);
    shape.may_lack_lanes = random_below(random, 2);
    return shape;
}

static void check_source(uint64_t seed)
{
    generator random = {seed};
    const bool is_c = seed % 2;
    char *source = random_source(&random, is_c);
    ab_catalog *catalog = catalog_of("-w", is_c ? "random.c" : "random.cpp", source);
    ab_arena arena = {0};
    const ab_vertex_type *types[TYPES_IN_SOURCE];
    ab_gang_shape shapes[TYPES_IN_SOURCE];
    ab_gang_verdict verdicts[TYPES_IN_SOURCE];
    for (int t = 0; t < TYPES_IN_SOURCE; t++) {
        assert_ok(types[t] = linked_type(catalog, ab_phrase_of("T%d", t).text));
        shapes[t] = random_shape(&random, &arena, types[t]);
    }
    ab_library *plain, *wide;
    assert_ok(plain = ab_library_load(types[0]->module));
    assert_ok(wide = ab_library_widen(types[0]->module, TYPES_IN_SOURCE, shapes, &arena, verdicts));
    for (size_t t = 0; t < TYPES_IN_SOURCE; t++) {
        const char *fault = verdicts[t].refusal;
        for (uint32_t i = 0; i < TRIALS && !fault; i++)
            fault = compare_with_plain(types[t], &shapes[t], ab_library_entry(plain, types[t]->index),
                                       ab_library_entry(wide, t), i % 4, &random);
        if (fault)
            fail_msg("seed %d, T%zu in %u lanes: %s\n%s", (int)seed, t, shapes[t].width, fault, source);
    }
    ab_library_unload(plain);
    ab_library_unload(wide);
    ab_arena_free(&arena);
    ab_catalog_destroy(catalog);
    free(source);
}

static void lanes_give_the_bits_of_plain_calls(void **state)
{
    const size_t seeds = seed_count(build_without_ubsan() ? 2 : 4);
    for (uint64_t seed = 0; seed < seeds; seed++)
        check_source(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lanes_give_the_bits_of_plain_calls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
