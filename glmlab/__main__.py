"""The `glmlab` command."""

import argparse
import sys
from collections.abc import Sequence

from glmlab.course import copy_to
from glmlab.errors import GlmlabError


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="glmlab", description="Teach with glmlab.")
    commands = parser.add_subparsers(dest="command", required=True)
    purpose = "Copy the lecture notebooks and the homework to a folder, never overwriting a file."
    course = commands.add_parser("course", help=purpose, description=purpose)
    course.add_argument("folder", metavar="FOLDER", help="It is made if it does not exist.")
    try:
        copies = copy_to(parser.parse_args(arguments).folder)
    except GlmlabError as error:
        sys.exit(f"glmlab: {error}")
    for file in copies.written:
        print(f"Copied {file}")
    for file in copies.kept:
        print(f"Kept   {file}, which exists already")


if __name__ == "__main__":
    main()
