"""Find an embedded model's files: in a folder, in the hub's cache, or by downloading them."""

import json
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils.tqdm import tqdm

from agentcli.models import embedded
from agentcli.models.route import UNUSABLE, RouteError

Tell = Callable[[str], None]

_WANTED = (".json", ".safetensors", ".jinja")
_STEPS = 20  # how many times progress is told


def model_folder(name: str, tell: Tell) -> tuple[str, Path]:
    """The model's name and files. Without a name, the best default that can be had."""
    if name and (folder := Path(name).expanduser()).is_dir():
        if not _complete(folder):
            missing = "config.json, tokenizer.json and all its .safetensors weights"
            raise RouteError(UNUSABLE, f"{folder} is not a whole model: it needs {missing}.")
        return name, folder
    hub_ids = [name] if name else [choice.hub_id for choice in embedded.choices()]
    for hub_id in hub_ids:  # one that is here already spares both the network and the wait
        if cached := _cached(hub_id):
            return hub_id, cached
    for hub_id in hub_ids[:-1]:
        try:
            return hub_id, _download(hub_id, tell)
        except RouteError:
            tell(f"Could not get {hub_id}, so taking the smaller {hub_ids[-1]}.")
    return hub_ids[-1], _download(hub_ids[-1], tell)


def _cached(hub_id: str) -> Path | None:
    with suppress(OSError, HFValidationError):
        config = hf_hub_download(hub_id, "config.json", local_files_only=True)
        return folder if _complete(folder := Path(config).parent) else None
    return None


def _complete(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    weights = {"model.safetensors"}
    if index.is_file():
        weights = set(json.loads(index.read_bytes())["weight_map"].values())
    return all((folder / name).is_file() for name in {"config.json", "tokenizer.json", *weights})


def _download(hub_id: str, tell: Tell) -> Path:
    try:
        info = HfApi().model_info(hub_id, files_metadata=True, timeout=30)
        sizes = {  # mirrors of the hub leave sizes out of the list
            name: file.size or get_hf_file_metadata(hf_hub_url(hub_id, name)).size or 0
            for file in info.siblings or ()
            if (name := file.rfilename).endswith(_WANTED) and "/" not in name
        }
        weights = [name for name in sizes if name.endswith(".safetensors")]
        if not weights:
            raise RouteError(UNUSABLE, f"{hub_id} has no safetensors weights: use another model.")
        total = sum(sizes.values())
        _check_space(hub_id, total)
        progress = _progress(f"Downloading {hub_id} ({total / 1e9:.1f} GB, once)", total, tell)
        # The weights come last, so that a folder that has them has everything.
        for name in sorted(sizes, key=weights.__contains__):
            path = hf_hub_download(hub_id, name, tqdm_class=progress)
        return Path(path).parent
    except RouteError:
        raise
    except Exception as error:  # the hub's client raises its HTTP library's errors as well
        status = getattr(getattr(error, "response", None), "status_code", None)
        why = f"HTTP {status}" if status else type(error).__name__
        advice = "check the name and your network, or give the path of a folder"
        raise RouteError(UNUSABLE, f"Cannot download {hub_id} ({why}): {advice}.") from None


def _check_space(hub_id: str, size: int) -> None:
    cache = Path(constants.HF_HUB_CACHE)
    cache.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(cache).free < size:
        need = f"{size / 1e9:.1f} GB in {cache}"
        raise RouteError(UNUSABLE, f"{hub_id} needs {need}: free some space, or set HF_HOME.")


def _progress(label: str, total: int, tell: Tell) -> type[tqdm]:
    """A progress bar for the hub's client that adds all files up and draws nothing."""
    done = told = 0
    lock = threading.Lock()

    class Progress(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": True})  # type: ignore[no-untyped-call]
            self.update(kwargs.get("initial"))

        def update(self, n: float | None = 1) -> None:
            nonlocal done, told
            with lock:
                done += int(n or 0)
                if (step := min(done * _STEPS // max(total, 1), _STEPS)) > told:
                    told = step
                    tell(f"{label}: {step * 100 // _STEPS}%")

        def update_transfer(self, n: float | None = 1) -> None:
            """Without this the client makes a second bar, and each byte would count twice."""

    tell(f"{label}: 0%")
    return Progress
