"""dead_links.py FOLDER: fails if a link in its Markdown leads to no file or heading there."""

import re
import sys
from pathlib import Path

CODE_BLOCK = re.compile("^```.*?^```", re.DOTALL | re.MULTILINE)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall("^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


def is_alive(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def main(folder):
    links = [
        (page, link)
        for page in sorted(Path(folder).glob("*.md"))
        for link in re.findall(r"\]\((?!https?://)([^)\s]+)", prose(page))
    ]
    if not links:
        sys.exit(f"there are no links in {folder}")
    dead = [f"{page.name}: {link}" for page, link in links if not is_alive(page, link)]
    if dead:
        sys.exit("\n".join(["dead links:", *dead]))


if __name__ == "__main__":
    main(sys.argv[1])
