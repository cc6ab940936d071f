"""python -m dementia.compare"""

from rbafe.core.commands.on_run import compare

if __name__ == "__main__":
    compare("dementia")
