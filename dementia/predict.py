"""python -m dementia.predict"""

from rbafe.core.commands.predict import main

if __name__ == "__main__":
    main("dementia")
