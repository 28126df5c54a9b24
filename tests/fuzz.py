"""A coverage-guided run over every parser. `make fuzz` starts it."""

import sys

import atheris

with atheris.instrument_imports(include=["extender"]):
    from tests.parsers import WORDS, try_all


def one(data):
    """Half of all bytes stand for whole words of the grammars."""
    try_all("".join(chr(byte) if byte < 128 else WORDS[byte % len(WORDS)] for byte in data))


if __name__ == "__main__":
    atheris.Setup(sys.argv, one)
    atheris.Fuzz()
