#include "codelet/compiler.h"

#include "base/error.h"
#include "base/text.h"
#include "codelet/embedded.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* For every step, the preprocessor included, as they set macros. */
static const char common_flags[] = "-march=native -fPIC -fsigned-char -fno-strict-aliasing -ffp-contract=off "
                                   "-fno-math-errno -fno-trapping-math -fexcess-precision=16 "
                                   "-Xclang -fnative-half-type -Xclang -fnative-half-arguments-and-returns";

/* A section for each function and variable lets reach.c follow references, and the linker drop what no usable
 * vertex needs. */
static const char object_flags[] =
    "-c -pipe -ffunction-sections -fdata-sections -fno-common -fvisibility=hidden "
    "-fno-stack-protector -Wno-unknown-pragmas -Wno-c++11-narrowing";

typedef struct own_flags {
    const char *gcc, *clang;
} own_flags;

/* The warnings that are turned off misfire on const state, on preprocessed text, on half4{1, 2, 3, 4} and on
 * assumptions about size(). */
static const own_flags reflect_flags = {"-femit-class-debug-always -Wno-uninitialized",
                                        "-fstandalone-debug -Wno-parentheses-equality -Wno-missing-braces "
                                        "-Wno-assume -Wno-unknown-warning-option"};

static const own_flags check_flags = {"-fno-diagnostics-show-caret -ftemplate-backtrace-limit=0",
                                      "-fno-caret-diagnostics -ferror-limit=0 -ftemplate-backtrace-limit=0"};

static const own_flags fold_flags = {"-fno-lifetime-dse", "-mllvm -inline-threshold=2000"};

/* A stencil needs an overlap test for each pair of rows before it vectorises, more than the default limits
 * allow. clang's `flatten` is one call deep, and once it carries loads from step to step it cannot vectorise
 * the loop. */
static const own_flags optimise_flags = {"--param=vect-max-version-for-alias-checks=64",
                                         "-mllvm -runtime-memory-check-threshold=64 -mllvm "
                                         "-inline-threshold=2000 -mllvm -enable-load-pre=false"};

/* Globals are saved and restored as one block, which must hold no red zones. */
static const own_flags sanitizer_flags = {"--param=asan-globals=0", "-mllvm -asan-globals=0"};

/* The thread sanitizer's instrumentation is a call before each load and each store. (The address sanitizer's
 * leaves out a store that follows a load of the same address.) The rest keeps each access as it was written,
 * and on its own line. */
static const char checked_flags[] =
    "-O1 -g -w -fno-sanitize=all -fsanitize=thread -fno-optimize-sibling-calls "
    "-fno-builtin-memcpy -fno-builtin-memmove -fno-builtin-memset";
static const own_flags own_checked_flags = {
    "--param=tsan-instrument-func-entry-exit=0 -fno-tree-loop-im -fno-tree-sink -fno-var-tracking",
    "-fno-vectorize -fno-slp-vectorize -mllvm -inline-threshold=2000 -mllvm "
    "-tsan-instrument-func-entry-exit=0 "
    "-mllvm -tsan-instrument-atomics=0 -mllvm -tsan-instrument-read-before-write -mllvm "
    "-disable-licm-promotion -mllvm -enable-tail-merge=0 -mllvm -sink-common-insts=0"};

static const char *compiler_name(void)
{
    const char *chosen = getenv("ABELE_CLANG");
    return chosen && *chosen ? chosen : "clang-19";
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

const char *ab_compiler_find(ab_arena *arena, bool is_c, unsigned dialect)
{
    (void)is_c, (void)dialect;
    const char *name = compiler_name(), *search_path = getenv("PATH");
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;
    ab_words directories = {0};
    ab_words_split(arena, &directories, search_path ? search_path : "/usr/bin:/bin", ":");
    for (size_t i = 0; i < directories.count; i++) {
        const char *path = ab_arena_format(arena, "%s/%s", directories.items[i], name);
        if (is_program(path))
            return path;
    }
    return NULL;
}

const char *ab_compiler_require(ab_arena *arena, bool is_c, unsigned dialect)
{
    const char *path = ab_compiler_find(arena, is_c, dialect);
    if (path)
        return path;
    if (strpbrk(compiler_name(), " \t"))
        return ab_fail(
            ABELE_ERROR_CODELET,
            "there is no program '%s': ABELE_CLANG names one program, with no arguments; put flags in "
            "ABELE_CODELET_FLAGS, or name a script",
            compiler_name());
    return ab_fail(
        ABELE_ERROR_CODELET,
        "the compiler '%s' was not found, and codelets need it; install it, or name it in ABELE_CLANG",
        compiler_name());
}

void ab_compiler_digest(ab_arena *arena, const char *compiler, ab_digest *digest)
{
    struct stat status = {0};
    if (compiler)
        stat(compiler, &status);
    ab_digest_add_string(digest, ab_arena_format(arena, "%s %lld %lld", compiler ? compiler : "",
                                                 (long long)status.st_size, (long long)status.st_mtime));
}

static ab_digest cpu_digest;

static void identify_cpu(void)
{
    struct utsname system;
    if (uname(&system) == 0)
        ab_digest_add_string(&cpu_digest, system.machine);
    FILE *file = fopen("/proc/cpuinfo", "re");
    char *line = NULL;
    size_t room = 0;
    while (file && getline(&line, &room, file) > 1) /* an empty line ends the first processor */
        if (ab_is_listed(line, "flags* Features* isa* model* vendor_id* CPU*"))
            ab_digest_add_string(&cpu_digest, line);
    free(line);
    if (file)
        fclose(file);
}

static const char *environment_flags(void)
{
    const char *flags = getenv("ABELE_CODELET_FLAGS");
    return flags ? flags : "";
}

ab_digest ab_machine_digest(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify_cpu);
    ab_digest digest = cpu_digest;
    ab_digest_add_string(&digest, gnu_get_libc_version());
    ab_digest_add_string(&digest, ab_codelet_fingerprint);
    ab_digest_add_string(&digest, environment_flags());
    return digest;
}

