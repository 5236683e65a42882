"""Usage: embed.py OUTPUT.c NAME FILE...

Joins the files into one C string, to be placed in a script or style element.
"""

import re
import sys
from pathlib import Path

BYTES_A_LINE = 32


def main(output: str, name: str, *paths: str) -> None:
    data = b""
    for path in paths:
        # Browsers drop carriage returns before they check the page's digests.
        text = Path(path).read_bytes().replace(b"\r\n", b"\n")
        if found := re.search(rb"</script|</style|<!--|\0", text, re.IGNORECASE):
            sys.exit(f"{path}: {found[0]!r} cannot stand in an HTML element")
        data += text
    # Compilers limit the length of a literal, but not that of a list.
    starts = range(0, len(data), BYTES_A_LINE)
    lines = ["".join(f"'\\{byte:o}'," for byte in data[at : at + BYTES_A_LINE]) for at in starts]
    Path(output).write_text("\n".join([f"const char {name}[] = {{", *lines, "0};\n"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
