"""Every domain and everyday command, on the real inbox that is named or else on samples."""

import shutil
import sys
from pathlib import Path

from benchmarks.timing import LAKE, WORK, measure
from lake_platform.domains import BUILT_IN

folder = WORK / "commands"
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir(parents=True)
inbox = Path(sys.argv[1]).resolve() if sys.argv[1:] else folder / ".lake/demo/inbox"
for words in [
    ["--help"],
    ["demo"],
    *(["run", domain] for domain in BUILT_IN),
    ["run", "dashboard"],
    ["run"],
    ["query", "select count(*), sum(total_amount) from trip"],
    ["ask", "hottest-country"],
    ["status"],
]:
    seconds, megabytes = measure([*LAKE, *words], folder, {"LAKE_INBOX": str(inbox)})
    print(f"  lake {' '.join(words)[:27]:<27} {seconds:7.2f} s {megabytes:7,.0f} MB", flush=True)
shutil.rmtree(folder)
