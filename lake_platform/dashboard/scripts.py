"""Vega, Vega-Lite and vega-embed as one script, from the makers' package vl-convert."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from shutil import copyfile

from lake_platform.errors import LakeError

_BUNDLE = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


def script_name() -> str:
    return f"vega-{version('vl-convert-python')}.js"


@contextmanager
def providing_script(before: Path, build: Path) -> Iterator[None]:
    """Bundling takes longer than all the pages: it is done once, and beside the block's work."""
    name = script_name()
    if (before / name).exists():
        copyfile(before / name, build / name)
        yield
        return
    with (build / name).open("wb", buffering=0) as script:
        # The bundle is a module, which a page opened from a folder may not load.
        script.write(b'(() => {"use strict";\n')
        command = [sys.executable, "-P", "-c", _BUNDLE]
        with subprocess.Popen(command, stdout=script, stderr=subprocess.PIPE, text=True) as bundler:
            yield
            _, complaint = bundler.communicate()
        if bundler.returncode:
            raise LakeError(f"vl-convert could not bundle the chart scripts: {complaint[-300:]}")
        script.write(b"\n})();")
