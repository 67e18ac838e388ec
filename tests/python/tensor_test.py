"""Views, arithmetic and assignment mean what NumPy's do."""

import operator
import random
import unittest

import numpy as np

import abele
from comparing import Comparison, seeds


def random_key(rng, shape):
    def bound(extent):
        return rng.choice([None, rng.randint(-extent - 2, extent + 2)])

    key = [rng.randrange(-n, n) if n and rng.random() < 0.2 else slice(None) if rng.random() < 0.3
           else slice(bound(n), bound(n), rng.choice([None, 1, 2, 3, -1, -2])) for n in shape]
    begin = rng.randint(0, len(key))
    if rng.random() < 0.7:
        key[begin:rng.randint(begin, len(key))] = [...]
    for _ in range(rng.choice([0, 0, 1, 2])):
        key.insert(rng.randint(0, len(key)), None)
    return tuple(key)


def random_view(rng, array):
    """A function of a module, NumPy or Abele, and of one of its arrays."""
    rank = array.ndim
    key, order = random_key(rng, array.shape), rng.sample(range(rank), rank)
    axis = rng.randrange(-rank, rank) if rank else 0
    choices = [lambda m, x: x[key]] * 3 + [
        lambda m, x: x.transpose(order), lambda m, x: x.T, lambda m, x: x.squeeze(), lambda m, x: x.ravel(),
        lambda m, x: x.reshape(x.shape[::-1]), lambda m, x: m.stack([x, x.T.reshape(x.shape)], axis),
        lambda m, x: m.broadcast_to(x, (2, *x.shape))]
    if rank and array.size:
        mode = rng.choice(["constant", "edge", "reflect"] if min(array.shape) > 1 else ["constant", "edge"])
        choices += [lambda m, x: m.concatenate([x, x[::-1]], axis), lambda m, x: x.swapaxes(axis, 0),
                    lambda m, x: x.reshape(-1, x.shape[axis]), lambda m, x: m.pad(x, (1, 0), mode)]
    return rng.choice(choices)


