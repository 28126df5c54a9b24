"""Writing to the terminal. What users wrote is printed as text, never as markup or control codes."""

from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() or letter == "\n" else repr(letter)[1:-1] for letter in text)


def one_line(text: str) -> str:
    """For an entry of a list or a table, where a line break in someone's text would pass for another entry."""
    return printable(text).replace("\n", "\\n")


def say(text: str = "", style: str | None = None) -> None:
    out.print(printable(text), style=style, soft_wrap=True)


def complain(text: str) -> None:
    err.print(f"berth: {printable(text)}", style="red", soft_wrap=True)
