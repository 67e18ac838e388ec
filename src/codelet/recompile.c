/* The key needs no preprocessing, as a module carries all its text. */
#include "codelet/recompile.h"

#include "base/error.h"
#include "base/text.h"
#include "codelet/rewrite.h"

static ab_digest key_of(const ab_recompilation *request)
{
    const ab_module *module = request->module;
    ab_digest key = ab_machine_digest();
    const ab_digest parts[] = {ab_module_digest(module), request->key};
    ab_digest_add(&key, parts, sizeof parts);
    ab_digest_add(&key, &request->is_checked, sizeof request->is_checked);
    for (size_t i = 0; i < module->sources.count; i++)
        ab_compiler_digest(
            request->arena,
            ab_compiler_find(request->arena, module->sources.items[i].is_c, module->linked.dialects.items[i]),
            &key);
    ab_digest_add_words(&key, &request->exports);
    return key;
}

/* What a checked build reads in place of each. */
static const char *const renamed[][2] = {
    /* A compiler expands these in line after it has placed its hooks. */
    {"__builtin_memcpy", "__wrap_memcpy"},
    {"__builtin_memmove", "__wrap_memmove"},
    {"__builtin_memset", "__wrap_memset"},
    /* gcc places no hook where a call takes or returns a struct by value, and half and float4 are structs. */
    {"((noinline))", "(())"},
    {"((__noinline__))", "(())"},
    {"gnu::noinline", "gnu::noclone"}};

/* The C library's functions that hooks.h stands in for. */
static const char wrapped[] = "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=modf,--wrap=modff,"
                              "--wrap=frexp,--wrap=frexpf,--wrap=sincos,--wrap=sincosf";

static const char *with_entries(const ab_recompilation *request, size_t source, const char *text)
{
    for (size_t i = 0; request->is_checked && i < AB_COUNT_OF(renamed); i++)
        text = ab_arena_replace(request->arena, text, renamed[i][0], renamed[i][1]);

    ab_text whole;
    FILE *out = ab_text_open(&whole);
    fputs(text, out);
    request->write_entries(out, request, source);
    return ab_arena_adopt(request->arena, ab_text_close(&whole));
}

static const char *compile_source(ab_workspace *workspace, const ab_recompilation *request, size_t index)
{
    const ab_module *module = request->module;
    const ab_source *source = &module->sources.items[index];
    ab_compilation compilation = {.workspace = workspace,
                                  .source = source,
                                  .dialect = module->linked.dialects.items[index],
                                  .is_checked = request->is_checked};
    compilation.compiler = ab_compiler_require(request->arena, source->is_c, compilation.dialect);
    ab_rewritten rewritten;
    bool is_ready = compilation.compiler && ab_rewrite(&compilation, module->workers, &rewritten);
    if (is_ready && rewritten.needs_clang) {
        /* It was first built where clang is the usual compiler. */
        compilation.compiler =
            ab_compiler_require(request->arena, source->is_c, compilation.dialect |= AB_DIALECT_CLANG);
        is_ready = compilation.compiler && ab_rewrite(&compilation, module->workers, &rewritten);
    }
    const char *object =
        is_ready ? ab_compile(&compilation, request->is_checked ? AB_COMPILE_WITH_HOOKS : AB_COMPILE_TO_RUN,
                              with_entries(request, index, rewritten.text))
                 : NULL;
    if (!object && compilation.messages)
        abele_error_raise(ABELE_ERROR_CODELET, "cannot %s '%s':\n%s",
                          request->is_checked ? "instrument" : "specialise", source->name,
                          compilation.messages);
    return object;
}

static bool build(const ab_recompilation *request, ab_bytes *shared_object)
{
    ab_workspace *workspace = ab_workspace_create();
    ab_words inputs = {0};
    bool ok = workspace != NULL;
    for (size_t i = 0; ok && i < request->module->sources.count; i++) {
        const char *object = compile_source(workspace, request, i);
        AB_APPEND(request->arena, &inputs, object);
        ok = object != NULL;
    }
    if (request->is_checked)
        AB_APPEND(request->arena, &inputs, wrapped);
    ok = ok && ab_link(workspace, ab_module_is_c(request->module), &inputs, &request->exports, request->arena,
                       shared_object);
    ab_workspace_destroy(workspace);
    return ok;
}

static void archive_object(ab_archive *archive, void *bytes)
{
    ab_bytes_archive(archive, bytes);
}

bool ab_recompile(const ab_recompilation *request, ab_bytes *shared_object)
{
    const ab_digest key = key_of(request);
    if (ab_cache_get(key, archive_object, shared_object, sizeof *shared_object, request->arena))
        return true;
    if (!build(request, shared_object))
        return false;
    ab_cache_put(key, archive_object, shared_object);
    return true;
}
