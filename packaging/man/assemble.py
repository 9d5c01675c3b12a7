#!/usr/bin/python3
"""assemble.py PAGE.scd SLURM-RT OUTPUT: builds a man page with scdoc.

In PAGE.scd, a line `@include FILE` is replaced by that Markdown page of docs/, `@include FILE#ANCHOR` by the body of
one section of it, and `@commands` by the output of `slurm-rt manual`. So the man pages duplicate no text.
"""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).resolve().parents[2] / "docs"


def escape_markup(text: str) -> str:
    return re.sub(r"[\\*_]", r"\\\g<0>", text)


def convert_inline(markdown: str) -> str:
    """Converts code spans to bold, and a link to its text followed by the target page or URL."""
    markdown = re.sub(r"\[([^]]+)\]\((?!\1\))([\w-]+\.md)[^)]*\)", r"\1 (\2)", markdown)
    markdown = re.sub(r"\[([^]]+)\]\([\w./#-]+\)", r"\1", markdown)
    markdown = re.sub(r"\[([^]]+)\]\((https?://[^)]+)\)", r"\1 (\2)", markdown)
    text = ""
    for index, span in enumerate(markdown.split("`")):
        is_code = index % 2 == 1
        text += f"*{escape_markup(span)}*" if is_code else escape_markup(re.sub(r"\*+(\w[^*]*)\*+", r"\1", span))
    return re.sub(r"^[-.|\[\]:#;]", r"\\\g<0>", text)


def split_table_row(line: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def convert_table(lines: list[str]) -> str:
    """Converts each row to a term and an indented description, since the tables are too wide for a terminal."""
    headers, _, *rows = map(split_table_row, lines)
    entries = [convert_inline(headers[0]) + ":"] if "`" in headers[0] else []
    for term, *cells in rows:
        columns = [(header, cell) for header, cell in zip(headers[1:], cells) if cell]
        columns.sort(key=lambda column: column[0] != "Meaning")
        sentences = [cell if len(headers) == 2 or header == "Meaning" else f"{header}: {cell}"
                     for header, cell in columns]
        description = "\n\t" + convert_inline(". ".join(sentences) + ".") if sentences else ""
        entries.append(convert_inline(term) + description)
    return "\n\n".join(entries)


def convert_code_block(code: str) -> str:
    return "```\n" + "".join("    " + line.replace("\\", "\\\\") + "\n" for line in code.splitlines()) + "```"


def convert_paragraph(lines: list[str]) -> str:
    if lines[0].startswith(("# ", "![")):
        return ""
    if lines[0].startswith("##"):
        return "## " + lines[0].lstrip("# ").replace("`", "")
    if lines[0].startswith("|"):
        return convert_table(lines)
    if lines[0].startswith("    "):
        return convert_code_block("\n".join(line[4:] for line in lines))
    list_marker = r"^(?:-|\d+\.) "
    if re.match(list_marker, lines[0]):
        items = re.split(list_marker, "\n".join(lines), flags=re.M)[1:]
        bullet = "- " if lines[0][0] == "-" else ". "
        return "\n".join(bullet + convert_inline(" ".join(item.split())) for item in items)
    return convert_inline(" ".join(line.strip() for line in lines))


def convert_markdown(markdown: str) -> str:
    blocks = []
    for index, part in enumerate(re.split(r"^```.*\n", markdown, flags=re.M)):
        if index % 2:
            blocks.append(convert_code_block(part))
        else:
            blocks += [convert_paragraph(text.strip("\n").splitlines()) for text in part.split("\n\n") if text.strip()]
    return "\n\n".join(block for block in blocks if block)


def read_docs(target: str) -> str:
    """Returns the page FILE, or for FILE#ANCHOR the body of that section, including its subsections."""
    file_name, _, anchor = target.partition("#")
    markdown = (DOCS_DIRECTORY / file_name).read_text(encoding="utf-8")
    if not anchor:
        return markdown
    for heading in re.finditer(r"^(##+) (.*)\n", markdown, flags=re.M):
        if re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-") == anchor:
            level = len(heading[1])
            return re.split(rf"^#{{2,{level}}} ", markdown[heading.end():], flags=re.M)[0]
    sys.exit(f"assemble.py: docs/{file_name} has no heading with the anchor #{anchor}")


def main(page: str, program: str, output: str) -> None:
    def expand_directive(directive: re.Match[str]) -> str:
        if directive[1]:
            return convert_markdown(read_docs(directive[1]))
        return convert_markdown(subprocess.check_output([program, "manual"], text=True))

    template = Path(page).read_text(encoding="utf-8")
    source = re.sub(r"^@(?:include (\S+)|commands)$", expand_directive, template, flags=re.M)
    Path(output).write_bytes(subprocess.check_output(["scdoc"], input=source.encode()))


if __name__ == "__main__":
    main(*sys.argv[1:])
