"""Control flow, programs, codelets, grids, profiles and lifetimes."""

import gc
import html
import random
import re
import tempfile
import textwrap
import types
import unittest
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import abele
from comparing import Comparison, seeds

SCALE = """
#include <poplar/Vertex.hpp>
struct Scale : poplar::Vertex {
    poplar::Vector<poplar::Input<poplar::Vector<float>>> in;
    poplar::Output<poplar::Vector<float>> out;
    float factor;
    bool compute() {
        for (unsigned r = 0; r < in.size(); r++)
            out[r] = factor * in[r][in[r].size() - 1];
        return true;
    }
};
"""


# Each goes after this, at the top of a module and in a function. The first list has the name that is blamed.
NAMES = """
graph = abele.Graph(tiles_per_ipu=4)
x, y, n = graph.variable("x", 3), graph.variable("y", 3), graph.variable("n", (), np.int32)
state = types.SimpleNamespace(u=x + 1, all=[x + 2], named={"v": x + 3})
"""
RENAMES = [
    ("`x`", "with graph.repeat(3): x = x + 1"),
    ("`x`", "first = x\nwith graph.repeat(3): x = x.copy()"),
    ("`x`", "with graph.repeat(3): y[...] = 2 * x; x, y = y, x"),
    ("`x`", "def step(): return x + 1\nwith graph.repeat(3): x = step()"),
    ("`x`", "with twice(graph): x = x + 1"),
    ("`n`", "with graph.while_(lambda: n < 3): n = x.sum()"),
    ("`y`", "with graph.while_(lambda: n < 3): y = x * 2\ngraph.output('y', y)"),
    ("`total`", "total = 0\nwith graph.repeat(3): total += x"),
    ("`t`", "t = 0.0\nwith graph.repeat(3): x += t; t += 0.1"),
    ("`t`", "t = np.zeros(3)\nwith graph.repeat(3): x += t; t += 0.1"),
    ("`state.t`", "state.t = 0.0\nwith graph.repeat(3): x += np.sin(state.t); state.t += 0.1"),
    ("`clock.t`", "class Clock:\n  def tick(self): self.t += 0.1; return self.t\nclock = Clock(); clock.t = 0.0\n"
                  "with graph.repeat(3): x += clock.tick()"),
    ("`state.u`", "with graph.repeat(3): state.u = state.u + 1"),
    (r"`state.all\[0\]`", "with graph.repeat(3): state.all = [2 * u for u in state.all]"),
    (r"`state.named\['v'\]`", "with graph.repeat(3): state.named['v'] = -state.named['v']"),
    ("`a.cells`", "a, b = graph.grid('a', 8), graph.grid('b', 8)\nwith graph.repeat(3): a.exchange(); a, b = b, a"),
    ("`x`", "with graph.if_(n): x = x + 1\ngraph.output('x', x)"),
    ("`z`", "with graph.if_(n): z = x\nwith graph.else_(): z = y\ngraph.output('z', z)"),
    ("`s`", "s = 1\nwith graph.if_(n): s = -1\nx *= s"),
    ("inside a branch", "with graph.if_(n): state.u = state.u + 1\ny += state.u[0]"),
    ("`x`", "with graph.program('p') as p: x = x + 1\ngraph.execute(p); graph.execute(p); graph.compile()"),
    ("`x`", "with graph.program('p') as p: x = x + 1\nwith graph.repeat(2): graph.execute(p)\ngraph.compile()")]
