"""Writes samples.json. Run it with the Python of a Salt installation."""

import copy
import json
from pathlib import Path

import salt.config
import salt.output
import yaml

here = Path(__file__).parent
defaults = {**salt.config.minion_config(None), "color": False}
printed = [
    salt.output.out_format(
        copy.deepcopy(sample["data"]), sample["out"], {**defaults, **sample["settings"]}
    )
    for sample in yaml.safe_load((here / "samples.yaml").read_text())
]
(here / "samples.json").write_text(json.dumps(printed, indent=0) + "\n")
