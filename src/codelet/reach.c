#include "codelet/reach.h"

#include "base/error.h"

#include <gelf.h>

/* A section, or a global symbol, which leads to the section that defines it. */
typedef struct node {
    const char *symbol; /* NULL for a section */
    const char *thread_local_name;
    ab_bytes instructions;
    AB_ARRAY(size_t) targets;
    size_t object;
    size_t visit; /* the number of the latest search to come here */
    bool is_mutable, is_constructor, is_weak;
} node;

struct ab_reach_graph {
    ab_arena *arena;
    AB_ARRAY(node) nodes;
    ab_table symbols;
    size_t searches;
};

typedef struct object_reader {
    ab_reach_graph *graph;
    Elf *elf;
    size_t first_node, section_count, section_names;
    size_t symbol_count, *symbol_nodes;
} object_reader;

static size_t symbol_node(ab_reach_graph *graph, const char *name)
{
    size_t *slot = ab_table_slot(&graph->symbols, name, strlen(name));
    if (*slot == AB_ABSENT) {
        *slot = graph->nodes.count;
        AB_APPEND(graph->arena, &graph->nodes, (node){.symbol = ab_arena_strdup(graph->arena, name)});
    }
    return *slot;
}

static const char *text_at(const object_reader *reader, size_t table, size_t offset)
{
    const char *text = elf_strptr(reader->elf, table, offset);
    return text ? text : "";
}

static void note_variable(object_reader *reader, const GElf_Sym *symbol, const char *name)
{
    /* Sanitizers and exception tables keep writable data of their own. */
    static const char compilers_own[] =
        ".L* __unnamed_* __asan* __odr_asan* ___asan* DW.ref.* __gcov* __llvm*";
    node *section = &reader->graph->nodes.items[reader->first_node + symbol->st_shndx];
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(reader->elf, symbol->st_shndx), &header) ||
        ab_is_listed(name, compilers_own))
        return;
    if (GELF_ST_TYPE(symbol->st_info) == STT_TLS)
        section->thread_local_name = ab_arena_strdup(reader->graph->arena, name);
    else if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && header.sh_flags & SHF_WRITE)
        section->is_mutable |=
            !ab_starts_with(text_at(reader, reader->section_names, header.sh_name), ".data.rel.ro");
}

/* The first strong definition wins, and otherwise the first weak one. */
static void define(ab_reach_graph *graph, size_t symbol, size_t section, bool is_weak)
{
    node *entry = &graph->nodes.items[symbol];
    if (entry->targets.count && (is_weak || !entry->is_weak))
        return;
    entry->targets.count = 0;
    AB_APPEND(graph->arena, &entry->targets, section);
    entry->is_weak = is_weak;
}

static void read_symbols(object_reader *reader, Elf_Data *data, const GElf_Shdr *header)
{
    reader->symbol_count = header->sh_size / header->sh_entsize;
    reader->symbol_nodes = AB_ARENA_NEW(reader->graph->arena, size_t, reader->symbol_count);
    GElf_Sym symbol;
    for (size_t i = 0; i < reader->symbol_count && gelf_getsym(data, (int)i, &symbol); i++) {
        const char *name = text_at(reader, header->sh_link, symbol.st_name);
        const bool is_defined = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < reader->section_count;
        const size_t section = reader->first_node + (is_defined ? symbol.st_shndx : 0);
        const int binding = GELF_ST_BIND(symbol.st_info);
        reader->symbol_nodes[i] = binding == STB_LOCAL ? section : symbol_node(reader->graph, name);
        if (is_defined)
            note_variable(reader, &symbol, name);
        if (is_defined && binding != STB_LOCAL)
            define(reader->graph, reader->symbol_nodes[i], section, binding != STB_GLOBAL);
    }
}

static void read_relocations(object_reader *reader, Elf_Data *data, const GElf_Shdr *header)
{
    node *from = &reader->graph->nodes.items[reader->first_node + header->sh_info];
    GElf_Shdr target;
    if (!gelf_getshdr(elf_getscn(reader->elf, header->sh_info), &target) || !(target.sh_flags & SHF_ALLOC))
        return;
    from->is_constructor = target.sh_type == SHT_INIT_ARRAY || target.sh_type == SHT_FINI_ARRAY;
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++)
        if (GELF_R_SYM(relocation.r_info) < reader->symbol_count)
            AB_APPEND(reader->graph->arena, &from->targets,
                      reader->symbol_nodes[GELF_R_SYM(relocation.r_info)]);
}

static void read_sections(object_reader *reader, GElf_Word type,
                          void (*read)(object_reader *, Elf_Data *, const GElf_Shdr *))
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            read(reader, elf_getdata(section, NULL), &header);
}

static ab_bytes instructions_of(const object_reader *reader, size_t section, ab_bytes file)
{
    GElf_Shdr header;
    const bool is_code = gelf_getshdr(elf_getscn(reader->elf, section), &header) &&
                         header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR &&
                         header.sh_offset <= file.size && header.sh_size <= file.size - header.sh_offset;
    return is_code ? (ab_bytes){file.data + header.sh_offset, header.sh_size} : (ab_bytes){0};
}

