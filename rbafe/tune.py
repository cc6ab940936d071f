"""python -m rbafe.tune"""

from rbafe.core.commands.tune import main

if __name__ == "__main__":
    main("rbafe")