class Tensors(Comparison):
    def test_chains_of_views(self):
        for seed in seeds(200):
            rng = random.Random(seed)
            shape = [rng.randint(1, 6) for _ in range(rng.randint(0, 4))]
            array = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
            tensor = self.tensor(array)
            for _ in range(rng.randint(1, 4)):
                view = random_view(rng, array)
                tensor, array = view(abele, tensor), view(np, array)
            self.expect(tensor, array, f"seed {seed}")
        self.compare()

    def test_expressions_keep_their_values_while_their_operands_change(self):
        for seed in seeds(25):
            rng = random.Random(seed)
            start = np.arange(12, dtype=np.int32).reshape(3, 4)
            pairs = [(self.tensor(start + i), start + i) for i in range(2)]
            for _ in range(10):
                (a, x), (b, y) = rng.choice(pairs), rng.choice(pairs)
                kind, key = rng.randrange(4), random_key(rng, x.shape)
                if kind < 2:
                    combine = rng.choice([operator.add, operator.mul, operator.xor])
                    pairs.append((combine(a, b) - 3, combine(x, y) - 3))
                elif kind == 2:
                    a[key], x[key] = b[::-1][key], y[::-1][key].copy()
                else:
                    a[key] += b[key] * 2
                    x[key] += y[key] * 2
            for tensor, array in pairs:
                self.expect(tensor, array, f"seed {seed}")
        self.compare()

    def test_joins_and_elements_are_copies_unless_views_are_asked_for(self):
        def work(x):
            copies = [np.concatenate([x, x[:1]]), np.stack([x]), np.pad(x, 1), np.roll(x, 1), x.flatten(), +x,
                      np.clip(x, 0, None), x.round()]
            first = x[0]
            first += 100
            x[1], x[2] = x[2], x[1]
            x[3] += 5
            for copy in copies:
                copy *= 2
            return np.concatenate([x, first[None], *copies], None)

        self.expect_same(work, np.arange(1.0, 5))
        x = self.tensor(np.zeros(4, int))
        abele.concatenate([x[3:], x[:1]], copy=False)[...] = [1, 2]
        abele.roll(x, 1, copy=False)[2] = 3
        self.expect(x, [2, 3, 0, 1])
        self.compare()

    def test_numpy_functions_take_tensors(self):
        x, n = self.random.uniform(0.1, 0.9, 9), np.arange(-4, 5, dtype=np.int32)
        floats, integers = self.tensor(x), self.tensor(n)
        for name in abele.__all__:
            function = getattr(np, name, None)
            if isinstance(function, np.ufunc):
                is_bitwise = not any(signature.startswith("d") for signature in function.types)
                tensor, array = (integers, n) if is_bitwise else (floats, x)
                arguments = [[tensor, abs(tensor[::-1])], [array, abs(array[::-1])]]
                self.expect(*(function(*a[:function.nin]) for a in arguments), name, 1e-12)
        self.expect(np.sqrt(abs(integers)), np.sqrt(abs(n)), tolerance=1e-12)
        self.expect(2 ** -floats - (1 - floats), 2 ** -x - (1 - x), tolerance=1e-12)
        self.expect(~(integers > 0) ^ (integers < 3), ~(n > 0) ^ (n < 3))
        self.expect(np.where(integers, floats, 7), np.where(n, x, 7))
        self.expect(abele.where(integers > 0, 1.5, 2), np.where(n > 0, 1.5, 2))
        for divisor in 3, -3, 0.7, -0.5:
            self.expect(integers // divisor, n // divisor)
            self.expect(integers % divisor, n % divisor)
        holed = np.where(n == 2, np.nan, x)
        self.expect(abele.clip(self.tensor(holed), 0.3, 0.6), np.clip(holed, 0.3, 0.6))
        self.expect(np.concatenate([floats, n]), np.concatenate([x, n]))
        self.expect(sum([floats] * 300), sum([x] * 300))
        big = np.array([2 ** 62 + 1])
        self.expect(self.tensor(big) + (2 ** 60 + 1), big + (2 ** 60 + 1))
        self.compare()

    def test_assignment_broadcasts_and_casts(self):
        x = np.zeros((3, 4), np.int32)
        tensor = self.tensor(x)
        for target in tensor, x:
            target[0] = 2.9
            target[1:, ::2] = [1.5, -2.5]
            target[2, 1::2] = np.array([[7, 8]])
        self.expect(tensor, x)
        self.compare()

    def test_out_fill_and_lists_of_tensors(self):
        def work(x):
            y = np.zeros_like(x)
            y.fill(x[1])
            np.multiply(np.add(x, y, out=y), 2, y)
            np.negative(x[:2], out=x[1:3])
            x[:3] = [x[1], x[0] * x[3], 7]
            y.reshape(2, 2)[...] = [[x[0], y[3]], [2, x[3]]]
            return np.concatenate([x, y, [x[0], x[1]]])

        self.expect_same(work, np.arange(1.0, 5))
        self.compare()

    def test_shorthands(self):
        cases = {"column_stack": lambda x: np.column_stack([x, x + 1]), "hstack": lambda x: np.hstack([x, x + 1]),
                 "vstack": lambda x: np.vstack([x, x + 1]), "outer": lambda x: np.outer(x, [1, 2]),
                 "flip": np.flip, "flip -1": lambda x: np.flip(x, -1), "expand": lambda x: np.expand_dims(x, (0, -1)),
                 "tile": lambda x: np.tile(x, 2), "tile 2": lambda x: np.tile(x, (3, 2)), "diff": np.diff,
                 "diff 2": lambda x: np.diff(x, 2, 0), "diag": np.diag, "diag 1": lambda x: np.diag(x, 1),
                 "diag -2": lambda x: np.diag(x, -2), "diagonal": lambda x: x.diagonal(-1), "trace": np.trace}
        for shape, dtype in ((), "f"), ((0,), "d"), ((4,), "?"), ((3,), "f"), ((3, 5), "b"), ((4, 3, 2), "i"):
            array = self.random.integers(0, 2 if dtype == "?" else 50, shape).astype(dtype)
            for label, function in cases.items():
                if shape or "stack" not in label:  # NumPy 1 widens `x + 1` without dimensions
                    self.expect_same(function, array, label=label)
        self.compare()

    def test_mistakes_are_named(self):
        x, n = self.graph.variable("x", (2, 3)), self.graph.variable("n", 3, np.uint8)
        other = abele.Graph().variable("other", 3)
        for kind, words, mistake in [
                (IndexError, "index 2 is out of bounds for axis 0", lambda: x[2]),
                (IndexError, "too many", lambda: x[0, 0, 0]),
                (IndexError, "abele.take", lambda: x[[0, 1]]),
                (IndexError, "axis 2", lambda: x.sum(2)),
                (ValueError, "copy of one element", lambda: n[0].__setitem__(..., 1)),
                (ValueError, r"\(2, 3\), \(3, 2\)", lambda: x + x.T),
                (abele.ShapeError, "size 6", lambda: x.reshape(4, -1)),
                (abele.ShapeError, "", lambda: x.__setitem__(0, x)),
                (abele.DTypeError, "300", lambda: n.__setitem__(0, 300)),
                (TypeError, "float64", lambda: operator.iadd(n, 0.5)),
                (TypeError, "complex", lambda: x.astype(complex)),
                (TypeError, "Graph.if_", lambda: bool(x)),
                (TypeError, "use abele.qr", lambda: np.linalg.qr(x)),
                (TypeError, "sqrt does not take", lambda: np.emath.sqrt(x)),
                (TypeError, r"numpy.fft.fft does not .* help\(abele\)", lambda: np.fft.fft(x)),
                (TypeError, "numpy.cosh does not take", lambda: np.cosh(x)),
                (TypeError, "numpy.add.reduce does not take", lambda: np.add.reduce(x)),
                (TypeError, "`where`", lambda: np.add(x, 1, out=x, where=False)),
                (TypeError, "into a NumPy array", lambda: operator.iadd(np.zeros(3), n)),
                (TypeError, "in place", lambda: np.sqrt(n, out=n)),
                (TypeError, "Engine.read", lambda: float(n[0])),
                (TypeError, "Graph.print", lambda: f"{n[0]:.3f}"),
                (IndexError, "dynamic_update", lambda: x[n[0]]),
                (TypeError, "Engine.read", lambda: np.asarray(x)),
                (abele.ArgumentError, "graph", lambda: x + other)]:
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                mistake()


if __name__ == "__main__":
    unittest.main()
