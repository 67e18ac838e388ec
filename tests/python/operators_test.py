"""The operators, against NumPy."""

import math
import random
import unittest

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import abele
from comparing import Comparison, seeds

TYPES = [np.dtype(code) for code in "?bBhHiIlLefd"]
UFUNCS = [function for name in abele.__all__ if isinstance(function := getattr(np, name, None), np.ufunc)
          and function is not np.matmul]
ROUNDED = {np.arcsin, np.arctan2, np.cbrt, np.cos, np.exp, np.exp2, np.expm1, np.log, np.log1p, np.logaddexp,
           np.power, np.sin, np.tan, np.tanh}


def edges(dtype):
    if dtype.kind == "f":
        facts = np.finfo(dtype)
        return np.array([0, -0.0, 1, -1, 0.1, 0.5, -2.5, 3, -7, 100.5, np.nan, np.inf, -np.inf, facts.max,
                         facts.min, facts.tiny], dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    facts = np.iinfo(dtype)
    return np.array([n for n in (0, 1, 2, 3, 7, facts.bits, 100, -1, -2, -7, facts.min, facts.max, facts.max - 1)
                     if n >= facts.min], dtype)


def random_array(rng, shape, dtype=None):
    """Small numbers, so that sums are exact in any order, and sometimes a few that are not finite."""
    dtype = rng.choice(TYPES) if dtype is None else dtype
    pool = [0, 1, 1, 2] + [-1, -2] * (dtype.kind in "if")
    if dtype.kind == "f":
        pool = 3 * pool + [0.5] + rng.sample([np.nan, np.inf, -np.inf], rng.choice([0, 0, 1, 3]))
    return np.array(rng.choices(pool, k=math.prod(shape)), dtype).reshape(shape)


def random_shape(rng, least_rank=1):
    return [rng.choice([0, 1, 1, 2, 2, 3, 3, 4, 5, 7]) for _ in range(rng.randint(least_rank, 3))]


class AgainstNumPy(Comparison):
    """Each case calls one NumPy function twice, with arrays and with tensors."""

    def expect_ufunc(self, function, *operands):
        if function is np.power and isinstance(operands[1], np.ndarray) and operands[1].dtype.kind == "i":
            operands = operands[0], np.maximum(operands[1], operands[1].dtype.type(0))
        self.expect_same(function, *operands, label=function.__name__, tolerance=4 * (function in ROUNDED))

    def test_ufuncs_at_every_pair_of_edge_values(self):
        for function in UFUNCS:
            for dtype in TYPES:
                values = edges(dtype)
                self.expect_ufunc(function, *[values[:, None], values][:function.nin])
        for exponent in 0.5, 2, -1:
            self.expect_same(pow, edges(np.dtype("f")), exponent, label="**", tolerance=4)
        for function in np.floor_divide, np.remainder, np.fmod:
            values = edges(np.dtype("f"))
            self.expect_same(lambda a, b: 1 / function(a, b), values[:, None], values, label="the sign of zero")
        self.compare()

    def test_ufuncs_broadcast_and_promote(self):
        binary = [function for function in UFUNCS if function.nin == 2]
        for seed in seeds(200):
            rng = random.Random(seed)
            shape = random_shape(rng)
            a, b = (random_array(rng, [rng.choice([1, n, n]) for n in shape[rng.randrange(len(shape)):]])
                    for _ in range(2))
            b = rng.choice([b, b, b, 0, 3, 0.5, -2.0, True, np.nan, np.float32(2), np.int64(2)])
            if rng.random() < 0.2:
                self.expect_same(np.where, random_array(rng, shape), a, b, label="where")
            else:
                self.expect_ufunc(rng.choice(binary), *[a, b][::rng.choice([1, -1])])
        self.compare()

    def test_reductions_and_running_totals(self):
        several = [np.sum, np.prod, np.mean, np.min, np.max, np.all, np.any, np.var, np.std]
        single = [np.argmax, np.argmin, np.cumsum, np.cumprod, np.sort, np.linalg.norm]
        for seed in seeds(300):
            rng = random.Random(seed)
            x, function = random_array(rng, random_shape(rng)), rng.choice(several + single)
            options = {"axis": rng.choice([None, rng.randrange(-x.ndim, x.ndim + 1)])}
            if function in several:
                options["keepdims"] = rng.random() < 0.5
                if rng.random() < 0.3:
                    options["axis"] = tuple(rng.sample(range(x.ndim), rng.randint(0, x.ndim)))
            if function in (np.var, np.std):
                options["ddof"] = rng.choice([0, 1])
            if function is np.linalg.norm and options["axis"] is not None:
                options["ord"] = rng.choice([None, 0, 1, 2, 3, -np.inf] + [np.inf] * (x.size > 0))
            if function not in (np.prod, np.cumprod) or x.dtype != np.float16 or x.size < 15:
                self.expect_same(lambda a: function(a, **options), x, label=f"{function.__name__} {options}",
                                 tolerance=8)
        for length in *range(20), 1000:
            self.expect_same(np.cumsum, np.arange(length) ** 2)
        self.compare()

    def test_other_functions(self):
        for seed in seeds(150):
            rng = random.Random(seed)
            x = random_array(rng, random_shape(rng))
            axis, n, dtype = rng.randrange(-x.ndim, x.ndim), rng.randint(-9, 9), rng.choice(TYPES)
            places = np.array([rng.randrange(-x.shape[axis], x.shape[axis]) for _ in range(x.shape[axis])], np.int8)
            factor = random_array(rng, rng.choice([[x.shape[-1]], [x.shape[-1], 2], [3, x.shape[-1], 2]]),
                                  rng.choice(TYPES[-2:]))
            label, function, *operands = rng.choice([
                ("roll", lambda a: np.roll(a, n), x), ("roll", lambda a: np.roll(a, (n, 1), (axis, 0)), x),
                ("round", lambda a: np.round(a, n % 3), np.linspace(-30, 30, 49).astype(rng.choice("efd"))),
                ("round", lambda a: a.round(-1), np.arange(-30, 30, 5)), ("round", np.round, edges(dtype)),
                ("clip", lambda a, b: np.clip(a, b, 2), x, random_array(rng, x.shape[-1:])),
                ("take", lambda a, b: np.take(a, b, axis), x, places) if places.size else ("copy", np.copy, x),
                ("argsort", lambda a: a.argsort(axis, **({"kind": "stable"} if type(a) is np.ndarray else {})), x),
                ("pad", lambda a: np.pad(a, (n % 3, 1), constant_values=1), x),
                ("zeros_like", np.zeros_like, x), ("ones_like", lambda a: np.ones_like(a, dtype), x),
                ("astype", lambda a: a.astype(dtype), edges(rng.choice(TYPES[:9]))),
                ("astype", lambda a: a.astype(dtype), np.linspace(0, 99, 12).astype(rng.choice("efd"))),
                ("dot", np.dot, *(np.nan_to_num(a, posinf=3, neginf=-3) for a in (x, factor)))])  # BLAS skips zeros
            self.expect_same(function, *operands, label=f"seed {seed}: {label}")
        self.compare()

    def test_an_integer_to_a_negative_power_is_an_error(self):
        self.expect_same(np.power, np.arange(3), -1)
        self.expect(2 ** self.tensor(np.array([1, -1])), [2, 0])
        with self.assertRaisesRegex(abele.RunError, "negative powers"):
            self.compare()

    def test_signed_and_unsigned_compare_exactly_where_numpy_has_such_loops(self):
        signed, unsigned = edges(np.dtype("l"))[:, None], edges(np.dtype("L"))
        for a, b in (signed, unsigned), (unsigned, signed):
            for name in "less", "equal", "greater_equal":
                self.expect(abele.tensor.expression(name, [self.tensor(a), self.tensor(b)], np.dtype(bool)),
                            getattr(np, name)(a.astype(object), b.astype(object)))
        self.compare()


class Operators(Comparison):
    def test_products(self):
        for left, right in [((3,), (3,)), ((2, 3), (3,)), ((3,), (4, 3, 2)), ((5, 1, 2, 3), (4, 3, 2))]:
            (a, x), (b, y) = self.normal(*left), self.normal(*right)
            self.expect(a @ b, x @ y, f"{left} {right}", 1e-5)
            self.expect(x.astype(float) @ b, x.astype(float) @ y, tolerance=1e-12)
        self.compare()

    def test_solvers(self):
        x = self.random.normal(size=(4, 4))
        x = x @ x.T + 4 * np.eye(4)
        a, (b, y), (wide, w) = self.tensor(x), self.normal(4, dtype=float), self.normal(2, 3, 5, dtype=float)
        lower = abele.cholesky(a)
        self.expect(lower, np.linalg.cholesky(x), tolerance=1e-12)
        solution = abele.solve_triangular(lower.T, abele.solve_triangular(lower, b, lower=True))
        self.expect(solution, np.linalg.solve(x, y), tolerance=1e-12)
        self.expect(abele.matmul(*abele.lu(a)), x, tolerance=1e-12)
        q, r = abele.qr(wide)
        self.expect(q @ r, w, tolerance=1e-12)
        self.expect(q @ q.swapaxes(1, 2), [np.eye(3)] * 2, tolerance=1e-12)
        self.compare()

    def test_convolution_and_pooling(self):
        (image, x), (weights, w) = self.normal(2, 4, 7, 8), self.normal(6, 2, 3, 2)
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (0, 0)])
        windows = sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2, :, ::2]
        expected = np.concatenate([np.einsum("bcyxij,ocij->boyx", windows[:, 2 * g:2 * g + 2], w[3 * g:3 * g + 3])
                                   for g in range(2)], 1)
        self.expect(abele.convolve(image, weights, stride=2, padding=(1, 0), dilation=(1, 2), groups=2),
                    expected, tolerance=1e-5)
        windows = sliding_window_view(x, (2, 2), (2, 3))
        self.expect(abele.max_pool(image, 2), windows[:, :, ::2, ::2].max((4, 5)))
        self.expect(abele.mean_pool(image, 2, stride=(1, 3)), windows[:, :, :, ::3].mean((4, 5)), "", 1e-6)
        self.compare()

    def test_activations_and_norms(self):
        (tensor, x), (scale, s) = self.normal(3, 4, 5, dtype=float), self.normal(4, dtype=float)
        erf, total = np.vectorize(math.erf), np.exp(x).sum(1, keepdims=True)

        def whiten(array, axes):
            return (array - array.mean(axes, keepdims=True)) / np.sqrt(array.var(axes, keepdims=True) + 1e-5)

        for result, expected in [
                (abele.relu(tensor), x.clip(0)), (abele.sigmoid(tensor), 1 / (1 + np.exp(-x))),
                (abele.swish(tensor), x / (1 + np.exp(-x))), (abele.erf(tensor), erf(x)),
                (abele.gelu(tensor), x * (1 + erf(x / 2 ** 0.5)) / 2),
                (abele.rsqrt(abs(tensor)), abs(x) ** -0.5),
                (abele.softmax(tensor, 1), np.exp(x) / total), (abele.log_softmax(tensor, 1), x - np.log(total)),
                (abele.logsumexp(tensor, 1, keepdims=True), np.log(total)),
                (abele.batch_norm(tensor, scale, 2), whiten(x, (0, 2)) * s[:, None] + 2),
                (abele.group_norm(tensor, 2), whiten(x.reshape(3, 2, 10), 2).reshape(x.shape))]:
            self.expect(result, expected, tolerance=1e-9)
        self.compare()

    def test_choosing_and_sorting(self):
        tensor, x = self.normal(5, 6)
        self.expect(abele.take(tensor, [[4, 0], [1, 1]], 1), np.take(x, [[4, 0], [1, 1]], 1))
        self.expect(abele.take(tensor, [17]), np.take(x, [17]))
        self.expect(abele.sort(tensor, 0), np.sort(x, 0))
        self.expect(abele.argsort(tensor), np.argsort(x))
        self.expect(abele.top_k(tensor, 2)[0], np.sort(x)[:, :-3:-1])
        start = self.tensor(np.int32(2))
        self.expect(abele.dynamic_slice(tensor, start, 3, 1), x[:, 2:5])
        changed = tensor.copy()
        abele.dynamic_update(changed, start, -tensor[:2])
        self.expect(changed, np.concatenate([x[:2], -x[:2], x[4:]]))
        self.compare()

    def test_random_numbers_have_their_distributions_and_follow_the_seed(self):
        like = self.tensor(np.ones(40000, np.float32))
        self.graph.seed(5)
        first, second = abele.normal(like, 3, 2), abele.normal(like, 3, 2)
        self.graph.seed(5)
        self.expect((abele.normal(like, 3, 2) == first).all(), True)
        dropped = abele.dropout(like, 0.2)
        for values, mean in [(first, 3), ((first - 3) ** 2, 4), (first == second, 0), (dropped, 1),
                             (dropped == 0, 0.2), (abele.uniform(like, 1, 2), 1.5),
                             (abele.bernoulli(like, 0.3), 0.3)]:
            self.expect(values.mean(dtype=float), float(mean), tolerance=0.02)
        self.compare()


if __name__ == "__main__":
    unittest.main()
