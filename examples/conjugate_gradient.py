"""Solves Poisson's equation on a square by conjugate gradients. The whole loop runs inside the engine.

The five-point Laplacian is exact for u = x (1 - x) y (1 - y), so that is the answer at every point.
"""

import numpy as np

import abele

N = 63


def laplacian(u: abele.Tensor) -> abele.Tensor:
    """Times -h^2, with zeros beyond the edges."""
    padded = abele.pad(u, 1)
    return 4 * u - padded[:-2, 1:-1] - padded[2:, 1:-1] - padded[1:-1, :-2] - padded[1:-1, 2:]


def main() -> None:
    graph = abele.Graph()
    b = graph.input("b", (N, N), np.float64)
    u, steps = graph.variable("u", b.shape, b.dtype), graph.variable("steps", (), np.int32)
    u[...] = 0
    steps[...] = 0
    residual, direction = b.copy(), b.copy()
    error = (residual * residual).sum()
    enough = 1e-20 * error
    with graph.while_(lambda: (error > enough) & (steps < 1000)):
        image = laplacian(direction)
        length = error / (direction * image).sum()
        u += length * direction
        residual -= length * image
        new_error = (residual * residual).sum()
        direction[...] = residual + new_error / error * direction
        error[...] = new_error
        steps += 1
    graph.output("u", u)
    graph.output("steps", steps)

    h = 1 / (N + 1)
    x = h * np.arange(1, N + 1)
    arch = x * (1 - x)
    engine = abele.Engine(graph.compile())
    engine.write("b", 2 * h * h * np.add.outer(arch, arch))
    engine.run()
    print(f"after {engine.read('steps')} steps the centre is {engine.read('u')[N // 2, N // 2]:.8f}")
    np.testing.assert_allclose(engine.read("u"), np.outer(arch, arch), atol=1e-10)
    assert engine.read("steps") < 3 * N


if __name__ == "__main__":
    main()
