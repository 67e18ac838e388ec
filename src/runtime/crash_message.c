/* Nothing here allocates, locks or uses stdio. The codelet may have overwritten its own object, so no pointer
 * from there is followed before it has been found in the executable. */
#include "runtime/crash_message.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { MAX_NAME_BYTES = 300, MAX_LISTED_ARRAYS = 12, NULL_PAGES_BYTES = 1 << 16 };

typedef struct message {
    size_t size, listed_arrays;
    char text[16384];
} message;

static void say(message *self, const char *words)
{
    for (size_t i = 0; words[i] && i < MAX_NAME_BYTES && self->size < sizeof self->text; i++)
        self->text[self->size++] = words[i];
}

static void say_digits(message *self, uint64_t number, unsigned base)
{
    char digits[24] = "", *first = digits + sizeof digits - 1;
    do
        *--first = "0123456789abcdef"[number % base];
    while (number /= base);
    say(self, first);
}

static void say_number(message *self, const char *before, int64_t number)
{
    say(self, before);
    say(self, number < 0 ? "-" : "");
    say_digits(self, number < 0 ? -(uint64_t)number : (uint64_t)number, 10);
}

static void say_name(message *self, const char *before, const char *name)
{
    say(self, before);
    say(self, " '");
    say(self, name);
    say(self, "'");
}

static void say_cause(message *self, const ab_running_code *running, const ab_crash *crash)
{
    if (running->replica || (running->vertex && running->executable->replica_count > 1))
        say_number(self, " of replica ", (int64_t)running->replica);
    say(self, crash->is_stack_overflow   ? ": it overflowed the stack (SIGSEGV)"
              : crash->signal == SIGSEGV ? ": invalid memory access (SIGSEGV)"
              : crash->signal == SIGBUS  ? ": invalid memory access (SIGBUS)"
              : crash->signal == SIGFPE  ? ": arithmetic fault, such as an integer division by zero (SIGFPE)"
              : crash->signal == SIGILL  ? ": illegal instruction or trap (SIGILL)"
              : crash->signal == SIGTRAP ? ": trap (SIGTRAP)"
                                         : ": it aborted, or failed an assertion (SIGABRT)");
    if (crash->has_address && !crash->is_stack_overflow) {
        say(self, " at 0x");
        say_digits(self, crash->address, 16);
        say(self, crash->address < NULL_PAGES_BYTES ? ", by way of a null pointer" : "");
    }
    say(self, "\n");
}

/* Begins a line with the index that the address has in an array, if a 32-bit index reaches it. The address
 * alone cannot say which array the code meant, so every candidate gets a line. */
static bool say_index(message *self, const ab_crash *crash, const void *data, abele_type type, size_t count)
{
    const int64_t size = (int64_t)abele_type_size(type), bytes = (int64_t)(crash->address - (uintptr_t)data);
    const int64_t index = bytes / size - (bytes % size < 0);
    if (!crash->has_address || crash->is_stack_overflow || count == 0 || index < INT32_MIN ||
        index > (int64_t)UINT32_MAX + (int64_t)count || self->listed_arrays == MAX_LISTED_ARRAYS)
        return false;
    say_number(self, self->listed_arrays++ ? "  or element " : "  That is element ", index);
    return true;
}

/* A gang's field has an element of each lane in turn. */
static void say_wide_field(message *self, const ab_running_gang *gang, const ab_crash *crash,
                           const void *data, const abele_field *field, size_t index)
{
    const size_t size = abele_type_size(field->type);
    const int64_t bytes = (int64_t)(crash->address - (uintptr_t)data), vector = (int64_t)(size * gang->width);
    if (size == 0 || vector == 0)
        return;
    const int64_t within = (bytes % vector + vector) % vector;
    const ab_vertex *member = gang->members[(size_t)within / size];
    ab_crash alone = *crash;
    alone.address = (uintptr_t)data + (uintptr_t)((bytes - within) / (int64_t)gang->width);
    if (!member || !say_index(self, &alone, data, field->type, member->fields[index].view.count))
        return;
    say_name(self, " of field", field->name);
    say_number(self, " of the one on tile ", member->tile);
    say_number(self, ", which has ", (int64_t)member->fields[index].view.count);
    say(self, "\n");
}

