"""Fill a data folder with Poly Haven's outdoor panoramas and textures, through its public API.

Its terms ask for a user agent that names the software, a visible credit, and no undue load: one request
is made at a time.
"""

import csv
import hashlib
import json
import re
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from tqdm import tqdm

from ...model_core import SoldNetError
from ...model_core.files import written_whole
from . import sources

API = "https://api.polyhaven.com"
CREDIT = "Powered by Poly Haven (https://polyhaven.com). Its assets are CC0."
USER_AGENT = "SOLD-Net-for-Blender"
RESOLUTION = "1k"
OUTDOOR = {"hdris": "environment=outdoor", "textures": "setting=outdoor,either"}  # filters on attributes
TEXTURE_MAPS = {"color": "Diffuse", "normal": "nor_gl", "roughness": "Rough"}


def _get(url: str) -> bytes:
    if not url.startswith(("https://", "http://")):
        raise SoldNetError(f"{url} is not a web address")
    try:
        with urlopen(Request(url, headers={"User-Agent": USER_AGENT}), timeout=60) as reply:
            return reply.read()
    except (OSError, HTTPException) as error:
        raise SoldNetError(f"{url} cannot be downloaded ({error})") from error


def _ask(url: str) -> Any:
    reply = _get(url)
    try:
        return json.loads(reply)
    except ValueError as error:
        raise SoldNetError(f"{url} did not answer in JSON") from error


def _attribute(asset: dict[str, Any], name: str) -> str | None:
    """None where Poly Haven has not assessed it."""
    return (asset.get("attributes") or {}).get(name)


def _fetch(entry: dict[str, Any], path: Path) -> None:
    if hashlib.md5(data := _get(entry["url"])).hexdigest() != entry["md5"]:
        raise SoldNetError(f"{entry['url']} does not match its checksum")
    with written_whole(path) as partial:
        partial.write_bytes(data)


def _add_row(index: Path, row: dict[str, str]) -> None:
    """List a file, unless the index does already: its split is then the user's."""
    rows, key = sources.read_table(index) if index.exists() else [], next(iter(row))
    if all(old.get(key) != row[key] for old in rows):
        with written_whole(index) as partial, partial.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list((rows[0] if rows else {}) | row))
            writer.writeheader()
            writer.writerows([*rows, row])


def _credit(asset: dict[str, Any]) -> dict[str, str]:
    return {"credit": f"Poly Haven ({', '.join(asset.get('authors', ()))})", "licence": "CC0"}


def _panorama(api: str, name: str, asset: dict[str, Any], data: Path) -> None:
    if (path := data / "hdr" / f"{name}.exr").exists():
        return
    entry = _ask(f"{api}/files/{name}")["hdri"][RESOLUTION]["exr"]
    place = re.sub(r"(_\d+)?(_puresky)?$", "", name)
    # Another view of a held-out place is held out too.
    split = next(
        (one.row["split"] for one in sources.find(data, "hdr") if one.place == place and one.row.get("split")), "train"
    )
    row = {
        "file": path.name,
        "place": place,
        "split": split,
        "content": "sky" if name.endswith("_puresky") else "scene",
    }
    _add_row(
        path.with_name("index.csv"),
        row | {"weather": "overcast" if _attribute(asset, "weather") == "overcast" else ""} | _credit(asset),
    )
    _fetch(entry, path)


def _texture(api: str, name: str, asset: dict[str, Any], data: Path) -> None:
    if ((folder := data / "materials" / name) / "color.jpg").exists():
        return
    files = _ask(f"{api}/files/{name}")
    _add_row(folder.with_name("index.csv"), {"folder": name} | _credit(asset))
    for ours, theirs in reversed(TEXTURE_MAPS.items()):  # the colour last, since it marks a set as whole
        if theirs in files or ours == "color":
            _fetch(files[theirs][RESOLUTION]["jpg"], folder / f"{ours}.jpg")


def download(data: Path, limit: int | None = None, api: str = API) -> list[str]:
    """Fetch what the folder lacks, and return a line for each asset that failed."""
    failures = []
    for kind, fetch in (("hdris", _panorama), ("textures", _texture)):
        assets = _ask(f"{api}/assets?type={kind}&{OUTDOOR[kind]}")
        by_day = sorted(name for name, asset in assets.items() if _attribute(asset, "time_of_day") != "night")
        for name in tqdm(by_day[:limit], desc=kind):
            try:
                if not re.fullmatch(r"[\w-]+", name):
                    raise SoldNetError("its name cannot be a file's")
                fetch(api, name, assets[name], data)
            except (OSError, ValueError, KeyError) as error:
                failures.append(f"{name}: {error}")
    return failures