static void add_flags(const ab_compilation *compilation, ab_words *command, const char *flags)
{
    ab_words_split(compilation->workspace->arena, command, flags, " \t\n");
}

static void add_own_flags(const ab_compilation *compilation, ab_words *command, own_flags flags)
{
    add_flags(compilation, command, compilation->is_clang ? flags.clang : flags.gcc);
}

static ab_words begin_command(const ab_compilation *compilation)
{
    ab_arena *arena = compilation->workspace->arena;
    const ab_source *source = compilation->source;
    const char *standard = source->options.standard;
    /* One command line may name both C and C++ files. */
    if (!*standard || source->is_c == (strstr(standard, "++") != NULL))
        standard = source->is_c ? "gnu17" : "gnu++17";

    ab_words command = {0};
    ab_words_add(arena, &command, compilation->compiler, ab_arena_format(arena, "-std=%s", standard));
    add_flags(compilation, &command, common_flags);
    ab_words_add_array(arena, &command, source->options.code.count, source->options.code.items);
    return command;
}

const char *ab_preprocess(ab_compilation *compilation, size_t workers)
{
    ab_workspace *workspace = compilation->workspace;
    ab_arena *arena = workspace->arena;
    const ab_options *options = &compilation->source->options;
    ab_words command = begin_command(compilation);
    ab_words_add(arena, &command, "-E", options->is_unoptimised ? "-O0" : "-O3", "-U_FORTIFY_SOURCE",
                 "-D__POPC__", ab_arena_format(arena, "-DABELE_WORKERS=%zu", workers), "-I",
                 workspace->headers, "-I", ab_arena_format(arena, "%s/abele_codelet/std", workspace->headers),
                 "-include", ab_arena_format(arena, "%s/abele_codelet/prelude.h", workspace->headers),
                 ab_arena_format(arena, "-fmacro-prefix-map=%s=", workspace->tree));
    if (compilation->dialect & AB_DIALECT_EXACT_TYPES)
        add_flags(compilation, &command, "-DABELE_EXACT_TYPES");
    if (compilation->is_checked)
        add_flags(compilation, &command, "-DABELE_CHECKED");
    ab_words_add_array(arena, &command, options->macros.count, options->macros.items);
    add_flags(compilation, &command, environment_flags());

    ab_job job;
    ab_bytes text;
    compilation->messages = NULL;
    if (!ab_source_present(workspace, compilation->source, &command) ||
        !ab_job_start(workspace, command, ".i", &job) ||
        !ab_job_finish(workspace, &job, &compilation->messages))
        return NULL;
    compilation->messages = NULL;
    if (!ab_bytes_read(arena, job.output, &text))
        return NULL;
    compilation->is_clang = strstr(text.data, "abele_compiled_by_clang") != NULL;
    return text.data;
}

