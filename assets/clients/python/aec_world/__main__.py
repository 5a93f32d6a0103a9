"""`python -m aec_world` is the `aec-world` command under the name that aec-bench's agents know."""

import os
import sys

os.execvp("aec-world", ["aec-world", *sys.argv[1:]])
