"""Python runs this at start-up, since `tilewright pypto` puts its folder first on PYTHONPATH."""
import importlib.machinery
import importlib.util
import os
import sys

import tilewright_hook


def run_the_users_own() -> None:
    """This module hides any other of its name, which must still run."""
    here = os.path.dirname(os.path.abspath(__file__))
    others = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


tilewright_hook.install()
run_the_users_own()
