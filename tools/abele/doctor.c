/* `abele doctor`. Each check prints one finding, or leaves an error record that says what to do. */
#include "command.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

typedef struct finding {
    char text[4400];
    const char *fix; /* for a failure whose record may not say */
    bool is_absent;  /* something optional */
} finding;

#define FIND(result, ...) (snprintf((result)->text, sizeof(result)->text, __VA_ARGS__) >= 0)

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

/* ---- Running something ---- */

typedef struct {
    ABELE_INOUT_SCALAR(int) x;
} Square;

ABELE_VERTEX(Square)
{
    *self->x.data *= *self->x.data;
    return true;
}

/* Squares a number with the vertex type Compiled, which `source` defines, or else with the one above. */
static bool square_works(const char *file_name, const char *source)
{
    int value = 7;
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    if (source)
        abele_graph_add_codelet_text(graph, NULL, file_name, source);
    else
        ABELE_REGISTER(Square, ABELE_FIELD(Square, x));
    const abele_tensor *x = abele_graph_add_variable(graph, "x", ABELE_INT32, ABELE_DIMS(1));
    abele_graph_map(graph, x, 0);
    abele_graph_set_initial(graph, x, (abele_values){ABELE_INT32, 1, &value});
    abele_graph_add_host_read(graph, "x", x);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "square");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, source ? "Compiled" : "Square");
    abele_vertex_connect(vertex, "x", abele_tensor_index(x, 0));
    abele_graph_map_vertex(graph, vertex, 0);

    abele_engine *engine =
        abele_engine_create(abele_compile(graph, ABELE_PROGRAMS(abele_program_execute(set)), NULL), NULL);
    const bool ran = abele_engine_run(engine, 0) && abele_engine_read(engine, "x", &value, sizeof value);
    abele_engine_destroy(engine);
    abele_graph_release(graph);
    abele_target_destroy(target);
    if (ran && value != 49)
        abele_error_raise(ABELE_ERROR_RUNTIME, "a vertex gave %d as the square of 7", value);
    return ran && value == 49;
}

/* ---- The checks ---- */

static bool check_engine(finding *result)
{
    const char *threads = variable_or("ABELE_THREADS", NULL);
    return square_works(NULL, NULL) &&
           FIND(result, "runs in %s mode, with %s%s", variable_or("ABELE_MODE", "fast"),
                threads ? "ABELE_THREADS=" : "a thread for each core", threads ? threads : "");
}

static void read_processor_name(char *name, size_t size)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256];
    while (file && !*name && fgets(line, sizeof line, file))
        if (strncmp(line, "model name", strlen("model name")) == 0 && strstr(line, ": "))
            snprintf(name, size, "%.*s, ", (int)strcspn(strstr(line, ": ") + 2, "\n"),
                     strstr(line, ": ") + 2);
    if (file)
        fclose(file);
}

static const char *vector_instructions(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512f") ? " with AVX-512"
           : __builtin_cpu_supports("avx2")  ? " with AVX2"
                                             : " without AVX2";
#else
    return "";
#endif
}

static bool check_processor(const abele_system *system, finding *result)
{
    char name[256] = "";
    read_processor_name(name, sizeof name);
    struct utsname kernel = {0};
    uname(&kernel);
    size_t threads;
    if (parse_number(variable_or("ABELE_THREADS", ""), &threads) && threads > system->cores)
        return FIND(result, "%s%s%s; %zu usable cores, so %zu threads will gain nothing", name,
                    kernel.machine, vector_instructions(), system->cores, threads);
    return FIND(result, "%s%s%s; %zu usable core%s", name, kernel.machine, vector_instructions(),
                system->cores, system->cores == 1 ? "" : "s");
}

/* Writes a file in the directory or, if that has yet to be made, in the nearest one above. Returns an errno.
 */
static int try_writing(const char *directory)
{
    char nearest[sizeof((abele_system){0}).cache_directory], path[sizeof nearest + 32];
    snprintf(nearest, sizeof nearest, "%s", directory);
    const char *existing = nearest;
    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0)
        existing = dirname(nearest);
    snprintf(path, sizeof path, "%s/.abele-doctor-XXXXXX", existing);
    const int descriptor = mkstemp(path);
    if (descriptor < 0)
        return errno;
    unlink(path);
    static const char entry[64 << 10];
    errno = ENOSPC; /* a short write gives no cause */
    const int cause = write(descriptor, entry, sizeof entry) == sizeof entry ? 0 : errno;
    close(descriptor);
    return cause;
}

