"""What each torchrun rank does: train every run in a JSON file. One launch is slow enough."""

import json
import sys
from pathlib import Path

import rewardlearn

for settings in json.loads(Path(sys.argv[1]).read_text()):
    try:
        rewardlearn.train(**settings)
    except SystemExit as stop:
        with Path("exits").open("a") as file:
            print(stop.code, file=file)
