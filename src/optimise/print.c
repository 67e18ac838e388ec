/* The program as text, for those who work on passes or wonder what became of their steps. */
#include "optimise/program.h"

/* Of a step's variables, so many are named. */
enum { MOST_NAMES = 6 };

static void print_variable(const ab_optimised *program, uint32_t variable, FILE *out)
{
    fprintf(out, " %%%u:%s", variable,
            ab_plain_phrase(program->executable.variables.items[variable].name).text);
    if (ab_variable_home(&program->executable, variable) != variable)
        fprintf(out, "@%%%u", ab_variable_home(&program->executable, variable));
}

static void print_variables(const ab_optimised *program, ab_variable_uses uses, bool written, FILE *out)
{
    size_t count = 0;
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++)
        if ((written ? use->is_written : use->is_read) && count++ < MOST_NAMES)
            print_variable(program, use->variable, out);
    if (count > MOST_NAMES)
        fprintf(out, " and %zu more", count - MOST_NAMES);
}

static void count_origin(void *count, size_t step, double weight)
{
    (void)step, (void)weight;
    ++*(size_t *)count;
}

static void print_step(ab_optimised *program, size_t number, int indent, FILE *out)
{
    const ab_step *step = ab_step_at(program, number);
    fprintf(out, "%*s%zu: %s", indent, "", number,
            step->kind == AB_STEP_KERNEL ? ab_plain_phrase(step->kernel->name).text
                                         : ab_step_kind_name(step->kind));
    if (*step->name)
        fprintf(out, " '%s'", ab_plain_phrase(step->name).text);
    const ab_variable_uses uses = ab_uses_of(program, number);
    print_variables(program, uses, true, out);
    fputs(" <-", out);
    print_variables(program, uses, false, out);

    size_t origins = 0;
    ab_optimised_each_origin(program, number, 1, count_origin, &origins);
    if (origins > 1)
        fprintf(out, "; for %zu steps", origins);
    const ab_fusion *fusion = ab_optimised_fusion(program, number);
    if (ab_optimised_is_kept(program, number))
        fputs("; kept", out);
    if (ab_step_may_fail(program, number))
        fputs("; may fail", out);
    if (fusion && fusion->holds_result)
        fputs(", holding the first's result", out);
    if (fusion && !fusion->is_tail)
        fprintf(out, "; %zu slabs%s", fusion->slab_count, fusion->contracted_count ? ", holding" : "");
    for (size_t c = 0; fusion && c < fusion->contracted_count; c++)
        print_variable(program, fusion->contracted[c], out);
    fputc('\n', out);
    for (size_t m = 0; fusion && m < fusion->member_count; m++)
        print_step(program, fusion->members[m].step, indent + 4, out);
}

void ab_program_print(ab_optimised *program, FILE *out)
{
    for (size_t n = 0; n < program->outline.nodes.count; n++) {
        const ab_flow_node *node = program->outline.nodes.items[n];
        if (node->kind != AB_FLOW_WORK)
            continue;
        fprintf(out, "stretch %zu, %llu times in a row:\n", n, (unsigned long long)node->stretch.repeats);
        for (size_t s = 0; s < node->stretch.step_count; s++)
            print_step(program, node->stretch.steps[s], 2, out);
    }
}
