"""Finding a pretrained model's files: in a folder, or on the Hugging Face hub."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from minigrad.files import PathLike

PATIENCE = 5  # seconds to wait for a first answer from the hub
HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


def model_file(source: PathLike, *filenames: str) -> Path:
    """Return the first of these files that a folder has, or a model of the hub.

    A file of the hub is downloaded once, and after that needs no network. The errors are
    FileNotFoundError if there is no such file, and ConnectionError if the download fails.
    """
    folder = Path(source).expanduser()
    if folder.is_dir():
        found = next((folder / name for name in filenames if (folder / name).is_file()), None)
    elif isinstance(source, str) and HUB_NAME.fullmatch(source) and not folder.exists():
        found = download(source, filenames)
    else:
        raise FileNotFoundError(
            f"{str(source)!r} is neither a folder nor a model's name on the Hugging Face hub, "
            "such as 'distilbert/distilgpt2'."
        )
    if found is None:
        raise FileNotFoundError(f"{source} has no {' or '.join(filenames)}.")
    return found


def download(repository: str, filenames: tuple[str, ...]) -> Path | None:
    """Return the first of these files that is in the cache, or else the first that the hub has."""
    import huggingface_hub as hub

    for filename in filenames:
        with suppress(FileNotFoundError):
            return Path(hub.hf_hub_download(repository, filename, local_files_only=True))
    for filename in filenames:
        try:
            # A download goes on retrying for a long time. One plain request finds out much sooner.
            hub.get_hf_file_metadata(hub.hf_hub_url(repository, filename), timeout=PATIENCE)
            return Path(hub.hf_hub_download(repository, filename))
        except Exception as error:  # which errors these are depends on the hub's HTTP library
            if getattr(getattr(error, "response", None), "status_code", None) == 404:
                continue
            raise ConnectionError(
                f"Couldn't download {filename} from {repository} on the Hugging Face hub. Check "
                "the name, and run this once with a network connection and HF_HUB_OFFLINE unset. "
                f"It works offline from then on.\nThe cause: {error}"
            ) from None
    return None


def read_json(path: Path) -> dict[str, Any]:
    """Return the settings in one of a model's files."""
    try:
        settings = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged or cut short: it isn't JSON ({error}).") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} should hold a JSON object, in curly brackets.")
    return settings
