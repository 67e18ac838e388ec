#include "codelet/unit.h"

#include "base/error.h"
#include "base/log.h"
#include "codelet/entry.h"
#include "codelet/initial.h"
#include "codelet/input_writes.h"
#include "codelet/reflect.h"
#include "codelet/rewrite.h"

typedef struct builder {
    ab_compilation compilation;
    ab_rewritten rewritten;
    size_t workers;
    bool wants_clang;
    ab_arena *arena;
    ab_unit *unit;
} builder;

static void archive_unit(ab_archive *archive, void *entry)
{
    ab_unit *unit = entry;
    ab_digest_archive(archive, &unit->key);
    AB_ARCHIVE(archive, unit->dialect, AB_ALL_DIALECTS);
    AB_ARCHIVE(archive, unit->depends_on_workers, 1);
    AB_ARCHIVE(archive, unit->has_outer_assembly, 1);
    ab_archive_string(archive, &unit->warnings);
    ab_types_archive(archive, &unit->types);
    ab_bytes_archive(archive, &unit->object);
}

static ab_digest unit_key(const builder *b)
{
    const ab_source *source = b->compilation.source;
    ab_arena *scratch = b->compilation.workspace->arena;
    const ab_options *options = &source->options;
    ab_digest key = ab_machine_digest();
    ab_compiler_digest(scratch, b->compilation.compiler, &key);
    ab_compiler_digest(scratch, ab_compiler_find(scratch, source->is_c, AB_DIALECT_CLANG), &key);
    ab_digest_add_string(&key, b->rewritten.text);
    ab_digest_add_words(&key, &b->rewritten.constraints);
    ab_digest_add_words(&key, &options->warnings);
    ab_digest_add_words(&key, &options->code);
    ab_digest_add_string(&key,
                         ab_arena_format(scratch, "%d %d %s %s", source->is_c, options->is_unoptimised,
                                         options->standard,
                                         options->has_debug_info ? ab_absolute_path(scratch, ".") : ""));
    return key;
}

/* Another dialect may read lines and headers that the first left out, so the unit's key adds its text. */
static ab_digest dialect_key(const builder *b, ab_digest key)
{
    ab_digest_add_string(&key, b->rewritten.text);
    ab_digest_add_words(&key, &b->rewritten.constraints);
    return key;
}

/* Advice for a source that seems to be in the other language. */
static const char *language_hint(const ab_source *source)
{
    const ab_bytes text = source->files.items[0].text;
    const char *sign = source->is_c ? "poplar/Vertex.hpp" : "ABELE_VERTEX(";
    return !memmem(text.data, text.size, sign, strlen(sign)) ? ""
           : source->is_c ? " as C (Vertex.hpp is C++, so end the file's name in .cpp)"
                          : " as C++ (ABELE_VERTEX is for C, so end the file's name in .c)";
}

/* Unless an error is recorded already, records the compiler's refusal. */
static bool refuse(const builder *b, const char *messages)
{
    if (messages)
        abele_error_raise(ABELE_ERROR_CODELET, "cannot compile '%s'%s:\n%s", b->compilation.source->name,
                          language_hint(b->compilation.source), messages);
    return false;
}

static bool prepare(builder *b, unsigned dialect)
{
    ab_compilation *compilation = &b->compilation;
    compilation->dialect = dialect;
    compilation->messages = NULL;
    compilation->compiler =
        ab_compiler_require(compilation->workspace->arena, compilation->source->is_c, dialect);
    return compilation->compiler && ab_rewrite(compilation, b->workers, &b->rewritten);
}

/* Compiles for reflection in the first dialect that the source is valid in. If there is none, the messages to
 * show are those of the first that it might have been. */
static const char *compile_in_some_dialect(builder *b)
{
    ab_compilation *compilation = &b->compilation;
    const bool needs_clang = b->rewritten.needs_clang || (b->wants_clang && !compilation->is_clang);
    const bool has_other =
        !compilation->is_clang &&
        ab_compiler_find(compilation->workspace->arena, compilation->source->is_c, AB_DIALECT_CLANG);
    const bool may_need_exact =
        ab_scan_mentions(&b->rewritten.scan, "size_t half* asm __asm __asm__ __builtin_ipu_*");
    const char *first_messages = NULL;
    for (unsigned dialect = 0; dialect <= AB_ALL_DIALECTS; dialect++) {
        if ((dialect & AB_DIALECT_CLANG ? !needs_clang && !has_other : needs_clang) ||
            (dialect & AB_DIALECT_EXACT_TYPES && !may_need_exact))
            continue;
        const char *object = dialect == 0 || prepare(b, dialect)
                                 ? ab_compile(compilation, AB_COMPILE_TO_REFLECT, b->rewritten.text)
                                 : NULL;
        if (object || !compilation->messages)
            return object;
        first_messages = first_messages ? first_messages : compilation->messages;
    }
    refuse(b, first_messages);
    return NULL;
}

static const char *with_entries(const builder *b, const ab_codelet_types *types, bool is_probe)
{
    const ab_entry_request common = {
        .is_c = b->compilation.source->is_c, .workers = b->workers, .is_probe = is_probe};
    return ab_entries_append(b->compilation.workspace->arena, b->rewritten.text, types, common);
}

/* A template that was instantiated only as a base, say, may have a compute() that does not compile on its
 * own. Tries alone each type whose entry point the compiler has just named, and returns whether any was to
 * blame. */
