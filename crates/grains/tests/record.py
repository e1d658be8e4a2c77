"""Writes distributions.json. Run it with the Python of a Salt installation."""

import json
import platform
import tempfile
from pathlib import Path
from unittest import mock

import distro
import salt.utils.files
import yaml
from salt.grains import core


def grains_of(files):
    with tempfile.TemporaryDirectory() as root:
        etc = Path(root, "etc")
        etc.mkdir()
        for name, text in files.items():
            (etc / name).write_text(text + "\n")
        linux = distro.LinuxDistribution(root_dir=root)
        found = (linux.id(), linux.version(best=True), linux.codename())
        with (
            mock.patch.object(platform, "_os_release_candidates", [etc / "os-release"]),
            mock.patch.object(salt.utils.files, "fopen", lambda path: open(root + path)),
            mock.patch.object(core, "_linux_distribution", lambda: found),
        ):
            grains = core._linux_distribution_data()
    if grains["osrelease"]:
        grains |= core._osrelease_data(grains["os"], grains["osfullname"], grains["osrelease"])
    return json.dumps(grains, sort_keys=True)


here = Path(__file__).parent
samples = yaml.safe_load((here / "distributions.yaml").read_text())
lines = [f'"{name}": {grains_of(files)}' for name, files in samples.items()]
(here / "distributions.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
