"""Teaches gdb about codelets: `source abele-gdb.py`. docs/debugging.md shows what it adds."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import gdb
import gdb.xmethod

SCALAR, VECTOR, ROWS = range(3)


def form_of(value_type: gdb.Type) -> int | None:
    """The form of a C++ vertex field, or None for any other type."""
    value_type = value_type.strip_typedefs()
    if value_type.code != gdb.TYPE_CODE_STRUCT:
        return None
    if (value_type.tag or "").startswith("abele_codelet::abele_field_of<"):
        return int(value_type.tag.split(",")[-2])
    bases = [member.type for member in value_type.fields() if member.is_base_class]
    return form_of(bases[0]) if bases else None


def array(data: gdb.Value, size: gdb.Value) -> gdb.Value:
    return data.dereference().cast(data.type.target().array(int(size) - 1))


def item(field: gdb.Value, index: gdb.Value | int) -> gdb.Value:
    """An element of a vector, or a row as an array."""
    if field.type.code == gdb.TYPE_CODE_PTR:
        field = field.dereference()
    data, index = field["abele_data"], int(index)
    if form_of(field.type) != ROWS:
        return data[index]
    table = field["abele_table"]
    if int(table):
        return array(data + table[index]["offset"], table[index]["size"])
    return array(data + index * field["abele_stride"], field["abele_row_size"])


class ScalarPrinter:
    def __init__(self, field: gdb.Value) -> None:
        self.field = field

    def to_string(self) -> gdb.Value:
        return self.field["abele_data"].dereference()


class VectorPrinter:
    def __init__(self, field: gdb.Value) -> None:
        self.field = field
        self.size = int(field["abele_size"])

    def to_string(self) -> str:
        noun = "row" if form_of(self.field.type) == ROWS else "element"
        return f"{self.size} {noun}{'' if self.size == 1 else 's'}"

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        return ((str(index), item(self.field, index)) for index in range(self.size))

    def display_hint(self) -> str:
        return "array"


def find_printer(value: gdb.Value) -> ScalarPrinter | VectorPrinter | None:
    form = form_of(value.type)
    return None if form is None else ScalarPrinter(value) if form == SCALAR else VectorPrinter(value)


class Method(gdb.xmethod.XMethodWorker):
    """Stands in for a method that the compiler has inlined or left out."""

    def __init__(self, function: Callable[..., gdb.Value], *argument_types: str) -> None:
        self.function = function
        self.argument_types = argument_types

    def get_arg_types(self) -> tuple[gdb.Type, ...]:
        return tuple(gdb.lookup_type(name) for name in self.argument_types)

    def __call__(self, *arguments: gdb.Value) -> gdb.Value:
        return self.function(*arguments)


class FieldMethods(gdb.xmethod.XMethodMatcher):
    def match(self, class_type: gdb.Type, name: str) -> Method | None:
        if form_of(class_type) not in (VECTOR, ROWS):
            return None
        if name == "size":
            return Method(lambda field: field["abele_size"])
        return Method(item, "long") if name == "operator[]" else None


def running() -> gdb.Value:
    """What this thread has noted that it runs."""
    try:
        noted = gdb.parse_and_eval("ab_running")
    except gdb.error as error:
        raise gdb.GdbError(f"this needs a running program, and libabele's debug information: {error}")
    if not int(noted["vertex"]):
        raise gdb.GdbError("this thread is not running a vertex")
    return noted


class Tile(gdb.Function):
    """$abele_tile(): the tile of the vertex that this thread is running."""

    def invoke(self) -> gdb.Value:
        return running()["vertex"]["tile"]


class InfoVertex(gdb.Command):
    """Show the type, compute set, tile and replica of the vertex that this thread is running."""

    def invoke(self, arguments: str, from_tty: bool) -> None:
        noted = running()
        vertex, executable = noted["vertex"]["origin"], noted["executable"]
        type_name = executable["vertex_types"]["items"][vertex["type"]]["name"].string()
        for index in range(int(executable["sets"]["count"])):
            compute_set = executable["sets"]["items"][index]
            first = compute_set["vertices"]
            if int(first) <= int(vertex) < int(first + compute_set["vertex_count"]):
                print(f"a vertex of type '{type_name}' in compute set '{compute_set['name'].string()}' "
                      f"on tile {vertex['tile']} of replica {noted['replica']}")


gdb.pretty_printers.append(find_printer)
gdb.xmethod.register_xmethod_matcher(None, FieldMethods("abele"), replace=True)
Tile("abele_tile")
InfoVertex("info vertex", gdb.COMMAND_STATUS)
gdb.execute("set breakpoint pending on")
gdb.execute("set print inferior-events off")
gdb.execute("skip -rfunction ^(abele_codelet|poplar)::", to_string=True)
