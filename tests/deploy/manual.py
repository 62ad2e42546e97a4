"""Takes commands from docs/operations.md, so that the tests run what the reader will."""

import re
from textwrap import dedent

from tests.integration.stack import ROOT


def command_with(words):
    """Return the first block of shell commands that holds these words."""
    page = (ROOT / "docs/operations.md").read_text()
    blocks = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    return dedent(next(block for block in blocks if words in block))


def in_container(words):
    """Return a command that the page runs in the API's container, without its redirection."""
    return re.search(rf" api ({re.escape(words)}.*?) [<>]", command_with(f"api {words}"))[1].split()
