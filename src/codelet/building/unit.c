#include "codelet/building/unit.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "codelet/analysis/casts.h"
#include "codelet/analysis/ir_task.h"
#include "codelet/analysis/reflect.h"
#include "codelet/building/entry.h"
#include "codelet/mode_forms.h"
#include "codelet/toolchain/programs.h"

/* The steps below fail in two ways. If the compiler refuses the source, `messages` says why and no error is
 * recorded; after any other failure, `messages` is NULL and one is. */
typedef struct builder {
    ab_compilation compilation;
    ab_arena *arena; /* the workspace's */
    ab_bytes preprocessed;
    ab_rewritten rewritten;
    ab_job *dumping; /* the syntax tree of `rewritten`, if that is needed */
    const char *messages;
    ab_unit unit;
} builder;

static void archive_unit(ab_archive *archive, void *entry)
{
    ab_unit *unit = entry;
    ab_digest_archive(archive, &unit->key);
    AB_ARCHIVE(archive, unit->is_alternative, 1);
    AB_ARCHIVE(archive, unit->depends_on_workers, 1);
    ab_bytes_archive(archive, &unit->warnings);
    ab_bytes_archive(archive, &unit->outer_assembly);
    ab_types_archive(archive, &unit->types, false);
    ab_bytes_archive(archive, &unit->bitcode);
}

static ab_digest unit_key(const builder *b)
{
    const ab_compilation *compilation = &b->compilation;
    const ab_source *source = compilation->source;
    const ab_options *options = &source->options;
    ab_digest key = ab_machine_digest(compilation->level);
    ab_digest_add_stamp(&key, ab_program_find(b->arena, AB_CLANG) ?: "");
    ab_digest_add_words(&key, &options->warnings);
    ab_digest_add_words(&key, &options->code);
    ab_digest_add_words(&key, &b->rewritten.constraints);
    ab_digest_add_string(&key, b->rewritten.text);
    ab_digest_add_string(&key, ab_arena_format(b->arena, "%d %d %d %d %d %zu %s %s %s", source->language,
                                               options->is_unoptimised, options->has_debug_info,
                                               compilation->is_checked, b->unit.is_alternative,
                                               compilation->workers, options->standard,
                                               source->files.items[0].path, b->rewritten.outer_assembly));
    return key;
}

static bool run(builder *b, ab_job *job, const char *input, ab_bytes *output)
{
    return ab_job_finish(b->compilation.workspace, job, ab_bytes_of(input), output, &b->messages);
}

static void rewrite(builder *b, bool narrows_sizes)
{
    const ab_rewriting how = {b->compilation.source->language == AB_C, narrows_sizes};
    b->rewritten = ab_rewrite(b->compilation.workspace, b->preprocessed.data, how);
}

static void add_warnings(builder *b, const char *text)
{
    b->unit.warnings = ab_bytes_of(ab_arena_format(b->arena, "%s%s", b->unit.warnings.data, text));
}

/* The syntax tree is seldom of use, so it is made beside the other steps and read last. */
static bool parse(builder *b, ab_job *reflecting, ab_bytes *object)
{
    ab_job_send(reflecting, ab_bytes_of(b->rewritten.text));
    ab_job_cancel(b->dumping);
    b->dumping = NULL;
    if (ab_may_need_syntax(&b->rewritten.scan)) {
        b->messages = NULL;
        if (!(b->dumping = ab_compile_start(&b->compilation, AB_TO_SYNTAX)))
            return false;
        ab_job_send(b->dumping, ab_bytes_of(ab_syntax_question(b->arena, b->rewritten.text)));
    }
    return run(b, reflecting, "", object);
}

/* Some code holds only where size_t is `unsigned`, as in std::min(n, v.size()), and other code only where it
 * is the system's. No one reading of it serves both. */
static bool compile_to_reflect(builder *b, ab_job *job, ab_bytes *object)
{
    if (parse(b, job, object))
        return true;
    if (!b->messages || b->compilation.source->language == AB_C ||
        !ab_scan_mentions(&b->rewritten.scan, "size_t"))
        return false;
    const char *first_messages = b->messages;
    rewrite(b, true);
    if (parse(b, ab_compile_start(&b->compilation, AB_TO_REFLECT), object))
        return true;
    b->messages = b->messages ? first_messages : NULL;
    return false;
}

