"""What each torchrun rank does: train every run in a JSON file. One launch is slow enough."""

import json
import sys
from pathlib import Path

import rewardlearn

for settings in json.loads(Path(sys.argv[1]).read_text()):
    rewardlearn.train(**settings)
