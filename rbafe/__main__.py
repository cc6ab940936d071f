"""python -m rbafe"""

from rbafe.core.commands.on_package import overview

if __name__ == "__main__":
    overview("rbafe")
