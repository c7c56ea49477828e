"""Vega, Vega-Lite and vega-embed as one script, from the makers' package vl-convert."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from lake_platform.dashboard.builds import site_folder
from lake_platform.lake.store import Folder
from lake_platform.settings import Settings

_BUNDLE = "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"


@contextmanager
def bundling_script(settings: Settings) -> Iterator[Path]:
    """Where the script lies once the block has ended, unless vl-convert failed and said why.

    Bundling takes longer than all the pages, so it is done once a home, beside the block's work.
    """
    script = site_folder(settings).with_name(f"vega-{version('vl-convert-python')}.js")
    if script.exists():
        yield script
        return
    with subprocess.Popen([sys.executable, "-P", "-c", _BUNDLE], stdout=subprocess.PIPE) as bundler:
        try:
            yield script
            bundle, _ = bundler.communicate()
        finally:
            bundler.kill()
    if not bundler.returncode:
        # The bundle is a module, which a page opened from a folder may not load.
        Folder(str(script.parent)).write(script.name, b'(() => {"use strict";\n%b\n})();' % bundle)