static bool check_cache(const abele_system *system, finding *result)
{
    if (system->cache_limit_bytes == 0)
        return FIND(result, "turned off by ABELE_CACHE_LIMIT=0");
    result->fix =
        "set ABELE_CACHE_DIR to a writable directory with room; until then every run compiles again";
    const int cause = *system->cache_directory ? try_writing(system->cache_directory) : 0;
    if (!*system->cache_directory)
        abele_error_raise(ABELE_ERROR_FILE, "there is none, as HOME is not set");
    else if (cause)
        abele_error_raise(ABELE_ERROR_FILE, "cannot write in '%s': %s", system->cache_directory,
                          strerror(cause));
    return *system->cache_directory && !cause &&
           FIND(result, "%s holds %s of at most %s", system->cache_directory,
                size_in_words(system->cache_bytes).text, size_in_words(system->cache_limit_bytes).text);
}

static bool check_c(finding *result)
{
    result->fix = "install clang-19 and libc6-dev; check ABELE_CLANG and ABELE_CODELET_FLAGS";
    return square_works("doctor.c",
                        "#include <abele/vertex.h>\n"
                        "typedef struct { ABELE_INOUT_SCALAR(int) x; } Compiled;\n"
                        "ABELE_VERTEX(Compiled) { *self->x.data *= *self->x.data; return true; }\n") &&
           FIND(result, "%s built a vertex, and it ran", variable_or("ABELE_CLANG", "clang"));
}

static bool check_cpp(finding *result)
{
    result->fix = "install clang-19; check ABELE_CLANG and ABELE_CODELET_FLAGS";
    return square_works("doctor.cpp", "#include <poplar/Vertex.hpp>\n"
                                      "struct Compiled : poplar::Vertex {\n"
                                      "    poplar::InOut<int> x;\n"
                                      "    void compute() { *x *= *x; }\n"
                                      "};\n") &&
           FIND(result, "%s built a vertex, and it ran", variable_or("ABELE_CLANG", "clang"));
}

static bool is_in_path(const char *program)
{
    char path[PATH_MAX];
    for (const char *rest = variable_or("PATH", ""); *rest; rest += *rest == ':') {
        const size_t length = strcspn(rest, ":");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, rest, program);
        if (access(path, X_OK) == 0)
            return true;
        rest += length;
    }
    return false;
}

/* Only `abele launch` needs MPI, so to lack it is no problem. No job is started. */
static bool check_mpi(finding *result)
{
    char path[PATH_MAX];
    const bool loads = load_mpi_library(path);
    result->is_absent = !loads || !(is_in_path("mpirun") || is_in_path("srun"));
    abele_error error;
    if (!loads && abele_error_take(&error) != ABELE_OK)
        return FIND(result, "only abele launch needs it; %.4000s", error.message);
    return FIND(result, "%s",
                result->is_absent ? "there is no mpirun; for abele launch, install openmpi-bin"
                                  : "the library loads, and there is a launcher");
}

/* ---- The report ---- */

/* Prints and resets the finding. Returns the number of problems. */
static size_t report(const char *subject, bool is_well, finding *result)
{
    abele_error error;
    abele_error_take(&error);
    printf("%-8s %-13s ", !is_well ? "PROBLEM" : result->is_absent ? "absent" : "ok", subject);
    for (const char *line = is_well ? result->text : error.message; *line;) {
        const size_t length = strcspn(line, "\n");
        printf("%.*s\n", (int)length, line);
        line += length + strspn(line + length, "\n");
        printf("%*s", *line ? 23 : 0, "");
    }
    if (!is_well && result->fix)
        printf("%23sFix: %s\n", "", result->fix);
    fflush(stdout);
    *result = (finding){0};
    return !is_well;
}

static exit_status doctor(const invocation *call)
{
    (void)call;
    finding found = {0};
    size_t problems = 0;
    printf("abele %s\n\n", abele_version());
    abele_system system = {.struct_size = sizeof system};
    if (abele_system_describe(&system)) {
        problems += report("processor", check_processor(&system, &found), &found);
        problems += report("memory",
                           FIND(&found, "%s free of %s", size_in_words(system.free_memory_bytes).text,
                                size_in_words(system.memory_bytes).text),
                           &found);
        problems += report("cache", check_cache(&system, &found), &found);
    } else {
        problems += report("settings", false, &found);
    }

    /* What is cached would prove nothing about a compiler, and this is no run to profile. */
    setenv("ABELE_CACHE_LIMIT", "0", 1);
    unsetenv("ABELE_PROFILE");
    const bool engine_works = check_engine(&found);
    problems += report("engine", engine_works, &found);
    if (engine_works) {
        problems += report("C compiler", check_c(&found), &found);
        problems += report("C++ compiler", check_cpp(&found), &found);
    }
    problems += report("MPI", check_mpi(&found), &found);
    if (problems)
        printf("\n%zu problem%s\n", problems, problems == 1 ? "" : "s");
    return problems ? STATUS_UNMET : STATUS_OK;
}

const command doctor_command = {
    .name = "doctor",
    .summary = "check the compilers, the cache and the machine",
    .details =
        "Builds and runs a vertex in C and one in C++, tries the cache, and shows the cores, memory and\n"
        "MPI library that Abele would use. Each problem comes with its fix, and makes the exit status 3.",
    .run = doctor,
};
