"""licences.py TARGET: prints the licences of the crates in the program for that target."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
NOTICE_NAME = re.compile("(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
# Debian keeps one copy of these terms for every package.
APACHE_TERMS = re.compile(
    r"Apache License\s+Version 2\.0, January 2004.*?(END OF TERMS AND CONDITIONS|\Z)",
    re.DOTALL,
)
APACHE = "The Apache License 2.0 is in /usr/share/common-licenses/Apache-2.0."
MIT = re.search("Permission.*", (PROJECT / "LICENSE").read_text(), re.DOTALL)[0]
OPENING_COMMENT = re.compile(r"/\*.*?\*/|(//(?!!).*?\n)+", re.DOTALL)


def cargo(*arguments):
    command = [os.environ.get("CARGO", "cargo"), *arguments, "--locked"]
    return subprocess.check_output(command, cwd=PROJECT, text=True)


def linked_crates(target):
    edges = "--edges=normal,no-proc-macro"
    tree = cargo("tree", edges, "--prefix=none", f"--target={target}")
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.MULTILINE))
    metadata = cargo("metadata", "--format-version=1", f"--filter-platform={target}")
    return [
        crate
        for crate in json.loads(metadata)["packages"]
        if (crate["name"], crate["version"]) in linked and crate["name"] != "linklet"
    ]


def is_notice(path):
    # Code that a crate took from another keeps its licence beside it.
    return NOTICE_NAME.match(path.parts[0]) or path.name.startswith("LICENSE")


def notices(crate):
    folder = Path(crate["manifest_path"]).parent
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and is_notice(file.relative_to(folder))
    ]
    if files:
        return [APACHE_TERMS.sub(APACHE, file.read_text()) for file in files]

    if not re.fullmatch(r"(\S+(/| OR ))*MIT((/| OR )\S+)*", crate["license"] or ""):
        sys.exit(f"{crate['name']} has no licence file, and doesn't offer MIT's terms")
    library = Path(crate["targets"][0]["src_path"])
    comment = OPENING_COMMENT.match(library.read_text())
    if comment and "Copyright" in comment[0]:
        return [comment[0], MIT]
    authors = ", ".join(crate["authors"]) or f"the authors of {crate['name']}"
    return [f"Copyright (c) {authors}\n\n{MIT}"]


def main(target):
    # Many crates share a text, but for its line breaks.
    texts, users = {}, defaultdict(list)
    for crate in linked_crates(target):
        name = f"{crate['name']} {crate['version']} ({crate['license']})"
        for text in notices(crate):
            words = " ".join(text.split())
            texts.setdefault(words, text.strip())
            users[words].append(name)
    for words, text in texts.items():
        crates = "\n".join(f"Crate: {name}" for name in users[words])
        print(f"\n{'=' * 72}\n{crates}\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
