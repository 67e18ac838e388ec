#include "codelet/toolchain/compiler.h"

#include "base/error.h"
#include "codelet/toolchain/programs.h"

/* For every step, the preprocessor included, as they set macros. They follow the user's, and so prevail. */
static const char common_flags[] =
    "-Qunused-arguments -fPIC -fno-strict-aliasing -ffp-contract=off -fno-math-errno "
    "-fno-trapping-math "
    "-fmax-type-align=4 -fno-stack-protector -fexcess-precision=16 -Xclang -fnative-half-type "
    "-Xclang -fnative-half-arguments-and-returns";

/* Each tile has statics of its own, which are never destroyed, and nothing is ever thrown. Microsoft's
 * dialect lets a pointer be cast to 32 bits, as it is beside assembly. A function may end without its
 * `return`; see ir/link.c. */
static const char cpp_flags[] = "-fno-threadsafe-statics -fno-c++-static-destructors -fignore-exceptions "
                                "-fms-extensions -fno-strict-return";

/* What older compilers let pass is no error. */
static const char lenient_flags[] =
    "-Wno-c++11-narrowing -Wno-error=implicit-function-declaration -Wno-error=implicit-int "
    "-Wno-error=int-conversion "
    "-Wno-error=incompatible-function-pointer-types -Wno-error=register -Wno-error=enum-constexpr-conversion";

/* These misfire on const state, on preprocessed text, on half4{1, 2, 3, 4}, on assumptions about size(), on
 * target("supervisor"), and on short vectors, which need less alignment than clang thinks. */
static const char muted_warnings[] =
    "-Wno-parentheses-equality -Wno-missing-braces -Wno-assume -Wno-ignored-attributes -Wno-unknown-pragmas "
    "-Wno-unknown-warning-option -Wno-gnu-line-marker -Wno-align-mismatch";

/* The marks of -ftrivial-auto-var-init show which locals have no value, and the names say what to call them.
 */
static const char checked_flags[] =
    "-g1 -fno-sanitize=all -ftrivial-auto-var-init=zero -fno-discard-value-names";

static void add_flags(ab_workspace *workspace, ab_words *command, const char *flags)
{
    ab_words_split(workspace->arena, command, flags, " \t\n");
}

static ab_words begin_command(const ab_compilation *compilation)
{
    ab_arena *arena = compilation->workspace->arena;
    const ab_source *source = compilation->source;
    const char *standard = source->options.standard;
    /* One command line may name both C and C++ files. */
    if (!*standard || (source->language == AB_C) == (strstr(standard, "++") != NULL))
        standard = source->language == AB_C ? "gnu17" : "gnu++17";

    ab_words command = {0};
    ab_words_add(arena, &command, ab_program_require(arena, AB_CLANG),
                 ab_arena_format(arena, "-std=%s", standard), "-fsigned-char",
                 ab_level_flag(compilation->level),
                 source->options.is_unoptimised && !compilation->is_checked ? "-O0" : "-O3");
    ab_words_add_array(arena, &command, source->options.code.count, source->options.code.items);
    add_flags(compilation->workspace, &command, common_flags);
    return command;
}

static void add_header_flags(const ab_compilation *compilation, ab_words *command)
{
    const ab_workspace *workspace = compilation->workspace;
    ab_arena *arena = workspace->arena;
    ab_words_add(arena, command, "-U_FORTIFY_SOURCE", "-D__POPC__",
                 ab_arena_format(arena, "-DABELE_WORKERS=%zu", compilation->workers), "-I",
                 workspace->headers, "-I", ab_arena_format(arena, "%s/abele_codelet/std", workspace->headers),
                 "-idirafter", ab_arena_format(arena, "%s/poplar", workspace->headers),
                 ab_arena_format(arena, "-ffile-prefix-map=%s=<abele>", workspace->headers),
                 ab_arena_format(arena, "-fmacro-prefix-map=%s=", workspace->tree));
    if (compilation->is_for_ipu)
        ab_words_add(arena, command, "-D__IPU__", "-D__IPU_ARCH_VERSION__=2");
    if (compilation->is_checked)
        ab_words_add(arena, command, "-DABELE_CHECKED");
}

static bool add_preprocessor_flags(const ab_compilation *compilation, ab_words *command)
{
    ab_workspace *workspace = compilation->workspace;
    const ab_options *options = &compilation->source->options;
    add_header_flags(compilation, command);
    ab_words_add(workspace->arena, command, "-E", "-include",
                 ab_arena_format(workspace->arena, "%s/abele_codelet/prelude.h", workspace->headers));
    ab_words_add_array(workspace->arena, command, options->macros.count, options->macros.items);
    for (size_t i = 0; i < options->warnings.count; i++)
        if (ab_is_listed(options->warnings.items[i], "-w -Wno-*")) /* others would reach Abele's headers */
            AB_APPEND(workspace->arena, command, options->warnings.items[i]);
    add_flags(workspace, command, muted_warnings);
    add_flags(workspace, command, ab_environment_flags());
    return ab_source_present(workspace, compilation->source, command);
}

