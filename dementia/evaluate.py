"""python -m dementia.evaluate"""

from rbafe.core.commands.on_corpus import evaluate

if __name__ == "__main__":
    evaluate("dementia")
