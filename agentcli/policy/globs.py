"""The one meaning of a path pattern, in rules and in searches."""

import re
from collections.abc import Callable
from functools import lru_cache

from agentcli.errors import ToolError

MAX_STARS = 5  # in one name; each multiplies the time that a failing match takes


@lru_cache(maxsize=512)
def matcher(pattern: str, any_case: bool = False) -> Callable[[str], bool]:
    """`*` stays within a name, `**` spans folders, and `{a,b}` is either. Dot files match."""
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    if any(len(re.findall(r"\*+", name)) > MAX_STARS for name in re.split("[/,]", pattern)):
        raise ToolError(f"{pattern} has over {MAX_STARS} * in one name. Use fewer.")
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | (glob.IGNORECASE if any_case else glob.CASE)
    try:
        return glob.compile(pattern, flags=flags).match
    except PatternLimitException:
        raise ToolError(f"{pattern} has over 1,000 alternatives. Use a wildcard.") from None
