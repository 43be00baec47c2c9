"""Checks that every relative link in README.md and docs/*.md names an existing file and heading."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The Doxygen reference is linked, but exists only after its target is built.
GENERATED_FILES = {ROOT / "build/reference/html/index.html"}


def read_prose(page: Path) -> str:
    """Returns the text of `page` without its fenced code blocks."""
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def list_anchors(page: Path) -> set[str]:
    """Returns the anchor that GitHub derives from each heading of `page`."""
    headings = re.findall(r"^#+ (.*)$", read_prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_broken_links(page: Path) -> list[str]:
    """Returns one message for each link of `page` whose file or anchor does not exist."""
    prose = re.sub(r"`[^`]*`", "", read_prose(page))  # a lambda in inline code looks like a link
    messages = []
    for link in re.findall(r"\]\(([^)]*)\)", prose):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        if "://" in link or target in GENERATED_FILES:
            continue
        if not target.exists():
            messages.append(f"{link}: the file does not exist")
        elif anchor and anchor not in list_anchors(target):
            messages.append(f"{link}: {target.name} has no heading with that anchor")
    return messages


def main() -> int:
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    errors = [f"{page.relative_to(ROOT)}: {message}" for page in pages for message in find_broken_links(page)]
    for error in errors:
        print(error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
