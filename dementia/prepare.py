"""python -m dementia.prepare"""

from rbafe.core.commands.on_files import prepare

if __name__ == "__main__":
    prepare("dementia")
