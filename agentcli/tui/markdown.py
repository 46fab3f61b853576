"""Markdown as lines. While a reply streams, only its last block is laid out again."""

from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from rich.style import Style
from textual.strip import Strip

from agentcli.text import plain
from agentcli.tui.code import code_lines
from agentcli.tui.lines import BLANK, BOLD, ITALIC, PLAIN, STRUCK, Span, indent, line, wrap
from agentcli.tui.themes import Palette

# HTML and link definitions stay as text: a reader should miss nothing that the model wrote.
_PARSER = MarkdownIt("js-default", {"maxNesting": 10_000}).disable("reference")
_EMPHASIS = {"strong": BOLD, "em": ITALIC, "s": STRUCK}


class Markdown:
    """The layout of one growing text, at one width and in one palette."""

    def __init__(self, width: int, palette: Palette) -> None:
        self.width, self.palette = width, palette
        self._settled: list[Strip] = []
        self._offset = 0  # of the first character that is not settled
        self._open = False

    def lines(self, text: str, *, streaming: bool = False) -> list[Strip]:
        """`text` must begin with the text of the previous call."""
        try:
            return self._advance(text, streaming)
        except RecursionError:  # nested hundreds deep; the parser's own limit would drop the text
            return self._settled + wrap([(text[self._offset :], PLAIN)], self.width)

    def _advance(self, text: str, streaming: bool) -> list[Strip]:
        source = text[self._offset :].split("\n")
        nodes = Node(_PARSER.parse(plain("\n".join(source)))).children
        starts = [node.map[0] if node.map else 0 for node in nodes]
        # Until its first line is whole, a block may yet turn out to continue the one before.
        done = max(0, sum(start < len(source) - 1 for start in starts) - 1)
        if done:
            self._open = False
            self._settled += [*self._blocks(nodes[:done], self.width), BLANK]
            self._offset += sum(len(row) + 1 for row in source[: starts[done]])
        self._open = streaming
        return self._settled + self._blocks(nodes[done:], self.width)

    def _blocks(self, nodes: Sequence[Node], width: int, tight: bool = False) -> list[Strip]:
        rows: list[Strip] = []
        for number, node in enumerate(nodes):
            if number and not tight:
                rows.append(BLANK)
            rows += self._block(node, max(width, 8))
        return rows

    def _block(self, node: Node, width: int) -> list[Strip]:
        palette = self.palette
        match node.type:
            case "heading":
                style = BOLD + palette.accent if node.tag in ("h1", "h2") else BOLD
                return wrap(self._inline(node, style), width)
            case "fence" | "code_block":
                language = next(iter(node.info.split()), "")
                code = node.content.removesuffix("\n")
                return code_lines(code, language, width, palette, self._open)
            case "bullet_list" | "ordered_list":
                return self._list(node, width)
            case "blockquote":
                bar = ("│ ", palette.muted)
                return indent(self._blocks(node.children, width - 2) or [BLANK], bar, bar)
            case "table":
                return self._table(node, width)
            case "hr":
                return [line(("─" * width, palette.border))]
        return wrap(self._inline(node, PLAIN), width)

    def _list(self, node: Node, width: int) -> list[Strip]:
        rows: list[Strip] = []
        for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
            marker = f"{number}. " if node.type == "ordered_list" else "• "
            tight = all(child.hidden for child in item.children if child.type == "paragraph")
            body = self._blocks(item.children, width - len(marker), tight)
            rows += [BLANK] if rows and not tight else []
            rows += indent(body or [BLANK], (marker, self.palette.muted))
        return rows

    def _table(self, node: Node, width: int) -> list[Strip]:
        table = [
            [
                list(self._inline(cell, BOLD if cell.type == "th" else PLAIN))
                for cell in row.children
            ]
            for section in node.children
            for row in section.children
        ]
        sizes = [max(2, *(line(*c).cell_length for c in cs)) for cs in zip(*table, strict=True)]
        room = width - 2 * (len(sizes) - 1)
        if room < sum(min(size, 8) for size in sizes):
            return self._records(table, width)
        while sum(sizes) > room:
            widest = sizes.index(max(sizes))
            sizes[widest] = min(room, sizes[widest] - 1)
        right = [cell.attrs.get("style") == "text-align:right" for cell in node[0][0].children]
        rows = []
        for cells in table:
            columns = [wrap(cell, size) for cell, size in zip(cells, sizes, strict=True)]
            for y in range(max(map(len, columns))):
                parts = []
                for column, size, to_right in zip(columns, sizes, right, strict=True):
                    part = column[y] if y < len(column) else BLANK
                    gap = line((" " * (size - part.cell_length), PLAIN))
                    parts += [*((gap, part) if to_right else (part, gap)), line(("  ", PLAIN))]
                rows.append(Strip.join(parts[:-1]))
            if cells is table[0]:
                rows.append(line(("  ".join("─" * size for size in sizes), self.palette.border)))
        return rows

    def _records(self, table: list[list[list[Span]]], width: int) -> list[Strip]:
        """A table with too many columns for the screen, as a line for each cell."""
        rows = []
        for cells in table[1:] or [[[] for _ in table[0]]]:
            for name, cell in zip(table[0], cells, strict=True):
                rows += wrap([*name, (": ", self.palette.muted), *cell], width)
            rows.append(BLANK)
        return rows[:-1]

    def _inline(self, parent: Node, style: Style) -> Iterator[Span]:
        for node in parent.children:
            match node.type:
                case "text" | "text_special":
                    yield node.content, style
                case "code_inline":
                    yield node.content, style + self.palette.syntax["type"]
                case "softbreak" | "hardbreak":
                    yield "\n", style
                case "link" | "image":
                    label = list(self._inline(node, style + self.palette.accent))
                    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
                    yield from label
                    if address != "".join(text for text, _ in label):
                        yield f" ({address})", self.palette.muted
                case kind:
                    yield from self._inline(node, style + _EMPHASIS.get(kind, PLAIN))
