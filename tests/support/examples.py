"""Runs the examples of a man page as a user would."""
import os
import re

import support


def run_examples(page, folder):
    manual = (support.TOP / "man" / page).read_text()
    script = "".join(re.findall(r"(?ms)^\.EX\n(.*?)^\.EE", manual)).replace(r"\-", "-").replace(r"\e", "\\")
    environment = os.environ | {"PATH": f"{support.BUILD}:{os.environ['PATH']}", "HOME": str(folder)}
    # Into a pipe, perf record would write its recording.
    support.run("sh", "-ec", f"exec >printed\n{script}", cwd=folder, env=environment)
    return (folder / "printed").read_text()