static const char *with_entries(const builder *b, const bool *lacks_constructor)
{
    ab_text whole;
    FILE *out = ab_text_open(&whole);
    fputs(b->rewritten.text, out);
    for (size_t i = 0; i < b->unit.types.count; i++)
        if (b->unit.types.items[i].problem_code == ABELE_OK)
            ab_entry_write(out, b->arena, &b->unit.types.items[i],
                           (ab_entry_options){b->compilation.source->language == AB_C, !lacks_constructor[i],
                                              b->compilation.workers});
    return ab_arena_adopt(b->arena, ab_text_close(&whole));
}

/* The error that led the compiler to name one of a type's symbols, or NULL. */
static const char *error_about(const builder *b, const ab_codelet_type *type, const char *suffix)
{
    const char *mention =
        strstr(b->messages, ab_arena_format(b->arena, "<abele>/%s:", ab_type_symbol(b->arena, type, suffix)));
    if (!mention)
        return NULL;
    const char *end = strchrnul(mention, '\n'), *begin = b->messages;
    for (const char *at = begin; (at = strstr(at, " error: ")) && at < end; at++)
        begin = at;
    while (begin > b->messages && begin[-1] != '\n')
        begin--;
    return ab_arena_slice(b->arena, begin, (size_t)((begin == mention ? end : mention) - begin));
}

/* A template that was instantiated only as a base, say, may have a compute() or a constructor that does not
 * compile on its own. Gives up those that the compiler has just named, and returns whether there were any. */
static bool give_up_broken_parts(builder *b, bool *lacks_constructor)
{
    bool found = false;
    for (size_t i = 0; i < b->unit.types.count; i++) {
        ab_codelet_type *type = &b->unit.types.items[i];
        const char *error = error_about(b, type, AB_SYMBOL_CALL);
        if (error) {
            ab_type_refuse(type, ABELE_ERROR_CODELET,
                           ab_arena_format(b->arena, "it does not compile:\n%s", error));
        } else if ((error = error_about(b, type, AB_SYMBOL_INITIAL))) {
            lacks_constructor[i] = true;
            bool *needs_value = AB_ARENA_NEW(b->arena, bool, type->public.field_count);
            for (size_t f = 0; f < type->public.field_count; f++)
                needs_value[f] = ab_field_is_inline(&type->public.fields[f]);
            type->needs_value = needs_value;
        }
        found |= error != NULL;
    }
    return found;
}

static bool make_bitcode(builder *b, ab_job *job, bool *lacks_constructor)
{
    while (!run(b, job, with_entries(b, lacks_constructor), &b->unit.bitcode)) {
        if (!b->messages || !give_up_broken_parts(b, lacks_constructor))
            return false;
        job = ab_compile_start(&b->compilation, AB_TO_BITCODE);
    }
    return true;
}

/* The edits change no type, so what was reflected still holds. */
static bool remake_with_casts(builder *b, bool *lacks_constructor)
{
    ab_bytes dump;
    if (!run(b, b->dumping, "", &dump))
        return false;
    const char *text = b->rewritten.text;
    const ab_syntax syntax = ab_syntax_read(b->arena, text, dump.data);
    b->rewritten.text =
        ab_rewrite_casts(&b->rewritten.scan, text, &syntax, b->compilation.source->language == AB_C);
    return b->rewritten.text == text ||
           make_bitcode(b, ab_compile_start(&b->compilation, AB_TO_BITCODE), lacks_constructor);
}

static bool compile(builder *b, ab_job *reflecting)
{
    ab_unit *unit = &b->unit;
    ab_job *job = ab_compile_start(&b->compilation, AB_TO_BITCODE);
    ab_bytes object;
    bool ok = compile_to_reflect(b, reflecting, &object);
    if (ok) {
        add_warnings(b, b->messages);
        b->messages = NULL;
        const char *warnings = "";
        ok = ab_reflect(b->arena, object, &b->rewritten, &unit->types, &warnings);
        add_warnings(b, warnings);
        if (!ok)
            ab_error_prefix("%s", b->compilation.source->name);
    }
    if (!ok) {
        ab_job_cancel(job);
        return false;
    }
    unit->outer_assembly = ab_bytes_of(b->rewritten.outer_assembly);
    unit->depends_on_workers = ab_scan_mentions(&b->rewritten.scan, "MultiVertex numWorkers");
    for (size_t i = 0; i < unit->types.count; i++)
        unit->types.items[i].is_alternative = unit->is_alternative;
    for (size_t i = 0;
         i < unit->types.count && ab_words_have(&b->compilation.source->options.macros, AB_ROUNDING_FLAG);
         i++)
        ab_add_mode_fields(b->arena, &unit->types.items[i].public);

    bool *lacks_constructor = AB_ARENA_NEW(b->arena, bool, unit->types.count);
    return make_bitcode(b, job, lacks_constructor) &&
           (!b->dumping || remake_with_casts(b, lacks_constructor));
}

