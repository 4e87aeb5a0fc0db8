"""Builds the tenant in VAK_HOME. It reads sentences as JSON, and prints what it built."""

import json
import sys
from importlib import import_module

from vak_project.setup import open_install, setup_django

setup_django()
open_install()
built = import_module("benchmarks.scale.building").build(int(sys.argv[1]), json.load(sys.stdin))
json.dump(built._asdict(), sys.stdout)
