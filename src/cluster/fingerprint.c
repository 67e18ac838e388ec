/* Each part is hashed in its saved form. Compiled code is left out, since machines may differ; its sources
 * count. */
#include "cluster/fingerprint.h"

#include "base/error.h"
#include "cluster/letters.h"
#include "codelet/building/build.h"

enum { TARGET, VARIABLES, VALUES, VERTICES, PROGRAMS, PARTS };

static const char *const part_names[PARTS] = {"its target", "its variables or their tile mappings",
                                              "its constants or initial values", "its vertices or codelets",
                                              "its programs or their host IO"};

static ab_digest digest_of(const abele_executable *part)
{
    size_t size;
    void *bytes = abele_executable_encode(part, &size);
    ab_digest digest = {0};
    ab_digest_add(&digest, bytes, size);
    free(bytes);
    return digest;
}

/* The values may be large, so they are not copied. */
static ab_digest digest_values(const abele_executable *whole)
{
    abele_executable part = {.target = whole->target};
    for (size_t i = 0; i < whole->initialisers.count; i++)
        AB_PUSH(&part.initialisers, (ab_initialiser){.view = whole->initialisers.items[i].view});
    ab_digest digest = digest_of(&part);
    for (size_t i = 0; i < whole->initialisers.count; i++) {
        const ab_initialiser *at = &whole->initialisers.items[i];
        ab_digest_add(&digest, at->values, at->value_count * abele_type_size(at->view.type));
    }
    free(part.initialisers.items);
    return digest;
}

static void add_sources(ab_digest *digest, const ab_module *module)
{
    for (size_t s = 0; s < module->sources.count; s++)
        for (size_t f = 0; f < module->sources.items[s].files.count; f++) {
            const ab_bytes *text = &module->sources.items[s].files.items[f].text;
            ab_digest_add(digest, text->data, text->size);
        }
}

static ab_digest digest_vertices(const abele_executable *whole)
{
    abele_executable part = {.target = whole->target, .sets = whole->sets};
    for (size_t t = 0; t < whole->vertex_types.count; t++) {
        AB_PUSH(&part.vertex_types, whole->vertex_types.items[t]);
        part.vertex_types.items[t].module = NULL;
    }
    ab_digest digest = digest_of(&part);
    for (size_t t = 0; t < whole->vertex_types.count; t++)
        if (whole->vertex_types.items[t].module)
            add_sources(&digest, whole->vertex_types.items[t].module);
    free(part.vertex_types.items);
    return digest;
}

static void take_fingerprint(const abele_executable *whole, bool with_values, ab_digest parts[PARTS])
{
    parts[TARGET] =
        digest_of(&(abele_executable){.target = whole->target, .replica_count = whole->replica_count});
    parts[VARIABLES] = digest_of(&(abele_executable){.target = whole->target, .variables = whole->variables});
    parts[VALUES] = with_values ? digest_values(whole) : (ab_digest){0};
    parts[VERTICES] = digest_vertices(whole);
    parts[PROGRAMS] = digest_of(&(abele_executable){.target = whole->target,
                                                    .host_reads = whole->host_reads,
                                                    .host_writes = whole->host_writes,
                                                    .streams = whole->streams,
                                                    .remote_buffers = whole->remote_buffers,
                                                    .host_functions = whole->host_functions,
                                                    .steps = whole->steps,
                                                    .programs = whole->programs});
}

bool ab_check_same_executable(const abele_executable *executable, bool with_values)
{
    const ab_world *world = ab_world_get();
    ab_digest(*all)[PARTS] = ab_alloc(world->ranks, sizeof *all);
    take_fingerprint(executable, with_values, all[world->rank]);
    ab_letters_gather("\nfingerprint", all, sizeof *all);
    bool is_same = true;
    for (size_t rank = 1; rank < world->ranks && is_same; rank++)
        for (size_t part = 0; part < PARTS && is_same; part++)
            is_same =
                ab_digest_equal(all[rank][part], all[0][part]) ||
                ab_fail(ABELE_ERROR_PROGRAM,
                        "rank %zu built a different graph from rank 0: %s differ%s. Give all ranks the same "
                        "arguments and files, and pass values that vary, such as random ones, through a "
                        "stream or a host write",
                        rank, part_names[part], part == TARGET ? "s" : "");
    free(all);
    return is_same;
}
