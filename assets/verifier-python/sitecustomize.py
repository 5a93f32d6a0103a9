"""Start-up code for a verifier's Python, which runs in the agent's workspace.

For `-c`, `-m` and standard input, Python normally puts the working directory first on its path. An agent's `json.py`
would then replace the real one, and pytest would load any plugin that the agent had registered there. So that
directory stays off the path, and a module in it is found last, and only when the tests ask for it.
"""

import os
import sys

IMPORT_STATEMENT = 108 if sys.version_info < (3, 13) else __import__("_opcode_metadata").opmap["IMPORT_NAME"]
MAX_TEST_BYTES = 1024 * 1024
TESTS = os.environ.get("AEC_TESTS_DIR", "/tests")
LIBRARIES = tuple(os.path.dirname(os.__file__) + end for end in ("/", ".zip")) + ("<frozen ",)


def is_library(frame):
    name = frame.f_code.co_filename
    return name.startswith(LIBRARIES) or "/site-packages/" in name or "/dist-packages/" in name


def tests_name(module):
    """Whether the command line, or a file of the tests, has the module's name as a word."""
    import re

    word = re.compile(br"(?<![\w-])" + re.escape(os.fsencode(module)) + br"(?![\w-])")
    if any(word.search(os.fsencode(argument)) for argument in getattr(sys, "orig_argv", sys.argv)):
        return True
    for folder, _, names in os.walk(TESTS):
        for name in names:
            if name.endswith((".py", ".sh", ".ini", ".cfg", ".toml")):
                with open(os.path.join(folder, name), "rb") as file:
                    if word.search(file.read(MAX_TEST_BYTES)):
                        return True
    return False


def is_asked_for(module, frame):
    """The tests, and the code that they load, may import anything. A library may load only what they name."""
    while frame and "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    if frame is None or not is_library(frame):
        return True
    # A library's own `import` is a try for something optional, and never meant for the workspace.
    if frame.f_code.co_code[frame.f_lasti] == IMPORT_STATEMENT:
        return False
    return "/multiprocessing/" in frame.f_code.co_filename or tests_name(module) or workspace_is_calling(frame)


def workspace_is_calling(frame):
    while frame and not frame.f_code.co_filename.startswith(os.getcwd() + "/"):
        frame = frame.f_back
    return frame is not None and not is_library(frame)


class WorkspaceFinder:
    """Comes after every other finder."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if path is not None:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, [os.getcwd()])
        return spec if spec and is_asked_for(name, sys._getframe(1)) else None


class PathCleaner:
    """Python before 3.11 has no PYTHONSAFEPATH, and adds the directory after this file has run."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        if PathCleaner.pending and PathCleaner.first in sys.path[1:]:
            PathCleaner.pending = False
            # The tests may have put entries of their own in front of it by now.
            del sys.path[sys.path.index(PathCleaner.first) - 1]


# An image's Python may be older than 3.8, and does not say this early how it was started. It is left as it is.
if hasattr(sys, "argv") and sys.argv[0] in ("", "-", "-c", "-m"):
    sys.meta_path.append(WorkspaceFinder)
    if not hasattr(sys.flags, "safe_path"):
        PathCleaner.pending, PathCleaner.first = True, sys.path[0]
        sys.meta_path.insert(0, PathCleaner)
elif getattr(sys.flags, "safe_path", False):
    # A script keeps its own folder first, as usual.
    sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