TEMPORARIES = [
    "state.loss = 0.0\nwith graph.repeat(3): state.loss = 0.0; state.loss += x.sum(); y += state.loss",
    "t = np.zeros(3)\nt += 1\nwith graph.repeat(3): t[:] = 2; x += t\nt += 1",
    "state.dt, state.names = 0.0, 0\nwith graph.repeat(3): state.dt = 0.5; state.names += 1; x += state.dt",
    "state.t = 0.0\nwith graph.program('p') as p: x += state.t; state.t += 0.5\ngraph.execute(p)",
    "ts = []\nwith graph.repeat(3): ts = [x]; ts.append(2 * ts[-1]); x += ts[1]\ny += ts[1]",
    "ts = []\nwith graph.repeat(3): ts.clear(); ts.append(2 * x); x += ts[0]\ny += ts[0]",
    "ts = []\nwith graph.repeat(3): ts.append(2 * x); x += ts[-1]",
    "ws = []\nwith graph.repeat(3): ws.append(graph.variable('w', 3)); ws[0] += x\ny += ws[0]",
    "with graph.repeat(3): t = x + 1; t = t * t; x += t",
    "t = x + 1\ny += t\nwith graph.repeat(3): t = y * 2; x += t\ngraph.output('t', t)",
    "t = x\nwith graph.repeat(3): t = x * 2; x += t",
    "t = x + 1\nu = t * 2\nwith graph.repeat(3): x += u; state.u = x * 2; t = state.u + 1; y += t",
    "for i, t in enumerate([x, y]): t += i\nwith graph.repeat(3):\n  for i, t in enumerate([y, x, x]): t += i",
    "with graph.repeat(3):\n  for _ in range(2): y[...] = 2 * x; x, y = y, x",
    "with graph.repeat(3):\n  t = x + 1\n  with graph.repeat(2): t += 1\n  t = t * 2\n  x += t",
    "with graph.repeat(3): x = x.reshape(3, 1); x += 1; x = x.ravel()",
    "t = x + 1\nwith graph.if_(n): t = t * 2; y += t\nwith graph.else_(): t = x * 3; y += t",
    "with graph.program('p') as p: x = x + 1\ngraph.execute(p)",
    "h = x\nwith graph.program('p') as p: h = h + 1\nwith graph.repeat(2): graph.execute(p)"]


@contextmanager
def twice(graph):
    with graph.repeat(2):
        yield


