"""Finding sessions by what was said in them.

The index is brought up to date when a session closes and before a search, never during a step.
"""

import re

from msgspec import Struct

from agentcli.errors import UsageError
from agentcli.store.database import SessionRow, Step, Store

MAX_TERMS = 32
MAX_QUERY = 2_000  # characters
AROUND = 40  # characters of an excerpt before the match

_NEW = "SELECT id, text FROM said WHERE id > (SELECT up_to FROM indexed)"
CATCH_UP: tuple[Step, ...] = (
    (f"INSERT INTO search (rowid, text) {_NEW}", ()),
    ("UPDATE indexed SET up_to = (SELECT coalesce(max(id), 0) FROM messages)", ()),
)

_TERM = re.compile(r'["“”]([^"“”]+)["“”]|([^\s"“”]+)')
_WORD = re.compile(r"[^\W_]+")
# Thai, Japanese and Chinese put no space between words, so the index has whole clauses for words.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")


class Hit(Struct, frozen=True):
    session: SessionRow
    run: str
    excerpt: str


async def search(store: Store, query: str, among: list[SessionRow], limit: int) -> list[Hit]:
    """The first sessions that hold every word and "quoted phrase". No sign is an operator."""
    terms = dict.fromkeys(_TERM.findall(query.replace("\0", " ")))
    if not terms:
        raise UsageError("There is nothing to search for. Give a word or two.")
    if len(terms) > MAX_TERMS or len(query) > MAX_QUERY:
        raise UsageError(f"A search takes {MAX_TERMS} words and {MAX_QUERY:,} characters at most.")
    await store.apply(*CATCH_UP)
    # Stray punctuation between words is not looked for.
    wanted = [term for term in terms if _WORD.search("".join(term))] or list(terms)
    found = {phrase or word: await _first_mentions(store, phrase, word) for phrase, word in wanted}
    rarest = min(found, key=lambda term: len(found[term]))
    hits = []
    for row in [row for row in among if all(row.id in each for each in found.values())][:limit]:
        message = found[rarest][row.id]
        for run, text in await store.read("SELECT run, text FROM said WHERE id = ?", message):
            hits.append(Hit(row, run, _excerpt(text, rarest)))
    return hits


async def _first_mentions(store: Store, phrase: str, word: str) -> dict[str, int]:
    term = phrase or word
    if _UNSPACED.search(term) or not _WORD.search(term):
        source = "said WHERE instr(lower(text), lower(?))"
    else:
        source = "search JOIN messages ON id = search.rowid WHERE search MATCH ?"
        term = f'"{phrase}"' if phrase else f'"{word}" OR "{word}"*'
    return dict(await store.read(f"SELECT session, min(id) FROM {source} GROUP BY session", term))


def _excerpt(text: str, term: str) -> str:
    # The index matches other forms of a word, so the term itself may not be there.
    stem = "".join(_WORD.findall(term)[:1])[:4]
    places = (re.search(re.escape(part), text, re.IGNORECASE) for part in (term, stem))
    start = max(next((place.start() for place in places if place), 0) - AROUND, 0)
    return "…" * bool(start) + text[start : start + 10 * AROUND]
