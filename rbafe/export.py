"""python -m rbafe.export"""

from rbafe.core.commands.export import main

if __name__ == "__main__":
    main("rbafe")
