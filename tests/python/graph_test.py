"""Control flow, programs, codelets, grids, profiles and lifetimes."""

import gc
import html
import random
import re
import tempfile
import unittest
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


class Graphs(Comparison):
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
        with self.assertRaises(abele.GraphError), graph.repeat(2):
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
