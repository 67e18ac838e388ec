/* For a vertex with fields of rows, the code has this outline:
 *
 *     S_strided(object, first, end)               copy the fields, with constant NULL tables; compute
 *     S_tabled(object, first, end, table0, ...)   the same, with a table for every field
 *     S_uneven(object, first, end)                make tables for the fields that have none; call S_tabled
 *     S_plain(vertices, count, first, end)        for each vertex, call S_strided or S_uneven
 *     S(vertices, count, first, end)              call S_plain, with whatever the type needs done around it
 *
 * The compiler must know whether each field has a table, or the test stays in the user's inner loop.
 * Fields are reached by offset, so the text is the same in both languages, and private fields are no
 * obstacle. */
#include "codelet/building/entry.h"

#include "base/text.h"
#include "codelet/analysis/ir_task.h"
#include "codelet/mode_forms.h"

#include <inttypes.h>

/* The most rows of the tables that are made on the stack. Beside the work on more, the heap costs nothing. */
enum { MAX_SPARE_ROWS = 4096 };

static const char entry_parameters[] = "(void *const *vertices, size_t count, uint32_t first, uint32_t end, "
                                       "const abele_vertex_header *volatile *running)";

typedef struct request {
    const ab_codelet_type *type;
    const char *own;    /* the type's general symbol */
    const char *symbol; /* of the entry point to write */
    size_t workers;
    const ab_specialisation *specialisation; /* or NULL */
} request;

/* One way to run a vertex. */
typedef struct variant {
    const request *request;
    const char *name;
    bool has_tables; /* every field of rows does, unless a specialisation says otherwise */
} variant;

static const ab_field_shape *shape_of(const variant *v, size_t field)
{
    return v->request->specialisation ? &v->request->specialisation->fields[field] : NULL;
}

/* Compilers honour `restrict` on parameters only, so such pointers are passed in. */
static bool passes_data(const variant *v, size_t field)
{
    const ab_specialisation *known = v->request->specialisation;
    return known && known->fields_are_disjoint && !(v->request->type->public.traits & AB_TRAIT_WAITS) &&
           !ab_field_is_inline(&v->request->type->public.fields[field]);
}

static bool passes_table(const variant *v, size_t field)
{
    const ab_field_shape *shape = shape_of(v, field);
    return v->request->type->public.fields[field].form == ABELE_FORM_ROWS &&
           (shape ? shape->has_table : v->has_tables);
}

/* A member of a field in `object` or `local`. Every layout is a prefix of that of rows. */
static ab_phrase member(const char *vertex, const abele_field *field, const char *name)
{
    static const struct {
        const char *name, *type;
        size_t offset;
    } members[] = {{"data", "void *", offsetof(abele_rows_layout, data)},
                   {"size", "uint32_t", offsetof(abele_rows_layout, size)},
                   {"row_size", "uint32_t", offsetof(abele_rows_layout, row_size)},
                   {"stride", "ptrdiff_t", offsetof(abele_rows_layout, stride)},
                   {"table", "const abele_row_entry *", offsetof(abele_rows_layout, table)}};
    size_t i = 0;
    while (i + 1 < AB_COUNT_OF(members) && !ab_same(members[i].name, name))
        i++;
    return ab_phrase_of("*(%s *)(%s + %zu)", members[i].type, vertex, field->offset + members[i].offset);
}

/* Sets a member of the local copy to `known`, or if that is NULL to the object's. */
static void write_member(FILE *out, const abele_field *field, const char *name, const char *known)
{
    const ab_phrase stored = member("object", field, name);
    fprintf(out, "    %s = %s;\n", member("local", field, name).text, known ? known : stored.text);
}

static ab_phrase state(const char *vertex, const abele_field *field)
{
    return ab_phrase_of("*(uint%zu_t *)(%s + %zu)", 8 * abele_type_size(field->type), vertex, field->offset);
}

