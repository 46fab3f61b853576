"""What the engine's process hands back."""

from msgspec import Struct


class Outcome(Struct, frozen=True):
    text: str = ""
    summary: str = ""
    needs: str = ""  # a file, or a pattern for files, that the query may not open yet
