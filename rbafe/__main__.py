"""python -m rbafe"""

from rbafe.core.commands.overview import main

if __name__ == "__main__":
    main("rbafe")
