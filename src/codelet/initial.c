#include "codelet/initial.h"

#include "base/text.h"
#include "codelet/reach.h"

#include <gelf.h>

#define AB_INITIAL_SECTION ".abele_initial"

/* What that section holds for each byte that is known. */
typedef struct record {
    uint32_t type, offset, value;
} record;

/* A const member with no initialiser deletes the default constructor, but an aggregate still takes braces. */
static const char probe_support[] =
    "\n# 1 \"<abele>/initial\" 3\n"
    "struct abele_place { void *at; };\n"
    "inline void *operator new(decltype(sizeof 0), abele_place place) { return place.at; }\n"
    "template <class V> auto abele_make(void *at, int) -> decltype(void(V()))\n"
    "{ ::new (abele_place{at}) V(); }\n"
    "template <class V> auto abele_make(void *at, long) -> decltype(void(V{}))\n"
    "{ ::new (abele_place{at}) V(V{}); }\n"
    "template <class V> void abele_make(void *, ...) { abele_marks_no_compute(); }\n";

/* ---- Which types to ask about. Most have nothing to construct, and cost no compilation. ---- */

static bool is_state(const ab_scan *scan, size_t at, const ab_vertex_type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (ab_field_is_inline(&type->fields[i]) && ab_token_is(scan, at, type->fields[i].name))
            return true;
    return false;
}

/* Whether the class name at `at` begins a definition that gives some of the type's state an initialiser. */
static bool begins_initialisers(const ab_scan *scan, size_t at, const ab_vertex_type *type)
{
    if (!ab_token_is(scan, at - 1, "class struct ] )"))
        return false;
    const ab_token *tokens = scan->tokens.items;
    while (at < scan->tokens.count && !ab_token_is(scan, at, "{ ;"))
        at = tokens[at].partner + 1;
    if (!ab_token_is(scan, at, "{"))
        return false;
    for (size_t i = at + 1; i < tokens[at].partner; i = tokens[i].partner + 1)
        if (ab_token_is(scan, i + 1, "= {") && is_state(scan, i, type))
            return true;
    return false;
}

/* Whether the class name at `at` begins a constructor that does something. */
static bool begins_constructor(const ab_scan *scan, size_t at)
{
    if (ab_token_is(scan, at - 1, "~") || !ab_token_is(scan, at + 1, "("))
        return false;
    while (ab_token_is(scan, at + 1, "( noexcept throw __attribute__"))
        at = scan->tokens.items[at + 1].partner;
    return ab_token_is(scan, at + 1, ":") ||
           (ab_token_is(scan, at + 1, "{") && !ab_token_is(scan, at + 2, "}"));
}

static bool has_construction(const ab_scan *scan, const ab_codelet_type *type)
{
    for (size_t at = 0; at < scan->tokens.count; at++)
        if (scan->tokens.items[at].body == AB_ABSENT && ab_token_is(scan, at, type->class_names) &&
            (begins_constructor(scan, at) || begins_initialisers(scan, at, &type->public)))
            return true;
    return false;
}

/* ---- Asking ---- */

static ab_phrase probe_symbol(size_t index)
{
    return ab_phrase_of("abele_initial_%zu", index);
}

static void write_probe(FILE *out, const ab_codelet_type *type, size_t index)
{
    fprintf(out,
            "extern \"C\" __attribute__((flatten)) void %s()\n{\n"
            "    alignas(64) unsigned char object[%zu] = {};\n    abele_make<struct ::%s>(object, 0);\n",
            probe_symbol(index).text, type->public.size, type->spelling);
    for (size_t i = 0; i < type->public.field_count; i++) {
        const abele_field *field = &type->public.fields[i];
        const size_t end = field->offset + (ab_field_is_inline(field) ? abele_type_size(field->type) : 0);
        for (size_t at = field->offset; at < end; at++)
            fprintf(out,
                    "    if (const int byte = object[%zu] + 1) if (__builtin_constant_p(byte))\n"
                    "        __asm__(\".pushsection " AB_INITIAL_SECTION
                    "; .long %zu, %zu, %%c0 - 1; .popsection\" : : \"n\"(byte));\n",
                    at, index, at);
    }
    fputs("}\n", out);
}

static ab_bytes find_records(ab_bytes object)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory((char *)object.data, object.size);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    ab_bytes found = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && ab_same(name, AB_INITIAL_SECTION) && header.sh_offset <= object.size &&
            header.sh_size <= object.size - header.sh_offset)
            found = (ab_bytes){object.data + header.sh_offset, header.sh_size};
    }
    elf_end(elf);
    return found;
}

