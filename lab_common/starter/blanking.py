"""Taking the answers out of a lab's source file."""

import ast
import textwrap
from collections.abc import Collection, Mapping
from typing import NamedTuple

MARKER = "YOUR CODE HERE"
INDENT = " " * 4
WIDTH = 100


class Blank(NamedTuple):
    task: str  # replaces the docstring, which may give the answer away
    message: str  # with which it stops the lab


def without_answers(source: str, blanks: Mapping[str, Blank], given: Collection[str]) -> str:
    """Empty the functions in `blanks`, keep those that are `given`, and delete all others.

    So a helper that is added to a solution later stays out of the starter by default.
    """
    lines = source.splitlines()
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    for function in reversed(functions):  # From the end, so that the line numbers stay true.
        start, end = function.lineno - 1, function.end_lineno or len(lines)
        if function.name in blanks:
            body = function.body[0].lineno - 1
            while lines[body - 1].lstrip().startswith("#"):
                body -= 1
            lines[body:end] = _body(blanks[function.name])
        elif function.name not in given:
            start = min([start, *(decorator.lineno - 1 for decorator in function.decorator_list)])
            while start and not lines[start - 1].strip():
                start -= 1
            del lines[start:end]
    return "\n".join(lines) + "\n"


def _body(blank: Blank) -> list[str]:
    task = textwrap.wrap(f'"""{blank.task}"""', WIDTH - len(INDENT))
    pieces = textwrap.wrap(blank.message, WIDTH - 2 * len(INDENT) - 2, drop_whitespace=False)
    stop = ["raise SystemExit(", *(f'{INDENT}"{piece}"' for piece in pieces), ")"]
    return [INDENT + line for line in (*task, f"# {MARKER}, in place of these lines:", *stop)]
