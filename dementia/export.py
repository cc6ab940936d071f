"""python -m dementia.export"""

from rbafe.core.commands.on_run import export

if __name__ == "__main__":
    export("dementia")
