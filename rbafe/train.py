"""python -m rbafe.train"""

from rbafe.core.commands.train import main

if __name__ == "__main__":
    main("rbafe")
