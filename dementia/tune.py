"""python -m dementia.tune"""

from rbafe.core.commands.tune import main

if __name__ == "__main__":
    main("dementia")
