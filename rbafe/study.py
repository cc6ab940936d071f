"""python -m rbafe.study"""

from rbafe.core.commands.study import main

if __name__ == "__main__":
    main(
        "rbafe",
        ("gates", "noise", "ablation", "thresholds"),
        catalogue="rbafe.studies.catalogue",
        folders={"noise": "recordings of noise, for the noise study", "rooms": "impulse responses, for the same"},
    )
