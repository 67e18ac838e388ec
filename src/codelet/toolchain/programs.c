#include "codelet/toolchain/programs.h"

#include "base/error.h"
#include "codelet/toolchain/embedded.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static const char *search(ab_arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;
    ab_words directories = {0};
    ab_words_split(arena, &directories, getenv("PATH"), ":");
    ab_words_add(arena, &directories, "/usr/bin");
    for (size_t i = 0; i < directories.count; i++) {
        const char *path = ab_arena_format(arena, "%s/%s", directories.items[i], name);
        if (is_program(path))
            return path;
    }
    return NULL;
}

/* The kernel knows the file that holds this code by its real path, however that was reached, and whatever the
 * working directory has become. */
static const char *own_directory(ab_arena *arena)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    const uintptr_t here = (uintptr_t)own_directory;
    const char *found = "";
    char *line = NULL, *rest;
    for (size_t room = 0; maps && !*found && getline(&line, &room, maps) > 0;) {
        const char *path = strchr(line, '/');
        if (path && strtoull(line, &rest, 16) <= here && here < strtoull(rest + 1, NULL, 16))
            found = ab_arena_slice(arena, path, (size_t)(strrchr(path, '/') - path));
    }
    free(line);
    if (maps)
        fclose(maps);
    return found;
}

static const char *name_of(ab_arena *arena, ab_program program)
{
    static const char beside_llvm[] = AB_LLVM_PROGRAMS "/clang";
    return program == AB_CLANG
               ? variable_or("ABELE_CLANG", is_program(beside_llvm) ? beside_llvm : "clang-" AB_LLVM_MAJOR)
           : program == AB_IR_TOOL ? ab_arena_format(arena, "%s/../libexec/abele-ir", own_directory(arena))
                                   : "ld";
}

const char *ab_program_find(ab_arena *arena, ab_program program)
{
    return search(arena, name_of(arena, program));
}

const char *ab_program_require(ab_arena *arena, ab_program program)
{
    static const char *const fixes[] = {[AB_CLANG] =
                                            "install clang-" AB_LLVM_MAJOR ", or name it in ABELE_CLANG",
                                        [AB_IR_TOOL] = "install all of Abele, with libexec beside lib",
                                        [AB_LINKER] = "install binutils"};
    const char *name = name_of(arena, program), *path = search(arena, name);
    return path
               ? path
               : ab_fail(ABELE_ERROR_CODELET, "'%s' was not found, and compiling codelets needs it; %s", name,
                         program == AB_CLANG && strpbrk(name, " \t")
                             ? "ABELE_CLANG names one program, with no arguments, so put flags in "
                               "ABELE_CODELET_FLAGS"
                             : fixes[program]);
}

void ab_digest_add_stamp(ab_digest *digest, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    const int64_t stamp[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    ab_digest_add_string(digest, path);
    ab_digest_add(digest, stamp, sizeof stamp);
}

const char *ab_environment_flags(void)
{
    return variable_or("ABELE_CODELET_FLAGS", "");
}

bool ab_cpu_has_level(unsigned level)
{
#ifdef __x86_64__
#define HAS __builtin_cpu_supports
    return (level < 2 || (HAS("sse4.2") && HAS("ssse3") && HAS("popcnt"))) &&
           (level < 3 || (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))) &&
           (level < 4 || (HAS("avx512bw") && HAS("avx512cd") && HAS("avx512dq") && HAS("avx512vl")));
#undef HAS
#else
    return level == AB_THIS_CPU;
#endif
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
    ab_digest_add_string(&cpu_digest, gnu_get_libc_version());
}

static ab_digest this_cpu(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify_cpu);
    return cpu_digest;
}

ab_digest ab_first_machine_digest(void)
{
    ab_digest digest = this_cpu();
    ab_digest_add_string(&digest, "11b2bdf494d958b0ff1b0818132789ef"); /* its ab_codelet_fingerprint */
    ab_digest_add_string(&digest, ab_environment_flags());
    return digest;
}

ab_digest ab_machine_digest(unsigned level)
{
    ab_digest digest = level == AB_THIS_CPU ? this_cpu() : (ab_digest){.low = level};
    ab_digest_add_string(&digest, ab_codelet_fingerprint);
    ab_digest_add_string(&digest, AB_LLVM_MAJOR);
    ab_digest_add_string(&digest, ab_environment_flags());
    return digest;
}