/* LLVM unrolls a short loop whole as soon as it knows the length, and then makes poor vectors of it. The
 * builtin is 0, but is folded only just before the loop vectoriser runs. */
static ab_phrase row_size_phrase(uint32_t size)
{
    enum { SHORTEST_VECTOR_LOOP = 8 };
    return ab_phrase_of("%" PRIu32 "u%s", size,
                        size >= SHORTEST_VECTOR_LOOP ? " + __builtin_constant_p((size_t)object)" : "");
}

static void write_field_copy(FILE *out, const variant *v, size_t index)
{
    const abele_field *field = &v->request->type->public.fields[index];
    if (ab_field_is_inline(field)) {
        fprintf(out, "    const uint64_t before%zu = %s = %s;\n", index, state("local", field).text,
                state("object", field).text);
        return;
    }
    const ab_field_shape *given = shape_of(v, index),
                         shape = given ? *given : (ab_field_shape){.size_varies = true};
    const bool is_known = !shape.size_varies, is_strided = is_known && !shape.has_table;
    const ab_phrase data = ab_phrase_of("data%zu", index), table = ab_phrase_of("table%zu", index),
                    size = ab_phrase_of("%" PRIu32 "u", shape.size),
                    row_size = row_size_phrase(shape.row_size),
                    stride = ab_phrase_of("%" PRId64, shape.stride);
    if (shape.has_value) {
        fprintf(out, "    static const uint32_t value%zu = %" PRIu32 "u;\n", index, shape.value);
        write_member(out, field, "data", ab_phrase_of("(void *)&value%zu", index).text);
        return;
    }
    write_member(out, field, "data", passes_data(v, index) ? data.text : NULL);
    if (field->form != ABELE_FORM_SCALAR)
        write_member(out, field, "size", is_known ? size.text : NULL);
    if (field->form != ABELE_FORM_ROWS)
        return;
    write_member(out, field, "row_size", is_strided ? row_size.text : NULL);
    write_member(out, field, "stride", is_strided ? stride.text : NULL);
    write_member(out, field, "table", passes_table(v, index) ? table.text : "0");
}

/* Runs the vertex at `object` or `local`, and counts its failures. */
static void write_compute(FILE *out, const request *wanted, const char *vertex)
{
    const bool is_multi = wanted->type->public.traits & AB_TRAIT_MULTI;
    if (is_multi)
        fputs("    for (uint32_t worker = first; worker < end; worker++)\n    ", out);
    fprintf(out, "    failures += !%s" AB_SYMBOL_CALL "(%s, %s);\n", wanted->own, vertex,
            is_multi ? "worker" : "0");
}

static void write_variant(FILE *out, const variant *v)
{
    const ab_vertex_type *type = &v->request->type->public;
    size_t parameters = 3;
    fputs("__attribute__((flatten", out);
    for (size_t i = 0; i < type->field_count; i++) {
        parameters += passes_data(v, i);
        if (passes_table(v, i))
            fprintf(out, ", nonnull(%zu)", ++parameters);
    }
    /* Inlining would lose `restrict`, as the pointers reach the code by way of `local`. */
    fprintf(out, "%s)) static size_t %s_%s(char *object, uint32_t first, uint32_t end",
            parameters > 3 ? ", noinline" : "", v->request->symbol, v->name);
    for (size_t i = 0; i < type->field_count; i++) {
        if (passes_data(v, i))
            fprintf(out, ", void *__restrict data%zu", i);
        if (passes_table(v, i))
            fprintf(out, ", const abele_row_entry *__restrict table%zu", i);
    }
    fprintf(out, ")\n{\n    size_t failures = 0;\n    __attribute__((aligned(%zu))) char local[%zu];\n",
            type->alignment, AB_MAX(type->size, 1));
    for (size_t i = 0; i < type->field_count; i++)
        write_field_copy(out, v, i);
    write_compute(out, v->request, "local");
    for (size_t i = 0; i < type->field_count; i++) {
        const abele_field *field = &type->fields[i];
        if (ab_field_is_inline(field))
            fprintf(out, "    if (%s != before%zu) %s = %s;\n", state("local", field).text, i,
                    state("object", field).text, state("local", field).text);
    }
    fputs("    return failures;\n}\n", out);
}

