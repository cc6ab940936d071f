"""python -m rbafe.selftest"""

from rbafe.core.commands.selftest import main

if __name__ == "__main__":
    main("rbafe", refit_epochs=0)
