/* For a vertex with fields of rows, the code has this outline:
 *
 *     S_strided(object, first, end)               copy the fields, with constant NULL tables; compute()
 *     S_tabled(object, first, end, table0, ...)   the same, with a table for every field
 *     S_uneven(object, first, end)                make tables for the fields that have none; call S_tabled
 *     S(vertices, count, first, end)              for each vertex, call S_strided or S_uneven
 *     S_in_context(vertices, count, first, end)   set the builtins' context around each call of S
 *
 * The compiler must know whether each field has a table, or the test stays in the user's inner loop.
 * Fields are reached by offset, so the text is the same in both languages, and private fields are no
 * obstacle. */
#include "codelet/entry.h"

#include "base/text.h"
#include "codelet/cache.h"

#include <inttypes.h>

/* The most rows of a table that is made on the stack. */
enum { MAX_SPARE_ROWS = 4096 };

static const char entry_parameters[] = "(void *const *vertices, size_t count, uint32_t first, uint32_t end, "
                                       "const abele_vertex_header *volatile *running)";

const char *ab_entry_symbol(ab_arena *arena, const ab_codelet_type *type)
{
    ab_digest digest = {0};
    ab_digest_add_string(&digest, type->public.name);
    return ab_arena_format(arena, "abele_run_%016" PRIx64, digest.low);
}

const char *ab_entry_export(ab_arena *arena, const ab_codelet_type *type, const char *symbol)
{
    return type->uses_context ? ab_arena_format(arena, "%s_in_context", symbol) : symbol;
}

/* One way to run a vertex. */
typedef struct variant {
    const ab_entry_request *request;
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
    return known && known->fields_are_disjoint &&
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
                    row_size = ab_phrase_of("%" PRIu32 "u", shape.row_size),
                    stride = ab_phrase_of("%" PRId64, shape.stride);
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
static void write_compute(FILE *out, const ab_entry_request *request, const char *vertex)
{
    const bool is_multi = request->type->public.traits & AB_TRAIT_MULTI;
    if (is_multi)
        fputs("    for (uint32_t worker = first; worker < end; worker++)\n    ", out);
    if (request->is_c)
        fprintf(out, "    failures += !abele_vertex_%s((void *)%s);\n", request->type->spelling, vertex);
    else
        fprintf(out, "    failures += !abele_codelet::compute(0, (%s_type *)%s%s);\n", request->symbol,
                vertex, is_multi ? ", worker" : "");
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
    /* gcc forgets `restrict` if it inlines the function before it has analysed it. */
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
    fprintf(out, "    if (__builtin_expect(spare_rows > %d, 0)) {\n", MAX_SPARE_ROWS);
    write_compute(out, tabled->request, "object");
    fputs("    return failures;\n    }\n", out);
    for (size_t i = 0; i < type->field_count; i++)
        if (passes_table(tabled, i))
            fprintf(out, "    abele_row_entry spare%zu[abele_spare_rows(rows%zu) + 1];\n", i, i);
    write_variant_call(out, tabled);
    fputs("    return failures;\n}\n", out);
}

static void write_head(FILE *out, const ab_entry_request *request, const char *suffix)
{
    /* Weak, as two linked sources may have one type from a header. */
    fprintf(out, "%s__attribute__((weak, visibility(\"default\"))) size_t %s%s%s\n{\n",
            request->is_c ? "" : "extern \"C\" ", request->symbol, suffix, entry_parameters);
}

static void write_choice(FILE *out, const variant *strided, const variant *tabled)
{
    const ab_entry_request *request = strided->request;
    const ab_vertex_type *type = &request->type->public;
    if (type->traits & AB_TRAIT_MULTI && request->type->has_mutable_state) {
        /* The other workers may be running on other threads, and watching the state. */
        fprintf(out, "    if (first != 0 || end != %zu)\n", request->workers);
        write_compute(out, request, "object");
        fputs("    else\n", out);
    }
    if (tabled) {
        fputs("    if (0", out);
        for (size_t i = 0; i < type->field_count; i++)
            if (passes_table(tabled, i))
                fprintf(out, " || %s", member("object", &type->fields[i], "table").text);
        fprintf(out, ")\n    failures += %s_uneven(object, first, end);\n    else\n", request->symbol);
    }
    write_variant_call(out, strided);
}

void ab_entry_write(FILE *out, const ab_entry_request *request)
{
    const ab_vertex_type *type = &request->type->public;
    const variant strided = {request, "strided", false}, tabled = {request, "tabled", true};
    bool needs_tabled = false;
    for (size_t i = 0; i < type->field_count && !request->specialisation; i++)
        needs_tabled |= passes_table(&tabled, i);

    fprintf(out, "\n# 1 \"<abele>/%s\" 3\n", request->symbol);
    if (!request->is_c)
        fprintf(out, "typedef struct ::%s %s_type;\n", request->type->spelling, request->symbol);
    if (!request->is_probe)
        write_variant(out, &strided);
    if (!request->is_probe && needs_tabled) {
        write_variant(out, &tabled);
        write_uneven(out, &tabled);
    }

    write_head(out, request, "");
    fputs("    size_t failures = 0;\n    for (size_t i = 0; i < count; i++) {\n"
          "    char *object = (char *)vertices[i];\n    abele_note_running(running, object);\n",
          out);
    if (request->is_probe)
        write_compute(out, request, "object");
    else
        write_choice(out, &strided, needs_tabled ? &tabled : NULL);
    fputs("    }\n    return failures;\n}\n", out);

    write_head(out, request, "_in_context");
    fprintf(out, "    return abele_run_in_context(%s, vertices, count, %s, running);\n}\n", request->symbol,
            type->traits & AB_TRAIT_MULTI ? "first, end" : "0, 1");
}

const char *ab_entries_append(ab_arena *arena, const char *text, const ab_codelet_types *types,
                              ab_entry_request common)
{
    ab_text whole;
    FILE *out = ab_text_open(&whole);
    fputs(text, out);
    for (size_t i = 0; i < types->count; i++) {
        common.type = &types->items[i];
        common.symbol = ab_entry_symbol(arena, common.type);
        if (common.type->problem_code == ABELE_OK)
            ab_entry_write(out, &common);
    }
    return ab_arena_adopt(arena, ab_text_close(&whole));
}
