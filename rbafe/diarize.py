"""python -m rbafe.diarize"""

from rbafe.core.commands.on_files import diarize

if __name__ == "__main__":
    diarize("rbafe")
