"""Runs many small cases in one graph, and compares each with what NumPy gives."""

import os
import unittest
import warnings

import numpy as np

import abele


def seeds(usual):
    return range(usual * int(os.environ.get("ABELE_TEST_EFFORT", "1")))


class Comparison(unittest.TestCase):
    def setUp(self):
        self.graph = abele.Graph(tiles_per_ipu=8)
        self.random = np.random.default_rng(1)
        self.inputs, self.expected = [], []

    def tensor(self, array):
        tensor = self.graph.input(str(len(self.inputs)), np.shape(array), array.dtype)
        self.inputs.append(np.array(array))
        return tensor

    def normal(self, *shape, dtype=np.float32):
        array = self.random.normal(size=shape).astype(dtype)
        return self.tensor(array), array

    def expect(self, tensor, array, label="", tolerance=0.0):
        array = np.array(array)
        self.assertEqual((tensor.shape, tensor.dtype), (array.shape, array.dtype), label)
        self.graph.output(str(len(self.expected)), tensor)
        self.expected.append((array, label, tolerance))

    def expect_same(self, function, *operands, label="", tolerance=0.0):
        """`function` gives the same, or is refused too, when the arrays among the operands are tensors."""
        tensors = [self.tensor(a) if isinstance(a, np.ndarray) else a for a in operands]
        label = f"{label} of {[(a.dtype, a.shape) if isinstance(a, np.ndarray) else a for a in operands]}"
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                array = function(*(a.copy() if isinstance(a, np.ndarray) else a for a in operands))
        except (TypeError, ValueError, IndexError, OverflowError):
            with self.assertRaises(abele.Error, msg=label):
                function(*tensors)
            return
        is_rounded = tolerance and array.dtype.kind == "f"
        self.expect(function(*tensors), array, label, tolerance * np.finfo(array.dtype).eps if is_rounded else 0)

    def compare(self):
        engine = abele.Engine(self.graph.compile())
        for number, array in enumerate(self.inputs):
            engine.write(str(number), array)
        engine.run()
        for number, (array, label, tolerance) in enumerate(self.expected):
            result, message = engine.read(str(number)), f"case {number}: {label}"
            self.assertEqual((result.shape, result.dtype), (array.shape, array.dtype), message)
            if result.tobytes() == array.tobytes():
                continue
            if tolerance:
                np.testing.assert_allclose(result, array, tolerance, tolerance, err_msg=message)
            else:
                np.testing.assert_array_equal(result, array, message)
        return engine
