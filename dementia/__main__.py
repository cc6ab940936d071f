"""python -m dementia"""

from rbafe.core.commands.overview import main

if __name__ == "__main__":
    main("dementia")
