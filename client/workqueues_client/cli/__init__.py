"""The `wq` command."""

import sys

from .arguments import parse


def main() -> int:
    arguments = parse(sys.argv[1:])
    from .dispatch import dispatch  # After parsing, so that help and usage errors come at once.

    return dispatch(arguments)
