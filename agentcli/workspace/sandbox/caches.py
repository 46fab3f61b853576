"""Build tools want to write to caches that the person's own builds later trust.

So a sandboxed command gets a layer over the real cache that is thrown away or, where the platform
has no such thing, an empty cache in the sandbox's temporary folder.
"""

import os
from collections.abc import Collection
from pathlib import Path

# The variable that moves each, and where it is otherwise, in the home folder.
_MOVABLE = {"XDG_CACHE_HOME": ".cache", "npm_config_cache": ".npm"}
# These hold downloads too, so an empty one would be of no use without a network.
_STORES = {
    "CARGO_HOME": ".cargo",
    "GOPATH": "go",
    "GRADLE_USER_HOME": ".gradle",
    "MAVEN_USER_HOME": ".m2",
    "NUGET_PACKAGES": ".nuget",
    "PNPM_HOME": ".local/share/pnpm",
    "YARN_GLOBAL_FOLDER": ".yarn",
}
# These hold compiled code, which is worth keeping from one command to the next.
_KEPT = ("GOCACHE", "CCACHE_DIR", "CLANG_MODULE_CACHE_PATH")


def real_caches() -> list[Path]:
    places = (_place(*entry) for entry in (_MOVABLE | _STORES).items())
    return sorted({place for place in places if place.is_dir()})


def cache_variables(scratch: Path, layered: Collection[Path]) -> dict[str, str]:
    moved = [name for name, usual in _MOVABLE.items() if _place(name, usual) not in layered]
    if "XDG_CACHE_HOME" in moved:  # on macOS they do not look there
        moved += ["PIP_CACHE_DIR", "UV_CACHE_DIR"]
    return {name: str(scratch / ".caches" / name.lower()) for name in (*moved, *_KEPT)}


def _place(variable: str, usual: str) -> Path:
    return Path(os.path.realpath(os.environ.get(variable) or Path.home() / usual))
