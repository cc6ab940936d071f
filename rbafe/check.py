"""python -m rbafe.check"""

from rbafe.core.commands.on_corpus import check

if __name__ == "__main__":
    check("rbafe")