/* Sets `initial`, and returns the name of a field whose value is not known, or NULL. */
static const char *read_initial(ab_arena *arena, ab_bytes records, size_t index, ab_vertex_type *type)
{
    unsigned char *initial = AB_ARENA_NEW(arena, unsigned char, type->size);
    bool *is_known = AB_NEW(bool, type->size);
    for (size_t at = 0; at + sizeof(record) <= records.size; at += sizeof(record)) {
        record byte;
        memcpy(&byte, records.data + at, sizeof byte);
        if (byte.type == index && byte.offset < type->size) {
            initial[byte.offset] = (unsigned char)byte.value;
            is_known[byte.offset] = true;
        }
    }
    const char *unknown = NULL;
    for (size_t i = type->field_count; i-- > 0;) {
        const abele_field *field = &type->fields[i];
        const size_t size = abele_type_size(field->type);
        if (ab_field_is_inline(field) && memchr(is_known + field->offset, false, size)) {
            memset(initial + field->offset, 0, size);
            unknown = field->name;
        }
    }
    free(is_known);
    type->initial = initial;
    return unknown;
}

static bool has_effects(ab_reach_graph *graph, size_t index)
{
    const ab_reach reach = ab_reach_from(graph, probe_symbol(index).text);
    bool found = reach.has_globals || reach.thread_locals.count;
    for (size_t i = 0; i < reach.externals.count; i++)
        found |= !ab_is_listed(reach.externals.items[i], "memset memcpy _GLOBAL_OFFSET_TABLE_");
    return found;
}

typedef struct inquiry {
    ab_compilation compilation;
    const char *text;
    ab_arena *arena;
    const char **warnings;
} inquiry;

static void warn(const inquiry *self, const ab_vertex_type *type, const char *consequence)
{
    *self->warnings = ab_arena_format(self->arena, "%s%sthe constructor of '%s' is not run, and %s",
                                      *self->warnings, **self->warnings ? "\n" : "", type->name, consequence);
}

/* A template's constructor may not compile. Halving the list then finds it, so that it spoils no other. */
static bool ask(inquiry *self, size_t count, ab_codelet_type *const *types)
{
    ab_arena *scratch = self->compilation.workspace->arena;
    ab_text text;
    FILE *out = ab_text_open(&text);
    fprintf(out, "%s%s", self->text, probe_support);
    for (size_t i = 0; i < count; i++)
        write_probe(out, types[i], i);
    const char *path =
        ab_compile(&self->compilation, AB_COMPILE_TO_FOLD, ab_arena_adopt(scratch, ab_text_close(&text)));
    if (!path && !self->compilation.messages)
        return false;
    if (!path && count > 1)
        return ask(self, count / 2, types) && ask(self, count - count / 2, types + count / 2);
    if (!path) {
        warn(self, &types[0]->public, "does not compile on its own, so all state starts as zero");
        return true;
    }

    ab_bytes object;
    ab_reach_graph *graph = ab_bytes_read(scratch, path, &object)
                                ? ab_reach_graph_create(scratch, &(ab_words){&path, 1, 1})
                                : NULL;
    if (!graph)
        return false;
    const ab_bytes records = find_records(object);
    for (size_t i = 0; i < count; i++) {
        ab_vertex_type *type = &types[i]->public;
        const char *unknown = read_initial(self->arena, records, i, type);
        if (unknown)
            warn(self, type,
                 ab_arena_format(scratch,
                                 "gives '%s' no value that is known when compiling, so that starts "
                                 "as zero; set it in the graph",
                                 unknown));
        else if (has_effects(graph, i))
            warn(self, type,
                 "only the values that it gives to state are kept; move its other work to compute()");
    }
    ab_reach_graph_destroy(graph);
    return true;
}

bool ab_find_initial_state(ab_compilation compilation, const ab_rewritten *source, ab_arena *arena,
                           ab_codelet_types *types, const char **warnings)
{
    AB_ARRAY(ab_codelet_type *) asked = {0};
    for (size_t i = 0; i < types->count; i++)
        if (types->items[i].problem_code == ABELE_OK && has_construction(&source->scan, &types->items[i]))
            AB_APPEND(compilation.workspace->arena, &asked, &types->items[i]);
    return asked.count == 0 ||
           ask(&(inquiry){compilation, source->text, arena, warnings}, asked.count, asked.items);
}
