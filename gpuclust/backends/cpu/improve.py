"""Local improvement. Each side keeps running sums, so a move costs one row of the weight matrix.

A move is a vertex, the change in its membership, and the change in its sign.
"""

import numpy as np

from gpuclust.runtime.bits import lowest_bit
from gpuclust.runtime.compiled import compiled, inlined, whole

TOGETHER = 4
"""Moves applied in one pass. Their sum still fits in 16 bits."""


@inlined
def _note(moves: np.ndarray, count: int, vertex: int, old: int, new: int) -> int:
    moves[count, 0], moves[count, 1], moves[count, 2] = vertex, abs(new) - abs(old), new - old
    return count + 1


@inlined
def _split(cell: np.int16, joins: np.int16, turns: np.int16) -> tuple[np.int16, np.int16]:
    weight = np.int16(cell >> 1)
    edge = np.int16(weight & -np.int16(cell & 1))
    return np.int16(joins * np.int16(weight - edge)), np.int16(turns * edge)


@compiled
def _apply(
    rows: np.ndarray, moves: np.ndarray, count: int, absent: np.ndarray, signed: np.ndarray
) -> None:
    """Update the other side's sums of non-edges and of signed edges."""
    for spare in range(count, count + TOGETHER):
        _note(moves, spare, 0, 0, 0)
    for start in range(0, count, TOGETHER):
        group = moves[start:]
        a, b, c, d = rows[group[0, 0]], rows[group[1, 0]], rows[group[2, 0]], rows[group[3, 0]]
        a_joins, a_turns, b_joins, b_turns = group[0, 1], group[0, 2], group[1, 1], group[1, 2]
        c_joins, c_turns, d_joins, d_turns = group[2, 1], group[2, 2], group[3, 1], group[3, 2]
        for at in range(len(absent)):
            w, x = _split(a[at], a_joins, a_turns), _split(b[at], b_joins, b_turns)
            y, z = _split(c[at], c_joins, c_turns), _split(d[at], d_joins, d_turns)
            absent[at] += np.int16(w[0] + x[0] + y[0] + z[0])
            signed[at] += np.int16(w[1] + x[1] + y[1] + z[1])


@compiled
def improve(
    by_gene: np.ndarray,
    by_condition: np.ndarray,
    seeds: np.ndarray,
    marks: np.ndarray,
    gene_sums: np.ndarray,
    condition_sums: np.ndarray,
    wanted: np.ndarray,
    moves: np.ndarray,
    weights: np.ndarray,
    fingerprints: np.ndarray,
    gene_signs: np.ndarray,
    condition_signs: np.ndarray,
) -> None:
    """Fill the last four arrays. Signs with one row are scratch, shared by all the seeds."""
    gene_absent, gene_signed = gene_sums[0], gene_sums[1]
    condition_absent, condition_signed = condition_sums[0], condition_sums[1]
    for seed in range(len(seeds)):
        genes = gene_signs[seed % len(gene_signs)]
        conditions = condition_signs[seed % len(condition_signs)]
        for gene in range(len(genes)):
            genes[gene] = gene_absent[gene] = gene_signed[gene] = 0
        for condition in range(len(conditions)):
            conditions[condition] = condition_absent[condition] = condition_signed[condition] = 0
        count = whole(0)
        for code in seeds[seed]:
            if code >= 0:
                conditions[code >> 1] = sign = 1 - 2 * (code & 1)
                count = _note(moves, count, code >> 1, 0, sign)
        # Rows are padded to eight genes, so a word at a time skips the many that do not change.
        now, then = genes.view(np.int64), wanted.view(np.int64)
        while count:
            _apply(by_condition, moves, count, gene_absent, gene_signed)
            for gene in range(len(genes)):
                lean, cost = gene_signed[gene], np.int32(-gene_absent[gene])
                wanted[gene] = np.int8(lean > cost) - np.int8(np.int32(-lean) > cost)
            count = whole(0)
            for word in range(len(now)):
                changed = now[word] ^ then[word]
                while changed:
                    byte = lowest_bit(changed) >> 3
                    changed &= ~(0xFF << 8 * byte)
                    gene = 8 * word + byte
                    count = _note(moves, count, gene, genes[gene], wanted[gene])
                now[word] = then[word]
            _apply(by_gene, moves, count, condition_absent, condition_signed)
            count = whole(0)
            weights[seed] = fingerprints[seed] = 0
            for condition in range(len(conditions)):
                old, lean = whole(conditions[condition]), whole(condition_signed[condition])
                held = abs(old) * condition_absent[condition] + old * lean
                gain = condition_absent[condition] + abs(lean)
                weights[seed] += held
                fingerprints[seed] += old * marks[condition]
                # Only a strict gain moves a condition, so the climb cannot go round in circles.
                if max(gain, 0) > held:
                    conditions[condition] = new = 0 if gain <= 0 else 1 if lean > 0 else -1
                    count = _note(moves, count, condition, old, new)
