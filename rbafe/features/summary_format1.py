"""The statistics that models of format 1 were trained on. They follow loudness and length, so no new model has them."""

from keras import ops

from rbafe.core.backend.loops import Tensor
from rbafe.core.signal.flags import flag
from rbafe.features import six
from rbafe.features.statistics import columns, joined, loudness, rhythm, timbre_and_voice
from rbafe.features.summary import concatenate_statistics, layout_of
from rbafe.features.timing import PAUSE_SECONDS, count_syllables, find_pauses

LAYOUT = layout_of(
    mfcc=40, delta=20, shape=16, pitch=5, jitter=2, periodicity=3, harmonics=8, loudness=8, rhythm=7, timing=12
)
SIZE = LAYOUT["timing"].stop


def summarise(rows: Tensor, sample_rate: int) -> Tensor:
    envelope = joined(columns(rows, six.ENVELOPE.start, six.ENVELOPE_STEPS))
    sounding = flag(envelope > ops.clip(ops.quantile(envelope, 0.05) + 6, -25.0, -12.0))
    spoken = ops.mean(ops.reshape(sounding, (-1, six.ENVELOPE_STEPS)), axis=1, keepdims=True)
    steps_per_second = sample_rate * six.ENVELOPE_STEPS / six.FRAME
    statistics = {
        **timbre_and_voice(rows, spoken, columns(rows, six.PITCH)),
        "loudness": loudness(envelope, sounding),
        "rhythm": rhythm(envelope, steps_per_second),
        "timing": _timing(envelope, sounding, steps_per_second),
    }
    return concatenate_statistics(statistics, LAYOUT)


def _timing(envelope: Tensor, sounding: Tensor, steps_per_second: float) -> Tensor:
    seconds = ops.cast(ops.size(envelope), "float32") / steps_per_second
    speaking = (ops.sum(sounding) + 1) / steps_per_second
    syllables = count_syllables(envelope, sounding, steps_per_second) + 1
    statistics = [ops.log(seconds), ops.log(speaking), syllables / seconds, syllables / speaking]
    for shortest in PAUSE_SECONDS:
        count, share = find_pauses(sounding, shortest * steps_per_second)
        mean_length = ops.log1p(ops.divide_no_nan(share * seconds, count))
        statistics += [share, count / seconds, mean_length, ops.log(syllables / (count + 1))]
    return joined(*statistics)