static void add_purpose_flags(const ab_compilation *compilation, ab_words *command,
                              ab_compile_purpose purpose)
{
    const ab_options *options = &compilation->source->options;
    switch (purpose) {
    case AB_COMPILE_TO_REFLECT:
        add_flags(compilation, command, "-O0 -g -fno-eliminate-unused-debug-types");
        if (compilation->source->is_c)
            add_flags(compilation, command, "-Werror=return-type");
        ab_words_add_array(compilation->workspace->arena, command, options->warnings.count,
                           options->warnings.items);
        add_own_flags(compilation, command, reflect_flags);
        break;
    case AB_COMPILE_TO_CHECK:
        add_flags(compilation, command, "-O0 -Werror=cast-qual");
        add_own_flags(compilation, command, check_flags);
        break;
    case AB_COMPILE_TO_TRY:
        add_flags(compilation, command, "-O0 -w");
        break;
    case AB_COMPILE_TO_FOLD:
        add_flags(compilation, command, "-O3 -w");
        add_own_flags(compilation, command, fold_flags);
        break;
    case AB_COMPILE_WITH_HOOKS:
        add_flags(compilation, command, environment_flags());
        add_flags(compilation, command, checked_flags);
        add_own_flags(compilation, command, own_checked_flags);
        break;
    case AB_COMPILE_TO_RUN:
    case AB_COMPILE_TO_ASSEMBLY:
    case AB_COMPILE_TO_IR:
        if (purpose != AB_COMPILE_TO_RUN)
            add_flags(compilation, command, purpose == AB_COMPILE_TO_IR ? "-S -emit-llvm" : "-S");
        add_flags(compilation, command, options->is_unoptimised ? "-O0 -w" : "-O3 -w");
        add_flags(compilation, command, options->has_debug_info ? "-g" : "-g1");
        if (!options->is_unoptimised)
            add_own_flags(compilation, command, optimise_flags);
        if (strstr(environment_flags(), "-fsanitize"))
            add_own_flags(compilation, command, sanitizer_flags);
        add_flags(compilation, command, environment_flags());
        break;
    }
}

bool ab_compile_start(ab_compilation *compilation, ab_compile_purpose purpose, const char *text, ab_job *job)
{
    ab_workspace *workspace = compilation->workspace;
    const bool is_c = compilation->source->is_c;
    ab_words command = begin_command(compilation);
    add_flags(compilation, &command, object_flags);
    if (compilation->is_clang)
        add_flags(compilation, &command, "-fmax-type-align=4");
    if (!is_c)
        add_flags(compilation, &command, "-fno-threadsafe-statics");
    if (!is_c && purpose != AB_COMPILE_TO_REFLECT)
        add_flags(compilation, &command, "-fno-access-control");
    add_purpose_flags(compilation, &command, purpose);

    compilation->messages = NULL;
    const char *input = ab_workspace_write(workspace, is_c ? ".i" : ".ii", text, strlen(text));
    AB_APPEND(workspace->arena, &command, input);
    return input && ab_job_start(workspace, command, ".o", job);
}

bool ab_compile_finish(ab_compilation *compilation, const ab_job *job)
{
    return ab_job_finish(compilation->workspace, job, &compilation->messages);
}

const char *ab_compile(ab_compilation *compilation, ab_compile_purpose purpose, const char *text)
{
    ab_job job;
    return ab_compile_start(compilation, purpose, text, &job) && ab_compile_finish(compilation, &job)
               ? job.output
               : NULL;
}

/* Making all else local also stops the loader from sharing C++ statics between libraries. */
static const char *write_version_script(ab_workspace *workspace, const ab_words *exports)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    fputs("{ global:", out);
    for (size_t i = 0; i < exports->count; i++)
        fprintf(out, " %s;", exports->items[i]);
    fputs(" local: *; };\n", out);
    const char *script = ab_arena_adopt(workspace->arena, ab_text_close(&text));
    return ab_workspace_write(workspace, ".map", script, strlen(script));
}

bool ab_link(ab_workspace *workspace, bool is_c, const ab_words *objects, const ab_words *exports,
             ab_arena *arena, ab_bytes *shared_object)
{
    ab_arena *scratch = workspace->arena;
    const char *compiler = ab_compiler_require(scratch, is_c, 0),
               *script = write_version_script(workspace, exports);
    if (!compiler || !script)
        return false;
    ab_words command = {0};
    ab_words_add(scratch, &command, compiler, "-shared", "-Wl,--gc-sections,--as-needed,-z,now,-z,relro",
                 "-Xlinker", ab_arena_format(scratch, "--version-script=%s", script));
    ab_words_add_array(scratch, &command, objects->count, objects->items);
    ab_words_split(scratch, &command, environment_flags(), " \t\n");
    ab_words_add(scratch, &command, is_c ? "-lm" : "-lstdc++", "-lm");

    ab_job job;
    const char *messages;
    if (!ab_job_start(workspace, command, ".so", &job))
        return false;
    if (!ab_job_finish(workspace, &job, &messages))
        return messages && ab_fail(ABELE_ERROR_LINK, "the codelets do not link:\n%s", messages);
    return ab_bytes_read(arena, job.output, shared_object);
}
