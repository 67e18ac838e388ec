/* Libraries from C that Abele has generated. */
#include "base/error.h"
#include "codelet/compiler.h"
#include "codelet/loader.h"

static const char flags[] =
    "-std=gnu17 -O3 -march=native -ffp-contract=off -fno-math-errno -fno-trapping-math "
    "-fexcess-precision=16 -fno-strict-aliasing -fPIC -shared -w -Wl,--as-needed";

static void archive_object(ab_archive *archive, void *bytes)
{
    ab_bytes_archive(archive, bytes);
}

static bool compile(ab_arena *arena, const char *source, ab_bytes *object)
{
    const char *compiler = ab_compiler_require(arena, true, 0), *messages = NULL;
    ab_workspace *workspace = compiler ? ab_workspace_create() : NULL;
    const char *path = workspace ? ab_workspace_write(workspace, ".c", source, strlen(source)) : NULL;
    ab_words command = {0};
    ab_words_add(arena, &command, compiler, path, "-lm");
    ab_words_split(arena, &command, flags, " ");
    ab_job job;
    const bool ok = path && ab_job_start(workspace, command, ".so", &job) &&
                    ab_job_finish(workspace, &job, &messages) && ab_bytes_read(arena, job.output, object);
    if (!ok && messages)
        abele_error_raise(ABELE_ERROR_CODELET, "generated code does not compile:\n%s", messages);
    ab_workspace_destroy(workspace);
    return ok;
}

ab_library *ab_library_build(const char *c_source)
{
    ab_arena arena = {0};
    ab_digest key = ab_machine_digest();
    ab_digest_add_string(&key, c_source);
    ab_bytes object;
    bool ok = ab_cache_get(key, archive_object, &object, sizeof object, &arena);
    if (!ok && (ok = compile(&arena, c_source, &object)))
        ab_cache_put(key, archive_object, &object);
    ab_library *library = ok ? ab_library_open(object, &(ab_words){0}) : NULL;
    ab_arena_free(&arena);
    return library;
}