static void write_variant_call(FILE *out, const variant *v)
{
    const ab_vertex_type *type = &v->request->type->public;
    fprintf(out, "    failures += %s_%s(object, first, end", v->request->symbol, v->name);
    for (size_t i = 0; i < type->field_count; i++) {
        if (passes_data(v, i))
            fprintf(out, ", %s", member("object", &type->fields[i], "data").text);
        if (passes_table(v, i) && v->has_tables)
            fprintf(out, ", abele_row_table(rows%zu, spare%zu)", i, i);
        else if (passes_table(v, i))
            fprintf(out, ", %s", member("object", &type->fields[i], "table").text);
    }
    fputs(");\n", out);
}

static void write_uneven(FILE *out, const variant *tabled)
{
    const ab_vertex_type *type = &tabled->request->type->public;
    fprintf(out,
            "__attribute__((noinline)) static size_t %s_uneven(char *object, uint32_t first, uint32_t end)\n"
            "{\n    size_t failures = 0, spare_rows = 0;\n",
            tabled->request->symbol);
    for (size_t i = 0; i < type->field_count; i++)
        if (passes_table(tabled, i))
            fprintf(out,
                    "    const abele_rows_layout *rows%zu = (const abele_rows_layout *)(object + %zu);\n"
                    "    spare_rows += abele_spare_rows(rows%zu);\n",
                    i, type->fields[i].offset, i);
    fprintf(out,
            "    abele_row_entry on_stack[spare_rows > %d ? 1 : spare_rows + 1],\n"
            "        *on_heap = spare_rows > %d ? abele_allocate_rows(spare_rows) : 0, *spare = on_heap ? "
            "on_heap : on_stack;\n",
            MAX_SPARE_ROWS, MAX_SPARE_ROWS);
    for (size_t i = 0; i < type->field_count; i++)
        if (passes_table(tabled, i))
            fprintf(out, "    abele_row_entry *spare%zu = spare;\n    spare += abele_spare_rows(rows%zu);\n",
                    i, i);
    write_variant_call(out, tabled);
    fputs("    if (on_heap) __builtin_free(on_heap);\n    return failures;\n}\n", out);
}

static void write_choice(FILE *out, const variant *strided, const variant *tabled)
{
    const request *wanted = strided->request;
    const ab_vertex_type *type = &wanted->type->public;
    if (type->traits & AB_TRAIT_MULTI && wanted->type->has_mutable_state) {
        /* The other workers may be running on other threads, and watching the state. */
        fprintf(out, "    if (first != 0 || end != %zu)\n", wanted->workers);
        write_compute(out, wanted, "object");
        fputs("    else\n", out);
    }
    if (tabled) {
        fputs("    if (0", out);
        for (size_t i = 0; i < type->field_count; i++)
            if (passes_table(tabled, i))
                fprintf(out, " || %s", member("object", &type->fields[i], "table").text);
        fprintf(out, ")\n    failures += %s_uneven(object, first, end);\n    else\n", wanted->symbol);
    }
    write_variant_call(out, strided);
}

