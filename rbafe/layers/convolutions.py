"""Convolutions with "same" padding as a few matrix products, in a half to a third of the usual multiplications.

Maps are (time, frequency, batch, channel), so that a transform along either of the first two axes is one product.
The transforms are dense, so they suit short axes only.
"""

import numpy as np
from keras import ops

from rbafe.core.loops import Tensor

TILE = 4  # outputs per tile, along each axis
ROOTS = (0, 1, -1, 2, -0.5)  # and infinity; small ones keep the rounding error small
POINTS = TILE + 2


def winograd(maps: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    """A 3 x 3 convolution by Winograd's F(4 x 4, 3 x 3). Both axes must be multiples of TILE * dilation."""
    frames, bins, _, channels = maps.shape
    filters, rows = kernel.shape[-1], frames // TILE * POINTS
    # A dilated convolution is a plain one on each of the interleaved grids, which a reshape sets side by side.
    (into_time, from_time), (into_bins, from_bins) = _tiling(frames // dilation), _tiling(bins // dilation)
    taps = _powers(3).astype("float32")

    tiles = ops.matmul(into_time, ops.reshape(maps, (frames // dilation, -1)))
    tiles = ops.matmul(into_bins, ops.reshape(tiles, (rows, bins // dilation, -1)))
    weights = ops.matmul(np.kron(taps, taps), ops.reshape(kernel, (9, -1)))
    tiles = ops.matmul(
        ops.reshape(tiles, (POINTS, frames // TILE, POINTS, -1, channels)),
        ops.reshape(weights, (POINTS, 1, POINTS, channels, filters)),
    )
    tiles = ops.matmul(from_bins, ops.reshape(tiles, (rows, len(into_bins), -1)))
    return ops.reshape(ops.matmul(from_time, ops.reshape(tiles, (len(into_time), -1))), (frames, bins, -1, filters))


def _tiling(length: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrices that take an axis to its (point, tile) pairs, padding included, and that take the products back."""
    starts = range(0, length, TILE)
    inputs = np.stack([np.eye(POINTS, length, start - 1) for start in starts], axis=1)
    outputs = np.stack([np.eye(TILE, length, start) for start in starts], axis=1)
    into, back = np.tensordot(np.linalg.inv(_powers(POINTS)).T, inputs, 1), np.tensordot(_powers(TILE), outputs, 1)
    return into.reshape(-1, length).astype("float32"), back.reshape(-1, length).T.astype("float32")


def _powers(count: int) -> np.ndarray:
    """The matrix that evaluates a polynomial of `count` coefficients at every point."""
    return np.vstack([np.vander(ROOTS, count, increasing=True), np.eye(count)[-1]])


def fourier(maps: Tensor, kernel: Tensor) -> Tensor:
    """A convolution with an odd, square kernel, by Fourier's transform along time. It suits few input channels."""
    frames, bins, _, channels = maps.shape
    size, filters = kernel.shape[0], kernel.shape[-1]
    reach = size // 2
    period = (frames + reach) | 1  # The ends must not meet, and an odd period has no Nyquist term.
    angles = 2 * np.pi / period * np.arange(period // 2 + 1)[:, None]
    phases, delays = angles * np.arange(frames), angles * np.arange(-reach, reach + 1)
    waves = np.stack([np.cos(phases), -np.sin(phases)], axis=1).reshape(-1, frames).astype("float32")
    shares = np.repeat(np.where(angles, 2, 1) / period, 2).astype("float32")
    # A complex product as a real one: (part of the result, part of the input, harmonic, tap).
    turns = np.array([[np.cos(delays), -np.sin(delays)], [np.sin(delays), np.cos(delays)]], "float32")

    padded = ops.pad(ops.transpose(maps, (0, 3, 1, 2)), [(0, 0), (0, 0), (reach, reach), (0, 0)])
    spectra = ops.matmul(waves, ops.reshape(padded, (frames, -1)))
    spectra = ops.reshape(spectra, (len(angles), 2 * channels, bins + 2 * reach, -1))
    patches = ops.concatenate([spectra[:, :, shift : shift + bins] for shift in range(size)], axis=1)
    patches = ops.swapaxes(ops.reshape(patches, (len(angles), 1, size * 2 * channels, -1)), 2, 3)
    weights = ops.reshape(ops.einsum("pqht,tscf->hpsqcf", turns, kernel), (len(angles), 2, -1, filters))
    products = ops.reshape(ops.matmul(patches, weights), (len(waves), -1))
    return ops.reshape(ops.matmul(waves.T * shares, products), (frames, bins, -1, filters))
