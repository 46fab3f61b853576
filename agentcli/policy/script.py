"""Takes a command line apart into the simple commands and redirections that it holds.

tree-sitter's grammar is made for editors, and reads some lines otherwise than bash does. So its
tree is used for structure only: each word, and the space between words, is checked again here.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_CHARACTERS = 20_000
MAX_DEPTH = 100

_BASH = Language(tree_sitter_bash.language())
_SEQUENCES = {"program", "list", "pipeline", "subshell", "redirected_statement", "negated_command"}
_SEPARATORS = {";", "&", "&&", "||", "|", "|&", "(", ")", "!"}
_COMMANDS = {"command", "declaration_command", "unset_command"}
_PIECE = re.compile(
    r"""(?P<bare>[^\s\\'"$`;&|<>()?\[]+ | \$\?)
      | \\(?P<escaped>[^\n])
      | '(?P<single>[^']*)'
      | "(?P<double>(?:[^"\\$`] | \\[^\n] | \$(?=["\s?|)]))*)"
    """,
    re.VERBOSE,
)
_UNREADABLE = re.compile(
    r"[\0-\b\v-\x1f\x7f\ud800-\udfff]"
    # The grammar looks such a character up in a table of 256, which can crash the process.
    r"|\{[0-9]*(?:\.\.[0-9]*)?[^\0-\xff]"
)
_BLANKS = re.compile(rb"[ \t]+(?:\\\n[ \t]*)*")
_SPACE = re.compile(rb"(?:[ \t]\\\n|[ \t\n])*")


@dataclass(frozen=True)
class Word:
    text: str  # without its quotes if it is known, and otherwise as written
    known: bool = True  # False when bash works it out, as with $HOME or {a,b}
    glob: bool = False


@dataclass(frozen=True)
class Command:
    source: str
    words: list[Word]  # assignments before the program included
    leads: bool  # it runs first, in the shell itself, before anything else starts


@dataclass(frozen=True)
class Redirect:
    target: Word
    writes: bool


@dataclass
class Script:
    parts: list[Command | Redirect] = field(default_factory=list)
    plain: bool = True  # it has nothing but simple commands and known words
    complete: bool = True  # `parts` has every command that it can run


def parse(line: str) -> Script:
    script = Script()
    if len(line) > MAX_CHARACTERS or _UNREADABLE.search(line):
        script.complete = False
    else:
        source = line.strip(" \t\n").encode()
        root = Parser(_BASH).parse(source).root_node
        whole = (root.start_byte, root.end_byte) == (0, len(source))
        script.complete = whole and not root.has_error
        _Walk(source, script).visit(root, 0)
    script.plain &= script.complete
    return script


@dataclass
class _Walk:
    source: bytes
    script: Script

    def visit(self, node: Node, depth: int) -> None:
        if depth > MAX_DEPTH:
            self.script.complete = False
        elif node.type in _COMMANDS:
            self._command(node, depth)
        elif node.type == "file_redirect":
            self._redirect(node, depth)
        elif node.type == "comment":
            self.script.complete &= self.source[: node.start_byte][-1:] in b" \t\n"
        elif node.type in _SEQUENCES:
            self._sequence(node, depth)
        elif node.type not in _SEPARATORS:
            self.script.plain = False
            if not node.children and node.type in ("word", "heredoc_content", "regex"):
                self.script.complete &= not re.search(r"`|\$\(", self._text(node))
            if node.type == "heredoc_redirect":
                self._heredoc(node)
            for child in node.children:
                self.visit(child, depth + 1)

    def _sequence(self, node: Node, depth: int) -> None:
        for left, right in pairwise(node.children):
            gap = self.source[left.end_byte : right.start_byte]
            self.script.complete &= bool(_SPACE.fullmatch(gap))
            if node.type == "redirected_statement":
                self.script.complete &= self._apart(left, right)
            elif left.is_named and right.is_named and right.type != "comment":
                self.script.complete &= b"\n" in gap.replace(b"\\\n", b"")
        for child in node.children:
            self.visit(child, depth + 1)

    def _command(self, node: Node, depth: int) -> None:
        self.script.complete &= all(self._apart(*pair) for pair in pairwise(node.children))
        words = []
        for child in node.children:
            if child.type.endswith("_redirect") or child.type == "subshell":
                self.script.plain &= child.type == "file_redirect"
                self.visit(child, depth + 1)
            else:
                words.append(self._word(child, depth))
        rest = b"" if node.start_byte else self.source[node.end_byte :]
        in_background = re.search(rb"(?<![&>])&(?![&>])", rest)
        leads = re.match(rb" *(?:&&|;|\n)", rest) and not in_background
        self.script.parts.append(Command(self._text(node), words, bool(leads)))

    def _redirect(self, node: Node, depth: int) -> None:
        operator = next((child.type for child in node.children if not child.is_named), "")
        targets = [self._word(child, depth) for child in node.children_by_field_name("destination")]
        # The grammar takes the command's later arguments for more targets.
        if not re.fullmatch(r"\d*[<>&|-]+[ \t]*\S.*|\d*[<>]&-", self._text(node), re.DOTALL):
            self.script.complete = False
        if len(targets) != (0 if operator.endswith("-") else 1):
            self.script.complete = False
        for target in targets[:1]:
            duplicates = operator in (">&", "<&") and re.fullmatch("[012]", target.text)
            if not duplicates and target.text not in ("/dev/null", "/dev/stdout", "/dev/stderr"):
                self.script.parts.append(Redirect(target, writes=operator != "<"))

    def _heredoc(self, node: Node) -> None:
        """The grammar misses some substitutions in a body that bash expands."""
        texts = {child.type: self._text(child) for child in node.children}
        if not re.search(r"""['"\\]""", texts.get("heredoc_start", "")):
            self.script.complete &= not re.search(r"`|\$\(", texts.get("heredoc_body", ""))

    def _word(self, node: Node, depth: int) -> Word:
        text = self._text(node)
        word = _literal(text)
        if not word.known:
            self.script.plain = False
            # The grammar takes a line that starts with a backslash for one more argument.
            self.script.complete &= not re.match(r"\s", text)
            self.visit(node, depth + 1)
        return word

    def _apart(self, left: Node, right: Node) -> bool:
        gap = self.source[left.end_byte : right.start_byte]
        if not gap:
            return self._text(right).startswith(("<", ">", "&>")) and not re.search(
                r"(?:^|\s)(?:\d+|\{\w+\})$", self._text(left)
            )
        return bool(_BLANKS.fullmatch(gap))

    def _text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")


def _literal(source: str) -> Word:
    """The word as the program will get it."""
    unknown = Word(source, known=False)
    text = bare = ""
    position = 0
    while position < len(source):
        piece = _PIECE.match(source, position)
        if not piece or not piece.lastgroup:
            return unknown
        position, value = piece.end(), piece[piece.lastgroup]
        text += re.sub(r'\\([$`"\\])', r"\1", value) if piece.lastgroup == "double" else value
        bare += value if piece.lastgroup == "bare" else "_"
    braced = bare.partition("{")[2].rpartition("}")[0]
    if not source or "," in braced or ".." in braced or re.search(r"^#|[=:]~", bare):
        return unknown
    if bare.startswith("~"):
        if not re.match(r"~(?:/|$)", bare):
            return unknown
        text = f"{Path.home()}{text[1:]}"
    if "*" in bare and bare.count("*") != text.count("*"):
        return unknown
    return Word(text, glob="*" in bare)
