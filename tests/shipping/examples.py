"""The commands and Python examples on a page of the manual."""

import ast
import itertools
import re
import shlex
import textwrap
from dataclasses import dataclass

FENCE = re.compile(r"^(<!-- not run: [^\n]+ -->\n+)?( *)```(\w*)\n(.*?)^\2```$", re.MULTILINE | re.DOTALL)
OUR_MODULE = re.compile(r"(rbafe|dementia)(\.\w+)?")
WRITERS = ("export", "save", "savefig", "to_csv")


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    code: str
    runs: bool


def blocks(page):
    return [
        Block(page.count("\n", 0, found.start(4)) + 1, found[3], textwrap.dedent(found[4]), not found[1])
        for found in FENCE.finditer(page)
    ]


def commands(script):
    """Each `python -m rbafe...` or `python -m dementia...` in a shell script, as its module and arguments."""
    for line in script.replace("\\\n", " ").splitlines():
        if not re.search(r"-m\s+(rbafe|dementia)", line):
            continue
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
        for at, (flag, module) in enumerate(itertools.pairwise(words)):
            if flag == "-m" and OUR_MODULE.fullmatch(module):
                yield module, list(itertools.takewhile(lambda word: word.strip("&|;<>()"), words[at + 2 :]))


def inline_commands(page):
    for span in re.findall(r"`([^`\n]+)`", page):
        yield from commands(span)


def read_by_command(module, arguments):
    """The arguments that may name a file to be read."""
    written = {after for option, after in itertools.pairwise(arguments) if option in ("--out", "--manifest")}
    written |= set(arguments[1:2]) if module.endswith(".export") else set()
    return [argument.split("=")[-1] for argument in arguments if argument not in written]


def read_by_python(statement):
    """The strings in a statement that may name a file to be read."""
    nodes = list(ast.walk(statement))
    written = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "out"]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    written += [call.args[0] for call in calls if getattr(call.func, "attr", "") in WRITERS and call.args]
    texts = [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    names = [node.value for node in texts if node not in written]
    return names + [f"runs/{name}" for name in names if "runs" in names and name != "runs"]  # as in Path("runs", name)
