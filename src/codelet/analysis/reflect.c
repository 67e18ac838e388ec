#include "codelet/analysis/reflect.h"

#include "base/error.h"
#include "codelet/analysis/dies.h"
#include "codelet/analysis/overlays.h"
#include "codelet/mode_forms.h"
#include "codelet/types/constraint.h"
#include "codelet/types/names.h"

#include <elfutils/libdwfl.h>

typedef struct named_die {
    Dwarf_Die die;
    const char *scope, *name; /* "outer::inner::" and "Name" */
    size_t number;            /* of a vertex: its place among the types, from 1; 0 if its name was taken */
} named_die;

typedef struct reflector {
    ab_arena *arena;
    const ab_rewritten *source;
    AB_ARRAY(named_die) vertices, enums;
    AB_ARRAY(Dwarf_Off) bases;
} reflector;

/* One vertex type while its members are read. */
typedef struct draft {
    ab_codelet_type type;
    AB_ARRAY(abele_field) fields;
    ab_words constraints;
    bool has_constructor;         /* as a C++ class has */
    AB_ARRAY(size_t) initialised; /* the fields that may have initialisers */
} draft;

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) == 0 ? value : 0;
}

static bool is_const(Dwarf_Die member)
{
    while (ab_die_declared_type(&member, &member))
        if (dwarf_tag(&member) == DW_TAG_const_type)
            return true;
    return false;
}

/* The type of the first child with this tag, and with this name unless that is NULL. */
static bool child_type(Dwarf_Die *parent, int tag, const char *name, Dwarf_Die *type)
{
    AB_EACH_CHILD (child, parent)
        if (dwarf_tag(&child) == tag && (!name || ab_same(ab_die_name(&child), name)))
            return ab_die_type(&child, type);
    return false;
}

/* ---- Fields ---- */

static abele_type integer_type(int size, bool is_signed)
{
    return size == 1   ? (is_signed ? ABELE_INT8 : ABELE_UINT8)
           : size == 2 ? (is_signed ? ABELE_INT16 : ABELE_UINT16)
           : size == 4 ? (is_signed ? ABELE_INT32 : ABELE_UINT32)
           : size == 8 ? (is_signed ? ABELE_INT64 : ABELE_UINT64)
                       : ABELE_NO_TYPE;
}

static abele_type element_type(Dwarf_Die type)
{
    if (dwarf_tag(&type) == DW_TAG_enumeration_type && !ab_die_type(&type, &type))
        return ABELE_NO_TYPE;
    const char *name = ab_die_name(&type);
    const int size = dwarf_bytesize(&type);
    if (ab_die_is_class(&type))
        return ab_same(name, "quarter") && size == 1 ? ABELE_QUARTER : ABELE_NO_TYPE;
    switch (dwarf_tag(&type) == DW_TAG_base_type ? number_of(&type, DW_AT_encoding) : 0) {
    case DW_ATE_boolean:
        return ABELE_BOOL;
    case DW_ATE_float:
        return size == 2 ? ABELE_HALF : size == 4 ? ABELE_FLOAT : size == 8 ? ABELE_DOUBLE : ABELE_NO_TYPE;
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        return ab_same(name, "char") ? ABELE_CHAR : integer_type(size, true);
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
        return integer_type(size, false);
    default:
        return ABELE_NO_TYPE;
    }
}

/* A C++ field is derived from abele_field_of<Element, Role, Form, Alignment>. */
static bool read_cpp_field(Dwarf_Die type, abele_field *field)
{
    while (!ab_starts_with(ab_die_name(&type), "abele_field_of<"))
        if (!child_type(&type, DW_TAG_inheritance, NULL, &type))
            return false;
    AB_EACH_CHILD (argument, &type) {
        Dwarf_Die element;
        const char *name = ab_die_name(&argument);
        if (ab_same(name, "Element") && ab_die_type(&argument, &element))
            field->type = element_type(element);
        else if (ab_same(name, "Role"))
            field->role = (abele_field_role)number_of(&argument, DW_AT_const_value);
        else if (ab_same(name, "Form"))
            field->form = (abele_field_form)number_of(&argument, DW_AT_const_value);
        else if (ab_same(name, "Alignment"))
            field->alignment = number_of(&argument, DW_AT_const_value);
    }
    return true;
}

