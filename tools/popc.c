/* popc: compiles codelets into a .gp file, taking the command lines that builds give Graphcore's popc. */
#include <abele/codelet.h>
#include <abele/error.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: popc [FLAGS] FILE... [-o OUTPUT.gp]\n"
    "\n"
    "Compiles codelets (.cpp, .c) for Abele and links them, with any .gp files, into one .gp file.\n"
    "That holds the sources too, so it also loads on another kind of CPU, given clang there.\n"
    "IPU assembly (.S) is accepted, and only the vertex types that need it fail.\n"
    "\n"
    "  -o FILE            the output; a.gp, a.s or a.ll unless it is given\n"
    "  -I DIRECTORY       search for headers there; also -isystem and -iquote\n"
    "  -include FILE      read this header first\n"
    "  -D NAME[=VALUE]    define a macro; -U NAME removes one\n"
    "  -std=STANDARD      the language; gnu++17 or gnu17 unless it is given\n"
    "  -x c, -x c++       the language of every source, whatever its name\n"
    "  -W..., -w          the compiler's warning flags\n"
    "  -g                 keep full debug information\n"
    "  -O0 ... -O3, -Os   accepted; codelets are always optimised fully, except with both -g and -O0\n"
    "  -f...              clang's flags, except that -ffast-math and its parts are ignored\n"
    "  -fsaturate-halves  build for a graph whose halves saturate, as Poplar's do. C++ gets this unless\n"
    "                     -fno-saturate-halves is given. Another graph compiles code in halves again.\n"
    "  -march=LEVEL       x86-64, x86-64-v2, x86-64-v3 or x86-64-v4: the output then needs no compiler\n"
    "                     on any CPU of that level; native unless it is given\n"
    "  --target LIST      any of cpu, ipu1, ipu2 and ipu21, with commas or as JSON; the output suits all\n"
    "  -S, --emit-llvm    write the code as this CPU's assembly, or as LLVM's IR, to read\n"
    "  -MD, -MF FILE      write a rule for make that lists the sources and headers; -MT names its target\n"
    "  --list-targets, --version, --help\n"
    "\n"
    "Environment:\n"
    "  ABELE_CLANG           the compiler, if it is not the clang of the LLVM that Abele was built with\n"
    "  ABELE_CODELET_FLAGS   more flags for the compiler, such as -fsanitize=address. The program\n"
    "                        that loads the codelets must be built by clang with it too, and it\n"
    "                        does not see accesses past the end of a tensor.\n"
    "  ABELE_CACHE_DIR       where compiled codelets are kept; ~/.cache/abele unless it is set\n"
    "  ABELE_CACHE_LIMIT     the most that is kept there; 256M unless it is set\n";

/* Builds read the third word as the version of the SDK that is followed. */
static const char version[] = "POPLAR version 3.4.0 (Abele " ABELE_VERSION ")\n";

static bool is_one_of(const char *argument, const char *const *list)
{
    while (*list && strcmp(argument, *list) != 0)
        list++;
    return *list != NULL;
}

#define IS(argument, ...) is_one_of((argument), (const char *const[]){__VA_ARGS__, NULL})

/* The text that a flag such as --help asks for, or NULL. */
static const char *answer(const char *flag)
{
    return IS(flag, "--help", "-h")     ? help
           : IS(flag, "--version")      ? version
           : IS(flag, "--list-targets") ? "cpu\nipu1\nipu2\nipu21\n"
                                        : NULL;
}

/* `inputs` and `flags` have room for every argument. */
static int run(char **arguments, const char **inputs, const char **flags)
{
    const char *output = NULL, *usual_output = "a.gp";
    size_t input_count = 0, flag_count = 0;
    for (const char *argument; (argument = *arguments++);) {
        if (answer(argument))
            return fputs(answer(argument), stdout) == EOF;
        if (strncmp(argument, "-o", 2) == 0) {
            output = argument[2] ? argument + 2 : *arguments++;
            if (!output) {
                fputs("popc: error: -o needs a file name after it\n", stderr);
                return 1;
            }
        } else if (*argument != '-') {
            inputs[input_count++] = argument;
        } else {
            flags[flag_count++] = argument;
            if (IS(argument, "--emit-llvm", "-emit-llvm"))
                usual_output = "a.ll";
            else if (IS(argument, "-S", "--S") && !IS(usual_output, "a.ll"))
                usual_output = "a.s";
            if (*arguments && IS(argument, "-I", "-isystem", "-iquote", "-include", "-D", "-U", "--target",
                                 "-target", "-x", "-idirafter", "-mllvm", "-Xclang", "-MF", "-MT", "-MQ")) {
                if (IS(*arguments, "-X") && arguments[1]) /* which passes on one word at a time */
                    arguments++;
                flags[flag_count++] = *arguments++;
            }
        }
    }
    if (abele_codelets_build(output ? output : usual_output, input_count, inputs, flag_count, flags))
        return 0;
    abele_error error;
    abele_error_take(&error);
    fprintf(stderr, "popc: error: %s%s\n", error.message, input_count ? "" : "; see popc --help");
    return 1;
}

int main(int argc, char **argv)
{
    const char **lists = calloc(2 * (size_t)argc, sizeof *lists);
    const int status = lists ? run(argv + 1, lists, lists + argc) : 1;
    free(lists);
    return status;
}