class Graphs(Comparison):
    def test_halves_saturate_on_request(self):
        self.graph = abele.Graph(tiles_per_ipu=4, saturate_halves=True)
        self.expect(self.tensor(np.float16([40000, -40000, np.inf])) * 2, np.float16([65504, -65504, np.inf]))
        self.compare()

    def test_loops_and_branches(self):
        graph, n, steps = self.graph, self.tensor(np.int32(27)), self.tensor(np.int32(0))
        doubled = 2 * n
        with graph.while_(lambda: n != 1):
            with graph.if_(n & 1):
                n[...] = 3 * n + 1
            with graph.else_():
                n >>= 1
            steps += 1
        with graph.repeat(3):
            n += doubled
        self.expect(steps, np.int32(111))  # Collatz's, from 27
        self.expect(n, np.int32(1 + 3 * 54))
        self.compare()

    def test_rebinding_a_name_is_refused_only_where_it_would_change_the_result(self):
        for words, code in RENAMES + [(None, code + "\ngraph.compile()") for code in TEMPORARIES]:
            for source in NAMES + code, f"def build():{textwrap.indent(NAMES + code, '  ')}\nbuild()":
                names = {"abele": abele, "np": np, "types": types, "twice": twice}
                with self.subTest(source):
                    if words:
                        self.assertRaisesRegex(abele.GraphError, words + r".*\[\.\.\.\] = ", exec, source, names)
                    else:
                        exec(source, names)

    def test_rebinding_is_refused_in_a_notebook_which_runs_each_statement_alone(self):
        names = {"abele": abele, "np": np, "types": types}
        exec(NAMES + "z, i = x, 7", names)
        exec("with graph.if_(n):\n  z = x + 1\n  for i in range(2): y += z", names)
        self.assertRaisesRegex(abele.GraphError, "`z`", exec, "with graph.if_(n): z = y", names)

    def test_a_list_cannot_gather_the_passes_of_a_loop(self):
        for cells in (["with graph.repeat(3): x += 1; kept.append(x.sum())\ngraph.output('sums', np.stack(kept))"],
                      ["kept.append(x)\nwith graph.repeat(3): kept.append(2 * kept[-1]); y += kept[-1]\nx += 1"],
                      ["with graph.while_(lambda: n < 3): kept.append(x.copy())", "np.stack(kept)"]):
            names = {"abele": abele, "np": np, "types": types, "kept": []}
            with self.assertRaisesRegex(abele.GraphError, "`kept` grows.*stream_out"):
                for cell in NAMES, *cells:
                    exec(cell, names)

    def test_control_without_with_is_refused(self):
        graph = self.graph
        self.assertRaisesRegex(TypeError, "with graph.repeat", iter, graph.repeat(3))
        self.assertRaisesRegex(TypeError, "with graph.while_", bool, graph.while_(lambda: True))
        graph.compile()
        graph.if_(True)
        self.assertRaisesRegex(abele.GraphError, "with graph.if_", graph.compile)

    def test_wrong_arguments_are_named(self):
        graph, x = self.graph, self.graph.variable("x", 2)
        for words, mistake in [
                (r"name.*\(3, 3\)", lambda: graph.variable((3, 3))),
                ("shape.*integers", lambda: graph.input("v", np.ones(3))),
                (r"'v' has the shape \(\), but `initial` has \(3,\)", lambda: graph.variable("v", initial=[1, 2, 3])),
                ("assign", lambda: graph.variable("v", 2, initial=x)),
                ("tensor or numbers, not 'x'", lambda: graph.output(x, "x")),
                ("Graph.compute_set", lambda: graph.execute("step")),
                ("add_codelet_files", lambda: graph.add_codelets("my wave.c")),
                ("add_codelet_files", lambda: graph.add_codelets(Path("wave.c"))),
                (r"language='c\+\+'", lambda: graph.add_codelets(SCALE)),
                ("Graph.while_", lambda: graph.repeat(x[0]).__enter__()),
                ("not a function", lambda: graph.if_(lambda: x[0]).__enter__())]:
            with self.subTest(words), self.assertRaisesRegex((TypeError, ValueError), words):
                mistake()

    def test_switches(self):
        graph, out = self.graph, self.tensor(np.zeros(5, int))
        for place, value in enumerate([-1, 0, 2, 5]):
            with graph.switch(self.tensor(np.int32(value))) as switch:
                with switch.case(-1, 2):
                    out[place] = 10
                with switch.default():
                    out[place] = 30
                with switch.case(0):
                    out[place] = 20
                self.assertRaisesRegex(abele.GraphError, "case 2", switch.case, 2)
        self.assertRaisesRegex(abele.GraphError, "directly inside", switch.case, 3)
        with self.assertRaisesRegex(abele.GraphError, "in a case"), graph.switch(out[0]):
            out[4] = 1
        self.expect(out, [10, 20, 10, 30, 0])
        self.compare()

    def test_subgraphs_renumber_tiles_and_keep_new_tensors_on_them(self):
        graph, (outside, x) = self.graph, self.normal(1000)
        with graph.subgraph([7, 2, 3]):
            self.assertEqual(graph.tiles, 3)
            inside, doubled = graph.variable("inside", 1000), (2 * outside).copy()
            with graph.subgraph(range(1, 3)):
                graph.map(inside[0], 1)
        inside[...] = doubled
        self.assertEqual(graph.mapping(inside[:2]).tolist(), [3, 7])
        for tensor in inside, doubled:
            self.assertEqual(set(graph.mapping(tensor)), {2, 3, 7})
        with self.assertRaises(abele.Error), graph.subgraph([8]):
            pass
        self.expect(inside, 2 * x)
        self.compare()

    def test_programs_are_called_or_run_by_number(self):
        graph = self.graph
        x = graph.variable("x", (), np.int32, initial=1)
        graph.output("x", x)
        with graph.program("triple") as triple:
            x *= 3
        with graph.program("twice") as twice:
            graph.execute(triple)
            graph.execute(triple)
        engine = abele.Engine(graph.compile(triple, twice))
        engine.run(1)
        engine.run(0)
        self.assertEqual(engine.read("x"), 27)
        engine.reset()
        self.assertEqual(engine.read("x"), 1)
        with self.assertRaises(IndexError):
            engine.run(2)
        x += 1
        with self.assertRaisesRegex(abele.GraphError, "graph.main"):
            graph.compile(triple)

    def test_misplaced_control_is_refused(self):
        graph, x = self.graph, self.graph.variable("x", 2)
        for kind, block in [(TypeError, graph.while_(x[0] > 0)), (abele.ShapeError, graph.if_(x > 0)),
                            (abele.GraphError, graph.else_()), (ValueError, graph.repeat(-1))]:
            with self.assertRaises(kind), block:
                pass
        with self.assertRaisesRegex(abele.GraphError, "inside"), graph.repeat(2):
            graph.compile()
        graph.abort("out of luck")
        with self.assertRaisesRegex(abele.RunError, "out of luck"):
            abele.Engine(graph.compile()).run()

    def test_codelets(self):
        graph, (tensor, x), out = self.graph, self.normal(6), self.graph.variable("out", 2)
        with self.assertRaisesRegex(abele.CodeletError, "nonsense"):
            graph.add_codelets("nonsense x;")
        graph.add_codelets(SCALE, language="c++")
        vertices = graph.compute_set("scale")
        with self.assertRaisesRegex(abele.GraphError, "typo") as caught:
            vertices.add("Scale", 0, typo=1)
        self.assertEqual(caught.exception.code, "UNKNOWN_FIELD")
        vertices.add("Scale", 3, in_=[tensor[:2], tensor[2:] + 1], out=out, factor=4)
        graph.execute(vertices)
        self.expect(out, 4 * np.array([x[1], x[5] + np.float32(1)]))
        self.compare()

    def test_grids_have_halos(self):
        x = np.arange(35, dtype=np.int32).reshape(5, 7)
        grid = self.graph.grid("grid", x.shape, x.dtype, corners=True, periodic=(True, False), outside=-1,
                               blocks=(2, 3))
        grid.cells[...] = x
        grid.exchange()
        padded = np.pad(np.pad(x, [(1, 1), (0, 0)], "wrap"), [(0, 0), (1, 1)], constant_values=-1)
        self.assertEqual(len({block.tile for block in grid.blocks}), 6)
        for block in grid.blocks:
            (top, left), (height, width) = block.origin, block.interior.shape
            self.expect(block.with_halo, padded[top:top + height + 2, left:left + width + 2])
        self.compare()

    def test_profiles(self):
        self.expect(self.tensor(np.ones(9)).sum(), 9.0)
        profile = self.compare().profile()
        self.assertEqual(profile.to_dict()["target"]["tiles"], 8)
        page = html.unescape(re.fullmatch(r'<iframe [^<>]*srcdoc="([^"]*)"[^<>]*></iframe>',
                                          profile._repr_html_())[1])
        with tempfile.TemporaryDirectory() as folder:
            profile.save(Path(folder, "é.json"))
            profile.save(Path(folder, "report.html"))
            self.assertEqual(str(abele.Profile.load(Path(folder, "é.json"))), str(profile))
            base = '<base href="about:srcdoc">'
            self.assertEqual(page, Path(folder, "report.html").read_text().replace("<meta", base + "<meta", 1))
            self.assertLess(page.index(base), page.index("base-uri"))  # after which no base may be set

    def test_things_may_be_freed_in_any_order(self):
        def make():
            graph = abele.Graph(tiles_per_ipu=4)
            grid = graph.grid("grid", 8)
            with graph.program("fill") as fill:
                grid.cells[...] = np.arange(8)
            graph.execute(fill)
            graph.output("sum", grid.cells.sum())
            executable = graph.compile()
            engine = abele.Engine(executable)
            return [(graph, lambda g: g.compile().program_count == 1), (fill, lambda p: True),
                    (grid, lambda g: g.exchange() is None), (grid.cells + 1, lambda t: t[2:].shape == (6,)),
                    (executable, lambda e: abele.Engine(e).read("sum") == 0),
                    (engine, lambda e: e.run() or e.read("sum") == 28),
                    (engine.profile(), lambda p: p.to_dict()["target"]["tiles"] == 4)]

        for seed in seeds(5):
            things = make()
            random.Random(seed).shuffle(things)
            while things:
                cycle = [things.pop()]
                cycle.append(cycle)
                del cycle
                gc.collect(1)
                self.assertTrue(all(works(thing) for thing, works in things))


if __name__ == "__main__":
    unittest.main()
