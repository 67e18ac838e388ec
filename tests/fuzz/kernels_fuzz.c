/* The parameters and operands of the operator library's kernels, which their plans must check. Small
 * executables with no code of their own are run, in the mode that the size of the input chooses. */
#include "fuzz/fuzz.h"

#include "executable/executable.h"
#include "support/every_kernel.h"

enum { MOST_ELEMENTS = 4096, MOST_TILES = 64 };

void fuzz_make_seeds(void)
{
    setenv("ABELE_THREADS", "1", 1);
    for (size_t i = 0; i < every_kernel_count(); i++)
        fuzz_add_executable(every_kernel_compile(i, i + 1));
}

static bool is_small(const ab_step *step)
{
    bool small = step->kind <= AB_STEP_SEQUENCE && step->child_count <= 4;
    for (size_t i = 0; i < step->view_count; i++)
        small &= step->views[i].count <= MOST_ELEMENTS;
    for (size_t i = 0; step->kind == AB_STEP_KERNEL && i < step->kernel->operand_count; i++)
        small &= step->kernel->operands[i].view.count <= MOST_ELEMENTS;
    return small;
}

static bool is_worth_running(const abele_executable *executable)
{
    bool is_worth =
        executable->steps.count <= 8 && executable->target.values[ABELE_TARGET_TILES] <= MOST_TILES;
    for (size_t i = 0; i < executable->variables.count; i++)
        is_worth &= executable->variables.items[i].count <= MOST_ELEMENTS;
    for (size_t i = 0; i < executable->initialisers.count; i++)
        is_worth &= executable->initialisers.items[i].view.count <= MOST_ELEMENTS;
    for (size_t i = 0; i < executable->steps.count; i++)
        is_worth &= is_small(&executable->steps.items[i]);
    for (size_t i = 0; i < executable->vertex_types.count; i++)
        is_worth &= !executable->vertex_types.items[i].module;
    return is_worth && executable->options.count == 0;
}

bool fuzz_one(const char *data, size_t size)
{
    void *file = fuzz_pack("ABELEEXE", data, &size);
    abele_executable *executable = abele_executable_decode(file, size, NULL);
    free(file);
    if (!executable || !is_worth_running(executable)) {
        abele_executable_release(executable);
        return executable != NULL;
    }
    const abele_option mode = {"abele.mode", size % 4 ? "fast" : "model"};
    abele_engine *engine = abele_engine_create(
        executable,
        &(abele_settings){.struct_size = sizeof(abele_settings), .option_count = 1, .options = &mode});
    const bool ran = engine && abele_engine_run(engine, 0);
    abele_engine_destroy(engine);
    return ran;
}