static void add_compiler_flags(const ab_compilation *compilation, ab_step_of_compiling step,
                               ab_words *command)
{
    ab_workspace *workspace = compilation->workspace;
    const ab_options *options = &compilation->source->options;
    const bool is_c = compilation->source->language == AB_C;
    add_flags(workspace, command, lenient_flags);
    add_flags(workspace, command, is_c ? "-c -Werror=return-type" : "-c");
    add_flags(workspace, command, is_c ? "" : cpp_flags);
    if (step == AB_TO_REFLECT) {
        add_flags(workspace, command, "-O0 -g -fno-eliminate-unused-debug-types -fstandalone-debug");
        ab_words_add_array(workspace->arena, command, options->warnings.count, options->warnings.items);
        add_flags(workspace, command, muted_warnings);
    } else if (step == AB_TO_SYNTAX) {
        add_flags(workspace, command,
                  "-Wno-everything -fno-color-diagnostics -fsyntax-only -Xclang -ast-dump");
        add_flags(workspace, command, ab_environment_flags());
    } else {
        add_flags(workspace, command, options->has_debug_info ? "-g" : "-g1");
        add_flags(workspace, command, "-w -fno-access-control -ferror-limit=0 -ftemplate-backtrace-limit=0");
        add_flags(workspace, command,
                  step == AB_C_TO_OBJECT ? "" : "-emit-llvm -Xclang -disable-llvm-passes");
        add_flags(workspace, command, ab_environment_flags());
        /* For the first, see ir/alignment.c. gcc's sanitizer lacks the second. */
        add_flags(workspace, command, "-fno-sanitize=alignment,function");
        add_flags(workspace, command, compilation->is_checked ? checked_flags : "");
    }
    if (step == AB_C_TO_BITCODE)
        add_header_flags(compilation, command);
    add_flags(workspace, command,
              step >= AB_C_TO_BITCODE ? "-x c -"
              : is_c                  ? "-x cpp-output -"
                                      : "-x c++-cpp-output -");
}

ab_job *ab_compile_start(const ab_compilation *compilation, ab_step_of_compiling step)
{
    ab_words command = begin_command(compilation);
    if (step != AB_PREPROCESS)
        add_compiler_flags(compilation, step, &command);
    else if (!add_preprocessor_flags(compilation, &command))
        return NULL;
    return (step == AB_TO_SYNTAX ? ab_job_start_printing : ab_job_start)(compilation->workspace, command);
}

bool ab_compile_generated(ab_workspace *workspace, ab_step_of_compiling step, const char *text,
                          ab_bytes *output)
{
    const ab_source source = {.language = AB_C, .options.standard = ""};
    ab_job *job = ab_compile_start(&(ab_compilation){.workspace = workspace, .source = &source}, step);
    const char *messages;
    return ab_job_finish(workspace, job, ab_bytes_of(text), output, &messages) ||
           (messages && ab_fail(ABELE_ERROR_CODELET, "generated code does not compile:\n%s", messages));
}

bool ab_link_wants_bitcode(void)
{
    return *ab_environment_flags();
}

/* Starting clang only to start the linker would take three times as long. */
bool ab_link(ab_workspace *workspace, ab_link_input input, ab_bytes *shared_object)
{
    const bool uses_clang = ab_link_wants_bitcode();
    const char *path = ab_workspace_write(workspace, input.is_bitcode ? ".bc" : ".o", input.code);
    if (!path)
        return false;
    ab_words command = {0};
    ab_words_add(workspace->arena, &command,
                 ab_program_require(workspace->arena, uses_clang ? AB_CLANG : AB_LINKER), "-shared", path);
    add_flags(workspace, &command, "-z now -z relro");
    if (uses_clang) {
        /* Globals are saved and restored as one block, which must hold no red zones. gcc's sanitizer lacks
         * some of the functions that poison a stack. */
        add_flags(workspace, &command, input.is_unoptimised ? "-O0" : "-O3");
        add_flags(workspace, &command, common_flags);
        add_flags(workspace, &command,
                  "-w -mllvm -asan-globals=0 -mllvm -asan-max-inline-poisoning-size=1000000 -mllvm "
                  "-hints-allow-reordering=false -Wl,--as-needed");
        add_flags(workspace, &command, ab_environment_flags());
    } else {
        add_flags(workspace, &command, "--eh-frame-hdr --as-needed");
    }
    add_flags(workspace, &command, input.needs_cpp_library ? "-l:libstdc++.so.6" : "");
    add_flags(workspace, &command, "-l:libm.so.6 -l:libgcc_s.so.1 -l:libc.so.6");

    const char *messages;
    return ab_job_finish(workspace, ab_job_start(workspace, command), (ab_bytes){0}, shared_object,
                         &messages) ||
           (messages && ab_fail(ABELE_ERROR_LINK, "the codelets do not link:\n%s", messages));
}
