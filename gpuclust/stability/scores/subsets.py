"""Random subsets of the genes, drawn so that one pass over the data serves many of them.

A *draw* shuffles the genes into blocks. Each of its subsets is a choice of whole blocks, so a
subset's distances are a sum of the blocks' pair sums. Every subset is exactly uniform. Subsets of
one draw take the blocks in turn, which makes up for their sharing a shuffle.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuclust.stability.trees.draw import Draw

SUBSETS_PER_DRAW = 32
USUAL_BLOCKS, MOST_BLOCKS = 128, 1024
FEWEST_CHOSEN_BLOCKS = 16


@dataclass(frozen=True)
class Plan(Sequence[Draw]):
    """`replicates` subsets of each size. They depend on these fields and on nothing else.

    With `replace`, blocks are drawn with replacement, which is a bootstrap of the genes with the
    same mean and variance. Sizes are then met to the nearest block.
    """

    genes: int
    sizes: tuple[int, ...]
    replicates: int
    seed: int
    replace: bool = False

    def __len__(self) -> int:
        return -(-self.replicates // SUBSETS_PER_DRAW)

    def __getitem__(self, number: Any) -> Any:
        number = range(len(self))[number]
        rng = np.random.default_rng([self.seed, number])
        each = self.replicates // len(self) + (number < self.replicates % len(self))
        order = rng.permutation(self.genes).astype(np.int32)
        bounds, weights = (self._bootstrap if self.replace else self._subsample)(rng, each)
        size_index = np.repeat(np.arange(len(self.sizes)), each)
        first = number * SUBSETS_PER_DRAW * len(self.sizes)
        numbers = range(first, first + len(size_index))
        stacked = np.vstack(weights).astype(float)
        return Draw(order, bounds.astype(np.int32), stacked, size_index, numbers)

    @property
    def actual_sizes(self) -> tuple[float, ...]:
        """The mean number of genes in a subset of each size."""
        if not self.replace:
            return self.sizes
        blocks = self.genes // self._block_size
        return tuple(count * self.genes / blocks for count in self._bootstrap_counts(blocks))

    @property
    def _block_size(self) -> int:
        """Small enough that subsets differ in many blocks, even when tiny or nearly everything."""
        sides = [*self.sizes]
        if not self.replace:
            sides += [self.genes - size for size in self.sizes if size < self.genes]
        size = min(self.genes // USUAL_BLOCKS, min(sides) // FEWEST_CHOSEN_BLOCKS)
        return max(1, self.genes // MOST_BLOCKS, size)

    def _subsample(self, rng: np.random.Generator, each: int) -> tuple[np.ndarray, list[Any]]:
        """Whole blocks, and then the first few of some spare genes to make each size exact."""
        size = self._block_size
        blocks = (self.genes - size + 1) // size
        whole = [min(genes // size, blocks) for genes in self.sizes]
        spare = [genes - count * size for genes, count in zip(self.sizes, whole, strict=True)]
        cuts = np.unique([0, *spare, self.genes - blocks * size])[1:]
        weights = [
            np.hstack([_in_turn(rng, blocks, count, each), np.tile(cuts <= extra, (each, 1))])
            for count, extra in zip(whole, spare, strict=True)
        ]
        return np.concatenate([np.arange(blocks + 1) * size, blocks * size + cuts]), weights

    def _bootstrap(self, rng: np.random.Generator, each: int) -> tuple[np.ndarray, list[Any]]:
        blocks = self.genes // self._block_size
        chances = np.full(blocks, 1 / blocks)
        weights = [rng.multinomial(n, chances, each) for n in self._bootstrap_counts(blocks)]
        return np.arange(blocks + 1) * self.genes // blocks, weights

    def _bootstrap_counts(self, blocks: int) -> list[int]:
        return [max(1, round(size * blocks / self.genes)) for size in self.sizes]


def _in_turn(rng: np.random.Generator, blocks: int, chosen: int, subsets: int) -> np.ndarray:
    """Masks that deal out shuffled blocks, to keep or to drop, until too few are left."""
    hand = min(chosen, blocks - chosen)
    masks = np.full((subsets, blocks), hand < chosen)
    if hand:
        hands = blocks // hand
        decks = rng.permuted(np.tile(np.arange(blocks), (-(-subsets // hands), 1)), axis=1)
        dealt = decks[:, : hands * hand].reshape(-1, hand)[:subsets]
        np.put_along_axis(masks, dealt, hand == chosen, axis=1)
    return masks
