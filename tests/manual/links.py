#!/usr/bin/python3
"""Usage: links.py ROOT
Checks that each link of the manual has its file and heading, and that the README links every page."""
import pathlib
import re
import sys


def prose(page: pathlib.Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page: pathlib.Path) -> set[str]:
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: pathlib.Path) -> list[tuple[pathlib.Path, str]]:
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def main() -> None:
    root = pathlib.Path(sys.argv[1]).resolve()
    readme, pages = root / "README.md", sorted(root.glob("docs/*.md"))
    listed = {target for target, _ in links(readme)}
    problems = [f"{readme} does not link to {page}" for page in pages if page not in listed]
    for page in [readme, *pages]:
        for target, anchor in links(page):
            if not target.exists():
                problems.append(f"{page} links to {target}, which does not exist")
            elif anchor and anchor not in anchors(target):
                problems.append(f"{page} links to #{anchor}, which {target} lacks")
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