/* A C field begins with a union of `data` and `abele_tag`. */
static bool read_c_field(Dwarf_Die type, abele_field *field)
{
    Dwarf_Die data, tag;
    Dwarf_Word code;
    if (!child_type(&type, DW_TAG_member, "", &type) || !child_type(&type, DW_TAG_member, "data", &data) ||
        !child_type(&type, DW_TAG_member, "abele_tag", &tag) || !ab_die_type(&data, &data) ||
        !ab_die_type(&tag, &tag) || dwarf_aggregate_size(&tag, &code) != 0)
        return false;
    field->role = (abele_field_role)((code - 1) % 4);
    field->form = (abele_field_form)((code - 1) / 4);
    field->type = element_type(data);
    return true;
}

/* A field of quarters that is longer than others of its form ends in the address of its metadata. */
static void add_metadata(reflector *r, draft *vertex, const abele_field *field, size_t bytes)
{
    const size_t usual[] = {[ABELE_FORM_SCALAR] = sizeof(void *),
                            [ABELE_FORM_VECTOR] = 2 * sizeof(void *),
                            [ABELE_FORM_ROWS] = sizeof(abele_rows_layout)};
    const abele_field metadata = {.name = ab_arena_format(r->arena, "%s" AB_METADATA_SUFFIX, field->name),
                                  .role = ABELE_INPUT,
                                  .form = ABELE_FORM_SCALAR,
                                  .type = ABELE_UINT8,
                                  .offset = field->offset + bytes - sizeof(void *),
                                  .alignment = 1};
    if (field->form < AB_COUNT_OF(usual) && bytes > usual[field->form])
        AB_APPEND(r->arena, &vertex->fields, metadata);
}

static void read_field(reflector *r, draft *vertex, Dwarf_Die *member, size_t base)
{
    abele_field field = {.name = ab_arena_strdup(r->arena, ab_die_name(member)),
                         .offset = base + number_of(member, DW_AT_data_member_location)};
    Dwarf_Die type;
    if (ab_die_type(member, &type) && !dwarf_hasattr(member, DW_AT_bit_size) &&
        !(ab_die_is_class(&type) && (read_cpp_field(type, &field) || read_c_field(type, &field))))
        field.type = element_type(type);
    field.alignment = AB_MAX(field.alignment, abele_type_size(field.type));

    if (ab_starts_with(field.name, "_vptr"))
        ab_type_refuse(&vertex->type, ABELE_ERROR_TYPE,
                       "it has virtual functions or bases, which a vertex cannot have");
    else if (field.type == ABELE_NO_TYPE)
        ab_type_refuse(
            &vertex->type, ABELE_ERROR_TYPE,
            ab_arena_format(
                r->arena,
                "its member '%s' cannot be a field: a field holds numbers, in at most two levels of "
                "vectors, and no arrays, structs, pointers or bit-fields; connect a vector of char and cast "
                "it",
                field.name));
    vertex->type.has_mutable_state |= ab_field_is_inline(&field) && !is_const(*member);
    AB_APPEND(r->arena, &vertex->fields, field);
    if (field.type == ABELE_QUARTER && field.role != ABELE_STATE)
        add_metadata(r, vertex, &field, (size_t)dwarf_bytesize(&type));
}

/* Whether the member whose name is token `at` has an initialiser. */
static bool is_initialised(const ab_scan *scan, size_t at)
{
    for (at++; ab_token_is(scan, at, "__attribute* alignas [") ||
               (ab_token_is(scan, at, "(") && ab_token_is(scan, at - 1, "__attribute* alignas"));)
        at = scan->tokens.items[at].partner + 1;
    return ab_token_is(scan, at, "= {");
}

/* Debug information does not say whether a member has an initialiser, so the tokens of each class of that
 * name are searched. A system header has none. */
static bool may_have_initialiser(const reflector *r, const char *class, const char *member)
{
    const ab_scan *scan = &r->source->scan;
    const ab_token *tokens = scan->tokens.items;
    const char *name = ab_arena_slice(r->arena, class, strcspn(class, "<"));
    bool is_seen = false;
    for (size_t at = 0; at < scan->tokens.count; at++) {
        if (!ab_token_is(scan, at, name) || !ab_token_is(scan, at - 1, "class struct ] )"))
            continue;
        size_t open = at;
        while (open < scan->tokens.count && !ab_token_is(scan, open, "{ ;"))
            open = tokens[open].partner + 1;
        for (size_t i = open + 1; ab_token_is(scan, open, "{") && i < tokens[open].partner;
             i = tokens[i].partner + 1)
            if (ab_token_is(scan, i, member)) {
                if (is_initialised(scan, i))
                    return true;
                is_seen = true;
            }
    }
    return !is_seen;
}

