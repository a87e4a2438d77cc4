"""De novo motifs: grown from enriched words in some of the peaks, and tested on the others."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import scipy.sparse as sp

from peakscope.analysis.enrichment import enrichment
from peakscope.errors import InputError
from peakscope.io.motifs import Motifs, frequencies, information
from peakscope.io.twobit import N
from peakscope.progress import SILENT, Progress

MOST_PEAKS, LEAST_PEAKS = 1_500, 30
_MOTIFS, _ROUNDS = 5, 4
_WORD, _FLANK = 8, 5
_BACKGROUND = 3  # peaks for each of the set's
_INFORMATIVE = 0.3  # bits, under which a motif's ends are cut off


def discover(
    read: Callable[[np.ndarray], np.ndarray],
    members: np.ndarray,
    codes: np.ndarray,
    progress: Progress = SILENT,
) -> tuple[Motifs, pd.DataFrame]:
    """The motifs by their consensus, and their enrichment in the third that was held out.

    `read` gives the bases of some rows, `members` are the set's rows, and `codes` the strata.
    """
    if len(members) < LEAST_PEAKS:
        raise InputError(f"Finding motifs takes at least {LEAST_PEAKS} peaks with sequence.")
    rng = np.random.default_rng(0)
    chosen = members[:MOST_PEAKS]
    rows = np.r_[chosen, _background(chosen, members, codes, rng)]
    is_in, is_held = np.arange(len(rows)) < len(chosen), rng.permutation(len(rows)) % 3 == 0
    dna, codes = read(rows), codes[rows]
    training, held = dna[~is_held], dna[is_held]
    weights = _weights(is_in[~is_held], codes[~is_held])
    motifs, hits = {}, {}
    for number in range(_MOTIFS):
        counts, least = _grown(_seed(training, weights), training, weights)
        bits = information(matrix := frequencies(counts))
        kept = np.flatnonzero(bits >= min(_INFORMATIVE, bits.max()))
        matrix = matrix[:, kept[0] : kept[-1] + 1]
        name = "".join("ACGT"[base] for base in matrix.argmax(axis=0))
        motifs[name], hits[name] = matrix, _scores(held, counts).max(axis=(0, 2)) >= least
        for part in (training, held):  # so that the next motif owes nothing to this one
            _, row, start = np.nonzero(_scores(part, counts) >= least)
            part[row[:, None], start[:, None] + np.arange(_FLANK, _FLANK + _WORD)] = N
        progress.advance((number + 1) / _MOTIFS)
    found = sp.csr_matrix(np.column_stack(list(hits.values())))
    sets, strata = {"held out": np.flatnonzero(is_in[is_held])}, pd.factorize(codes[is_held])[0]
    table = enrichment(sets, found, pd.Index(list(motifs)), strata)
    # The set is a large part of this sample, so what is expected comes from the background alone.
    outside = -_weights(is_in[is_held], codes[is_held]).clip(max=0)
    expected = pd.Series(found.T @ outside, list(motifs))[table["name"]].to_numpy()
    fold = table["found"] / np.where(expected > 0, expected, np.nan)
    return motifs, table.assign(expected=expected, fold=fold)


def _background(
    chosen: np.ndarray, members: np.ndarray, codes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    others = rng.permutation(np.setdiff1d(np.arange(len(codes)), members))
    wanted = _BACKGROUND * np.bincount(codes[chosen], minlength=codes.max() + 1)
    place = pd.Series(others).groupby(codes[others]).cumcount().to_numpy()
    return others[place < wanted[codes[others]]]


def _weights(is_in: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """1 in the set; outside it, negative, and in each stratum as much in all as the set has."""
    inside, outside = (np.bincount(codes, side)[codes] for side in (is_in, ~is_in))
    return np.where(is_in, 1, -inside / np.maximum(outside, 1))


def _surprise(found: np.ndarray, expected: np.ndarray, total: float) -> np.ndarray:
    """The signed log-likelihood ratio of a binomial count."""
    share, usual = ((n + 1) / (max(total, n.max()) + 2) for n in (found, expected))
    ratio = share * np.log(share / usual) + (1 - share) * np.log((1 - share) / (1 - usual))
    return ratio * np.sign(share - usual)


def _seed(dna: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Counts for the most enriched word, on either strand, between flat flanks."""
    length, none = dna.shape[1] - _WORD + 1, N**_WORD
    forward, reverse = np.zeros((2, len(dna), length), dtype=np.int32)
    is_broken = np.zeros(forward.shape, dtype=bool)
    for place in range(_WORD):
        here = dna[:, place : place + length].astype(np.int32)
        forward, reverse = forward * N + here, reverse + (3 - here) * N**place
        is_broken |= here == N
    words = np.sort(np.where(is_broken, none, np.minimum(forward, reverse)), axis=1)
    words[:, 1:][words[:, 1:] == words[:, :-1]] = none  # once for each peak
    found, expected = (
        np.bincount(words.ravel(), np.repeat(side.clip(min=0), length), none + 1)[:none]
        for side in (weights, -weights)
    )
    best = _surprise(found, expected, (weights > 0).sum()).argmax()
    counts = np.ones((N, _WORD + 2 * _FLANK))
    counts[best // N ** np.arange(_WORD)[::-1] % N, _FLANK + np.arange(_WORD)] = 8
    return counts


def _grown(counts: np.ndarray, dna: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """By turns: the score that best tells the set from its background, and the sites above it."""
    for turn in range(_ROUNDS + 1):
        scores = _scores(dna, counts)
        best = scores.max(axis=(0, 2))
        order = np.argsort(-best, kind="stable")
        found, expected = (side[order].clip(min=0).cumsum() for side in (weights, -weights))
        cuts = np.flatnonzero(np.diff(best[order], append=-np.inf))
        least = best[order[cuts[_surprise(found, expected, found[-1])[cuts].argmax()]]]
        if turn == _ROUNDS:
            break
        rows = np.flatnonzero((best >= least) & (weights > 0))
        flat = scores[:, rows].transpose(1, 0, 2).reshape(len(rows), 2 * scores.shape[2])
        strand, start = np.divmod(flat.argmax(axis=1), scores.shape[2])
        sites = dna[rows[:, None], start[:, None] + np.arange(counts.shape[1])]
        sites = np.where(strand[:, None], np.array([3, 2, 1, 0, N])[sites[:, ::-1]], sites)
        counts = 0.5 + np.stack([(sites == base).sum(axis=0) for base in range(N)])
    return counts, float(least)


def _scores(dna: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(strands, peaks, starts): log odds, summed two bases at a time. An N is the worst base."""
    odds = np.log2(N * frequencies(counts))
    length, pairs = dna.shape[1] - odds.shape[1] + 1, dna[:, :-1] * (N + 1) + dna[:, 1:]
    scores = np.zeros((2, len(dna), length), dtype=np.float32)
    for total, strand in zip(scores, (odds, odds[::-1, ::-1]), strict=True):
        table = np.vstack([strand, strand.min(axis=0)]).astype(np.float32)
        for at in range(0, odds.shape[1], 2):
            total += np.add.outer(table[:, at], table[:, at + 1]).take(pairs[:, at : at + length])
    return scores
