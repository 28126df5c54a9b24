"""HOST:PORT options."""

import re
from typing import NamedTuple

from extender.model.errors import InputError, quoted


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(option: str, text: str) -> Address:
    match = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):([0-9]{1,5})", text.strip())
    if not match or int(match[3]) > 65535:
        raise InputError(f"{option}: {quoted(text)} is not HOST:PORT; write it like 127.0.0.1:8888")
    return Address(match[1] or match[2], int(match[3]))
