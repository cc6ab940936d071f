"""python -m dementia.study"""

from rbafe.core.commands.study import main

if __name__ == "__main__":
    main("dementia", ("variants", "smoothing", "ablation", "depth"), catalogue="dementia.studies", folders={})
