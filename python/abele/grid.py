"""Grids for stencils: arrays cut into blocks that have a tile and a halo each."""

from typing import Any, NamedTuple

from ._native import c, ffi, lib
from .program import Recorder, own
from .tensor import Tensor


class Block(NamedTuple):
    """The part of a grid on one tile. `origin` is the place in the grid of the interior's first cell."""

    tile: int
    origin: tuple[int, ...]
    interior: Tensor
    with_halo: Tensor


class Grid:
    """Made by `Graph.grid`. Grids with equal layouts have the same blocks on the same tiles.

    `cells` is all the interiors as one tensor, and `blocks` lists each `Block`.
    """

    cells: Tensor
    blocks: list[Block]

    def __init__(self, recorder: Recorder, name: str, element_type: int, layout: dict[str, Any]) -> None:
        self._recorder = recorder
        with ffi.gc(c.grid_create(recorder.graph, name, element_type, layout),
                    lib.abele_grid_destroy) as grid:
            self.cells = Tensor(recorder, c.grid_cells(grid))
            self._exchange = own(c.grid_exchange(grid))
            blocks = [c.grid_block_at(grid, b) for b in range(c.grid_block_count(grid))]
        self.blocks = [Block(block.tile, tuple(block.origin)[:self.cells.ndim],
                             Tensor(recorder, block.interior), Tensor(recorder, block.with_halo))
                       for block in blocks]

    def exchange(self) -> None:
        """Records a copy of cells from the blocks that own them into the halos."""
        self.cells._use()
        self._recorder.add(c.program_retain(self._exchange))
