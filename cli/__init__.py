"""The `soldnet` command. Each module adds its subcommands, and imports what is heavy only when run."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ..model_core.errors import SoldNetError

COMMAND_MODULES = ("estimate", "batch", "demo", "extension", "train", "paper", "bench")
EXTRAS = {"bpy": "bpy"} | dict.fromkeys(("lightning", "matplotlib"), "lightning matplotlib tensorboard")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, whose parser has set `run`, and return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a file's name may hold what the stream's encoding lacks
            stream.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(prog="soldnet", description="Light 3D objects from one outdoor photo.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMAND_MODULES:
        import_module(f".{name}", __name__).add_parser(subparsers)
    arguments = parser.parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"soldnet: warning: {message}", file=sys.stderr)
            return arguments.run(arguments) or 0
    except (SoldNetError, OSError) as error:
        print(f"soldnet: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        if error.name not in EXTRAS:
            raise
        print(f"soldnet: This command needs {error.name}: pip install {EXTRAS[error.name]}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
