#include "support/host_rig.h"

#include <math.h>

static ab_access **plan_accesses(ab_backend *backend, size_t count, const ab_host_handle *handles)
{
    ab_access **accesses = AB_NEW(ab_access *, count);
    for (size_t h = 0; h < count; h++)
        accesses[h] = backend->plan_access(backend, &handles[h].view);
    return accesses;
}

host_rig host_rig_around(abele_executable *executable, ab_backend *backend)
{
    assert_ok(backend);
    if (!backend)
        abort(); /* the analyser does not know that a failed assertion leaves the test */
    host_rig self = {executable, ab_host_io_create(executable, true), .backend = backend};
    self.flow = ab_flow_create(executable, backend, self.io);
    self.reads = plan_accesses(backend, executable->host_reads.count, executable->host_reads.items);
    self.writes = plan_accesses(backend, executable->host_writes.count, executable->host_writes.items);
    assert_ok(self.flow && backend->prepare(backend) && backend->reset(backend));
    return self;
}

host_rig host_rig_create(abele_executable *executable, ab_backend_options options, const ab_tuning *tuning)
{
    host_rig self = host_rig_around(executable, ab_host_create_tuned(executable, &options, tuning, NULL));
    self.host = (const ab_host *)self.backend;
    return self;
}

void host_rig_destroy(host_rig *self)
{
    ab_flow_destroy(self->flow);
    self->backend->destroy(self->backend);
    ab_host_io_destroy(self->io);
    abele_executable_release(self->executable);
    free(self->reads);
    free(self->writes);
}

abele_executable *compile_program(abele_graph *graph, abele_program *program)
{
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    abele_graph_release(graph);
    assert_ok(executable);
    return executable;
}

void *host_rig_read(const host_rig *self, size_t number)
{
    const ab_view *view = &self->executable->host_reads.items[number].view;
    void *elements = ab_alloc(view->count, abele_type_size(view->type));
    self->backend->read(self->backend, NULL, self->reads[number], 0, elements);
    return elements;
}

void expect_same_elements(const char *what, abele_type type, size_t count, const void *found,
                          const void *expected)
{
    const size_t size = abele_type_size(type);
    if (memcmp(found, expected, count * size) == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        const char *a = (const char *)found + i * size, *b = (const char *)expected + i * size;
        double values[2];
        abele_type_convert(ABELE_DOUBLE, &values[0], type, a, 1);
        abele_type_convert(ABELE_DOUBLE, &values[1], type, b, 1);
        if (memcmp(a, b, size) != 0 && !(isnan(values[0]) && isnan(values[1])))
            fail_msg("%s: element %zu is %.17g, not %.17g", what, i, values[0], values[1]);
    }
}

void expect_same_reads(const host_rig *rig, const host_rig *reference)
{
    for (size_t r = 0; r < rig->executable->host_reads.count; r++) {
        const ab_host_handle *read = &rig->executable->host_reads.items[r];
        void *found = host_rig_read(rig, r), *expected = host_rig_read(reference, r);
        expect_same_elements(read->name, read->view.type, read->view.count, found, expected);
        free(found);
        free(expected);
    }
}
