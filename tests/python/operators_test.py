"""The operators, against NumPy."""

import math
import unittest

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import abele
from comparing import Comparison


class Operators(Comparison):
    def test_reductions(self):
        for dtype in bool, np.int8, np.uint16, np.float32, np.float64:
            x = self.random.integers(0, 30, (2, 3, 4)).astype(dtype)
            tensor = self.tensor(x)
            for name in "sum", "prod", "mean", "min", "max", "all", "any":
                for axis, keepdims in (None, False), (-1, True), ((0, 2), False):
                    self.expect(*(getattr(a, name)(axis, keepdims=keepdims) for a in (tensor, x)),
                                f"{name} {axis} {dtype}", 1e-5 if dtype is np.float32 else 1e-12)
        holed = np.array([[1, np.nan], [3, 2]])
        self.expect(np.max(self.tensor(holed), axis=0), [3, np.nan])
        self.expect(np.min(self.tensor(holed)), np.nan)
        self.expect(np.sum(self.tensor(holed), 1), [np.nan, 5])
        self.compare()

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
        self.expect(abele.argsort(tensor), np.argsort(x).astype(np.uint32))
        self.expect(abele.top_k(tensor, 2)[0], np.sort(x)[:, :-3:-1])
        self.expect(abele.argmax(tensor, 0), x.argmax(0).astype(np.uint32))
        self.expect(abele.argmin(tensor), np.uint32(x.argmin()))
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
