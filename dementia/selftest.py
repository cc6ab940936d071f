"""python -m dementia.selftest"""

from rbafe.core.commands.on_package import selftest

if __name__ == "__main__":
    selftest("dementia", fine_tune=True)
