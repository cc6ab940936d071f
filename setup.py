"""The one thing that setup.cfg cannot say: find every package, and install `configs` inside `rbafe`."""

from setuptools import find_packages, setup

setup(
    packages=[*find_packages(include=["rbafe", "rbafe.*", "dementia", "dementia.*"]), "rbafe.configs"],
    package_dir={"rbafe.configs": "configs"},
)
