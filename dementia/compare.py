"""python -m dementia.compare"""

from rbafe.core.commands.compare import main

if __name__ == "__main__":
    main("dementia")
