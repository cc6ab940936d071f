"""python -m dementia.evaluate"""

from rbafe.core.commands.evaluate import main

if __name__ == "__main__":
    main("dementia")
