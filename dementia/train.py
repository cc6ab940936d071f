"""python -m dementia.train"""

from rbafe.core.commands.on_corpus import train

if __name__ == "__main__":
    train("dementia")
