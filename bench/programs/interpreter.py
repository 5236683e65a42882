"""Usage: interpreter.py SECONDS. Keeps many parts of the interpreter busy for that CPU time."""

import json
import re
import sys
import time
from pathlib import Path

text = Path(json.__file__).read_text()
while time.process_time() < float(sys.argv[1]):
    compile(text, "json", "exec")
    counts: dict[str, int] = {}
    for word in re.findall(r"\w+", text):
        counts[word] = counts.get(word, 0) + 1
    json.loads(json.dumps(sorted(counts.items(), key=lambda item: item[1] ** 0.5)))
