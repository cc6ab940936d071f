"""python -m rbafe.selftest"""

from rbafe.core.commands.on_package import selftest

if __name__ == "__main__":
    selftest("rbafe", refit_epochs=0)
