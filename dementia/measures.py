"""python -m dementia.measures"""

from rbafe.core.commands.on_files import measures

if __name__ == "__main__":
    measures("dementia")
