"""A plain Parselmouth script of the voice measures, and openSMILE's. Its arguments: praat|opensmile FILE..."""

import sys

import numpy as np
import parselmouth
import soundfile
from parselmouth.praat import call


def voice_of(sound):
    pitch = sound.to_pitch(pitch_floor=75, pitch_ceiling=600)
    voiced = pitch.selected_array["frequency"] > 0
    hertz, pulses = pitch.selected_array["frequency"][voiced], call([sound, pitch], "To PointProcess (cc)")
    cepstrogram = call(sound, "To PowerCepstrogram", 60, 0.002, 5000, 50)
    trend = 0.001, 0, "Straight", "Robust"
    formants = sound.to_formant_burg(time_step=0.01, maximum_formant=5500 if np.median(hertz) > 165 else 5000)
    return {
        "f0_mean_hz": call(pitch, "Get mean", 0, 0, "Hertz"),
        "f0_sd_semitones": call(pitch, "Get standard deviation", 0, 0, "semitones"),
        "jitter_local": call(pulses, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3),
        "shimmer_local": call([sound, pulses], "Get shimmer (local)", 0, 0, 0.0001, 0.02, 1.3, 1.6),
        "hnr_db": call(sound.to_harmonicity_cc(), "Get mean", 0, 0),
        "cpps_db": call(cepstrogram, "Get CPPS", False, 0.01, 0.001, 60, 330, 0.05, "Parabolic", *trend),
        **{
            f"f{number}_hz": np.nanmedian([formants.get_value_at_time(number, time) for time in pitch.xs()[voiced]])
            for number in (1, 2, 3)
        },
    }


def pauses_of(sound):
    """Praat's own silences, as scripts for speech rate find them."""
    grid = call(sound, "To TextGrid (silences)", 100, 0, -25, 0.25, 0.1, "silent", "sounding")
    return call(grid, "Count intervals where", 1, "is equal to", "silent")


if __name__ == "__main__":
    tool, *paths = sys.argv[1:]
    if tool == "opensmile":
        import opensmile

        smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    for path in paths:
        signal, rate = soundfile.read(path)
        if tool == "opensmile":
            print(path, smile.process_signal(signal, rate).to_numpy())
        else:
            sound = parselmouth.Sound(signal, rate)
            print(path, voice_of(sound), pauses_of(sound))