static void say_other_lanes(message *self, const ab_running_gang *gang, const ab_vertex *first)
{
    const char *before = "  Or it was one of those that ran beside it in the lanes of a vector, on tile ";
    for (unsigned lane = 0; lane < gang->width; lane++)
        if (gang->members[lane] && gang->members[lane] != first) {
            say_number(self, before, gang->members[lane]->tile);
            before = ", ";
        }
    if (*before == ',')
        say(self, "; ABELE_SPECIALISE=false runs them one by one.\n");
}

static void say_fields(message *self, const ab_running_code *running, const ab_crash *crash,
                       const ab_vertex *vertex)
{
    const abele_executable *executable = running->executable;
    const ab_vertex_type *type = &executable->vertex_types.items[vertex->type];
    for (size_t f = 0; f < type->field_count; f++) {
        const abele_field *field = &type->fields[f];
        const ab_view *view = &vertex->fields[f].view;
        if (field->role == ABELE_STATE && field->form == ABELE_FORM_SCALAR)
            continue;
        abele_rows_layout layout = {0};
        memcpy(&layout, (const char *)(running->vertex + 1) + field->offset,
               field->form == ABELE_FORM_ROWS ? sizeof layout : sizeof layout.data);
        const bool is_wide = running->gang && running->gang->fields[f].storage != AB_STORAGE_SHARED;
        if (is_wide && !layout.table)
            say_wide_field(self, running->gang, crash, layout.data, field, f);
        if (is_wide || layout.table || !say_index(self, crash, layout.data, field->type, view->count))
            continue;
        say_name(self, " of field", field->name);
        say_number(self, ", which has ", (int64_t)view->count);
        if (view->block_count)
            say_name(self, " from variable", executable->variables.items[view->blocks->variable].name);
        say(self, "\n");
    }
}

static void say_vertex(message *self, const ab_running_code *running, const ab_crash *crash)
{
    const abele_executable *executable = running->executable;
    const ab_vertex *vertex = running->vertex->origin;
    for (size_t s = 0; s < executable->sets.count; s++) {
        const ab_compute_set *set = &executable->sets.items[s];
        const uintptr_t offset = (uintptr_t)vertex - (uintptr_t)set->vertices;
        if (offset >= set->vertex_count * sizeof *vertex || offset % sizeof *vertex)
            continue;
        say_name(self, "abele: a vertex of type", executable->vertex_types.items[vertex->type].name);
        say_name(self, " in compute set", set->name);
        say_number(self, " crashed on tile ", vertex->tile);
        say_cause(self, running, crash);
        if (running->gang)
            say_other_lanes(self, running->gang, vertex);
        say_fields(self, running, crash, vertex);
        return;
    }
    say(self, "abele: a vertex whose object has been overwritten crashed");
    say_cause(self, running, crash);
}

static void say_kernel(message *self, const ab_running_code *running, const ab_crash *crash)
{
    say_name(self, "abele: kernel", running->kernel->name);
    say_number(self, running->kernel->run ? " crashed in chunk " : " crashed in the box that begins at ",
               (int64_t)running->chunk);
    say_number(self, " of stage ", (int64_t)running->stage);
    say_cause(self, running, crash);
    for (size_t o = 0; o < running->call->operand_count; o++) {
        const abele_array *operand = &running->call->operands[o];
        if (!say_index(self, crash, operand->data, operand->type, operand->count))
            continue;
        say_number(self, " of operand ", (int64_t)o);
        say_number(self, ", which has ", (int64_t)operand->count);
        say(self, "\n");
    }
}

void ab_crash_describe(const ab_running_code *running, const ab_crash *crash)
{
    static message self; /* a stack that the program provides may be small; one thread reports at a time */
    self.size = self.listed_arrays = 0;
    if (running->vertex)
        say_vertex(&self, running, crash);
    else
        say_kernel(&self, running, crash);
    if (running->vertex && crash->has_address && !crash->is_stack_overflow)
        say(&self, "  ABELE_MODE=check finds the first access outside a field.\n");
    for (size_t done = 0; done < self.size;) {
        const ssize_t count = write(STDERR_FILENO, self.text + done, self.size - done);
        if (count <= 0)
            break;
        done += (size_t)count;
    }
}