/* Weak, as two linked sources may have one type from a header. */
static void write_entry(FILE *out, const request *wanted)
{
    const ab_vertex_type *type = &wanted->type->public;
    const variant strided = {wanted, "strided", false}, tabled = {wanted, "tabled", true};
    bool needs_tabled = false;
    for (size_t i = 0; i < type->field_count && !wanted->specialisation; i++)
        needs_tabled |= passes_table(&tabled, i);

    fprintf(out, "extern const uint32_t %s" AB_SYMBOL_NEEDS ";\n", wanted->own);
    write_variant(out, &strided);
    if (needs_tabled) {
        write_variant(out, &tabled);
        write_uneven(out, &tabled);
    }
    fprintf(
        out,
        "static size_t %s_plain%s\n{\n    size_t failures = 0;\n    for (size_t i = 0; i < count; i++) {\n"
        "    char *object = (char *)vertices[i];\n    abele_note_running(running, object);\n",
        wanted->symbol, entry_parameters);
    write_choice(out, &strided, needs_tabled ? &tabled : NULL);
    fprintf(out,
            "    }\n    return failures;\n}\n__attribute__((weak)) size_t %s%s\n{\n"
            "    return abele_run(\"",
            wanted->symbol, entry_parameters);
    for (const char *letter = type->name; *letter; letter++)
        fprintf(out, "\\%03o", (unsigned char)*letter);
    fprintf(out, "\", %s" AB_SYMBOL_NEEDS ", %s_plain, vertices, count, %s, running);\n}\n", wanted->own,
            wanted->symbol, type->traits & AB_TRAIT_MULTI ? "first, end" : "0, 1");
}

/* The compiler's messages name what is written next as this file. */
static void begin_file(FILE *out, const char *symbol, const char *suffix)
{
    fprintf(out, "\n# 1 \"<abele>/%s%s\" 3\n", symbol, suffix);
}

static void write_construction(FILE *out, const ab_codelet_type *type, const char *own)
{
    begin_file(out, own, AB_SYMBOL_INITIAL);
    fprintf(out,
            "extern \"C\" __attribute__((weak)) void %s" AB_SYMBOL_INITIAL "()\n{\n"
            "    alignas(64) char object[%zu] = {};\n    abele_codelet::construct<struct ::%s>(object, 0);\n",
            own, AB_MAX(type->public.size, 1), type->spelling);
    for (size_t i = 0; i < type->public.field_count; i++)
        if (ab_field_is_inline(&type->public.fields[i]))
            fprintf(out, "    abele_marks_initial(%zu, %s);\n", i,
                    state("object", &type->public.fields[i]).text);
    fputs("}\n", out);
}

void ab_entry_write(FILE *out, ab_arena *arena, const ab_codelet_type *type, ab_entry_options options)
{
    const char *own = ab_type_symbol(arena, type, "");
    if (!options.is_c && options.constructs)
        write_construction(out, type, own);
    begin_file(out, own, AB_SYMBOL_CALL);
    fprintf(out,
            "%s__attribute__((weak, always_inline, flatten)) %s %s" AB_SYMBOL_CALL
            "(void *object, uint32_t worker)\n{\n",
            options.is_c ? "" : "extern \"C\" {\n", options.is_c ? "_Bool" : "bool", own);
    const abele_field *mode = ab_mode_fields(&type->public);
    if (mode)
        fprintf(out,
                "    abele_mode_enter(*(const uint32_t **)((char *)object + %zu));\n"
                "    return abele_mode_leave(*(uint32_t **)((char *)object + %zu), ",
                mode[AB_MODE_FIELD].offset, mode[AB_FAULT_FIELD].offset);
    else
        fputs("    return (", out);
    if (options.is_c)
        fprintf(out, "abele_vertex_%s(object));\n}\n", type->spelling);
    else
        fprintf(out, "abele_codelet::compute(0, (struct ::%s *)object%s));\n}\n", type->spelling,
                type->public.traits & AB_TRAIT_MULTI ? ", worker" : "");
    write_entry(out, &(request){type, own, own, options.workers, NULL});
    fputs(options.is_c ? "" : "}\n", out);
}

void ab_entry_write_specialised(FILE *out, ab_arena *arena, const ab_codelet_type *type, size_t workers,
                                const ab_specialisation *specialisation, const char *symbol)
{
    const char *own = ab_type_symbol(arena, type, "");
    begin_file(out, symbol, "");
    fprintf(out, "bool %s" AB_SYMBOL_CALL "(void *object, uint32_t worker);\n", own);
    write_entry(out, &(request){type, own, symbol, workers, specialisation});
}
