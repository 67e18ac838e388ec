/* Entry points with shapes as constants. The key needs no preprocessing, as a module carries all its text. */
#include "base/error.h"
#include "base/text.h"
#include "codelet/build.h"
#include "codelet/entry.h"
#include "codelet/loader.h"
#include "codelet/rewrite.h"

typedef struct order {
    const ab_module *module;
    size_t count;
    const ab_specialisation *specialisations;
    ab_arena *arena;
    ab_words symbols, exports;
} order;

static const ab_codelet_type *type_of(const order *o, size_t index)
{
    return &o->module->linked.types.items[o->specialisations[index].type_index];
}

static ab_digest order_key(const order *o)
{
    ab_digest key = ab_machine_digest();
    const ab_digest sources = ab_module_digest(o->module);
    ab_digest_add(&key, &sources, sizeof sources);
    for (size_t i = 0; i < o->module->sources.count; i++)
        ab_compiler_digest(
            o->arena,
            ab_compiler_find(o->arena, o->module->sources.items[i].is_c, o->module->linked.dialects.items[i]),
            &key);
    ab_digest_add_words(&key, &o->exports);
    for (size_t i = 0; i < o->count; i++) {
        const ab_specialisation *known = &o->specialisations[i];
        const ab_vertex_type *type = &type_of(o, i)->public;
        ab_digest_add_string(&key, type->name);
        ab_digest_add(&key, &known->fields_are_disjoint, sizeof known->fields_are_disjoint);
        ab_digest_add(&key, known->fields, type->field_count * sizeof *known->fields);
    }
    return key;
}

static const char *with_entries(const order *o, size_t source, const char *text)
{
    ab_text whole;
    FILE *out = ab_text_open(&whole);
    fputs(text, out);
    for (size_t i = 0; i < o->count; i++)
        if (type_of(o, i)->source == source)
            ab_entry_write(out, &(ab_entry_request){.type = type_of(o, i),
                                                    .symbol = o->symbols.items[i],
                                                    .is_c = o->module->sources.items[source].is_c,
                                                    .workers = o->module->workers,
                                                    .specialisation = &o->specialisations[i]});
    return ab_arena_adopt(o->arena, ab_text_close(&whole));
}

static const char *compile_source(ab_workspace *workspace, const order *o, size_t index)
{
    const ab_source *source = &o->module->sources.items[index];
    ab_compilation compilation = {
        .workspace = workspace, .source = source, .dialect = o->module->linked.dialects.items[index]};
    compilation.compiler = ab_compiler_require(o->arena, source->is_c, compilation.dialect);
    ab_rewritten rewritten;
    bool is_ready = compilation.compiler && ab_rewrite(&compilation, o->module->workers, &rewritten);
    if (is_ready && rewritten.needs_clang) {
        /* It was first built where clang is the usual compiler. */
        compilation.compiler =
            ab_compiler_require(o->arena, source->is_c, compilation.dialect |= AB_DIALECT_CLANG);
        is_ready = compilation.compiler && ab_rewrite(&compilation, o->module->workers, &rewritten);
    }
    const char *object =
        is_ready ? ab_compile(&compilation, AB_COMPILE_TO_RUN, with_entries(o, index, rewritten.text)) : NULL;
    if (!object && compilation.messages)
        abele_error_raise(ABELE_ERROR_CODELET, "cannot specialise '%s':\n%s", source->name,
                          compilation.messages);
    return object;
}

static bool build(const order *o, ab_bytes *shared_object)
{
    ab_workspace *workspace = ab_workspace_create();
    ab_words objects = {0};
    bool ok = workspace != NULL;
    for (size_t i = 0; ok && i < o->module->sources.count; i++) {
        const char *object = compile_source(workspace, o, i);
        AB_APPEND(o->arena, &objects, object);
        ok = object != NULL;
    }
    ok = ok && ab_link(workspace, ab_module_is_c(o->module), &objects, &o->exports, o->arena, shared_object);
    ab_workspace_destroy(workspace);
    return ok;
}

static void archive_object(ab_archive *archive, void *bytes)
{
    ab_bytes_archive(archive, bytes);
}

ab_library *ab_library_specialise(ab_module *module, size_t count, const ab_specialisation *specialisations)
{
    ab_arena arena = {0};
    order o = {.module = module, .count = count, .specialisations = specialisations, .arena = &arena};
    for (size_t i = 0; i < count; i++) {
        const char *symbol = ab_arena_format(&arena, "abele_run_%zu", i);
        AB_APPEND(&arena, &o.symbols, symbol);
        AB_APPEND(&arena, &o.exports, ab_entry_export(&arena, type_of(&o, i), symbol));
    }

    const ab_digest key = order_key(&o);
    ab_bytes shared_object = {0};
    bool exists =
        count == 0 || ab_cache_get(key, archive_object, &shared_object, sizeof shared_object, &arena);
    if (!exists && build(&o, &shared_object)) {
        ab_cache_put(key, archive_object, &shared_object);
        exists = true;
    }
    ab_library *library = exists ? ab_library_open(shared_object, &o.exports) : NULL;
    ab_arena_free(&arena);
    return library;
}
