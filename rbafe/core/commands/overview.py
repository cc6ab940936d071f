import importlib.resources

from rbafe.core.commands.shell import make_parser


def main(package: str) -> None:
    """`python -m PACKAGE`: the version, and the names of the commands."""
    files = (file for file in importlib.resources.files(package).iterdir() if file.name.endswith(".py"))
    names = [file.name.removesuffix(".py") for file in files if 'if __name__ == "__main__"' in file.read_text("utf-8")]
    commands = ", ".join(sorted(set(names) - {"__main__"}))
    parser = make_parser(package, "", f"Run python -m {package}.COMMAND --help, where COMMAND is one of: {commands}.")
    parser.parse_args()
    parser.print_help()
