"""A coverage-guided run over every parser, and over every field of the documents. `make fuzz` starts it."""

import sys

import atheris

with atheris.instrument_imports(include=["extender"]):
    from tests.documents import DOCUMENTS, ODD_VALUES, places, try_changed
    from tests.parsers import PARSERS, WORDS, try_text

NAMES = list(PARSERS)
FIELDS = [(name, path) for name, (_, document) in DOCUMENTS.items() for path in places(document)]


def one(data):
    """The first three bytes choose where the rest goes. Half of all bytes stand for whole words of the grammars."""
    target, field = data[0] if data else 0, int.from_bytes(data[1:3])
    text = "".join(chr(byte) if byte < 128 else WORDS[byte % len(WORDS)] for byte in data[3:])
    if target < 224:
        try_text(NAMES[target % len(NAMES)], text)
    else:
        values = [text, int.from_bytes(data[3:11], signed=True), ODD_VALUES[len(text) % len(ODD_VALUES)]]
        try_changed(*FIELDS[field % len(FIELDS)], values[target % len(values)])


if __name__ == "__main__":
    atheris.Setup(sys.argv, one)
    atheris.Fuzz()
