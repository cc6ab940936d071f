"""python -m dementia.selftest"""

from rbafe.core.commands.selftest import main

if __name__ == "__main__":
    main("dementia", fine_tune=True)
