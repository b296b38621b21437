"""Wine takes paths of any length. As `sitecustomize`, this makes Python refuse those that a default Windows does."""

import os
import sys

# The audited call -> how many of its arguments are paths, and the first length that is refused.
LIMITS = {"open": (1, 260), "os.rename": (2, 260), "os.remove": (1, 260), "os.scandir": (1, 258), "os.mkdir": (1, 248)}


def refuse_long_paths(event, arguments):
    count, limit = LIMITS.get(event, (0, 0))
    for path in arguments[:count]:
        if isinstance(path, str | os.PathLike) and len(os.path.abspath(path)) >= limit:  # noqa: PTH100
            raise FileNotFoundError(2, "The filename or extension is too long", path, 206)


sys.addaudithook(refuse_long_paths)
