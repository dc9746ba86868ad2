"""Checks with cargo-semver-checks that Rust code written against the release still compiles.

The tool does not follow a re-export into another crate. So an item that has moved is compared
with the crate that now has it, and counts as moved only while its old crate re-exports it.
"""

import copy
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

RELEASE = "82074b5"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "toolyard"
CARGO = os.environ.get("CARGO", "cargo")
TOOL = "cargo-semver-checks"
# Only rustdoc may see RUSTC_BOOTSTRAP, or cargo would build every dependency again.
RUSTDOC = """#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json \\
  --document-private-items --document-hidden-items --cap-lints allow
"""

Doc = dict[str, Any]
ItemPath = tuple[str, ...]


def output(*command: str | Path) -> bytes:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


def metadata(workspace: Path) -> Any:
    manifest = workspace / "Cargo.toml"
    flags = ["--no-deps", "--format-version=1"]
    return json.loads(output("cargo", "metadata", *flags, "--manifest-path", manifest))


def document(workspace: Path, scratch: Path) -> dict[str, Doc]:
    """The rustdoc JSON of each library, made in this checkout's target folder."""
    wrapper, target = scratch / "rustdoc", Path(metadata(ROOT)["target_directory"])
    wrapper.write_text(RUSTDOC)
    wrapper.chmod(0o755)
    targets = (it for package in metadata(workspace)["packages"] for it in package["targets"])
    files = [target / "doc" / f"{it['name']}.json" for it in targets if it["kind"] == ["lib"]]
    for file in files:
        file.unlink(missing_ok=True)
    command = [CARGO, "doc", "--quiet", "--workspace", "--lib", "--no-deps"]
    if workspace == ROOT:
        command.append("--locked")
    else:
        command += [f"--manifest-path={workspace}/Cargo.toml", f"--target-dir={target}"]
    subprocess.run(command, cwd=ROOT, check=True, env=os.environ | {"RUSTDOC": str(wrapper)})
    return {file.stem: json.loads(file.read_bytes()) for file in files}


def released(scratch: Path) -> dict[str, Doc]:
    cached = CACHE / f"api-{RELEASE}-{output('rustdoc', '--version').split()[1].decode()}.json"
    if not cached.exists():
        source = scratch / "release"
        source.mkdir()
        subprocess.run(["tar", "-xC", source], input=output("git", "archive", RELEASE), check=True)
        # With the same version, cargo would take one side's build of a crate for the other's.
        manifest = source / "Cargo.toml"
        manifest.write_text(
            manifest.read_text().replace('version = "0.1.0"', 'version = "0.0.0"', 1)
        )
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = cached.with_suffix(f".{os.getpid()}")
        partial.write_text(json.dumps(document(source, scratch)))
        partial.replace(cached)
    docs: dict[str, Doc] = json.loads(cached.read_bytes())
    return docs


def members(doc: Doc, module: int, path: ItemPath = ()) -> Iterator[tuple[ItemPath, Doc, Doc]]:
    """Each public item under a module, with its path and the module that lists it."""
    listing = doc["index"][str(module)]["inner"]["module"]
    for item in [doc["index"][str(member)] for member in listing["items"]]:
        if item["visibility"] == "public":
            own = (*path, item["name"] or item["inner"]["use"]["name"])
            if "module" in item["inner"]:
                yield from members(doc, item["id"], own)
            else:
                yield own, item, listing


def only(doc: Doc, keeps: Callable[[ItemPath], bool]) -> Doc:
    doc = copy.deepcopy(doc)
    for path, item, listing in members(doc, doc["root"]):
        if not keeps(path):
            listing["items"].remove(item["id"])
    return doc


def without_empty_modules(doc: Doc) -> Doc:
    used = {path[0] for path, _, _ in members(doc, doc["root"])}
    root = doc["index"][str(doc["root"])]["inner"]["module"]
    items = [doc["index"][str(member)] for member in root["items"]]
    root["items"] = [it["id"] for it in items if "module" not in it["inner"] or it["name"] in used]
    return doc


def comparisons(name: str, old: Doc, current: dict[str, Doc]) -> Iterator[tuple[str, Doc, Doc]]:
    new = current[name]
    homes: dict[ItemPath, str] = {}
    for path, item, _ in members(new, new["root"]):
        home, *rest = item["inner"].get("use", {}).get("source", "").split("::")
        if home in current and tuple(rest) == path:
            homes[path] = home
    yield name, only(old, lambda path: path not in homes), new
    for home in sorted(set(homes.values())):
        moved = {path for path, crate in homes.items() if crate == home}
        renamed = copy.deepcopy(current[home])
        renamed["index"][str(renamed["root"])]["name"] = name
        yield f"{name}, in {home}", without_empty_modules(only(old, moved.__contains__)), renamed


def breaks(old: Doc, new: Doc, scratch: Path) -> str:
    """The tool's report, or nothing if it finds no break."""
    command = [TOOL, "semver-checks", "--release-type=minor"]
    for side, doc in [("baseline", old), ("current", new)]:
        (scratch / f"{side}.json").write_text(json.dumps(doc))
        command.append(f"--{side}-rustdoc={scratch}/{side}.json")
    run = subprocess.run(command, check=False, capture_output=True, text=True)
    return run.stdout + run.stderr if run.returncode else ""


def can_fail(old: Doc, current: dict[str, Doc], scratch: Path) -> bool:
    """Whether it is noticed when a moved item is dropped, from either of its two crates."""
    for crate, comparison in [("toolyard_runtime", 0), ("toolyard_base", 1)]:
        broken = current | {crate: only(current[crate], lambda path: path != ("Settings",))}
        _, before, after = list(comparisons("toolyard_runtime", old, broken))[comparison]
        if "struct_missing" not in breaks(before, after, scratch):
            return False
    return True


def main(scratch: Path) -> int:
    if not shutil.which(TOOL):
        sys.exit(f"{TOOL} is missing; `make check-release` installs it")
    release, current = released(scratch), document(ROOT, scratch)
    failures = 0
    for name, old in sorted(release.items()):
        if name not in current:
            sys.exit(f"the library {name} is gone")
        for label, before, after in comparisons(name, old, current):
            report = breaks(before, after, scratch)
            print(f"{label}: {'BROKEN' if report else 'compatible'}\n{report}", end="", flush=True)
            failures += bool(report)
    if not can_fail(release["toolyard_runtime"], current, scratch):
        sys.exit("the check did not notice a removed item")
    print("a removed item is noticed")
    return min(failures, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder)))
