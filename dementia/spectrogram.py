"""A recording as an image: its log-Mel spectrogram and both deltas, at 224 x 224."""

from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.framing import Speech
from rbafe.core.signal.spectrum import DELTA_REACH, LogMel, SignalLayer, with_deltas

SIZE = 224  # Mel bands, and columns after resizing
WINDOW, HOP = 2048, 1024
FLOOR_DB = -35.0  # with active speech at an RMS of 1
CHUNK_FRAMES = 256
SUMMARY_BANDS = 32
SUMMARY_SIZE = 4 * SUMMARY_BANDS  # the spectrogram's mean, and each channel's deviation


class SpectrogramImage(SignalLayer):
    def __init__(self, *, sample_rate: int) -> None:
        super().__init__()
        self.log_mel = LogMel(sample_rate=sample_rate, window=WINDOW, bands=SIZE, floor_db=FLOOR_DB)

    def analyse(self, speech: Speech) -> tuple[Tensor, Tensor]:
        """The image, (band, time, 3) with each channel standardised, and a vector of statistics over its frames.

        Resizing is bilinear with antialiasing. It is linear, so it is summed chunk by chunk in bounded memory.
        """
        total = speech.frame_count(HOP)
        frames_per_column = ops.cast(total, "float32") / SIZE
        centres = (ops.arange(SIZE, dtype="float32")[:, None] + 0.5) * frames_per_column - 0.5

        def add_chunk(number: Tensor, sums: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            first = number * CHUNK_FRAMES
            count = ops.minimum(total - first, CHUNK_FRAMES)
            chunk = speech.chunk(first, count, hop=HOP, margin=2 * DELTA_REACH * HOP + WINDOW // 2)
            frames = ops.concatenate(with_deltas(self.log_mel.analyse(chunk.widened(2 * DELTA_REACH)), first, total), 1)
            distance = ops.abs(ops.cast(first + ops.arange(count, dtype="int32"), "float32") - centres)
            weights = ops.relu(1 - distance / ops.maximum(frames_per_column, 1.0))
            parts = ops.matmul(weights, frames), ops.sum(weights, 1, True), ops.sum(frames, 0), ops.sum(frames**2, 0)
            return tuple(so_far + part for so_far, part in zip(sums, parts, strict=True))

        start = ops.zeros((SIZE, 3 * SIZE)), ops.zeros((SIZE, 1)), ops.zeros((3 * SIZE,)), ops.zeros((3 * SIZE,))
        columns, weights, *powers = ops.fori_loop(0, (total + CHUNK_FRAMES - 1) // CHUNK_FRAMES, add_chunk, start)
        image = ops.transpose(ops.reshape(columns / weights, (SIZE, 3, SIZE)), (2, 0, 1))
        image = (image - ops.mean(image, (0, 1))) / (ops.std(image, (0, 1)) + 1e-3)

        mean, square = (power / ops.cast(total, "float32") for power in powers)
        statistics = ops.concatenate([mean[:SIZE], ops.sqrt(ops.relu(square - mean**2))])
        return image, ops.mean(ops.reshape(statistics, (-1, SIZE // SUMMARY_BANDS)), axis=1)
