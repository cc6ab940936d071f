"""Convolutions with "same" padding as a few matrix products.

The transformed ones take a half to a third of the usual multiplications. Their maps
are (time, frequency, batch, channel), so that a transform along either of the first two axes is one product.
The transforms are dense, so they suit short axes only.
"""

import numpy as np
from keras import ops

from rbafe.core.backend.loops import Tensor

TILE = 4  # outputs per tile, along each axis
ROOTS = (0, 1, -1, 2, -0.5)  # and infinity; small ones keep the rounding error small
POINTS = TILE + 2


def winograd(maps: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    """A 3 x 3 convolution by Winograd's F(4 x 4, 3 x 3). Both axes must be multiples of TILE * dilation."""
    frames, bins, _, channels = maps.shape
    filters, taps, outputs = kernel.shape[-1], _powers(3), _powers(TILE).T
    # A dilated convolution is a plain one on each of the interleaved grids, which a reshape sets side by side.
    height, width = frames // dilation, bins // dilation
    down, across = height // TILE, bins // TILE

    tiles = ops.matmul(_into_tiles(width), ops.reshape(maps, (frames, width, -1)))
    tiles = ops.matmul(_into_tiles(height), ops.reshape(tiles, (height, -1)))
    weights = ops.matmul(np.kron(taps, taps), ops.reshape(kernel, (9, -1)))
    tiles = ops.matmul(
        ops.reshape(tiles, (down, POINTS, across, POINTS, -1, channels)),
        ops.reshape(weights, (POINTS, 1, POINTS, channels, filters)),
    )
    tiles = ops.matmul(outputs, ops.reshape(tiles, (down * POINTS * across, POINTS, -1)))
    return ops.reshape(ops.matmul(outputs, ops.reshape(tiles, (down, POINTS, -1))), (frames, bins, -1, filters))


def _into_tiles(length: int) -> np.ndarray:
    """The matrix that pads an axis, cuts it into overlapping tiles, and transforms each."""
    transform = np.linalg.inv(_powers(POINTS)).T
    return np.vstack([transform @ np.eye(POINTS, length, start - 1, "float32") for start in range(0, length, TILE)])


def _powers(count: int) -> np.ndarray:
    """The matrix that evaluates a polynomial of `count` coefficients at every point."""
    return np.vstack([np.vander(ROOTS, count, increasing=True), np.eye(count)[-1]], dtype="float32")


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


def over_time(maps: Tensor, kernel: Tensor, dilation: int) -> Tensor:
    """Three taps along (segment, time, bin, channel), as one product. oneDNN is slow on such thin convolutions."""
    _, frames, bins, channels = maps.shape
    size, shift = frames * bins * channels, dilation * bins * channels
    padded = ops.pad(ops.reshape(maps, (-1, size)), [[0, 0], [shift, shift]])
    taps = padded[:, :size], maps, padded[:, 2 * shift :]
    rows = ops.concatenate([ops.reshape(each, (-1, channels)) for each in taps], axis=1)
    products = ops.matmul(rows, ops.reshape(kernel, (3 * channels, -1)))
    return ops.reshape(products, (-1, frames, bins, kernel.shape[-1]))
