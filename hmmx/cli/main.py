"""The entry point: pick a command, and print a user's mistake without a traceback."""

import argparse
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from hmmx.errors import HmmxError
from hmmx.progress import print_notes

# Each module has `arguments(parser)` and `main(args)`. Only the one in use is imported.
COMMANDS = {
    "list": "listing",
    "compare": "compare",
    "ui": "ui",
    "rerun": "rerun",
    "predict": "predict",
    "new-plugin": "new_plugin",
}


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    if words == ["--version"]:
        print(version("hmmx"))
        return
    # FFmpeg's and OpenCV's own complaints would bury the message that names the file.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    print_notes()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label must not fail a finished run
        sys.stdout.reconfigure(errors="backslashreplace")
    for number in (signal.SIGINT, signal.SIGTERM):  # a shell starts background jobs deaf to SIGINT
        signal.signal(number, signal.default_int_handler)
    command = words.pop(0) if words and words[0] in COMMANDS else ""
    if command:
        words = [re.sub("^runs_dir=", "--runs-dir=", word) for word in words]
    try:
        module = import_module(f"hmmx.cli.{COMMANDS.get(command, 'run')}")
        parser = argparse.ArgumentParser(
            prog=f"hmmx {command}".strip(),
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.arguments(parser)
        module.main(parser.parse_intermixed_args(words))
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (HmmxError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
