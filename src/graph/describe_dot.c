/* The graph as a drawing for Graphviz: arrows lead from variables to what reads them, and on to what is
 * written. */
#include "graph/describe.h"

typedef struct drawing {
    const ab_contents *contents;
    FILE *file;
    bool each_vertex;
    size_t node_count; /* of steps or vertices; the last is the one that arrows are being drawn for */
    size_t *arrows;    /* for each variable and direction, the last node that got that arrow */
    bool *is_set_drawn;
} drawing;

/* Inside quotes, Graphviz gives a meaning to quotes, backslashes and HTML entities. */
static void write_label(FILE *file, const char *label)
{
    char *valid = ab_valid_utf8(label);
    fputs("label=\"", file);
    for (const char *c = valid; *c; c++) {
        if (*c == '"' || *c == '\\')
            fputc('\\', file);
        if (*c == '&')
            fputs("&amp;", file);
        else
            fputc((unsigned char)*c < ' ' ? ' ' : *c, file);
    }
    fputc('"', file);
    free(valid);
}

static void begin_node(drawing *self, const char *label)
{
    fprintf(self->file, "  n%zu [shape=box, ", ++self->node_count);
    write_label(self->file, label);
    fputs("];\n", self->file);
}

static bool draw_arrow(drawing *self, uint32_t variable, bool is_write)
{
    size_t *arrows = &self->arrows[2 * (size_t)variable];
    if (!arrows[0] && !arrows[1]) {
        fprintf(self->file, "  v%u [", variable);
        write_label(self->file, ab_tensor_phrase(self->contents->variables.items[variable].whole).text);
        fputs("];\n", self->file);
    }
    if (arrows[is_write] != self->node_count && is_write)
        fprintf(self->file, "  n%zu -> v%u;\n", self->node_count, variable);
    else if (arrows[is_write] != self->node_count)
        fprintf(self->file, "  v%u -> n%zu;\n", variable, self->node_count);
    arrows[is_write] = self->node_count;
    return true;
}

static bool draw_read(void *self, const ab_block *block)
{
    return draw_arrow(self, block->variable, false);
}

static bool draw_write(void *self, const ab_block *block)
{
    return draw_arrow(self, block->variable, true);
}

static void draw_tensor(drawing *self, const abele_tensor *tensor, bool is_read, bool is_written)
{
    if (tensor && is_read)
        ab_tensor_each_block(tensor, draw_read, self);
    if (tensor && is_written)
        ab_tensor_each_block(tensor, draw_write, self);
}

static bool draw_step(void *context, const abele_program *program, bool is_first_visit);

static void draw_set(drawing *self, const abele_compute_set *set)
{
    if (self->is_set_drawn[set->number])
        return;
    self->is_set_drawn[set->number] = true;
    for (size_t s = 0; s < set->steps.count; s++)
        draw_step(self, set->steps.items[s], true);
    if (!self->each_vertex)
        begin_node(self, ab_phrase_of("%s (%zu vertices)", set->name, set->vertices.count).text);

    for (size_t v = 0; v < set->vertices.count; v++) {
        const abele_vertex *vertex = set->vertices.items[v];
        if (self->each_vertex)
            begin_node(self, ab_phrase_of("%s: %s %zu", set->name, vertex->type->name, v).text);
        for (size_t f = 0; f < vertex->type->field_count; f++) {
            const abele_field_role role = vertex->type->fields[f].role;
            size_t count;
            const abele_tensor *const *tensors = ab_vertex_tensors(vertex, f, &count);
            for (size_t t = 0; t < count; t++)
                draw_tensor(self, tensors[t], role != ABELE_OUTPUT, role != ABELE_INPUT);
        }
    }
}

static bool draw_step(void *context, const abele_program *program, bool is_first_visit)
{
    drawing *self = context;
    if (program->kind == AB_STEP_EXECUTE)
        draw_set(self, self->contents->sets.items[program->index]);
    if (self->each_vertex || !is_first_visit || program->tensor_count == 0)
        return true;

    const ab_kernel_details *kernel = program->kind == AB_STEP_KERNEL ? program->details : NULL;
    begin_node(self, ab_phrase_of("%s%s%s", kernel ? kernel->kernel->name : ab_step_kind_name(program->kind),
                                  program->name ? ": " : "", program->name ? program->name : "")
                         .text);
    for (size_t t = 0; t < program->tensor_count; t++)
        draw_tensor(self, program->tensors[t], ab_program_reads(program, t), ab_program_writes(program, t));
    return true;
}

void ab_graph_write_dot(const ab_contents *contents, size_t count, abele_program *const *programs,
                        bool each_vertex, FILE *file)
{
    drawing self = {contents,
                    file,
                    each_vertex,
                    0,
                    AB_NEW(size_t, 2 * contents->variables.count),
                    AB_NEW(bool, contents->sets.count)};
    fputs("digraph abele {\n  rankdir=LR;\n", file);
    ab_programs_walk(count, programs, draw_step, &self);
    for (size_t s = 0; count == 0 && s < contents->sets.count; s++)
        draw_set(&self, contents->sets.items[s]);
    fputs("}\n", file);
    free(self.arrows);
    free(self.is_set_drawn);
}
