"""Start-up code for a verifier's Python, which runs with PYTHONSAFEPATH in the agent's workspace.

Python normally searches the working directory first for `-c`, `-m` and standard input, so an agent's `json.py` would
replace the real one. This puts that directory last instead. A script keeps its own folder first, as usual.
"""

import os
import sys

if getattr(sys.flags, "safe_path", False):
    if sys.argv[0] in ("", "-", "-c", "-m"):
        sys.path.append("")
    else:
        sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
