"""What the gate is asked, and what it answers."""

from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from agentcli.config.translate import Ruling
from agentcli.errors import ToolError


class Access(Enum):
    READ = auto()  # the target is a path
    EDIT = auto()  # a path
    COMMAND = auto()  # a command line
    FETCH = auto()  # a URL
    SEARCH = auto()  # a query for the web
    SPAWN = auto()  # the name of a profile
    TOOL = auto()  # the arguments of an added tool, which is judged by its name


class Action(Struct, frozen=True):
    tool: str
    access: Access
    target: str
    diff: str = ""  # of an edit
    read_only: bool = False  # of a spawned profile, or an added tool
    # For a command that can be put in a sandbox: the paths of that sandbox's temporary folder.
    sandbox: tuple[Path, ...] = ()
    leaves_sandbox: bool = False
    addresses: tuple[str, ...] = ()  # where the host of a permitted URL turned out to be
    asks: bool = True  # of an added tool that no rule names


class Scope(Struct, frozen=True):
    """What the gate needs to know about the run that acts."""

    root: Path  # of its workspace
    read_only: bool = False  # its profile may change nothing
    may_edit: bool = False  # the person has let it edit the project without asking
    temporary: tuple[Path, ...] = ()  # its sandbox's, which count as part of the project
    copy: Path | None = None  # the top of its worktree, where rules on the project's paths hold too
    rules: tuple[Ruling, ...] = ()  # its profile's and its skills', beside the session's
    never_asks: bool = False


class Decision(Enum):
    ALLOW = auto()
    ASK = auto()
    DENY = auto()


class Verdict(Struct, frozen=True):
    decision: Decision
    reason: str = ""  # fit for the person and the model alike
    rules: tuple[str, ...] = ()  # the narrowest rules that would allow this from now on
    sandboxed: bool = False  # it holds only if the command runs in the sandbox
    needs_person: bool = False  # --yes is no answer
    advice: str = ""  # for the model that is refused

    def raise_if_denied(self) -> None:
        if self.decision is Decision.DENY:
            raise ToolError(self.reason, self.advice)


ALLOWED = Verdict(Decision.ALLOW)


def refused(reason: str, advice: str = "Go on without it.") -> Verdict:
    return Verdict(Decision.DENY, reason, advice=advice)
