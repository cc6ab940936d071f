"""python -m rbafe.compare"""

from rbafe.core.commands.on_run import compare

if __name__ == "__main__":
    compare("rbafe")
