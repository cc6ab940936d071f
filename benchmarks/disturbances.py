"""Changes to a recording that leave its speech as it was, and so should leave the answer."""

import numpy as np

from rbafe.core.signal.noise import active_rms, noise_for, seeded_generator


def disturbed(signal, rate, sneezes=()):
    """Each version of the signal, by name. `sneezes` are recordings, of which one is drawn."""
    level, random = active_rms(signal), seeded_generator(signal, "disturbances")

    def times(seconds):
        return np.arange(int(seconds * rate)) / rate

    def gap():
        return np.zeros(int(random.uniform(0.1, 0.6) * rate))

    def quiet(sound, decibels):
        return sound / sound.std() * level * 10 ** (decibels / 20)

    click = np.full(rate // 1000, max(0.9, np.abs(signal).max()))
    beep = 3 * level * np.sin(2 * np.pi * random.choice([440, 1000, 2000]) * times(0.4))
    thud = random.normal(size=len(times(0.4))) + 2 * np.sin(2 * np.pi * 70 * times(0.4))
    slam = 8 * level * thud * np.exp(-times(0.4) / 0.06)
    room = np.resize(noise_for(signal, rate, "pink"), 4 * rate) * 10 ** (-25 / 20)
    hum = sum(np.sin(2 * np.pi * 50 * n * np.arange(len(signal)) / rate + n) / n for n in range(1, 8))
    versions = {
        "click before": [click, gap(), signal],
        "beep before": [beep, gap(), signal],
        "slam after": [signal, gap(), slam],
        "room noise at the ends": [room[: 2 * rate + 77], signal, room[2 * rate :]],
        "hiss 30 dB down": [signal + quiet(random.normal(size=len(signal)), -30)],
        "hum 30 dB down": [signal + quiet(hum, -30)],
        "the same speech twice": [signal, signal],
    }
    if len(sneezes):
        sneeze = sneezes[random.integers(len(sneezes))]
        versions["sneeze after"] = [signal, sneeze * 2 * level / active_rms(sneeze)]
    return {name: np.concatenate(parts).astype("float32") for name, parts in versions.items()}