static bool read_object(ab_reach_graph *graph, const char *path, size_t index)
{
    ab_bytes bytes;
    if (!ab_bytes_read(graph->arena, path, &bytes))
        return false;
    elf_version(EV_CURRENT);
    object_reader reader = {
        .graph = graph, .elf = elf_memory((char *)bytes.data, bytes.size), .first_node = graph->nodes.count};
    const bool is_valid = reader.elf && elf_getshdrnum(reader.elf, &reader.section_count) == 0 &&
                          elf_getshdrstrndx(reader.elf, &reader.section_names) == 0 &&
                          reader.section_count < SHN_LORESERVE;
    if (is_valid) {
        for (size_t i = 0; i < reader.section_count; i++)
            AB_APPEND(graph->arena, &graph->nodes,
                      (node){.object = index, .instructions = instructions_of(&reader, i, bytes)});
        read_sections(&reader, SHT_SYMTAB, read_symbols);
        read_sections(&reader, SHT_RELA, read_relocations);
    }
    elf_end(reader.elf);
    return is_valid ||
           ab_fail(ABELE_ERROR_CODELET, "what the compiler made is not an ELF object with under %d sections",
                   SHN_LORESERVE);
}

ab_reach_graph *ab_reach_graph_create(ab_arena *arena, const ab_words *object_paths)
{
    ab_reach_graph *graph = AB_ARENA_NEW(arena, ab_reach_graph, 1);
    graph->arena = arena;
    for (size_t i = 0; i < object_paths->count; i++)
        if (!read_object(graph, object_paths->items[i], i)) {
            ab_reach_graph_destroy(graph);
            return NULL;
        }
    return graph;
}

void ab_reach_graph_destroy(ab_reach_graph *graph)
{
    if (graph)
        ab_table_free(&graph->symbols);
}

static void search(ab_reach_graph *graph, size_t root, ab_reach *reach)
{
    node *nodes = graph->nodes.items;
    const size_t home =
        nodes[nodes[root].symbol && nodes[root].targets.count ? nodes[root].targets.items[0] : root].object;
    AB_ARRAY(size_t) waiting = {0};
    AB_PUSH(&waiting, root);
    while (waiting.count) {
        node *here = &nodes[waiting.items[--waiting.count]];
        if (here->visit == graph->searches)
            continue;
        here->visit = graph->searches;
        reach->has_globals |= here->is_mutable;
        if (here->thread_local_name)
            AB_APPEND(graph->arena, &reach->thread_locals, here->thread_local_name);
        if (here->symbol && !here->targets.count)
            AB_APPEND(graph->arena, &reach->externals, here->symbol);
        else if (here->symbol && !here->is_weak)
            reach->calls_other_object |= nodes[here->targets.items[0]].object != home;
        for (size_t i = 0; i < here->targets.count; i++)
            AB_PUSH(&waiting, here->targets.items[i]);
    }
    free(waiting.items);
}

ab_reach ab_reach_from(ab_reach_graph *graph, const char *symbol)
{
    ab_reach reach = {0};
    graph->searches++;
    search(graph, symbol_node(graph, symbol), &reach);
    return reach;
}

ab_reach ab_reach_from_constructors(ab_reach_graph *graph)
{
    ab_reach reach = {0};
    graph->searches++;
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i].is_constructor)
            search(graph, i, &reach);
    return reach;
}

/* The section that defines a symbol; any other node is itself. */
static const node *resolve(const ab_reach_graph *graph, size_t index)
{
    const node *found = &graph->nodes.items[index];
    return found->symbol && found->targets.count ? &graph->nodes.items[found->targets.items[0]] : found;
}

static bool look_alike(const node *a, const node *b)
{
    if (a->symbol || b->symbol)
        return a->symbol && b->symbol && ab_same(a->symbol, b->symbol);
    const size_t size = a->instructions.size;
    return a->targets.count == b->targets.count && size == b->instructions.size &&
           (size == 0 || memcmp(a->instructions.data, b->instructions.data, size) == 0);
}

bool ab_reach_same_code(ab_reach_graph *first, ab_reach_graph *second, const char *symbol)
{
    typedef struct pair {
        size_t first, second;
    } pair;
    AB_ARRAY(pair) waiting = {0};
    ab_table compared = {0};
    bool same = true;
    AB_PUSH(&waiting, (pair){symbol_node(first, symbol), symbol_node(second, symbol)});
    while (same && waiting.count) {
        const pair next = waiting.items[--waiting.count];
        size_t *seen = ab_table_slot(&compared, &next, sizeof next);
        if (*seen != AB_ABSENT)
            continue;
        *seen = 0;
        const node *a = resolve(first, next.first), *b = resolve(second, next.second);
        same = look_alike(a, b);
        for (size_t i = 0; same && i < a->targets.count; i++)
            AB_PUSH(&waiting, (pair){a->targets.items[i], b->targets.items[i]});
    }
    ab_table_free(&compared);
    free(waiting.items);
    return same;
}

ab_symbols ab_reach_symbols(const ab_reach_graph *graph, ab_arena *arena)
{
    ab_symbols symbols = {0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const node *entry = &graph->nodes.items[i];
        if (!entry->symbol)
            continue;
        const char *name = ab_arena_strdup(arena, entry->symbol);
        AB_APPEND(arena, entry->targets.count ? &symbols.defined : &symbols.undefined, name);
        if (entry->is_weak && graph->nodes.items[entry->targets.items[0]].is_mutable)
            AB_APPEND(arena, &symbols.shared, name);
    }
    return symbols;
}
