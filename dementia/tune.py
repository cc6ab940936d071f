"""python -m dementia.tune"""

from rbafe.core.commands.on_corpus import tune

if __name__ == "__main__":
    tune("dementia")
