"""A search of the public engines, through ddgs. It runs apart."""

from ddgs import DDGS
from ddgs.exceptions import DDGSException

from agentcli.errors import ToolError


def search(query: str, most: int) -> list[dict[str, str]]:
    """Results in SearXNG's form."""
    try:
        found = DDGS().text(query, max_results=most)
    except DDGSException as error:
        # ddgs says "No results found" for engines that turn it away, too.
        raise ToolError(
            f"The search engines gave nothing: {str(error)[:300]} They may be limiting requests. "
            "Try other words, or fetch an address that you know."
        ) from None
    return [{"title": r["title"], "url": r["href"], "content": r["body"]} for r in found]