static void read_members(reflector *r, draft *vertex, Dwarf_Die *class, size_t base)
{
    AB_EACH_CHILD (member, class) {
        Dwarf_Die parent;
        if (dwarf_tag(&member) == DW_TAG_inheritance && ab_die_type(&member, &parent)) {
            AB_APPEND(r->arena, &r->bases, dwarf_dieoffset(&parent));
            read_members(r, vertex, &parent, base + number_of(&member, DW_AT_data_member_location));
        } else if (ab_starts_with(ab_die_name(&member), AB_CONSTRAINT_MEMBER)) {
            const size_t index = strtoul(ab_die_name(&member) + strlen(AB_CONSTRAINT_MEMBER), NULL, 10);
            if (index < r->source->constraints.count)
                AB_APPEND(r->arena, &vertex->constraints, r->source->constraints.items[index]);
        } else if (ab_same(ab_die_name(&member), "isExternalCodelet")) {
            vertex->type.is_external = number_of(&member, DW_AT_const_value) != 0;
        } else if (dwarf_tag(&member) == DW_TAG_member && !dwarf_hasattr(&member, DW_AT_declaration)) {
            const size_t index = vertex->fields.count;
            read_field(r, vertex, &member, base);
            const abele_field *field = &vertex->fields.items[index];
            if (vertex->has_constructor && ab_field_is_inline(field) &&
                may_have_initialiser(r, ab_die_name(class), field->name))
                AB_APPEND(r->arena, &vertex->initialised, index);
        }
    }
}

/* ---- Vertex types ---- */

/* Whether a class is derived from a vertex base, and if so the traits that this gives it. */
static bool has_vertex_base(Dwarf_Die *class, unsigned *traits)
{
    AB_EACH_CHILD (member, class) {
        Dwarf_Die parent, unused;
        if (dwarf_tag(&member) != DW_TAG_inheritance || !ab_die_type(&member, &parent))
            continue;
        if (has_vertex_base(&parent, traits))
            return true;
        const char *name = ab_die_name(&parent);
        if (ab_is_listed(name, "Vertex MultiVertex SupervisorVertex") &&
            !child_type(&parent, DW_TAG_member, NULL, &unused)) {
            *traits = *name == 'M' ? AB_TRAIT_MULTI : *name == 'S' ? AB_TRAIT_SUPERVISOR : 0;
            return true;
        }
    }
    return false;
}

static void search_scope(reflector *r, Dwarf_Die *parent, const char *scope)
{
    AB_EACH_CHILD (child, parent) {
        const char *name = ab_die_name(&child);
        named_die found = {child, scope, name, 0};
        const int tag = dwarf_tag(&child);
        unsigned traits;
        if (tag == DW_TAG_enumeration_type) {
            AB_APPEND(r->arena, &r->enums, found);
        } else if (tag == DW_TAG_subprogram && ab_starts_with(name, "abele_vertex_")) {
            found.name += strlen("abele_vertex_");
            if (child_type(&child, DW_TAG_formal_parameter, NULL, &found.die) &&
                ab_die_type(&found.die, &found.die))
                AB_APPEND(r->arena, &r->vertices, found);
        } else if ((tag == DW_TAG_namespace && !ab_is_listed(name, "std __gnu_cxx abele_codelet")) ||
                   ab_die_is_class(&child)) {
            if (*name && ab_die_is_class(&child) && has_vertex_base(&child, &traits))
                AB_APPEND(r->arena, &r->vertices, found);
            search_scope(r, &child, *name ? ab_arena_format(r->arena, "%s%s::", scope, name) : scope);
        }
    }
}

/* clang writes an enumerator in a template's arguments as `(Colour)2`, where users write its name. */
static const char *name_enumerators(reflector *r, const char *name)
{
    for (size_t i = 0; i < r->enums.count && strchr(name, '('); i++) {
        named_die *type = &r->enums.items[i];
        const char *scope = dwarf_hasattr(&type->die, DW_AT_enum_class)
                                ? ab_arena_format(r->arena, "%s%s::", type->scope, type->name)
                                : type->scope;
        AB_EACH_CHILD (item, &type->die)
            for (const char *end = ",>"; *end; end++)
                name = ab_arena_replace(r->arena, name,
                                        ab_arena_format(r->arena, "(%s%s)%lld%c", type->scope, type->name,
                                                        (long long)number_of(&item, DW_AT_const_value), *end),
                                        ab_arena_format(r->arena, "%s%s%c", scope, ab_die_name(&item), *end));
    }
    return name;
}