static bool build(builder *b)
{
    ab_job *preprocessing = ab_compile_start(&b->compilation, AB_PREPROCESS),
           *reflecting = preprocessing ? ab_compile_start(&b->compilation, AB_TO_REFLECT) : NULL;
    bool ok = run(b, preprocessing, "", &b->preprocessed);
    if (ok) {
        const ab_bytes warnings = b->unit.warnings = ab_bytes_of(b->messages);
        const bool is_alternative = b->unit.is_alternative;
        rewrite(b, false);
        const ab_digest key = unit_key(b);
        if (!ab_cache_get(key, archive_unit, &b->unit, sizeof b->unit, b->arena)) {
            ab_log(AB_LOG_INFO, "compiling codelet '%s'%s", b->compilation.source->name,
                   b->compilation.is_for_ipu ? " with __IPU__" : "");
            b->unit = (ab_unit){.key = key, .is_alternative = is_alternative, .warnings = warnings};
            if ((ok = compile(b, reflecting)))
                ab_cache_put(key, archive_unit, &b->unit);
        }
    }
    ab_job_cancel(reflecting);
    ab_job_cancel(b->dumping);
    return ok;
}

/* Advice for a source that seems to be in the other language. */
static const char *language_hint(const ab_source *source)
{
    const bool is_c = source->language == AB_C;
    return !ab_source_mentions(source, is_c ? "poplar/Vertex.hpp" : "ABELE_VERTEX(") ? ""
           : is_c ? " as C (Vertex.hpp is C++, so end the file's name in .cpp)"
                  : " as C++ (ABELE_VERTEX is for C, so end the file's name in .c)";
}

/* A stored source has been accepted once, perhaps by another compiler, and cannot be edited. */
static ab_source forgive_if_stored(ab_arena *arena, const ab_source *given)
{
    const ab_words *warnings = &given->options.warnings;
    bool is_strict = false;
    for (size_t i = 0; i < warnings->count; i++)
        is_strict |= ab_is_listed(warnings->items[i], "-Werror* -pedantic-errors");
    ab_source source = *given;
    if (is_strict && given->home == AB_SOURCE_STORED) {
        source.options.warnings = (ab_words){0};
        ab_words_add_array(arena, &source.options.warnings, warnings->count, warnings->items);
        ab_words_add(arena, &source.options.warnings, "-w");
    }
    return source;
}

bool ab_units_build(ab_compilation compilation, ab_units *units, ab_arena *arena, ab_source *captured,
                    ab_manifest *manifest)
{
    ab_workspace *workspace = compilation.workspace;
    const ab_source source = forgive_if_stored(workspace->arena, compilation.source);
    compilation.source = &source;
    const char *messages[2] = {"", ""};
    bool is_built = false;
    for (int is_for_ipu = 0; is_for_ipu < 2; is_for_ipu++) {
        compilation.is_for_ipu = is_for_ipu;
        builder b = {.compilation = compilation, .arena = workspace->arena, .unit.is_alternative = is_built};
        if (build(&b)) {
            AB_APPEND(workspace->arena, units, b.unit);
            is_built = true;
        } else if (!(messages[is_for_ipu] = b.messages)) {
            return false;
        }
        const ab_scan *scan = &b.rewritten.scan;
        ab_words_add_array(workspace->arena, &manifest->system_headers, scan->system_headers.count,
                           scan->system_headers.items);
        manifest->lacks_headers |= !b.preprocessed.data && compilation.source->home != AB_SOURCE_STORED;
        if (compilation.source->home != AB_SOURCE_STORED &&
            !ab_source_capture(arena, captured, workspace, &scan->user_headers))
            return false;
        if (b.preprocessed.data && !ab_source_mentions(captured, "__IPU"))
            break;
    }
    if (is_built && *messages[1]) {
        ab_log(AB_LOG_INFO, "codelet '%s' does not compile with __IPU__:\n%s", captured->name, messages[1]);
        /* What an empty compute() stands for may be in the part that did not compile. */
        const ab_codelet_types *types = &units->items[units->count - 1].types;
        for (size_t i = 0; i < types->count; i++)
            types->items[i].is_external = true;
    }
    const bool differ = *messages[1] && !ab_same(messages[0], messages[1]);
    return is_built || ab_fail(ABELE_ERROR_CODELET, "cannot compile '%s'%s:\n%s%s%s", captured->name,
                               language_hint(compilation.source), messages[0],
                               differ ? "Nor with __IPU__ defined:\n" : "", differ ? messages[1] : "");
}