static bool refuse_broken_types(builder *b)
{
    ab_compilation trial = b->compilation;
    bool found = false;
    for (size_t i = 0; i < b->unit->types.count; i++) {
        ab_codelet_type *type = &b->unit->types.items[i];
        if (!strstr(b->compilation.messages, ab_entry_symbol(trial.workspace->arena, type)) ||
            ab_compile(&trial, AB_COMPILE_TO_TRY, with_entries(b, &(ab_codelet_types){type, 1, 1}, true)))
            continue;
        if (!trial.messages)
            return false;
        ab_type_refuse(type, ABELE_ERROR_CODELET,
                       ab_arena_format(b->arena, "it does not compile:\n%s", trial.messages));
        found = true;
    }
    return found;
}

/* The check on Inputs runs while the optimiser does. */
static const char *compile_entries(builder *b)
{
    ab_compilation *compilation = &b->compilation;
    ab_job job;
    if (!ab_compile_start(compilation, AB_COMPILE_TO_RUN, with_entries(b, &b->unit->types, false), &job))
        return NULL;
    const bool checked =
        compilation->source->is_c || ab_find_input_writes(*compilation, b->rewritten.text, &b->unit->types);
    const bool compiled = ab_compile_finish(compilation, &job);
    if (!checked)
        compilation->messages = NULL;
    return checked && compiled ? job.output : NULL;
}

static bool compile(builder *b)
{
    ab_unit *unit = b->unit;
    const char *object = compile_in_some_dialect(b);
    if (!object)
        return false;
    unit->dialect = b->compilation.dialect;
    unit->warnings = ab_arena_strdup(b->arena, b->compilation.messages);
    unit->has_outer_assembly = b->rewritten.has_outer_assembly;
    unit->depends_on_workers = ab_scan_mentions(&b->rewritten.scan, "MultiVertex numWorkers");
    if (!ab_reflect(b->arena, object, &b->rewritten.constraints, &unit->types)) {
        ab_error_prefix("%s", b->compilation.source->name);
        return false;
    }
    if (!b->compilation.source->is_c &&
        !ab_find_initial_state(b->compilation, &b->rewritten, b->arena, &unit->types, &unit->warnings))
        return false;

    object = compile_entries(b);
    while (!object && b->compilation.messages && refuse_broken_types(b))
        object = compile_entries(b);
    return object ? ab_bytes_read(b->arena, object, &unit->object) : refuse(b, b->compilation.messages);
}

/* Leaves the source prepared in the unit's dialect if there is one, and in the first if there is none. */
static bool find_in_cache(builder *b, ab_digest key, bool *found)
{
    ab_unit *unit = b->unit;
    *found = ab_cache_get(key, archive_unit, unit, sizeof *unit, b->arena);
    if (!*found || unit->dialect == 0)
        return true;
    const bool is_prepared = prepare(b, unit->dialect);
    if (!is_prepared && !b->compilation.messages)
        return false;
    *found = is_prepared && ab_digest_equal(unit->key, dialect_key(b, key));
    if (*found)
        return true;
    *unit = (ab_unit){0};
    return prepare(b, 0) || refuse(b, b->compilation.messages);
}

bool ab_unit_build(ab_workspace *workspace, ab_arena *arena, ab_source *source, size_t workers, ab_unit *unit)
{
    /* Every dialect reads the files where the first did, so that messages name them as the user does. */
    const ab_source given = *source;
    builder b = {.compilation = {.workspace = workspace, .source = &given},
                 .workers = workers,
                 .arena = arena,
                 .unit = unit};
    if (!prepare(&b, 0))
        return refuse(&b, b.compilation.messages);
    const ab_scan first_scan = b.rewritten.scan;
    const ab_digest key = unit_key(&b);
    bool is_cached;
    if (!find_in_cache(&b, key, &is_cached))
        return false;
    if (!is_cached) {
        ab_log(AB_LOG_INFO, "compiling codelet '%s'", source->name);
        if (!compile(&b))
            return false;
        unit->key = unit->dialect ? dialect_key(&b, key) : key;
        ab_cache_put(key, archive_unit, unit);
    }
    if (given.home != AB_SOURCE_STORED && !(ab_source_capture(arena, source, workspace, &first_scan) &&
                                            ab_source_capture(arena, source, workspace, &b.rewritten.scan)))
        return false;
    if (*unit->warnings && given.home != AB_SOURCE_STORED)
        ab_log(AB_LOG_WARN, "in codelet '%s':\n%s", source->name, unit->warnings);
    return true;
}

bool ab_unit_list(ab_workspace *workspace, const ab_source *source, size_t workers,
                  ab_compile_purpose purpose, ab_bytes *listing)
{
    ab_unit unit = {0};
    builder b = {.compilation = {.workspace = workspace, .source = source},
                 .workers = workers,
                 .wants_clang = purpose == AB_COMPILE_TO_IR,
                 .arena = workspace->arena,
                 .unit = &unit};
    if (!prepare(&b, 0))
        return refuse(&b, b.compilation.messages);
    if (b.wants_clang && !b.compilation.is_clang &&
        !ab_compiler_find(b.arena, source->is_c, AB_DIALECT_CLANG))
        return ab_fail(ABELE_ERROR_CODELET, "LLVM IR comes from clang, which was not found; install it");
    if (!compile(&b))
        return false;
    const char *path = ab_compile(&b.compilation, purpose, with_entries(&b, &unit.types, false));
    return path ? ab_bytes_read(b.arena, path, listing) : refuse(&b, b.compilation.messages);
}