static bool parse_constraints(reflector *r, draft *vertex)
{
    ab_vertex_type *type = &vertex->type.public;
    ab_constraint *constraints = AB_ARENA_NEW(r->arena, ab_constraint, vertex->constraints.count);
    type->constraints = constraints;
    for (; type->constraint_count < vertex->constraints.count; type->constraint_count++)
        if (!ab_constraint_parse(type, vertex->constraints.items[type->constraint_count],
                                 &constraints[type->constraint_count]))
            return false;
    return true;
}

static bool describe(reflector *r, named_die *found, ab_codelet_types *types)
{
    const char *spelling =
        ab_arena_replace(r->arena, ab_arena_format(r->arena, "%s%s", found->scope, found->name),
                         "(anonymous namespace)::", "");
    draft vertex = {.type = {.spelling = spelling}};
    ab_vertex_type *type = &vertex.type.public;
    type->name = ab_canonical_name(r->arena, name_enumerators(r, spelling));
    if (ab_types_find(types, type->name))
        return true;

    vertex.has_constructor = has_vertex_base(&found->die, &type->traits);
    read_members(r, &vertex, &found->die, 0);
    type->size = number_of(&found->die, DW_AT_byte_size);
    type->alignment = AB_MAX(AB_MIN(ab_alignment_for_size(type->size), sizeof(void *)),
                             number_of(&found->die, DW_AT_alignment));
    type->field_count = vertex.fields.count;
    type->fields = vertex.fields.items;
    const char *fault = ab_layout_fault(r->arena, type);
    if (fault)
        ab_type_refuse(&vertex.type, ABELE_ERROR_TYPE, fault);

    if (vertex.type.problem_code != ABELE_OK)
        *type = (ab_vertex_type){.name = type->name, .alignment = 1};
    else if (!parse_constraints(r, &vertex))
        return false;
    if (type->field_count && vertex.initialised.count) {
        bool *needs_value = AB_ARENA_NEW(r->arena, bool, type->field_count + AB_MODE_FIELDS);
        for (size_t i = 0; i < vertex.initialised.count; i++)
            needs_value[vertex.initialised.items[i]] = true;
        vertex.type.needs_value = needs_value;
    }
    AB_APPEND(r->arena, types, vertex.type);
    found->number = types->count;
    return true;
}

static void mark_bases(const reflector *r, ab_codelet_types *types)
{
    for (size_t i = 0; i < r->vertices.count; i++) {
        named_die *found = &r->vertices.items[i];
        const Dwarf_Off offset = dwarf_dieoffset(&found->die);
        for (size_t j = 0; found->number && j < r->bases.count; j++)
            types->items[found->number - 1].is_base |= r->bases.items[j] == offset;
    }
}

/* The object has all that is needed, so libdwfl is not to look elsewhere. */
static int find_no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word checksum, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
    return -1;
}

bool ab_reflect(ab_arena *arena, ab_bytes object, const ab_rewritten *source, ab_codelet_types *types,
                const char **warnings)
{
    /* libdwfl, unlike libdw alone, applies the relocations that an unlinked object's names depend on. */
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file,
                                             .section_address = dwfl_offline_section_address};
    const char *path = ab_workspace_write(source->scan.workspace, ".o", object);
    if (!path)
        return false;
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_offline(session, "codelet", path, -1) : NULL;
    bool ok = (module && dwfl_report_end(session, NULL, NULL) == 0) ||
              ab_fail(ABELE_ERROR_CODELET, "cannot read what the compiler made: %s", dwfl_errmsg(-1));

    reflector r = {.arena = arena, .source = source};
    Dwarf_Addr bias;
    for (Dwarf_Die *unit = NULL; ok && (unit = dwfl_module_nextcu(module, unit, &bias));) {
        search_scope(&r, unit, "");
        *warnings = ab_overlay_warnings(arena, &source->scan, unit);
    }
    for (size_t i = 0; ok && i < r.vertices.count; i++)
        ok = describe(&r, &r.vertices.items[i], types);
    mark_bases(&r, types);
    dwfl_end(session);
    return ok;
}
