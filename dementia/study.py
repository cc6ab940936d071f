"""python -m dementia.study"""

from rbafe.core.commands.on_corpus import study

if __name__ == "__main__":
    study("dementia", ("variants", "smoothing", "ablation", "depth", "learning_curve"))
