/* Runs vertices by hand, with no graph: fills an object through the layouts of abele/vertex.h. */
#ifndef TESTS_CODELET_RIG_H
#define TESTS_CODELET_RIG_H

#include "support/support.h"

#include "base/file.h"
#include "codelet/catalog.h"
#include "codelet/library.h"

#include <unistd.h>

/* Codelet text, written as code. It cannot hold preprocessor lines. */
#define CODE(...) #__VA_ARGS__ "\n"
#define POPLAR "#include <poplar/Vertex.hpp>\nusing namespace poplar;\n"

enum { WORKERS = 6 };

typedef struct rig {
    const ab_vertex_type *type;
    ab_library *library;
    ab_vertex_entry *entry;
    const ab_vertex_header *volatile running;
    _Alignas(64) char gap[64 - sizeof(ab_vertex_header)];
    ab_vertex_header header;
    char object[512];
} rig;

static inline ab_catalog *catalog_of(const char *flags, const char *file_name, const char *text)
{
    ab_catalog *catalog = ab_catalog_create(WORKERS);
    assert_ok(ab_catalog_add_text(catalog, flags, file_name, text));
    return catalog;
}

static inline const ab_vertex_type *linked_type(ab_catalog *catalog, const char *name)
{
    const ab_vertex_type *type = ab_catalog_find(catalog, name);
    return type && ab_catalog_link(catalog, 1, &type) ? type : NULL;
}

static inline rig rig_open(ab_catalog *catalog, const char *name)
{
    rig r = {.header.tiles_per_ipu = 1472};
    assert_ok(r.type = linked_type(catalog, name));
    if (!r.type)
        abort();
    assert_ok(r.library = ab_library_load(r.type->module));
    r.entry = ab_library_entry(r.library, r.type->index);
    return r;
}

static inline const abele_field *field_of(const ab_vertex_type *type, const char *name)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (strcmp(type->fields[i].name, name) == 0)
            return &type->fields[i];
    fail_msg("%s has no field %s", type->name, name);
    abort();
}

#define FIELD(r, type_name, name)                                                                            \
    (((struct __attribute__((may_alias)) { type_name value; } *)((r)->object +                               \
                                                                 field_of((r)->type, (name))->offset))       \
         ->value)

static inline void set_scalar(rig *r, const char *name, void *data)
{
    FIELD(r, void *, name) = data;
}

static inline void set_vector(rig *r, const char *name, void *data, uint32_t size)
{
    FIELD(r, abele_vector_layout, name) = (abele_vector_layout){data, size};
}

static inline void set_rows(rig *r, const char *name, abele_rows_layout rows)
{
    FIELD(r, abele_rows_layout, name) = rows;
}

/* Returns how many calls returned false. */
static inline size_t rig_run(rig *r)
{
    return r->entry((void *[]){r->object}, 1, 0, WORKERS, &r->running);
}

/* The `out` of a vertex whose only field is Output<int> out, after one run. */
static inline int result_of(ab_catalog *catalog, const char *name)
{
    rig r = rig_open(catalog, name);
    int out = 0;
    set_scalar(&r, "out", &out);
    assert_int_equal(rig_run(&r), 0);
    ab_library_unload(r.library);
    return out;
}

#endif
