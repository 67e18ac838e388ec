/* `abele run` */
#include "binding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUT, OUTPUT, PROGRAM, CONVERT, SUMMARY };

static const command_option options[] = {
    [INPUT] = {"input", 'i', "NAME=FILE", "fill a host write or feed a stream from an .npy file"},
    [OUTPUT] = {"output", 'o', "NAME=FILE", "save a host read or a stream as an .npy file"},
    [PROGRAM] = {"program", 'p', "N", "run program N instead of 0; repeat it to run several in turn"},
    [CONVERT] = {"convert", 0, NULL, "convert inputs of another element type, as a C cast would"},
    [SUMMARY] = {"summary", 0, NULL, "print the engine's summary after the run"},
};

typedef struct request {
    const invocation *call;
    abele_executable *executable;
    size_t binding_count, program_count;
    binding *bindings; /* one for each endpoint */
    size_t *programs;
    bool may_convert, wants_summary;
} request;

static bool make_bindings(request *self)
{
    abele_endpoint *endpoints = NULL;
    const ptrdiff_t count = abele_executable_endpoints(self->executable, &endpoints);
    self->bindings = count >= 0 ? allocate((size_t)count, sizeof *self->bindings) : NULL;
    for (ptrdiff_t i = 0; self->bindings && i < count; i++) {
        const bool is_broadcast = endpoints[i].kind == ABELE_ENDPOINT_STREAM_BROADCAST;
        self->bindings[self->binding_count++] =
            (binding){.endpoint = endpoints[i],
                      .replicas = is_broadcast ? 1 : abele_executable_replica_count(self->executable)};
    }
    abele_free(endpoints);
    return self->bindings != NULL;
}

static exit_status unknown_name(const request *self, bool is_input, const char *argument)
{
    enum { MOST_LISTED = 12 };
    char names[1024] = "";
    size_t count = 0;
    for (const binding *next = self->bindings; next < self->bindings + self->binding_count; next++)
        if (binding_is_input(next) == is_input && count++ < MOST_LISTED)
            sprintf(names + strlen(names), "%s'%.64s'", count > 1 ? ", " : "", next->endpoint.name);
    return usage_error(self->call->command, "'%s' has no %s '%.*s'; it has %s%s", self->call->operands[0],
                       is_input ? "input" : "output", (int)strcspn(argument, "="), argument,
                       count > 0 ? names : "none", count > MOST_LISTED ? " and more" : "");
}

/* Names and paths may both hold '=', so the longest name that fits wins. A host handle and a stream may share
 * a name: it then means the handle the first time and the stream the second. */
static exit_status bind_file(request *self, bool is_input, const char *argument)
{
    const char *equals = strchr(argument, '=');
    if (!equals || equals[1] == '\0')
        return usage_error(self->call->command, "--%s needs NAME=FILE, not '%s'",
                           options[is_input ? INPUT : OUTPUT].name, argument);

    binding *found = NULL;
    size_t found_length = 0;
    for (binding *next = self->bindings; next < self->bindings + self->binding_count; next++) {
        const size_t length = strlen(next->endpoint.name);
        if (binding_is_input(next) == is_input && strncmp(argument, next->endpoint.name, length) == 0 &&
            argument[length] == '=' &&
            (!found || length > found_length || (length == found_length && found->path))) {
            found = next;
            found_length = length;
        }
    }
    if (!found)
        return unknown_name(self, is_input, argument);
    if (found->path)
        return usage_error(self->call->command, "%s '%s' is given twice", binding_noun(found),
                           found->endpoint.name);

    const char *path = argument + found_length + 1;
    for (const binding *other = self->bindings; !is_input && other < self->bindings + self->binding_count;
         other++)
        if (!binding_is_input(other) && other->path && strcmp(other->path, path) == 0)
            return usage_error(self->call->command, "two outputs would be written to '%s'", path);
    if (!is_input && strcmp(path, self->call->operands[0]) == 0)
        return usage_error(self->call->command, "an output would replace the executable '%s'", path);
    found->path = path;
    return STATUS_OK;
}

static exit_status add_program(request *self, const char *number)
{
    const size_t count = abele_executable_program_count(self->executable);
    size_t *program = &self->programs[self->program_count++];
    if (parse_number(number, program) && *program < count)
        return STATUS_OK;
    return usage_error(self->call->command, "'%s' has no program '%s'; it has %zu, numbered from 0",
                       self->call->operands[0], number, count);
}

static exit_status read_options(request *self)
{
    exit_status status = STATUS_OK;
    for (size_t i = 0; i < self->call->option_count && status == STATUS_OK; i++) {
        const given_option option = self->call->options[i];
        if (option.index == INPUT || option.index == OUTPUT)
            status = bind_file(self, option.index == INPUT, option.value);
        else if (option.index == PROGRAM)
            status = add_program(self, option.value);
        self->may_convert |= option.index == CONVERT;
        self->wants_summary |= option.index == SUMMARY;
    }
    return status == STATUS_OK && self->program_count == 0 ? add_program(self, "0") : status;
}

/* The files are checked before the engine is made, which may take a while and runs the executable's code. */
static bool carry_out(const request *self)
{
    for (size_t i = 0; i < self->binding_count; i++)
        if (!binding_open(&self->bindings[i], self->may_convert))
            return false;

    abele_engine *engine = abele_engine_create(abele_executable_retain(self->executable), NULL);
    bool ok = engine != NULL;
    for (size_t i = 0; ok && i < self->binding_count; i++)
        ok = binding_attach(&self->bindings[i], engine);
    for (size_t i = 0; ok && i < self->program_count; i++)
        ok = abele_engine_run(engine, self->programs[i]);
    for (size_t i = 0; ok && i < self->binding_count; i++)
        ok = binding_finish(&self->bindings[i], engine);
    ok = ok && (!self->wants_summary || print_and_free(abele_engine_summary(engine)));
    abele_engine_destroy(engine);
    return ok;
}

static exit_status run(const invocation *call)
{
    request self = {.call = call,
                    .executable = abele_executable_load(call->operands[0]),
                    .programs = allocate(call->option_count + 1, sizeof *self.programs)};
    exit_status status = self.programs && make_bindings(&self) ? read_options(&self) : STATUS_FAILED;
    if (status == STATUS_OK && !carry_out(&self))
        status = STATUS_FAILED;

    for (size_t i = 0; i < self.binding_count; i++)
        binding_free(&self.bindings[i]);
    free(self.bindings);
    free(self.programs);
    abele_executable_release(self.executable);
    return status;
}

const command run_command = {
    .name = "run",
    .operands = "FILE",
    .operand_count = 1,
    .summary = "run a saved executable, with .npy files as its inputs and outputs",
    .details =
        "Runs a saved executable. That runs the code in it, so treat it like any other program.\n"
        "'abele inspect FILE' lists its inputs and outputs. No output is written unless the run succeeds.\n"
        "ABELE_MODE, ABELE_THREADS and the engine's other variables apply.",
    .option_count = sizeof options / sizeof *options,
    .options = options,
    .run = run,
};
