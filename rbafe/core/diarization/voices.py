"""Grouping a recording's pieces into voices."""

import numpy as np
from sklearn.cluster import KMeans

from rbafe.core.diarization.pieces import Pieces

# Similarities between voices. Two adults have 0.5 to 0.8, two young children up to 0.93, and one voice's halves more.
DISTINCT, PLAINLY_DISTINCT = 0.87, 0.76
USUAL_COHERENCE = 0.75  # the cosine between two pieces of one voice
TELLING_SECONDS = 0.7  # Shorter pieces join a voice, and never found one.
SECOND_VOICE_SECONDS, FURTHER_VOICE_SECONDS = 1.0, 3.0
MOST_VOICES = 4
KNOWN_SECONDS = 30.0  # how much speech a voice that is known from elsewhere counts for
ROUNDS = 10


def voiceprint(pieces: Pieces, chosen: np.ndarray) -> np.ndarray:
    """The mean embedding, scaled so that the product of two is about 1 for one person, however few their pieces."""
    weights = pieces.seconds[chosen] ** 2
    total, squares = weights @ pieces.embeddings[chosen], weights @ weights
    coherence = (total @ total - squares + USUAL_COHERENCE) / (weights.sum() ** 2 - squares + 1)
    return total / weights.sum() / np.sqrt(max(coherence, 0.1))


def voiceprints(pieces: Pieces, labels: np.ndarray) -> np.ndarray:
    return np.array([voiceprint(pieces, labels == label) for label in np.unique(labels)])


def find_voices(pieces: Pieces, known: np.ndarray | None = None, *, distinct: float = DISTINCT) -> np.ndarray:
    """Each piece's voice, counted from 0. The first is the nearest to any `known` voiceprint, alike or not."""
    labels = np.zeros(len(pieces.spans), int)
    if known is not None:
        likeness = pieces.embeddings @ known
        cuts = (likeness.min() + likeness.max()) / 2, np.quantile(likeness, 0.75)
        tries = [_settled(pieces, (likeness < cut).astype(int), known) for cut in cuts]
        labels = max(tries, key=lambda tried: voiceprint(pieces, tried == 0) @ known)
    label = 0
    while label <= labels.max(initial=-1) < MOST_VOICES - 1:
        limits = (PLAINLY_DISTINCT, FURTHER_VOICE_SECONDS) if labels.any() else (distinct, SECOND_VOICE_SECONDS)
        if (part := _split_off(pieces, labels == label, *limits)).any():
            if (
                known is not None
                and voiceprint(pieces, part) @ known > voiceprint(pieces, (labels == label) & ~part) @ known
            ):
                part = (labels == label) & ~part
            labels[part] = labels.max() + 1
        else:
            label += 1
    return _settled(pieces, labels, known) if labels.any() else labels


def _split_off(pieces: Pieces, members: np.ndarray, distinct: float, least_seconds: float) -> np.ndarray:
    """The members that belong to another voice than the rest, if any do."""
    telling, part = np.flatnonzero(members & (pieces.seconds >= TELLING_SECONDS)), np.zeros_like(members)
    if len(telling) < 2:
        return part
    rows, seconds = pieces.embeddings[telling], pieces.seconds[telling]
    sides = KMeans(2, n_init=3, random_state=0).fit(rows, sample_weight=seconds).labels_
    shorter = np.bincount(sides, seconds, 2).min()
    if shorter < max(least_seconds, seconds.sum() / 200):
        return part
    first, second = (voiceprint(pieces, telling[sides == side]) for side in range(2))
    # A piece or two can stray far from their own voice.
    if first @ second < (distinct if shorter >= FURTHER_VOICE_SECONDS else min(distinct, PLAINLY_DISTINCT)):
        part = members & (pieces.embeddings @ (_unit(second) - _unit(first)) > 0)
    return part


def _settled(pieces: Pieces, labels: np.ndarray, known: np.ndarray | None) -> np.ndarray:
    """Rounds of k-means."""
    for _ in range(ROUNDS):
        centres = (np.eye(labels.max() + 1)[labels] * pieces.seconds[:, None]).T @ pieces.embeddings
        centres[0] += 0 if known is None else KNOWN_SECONDS * known
        labels = (pieces.embeddings @ _unit(centres).T).argmax(axis=1)
    return np.unique(labels, return_inverse=True)[1]


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-9)
