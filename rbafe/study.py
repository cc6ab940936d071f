"""python -m rbafe.study"""

from rbafe.core.commands.on_corpus import study

if __name__ == "__main__":
    names = "gates", "noise", "ablation", "thresholds", "learning_curve"
    study("rbafe", names, noise="recordings of noise, for the noise study", rooms="impulse responses, for the same")
