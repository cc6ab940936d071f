"""python -m dementia.check"""

from rbafe.core.commands.check import main

if __name__ == "__main__":
    main("dementia")
