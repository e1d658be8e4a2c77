"""Writes yaml.json. Run it with the Python of a Salt installation."""

import json
from pathlib import Path

import salt.serializers.yaml
import salt.utils.yaml
import yaml

DOCUMENTS = [
    "",
    "word",
    "[yes, No, on, OFF, y, n, None, yEs, ~, Null, {on: off}]",
    '[0644, !!int "0644", -0644, +0644, 08, 0o17, 000, 0_7]',
    "[0x1F, -0x1f, 0b11, 1_000, 0x, 1__0, 18446744073709551616]",
    "- 22:22\n- 8080:22\n- 1:30.5\n- 80:80\n- 0:10\n- -1:00:00",
    "[1e3, 1.0e3, -.5, 1.0e+3, .5, 1., ._5, 1.2.3, -.inf, .NaN, 1.0e+20, 0.00001]",
    "- 2020-01-02\n- 2020-1-2\n- 2020-1-2 3:04:05.6 -7\n- 2020-01-02T03:04:05Z\n- 2020-01-02T03",
    "a: 1\nb: 2\na: 3",
    "1: a\ntrue: b",
    "a: 1\na: 2\nb: [",
    "a: &a {x: 1, y: 2}\nb: &b {z: 3}\nc: {y: 0, <<: [*a, *b]}\nd: {<<: *a}",
    "a: {<<: text}",
    "a: {<<: [[]]}",
    "{1: a, 2.5: b, null: c, =: d}",
    "[!!str 1, !!float 1, !!python/unicode x, !!null x, !!bool yes, ! 1, !!seq [], !!map {}]",
    "[!!binary /w==, !!binary a1b2c3]",
    "a: !secret x",
    "a: !!str []",
    "a: =",
    "a: <<",
    "a: u'x'",
    "\ufeffa:\t1",
    "-\tx",
    "a:\n\tb: 1",
    'a:\n  b: [1,\n2]\n  c: "x\ny"#c',
    "{x:}",
    "a: 1\n---\nb: 2",
    "a: &x 1\nb: &x 2",
    "a: *x",
    "a: b: c",
    "a:\n  - b\n c: d",
    "a: 'open",
    "a: |\n  one\n  two\nb: >-\n  three\n  four\nc: |\n  end",
    "['', ' a', 'a: b', '*', '-', '#', é, \"\\t\", '<<', '1', {'': x}, [[], {}]]",
    "key: " + "long words " * 12,
]


def outcome(text):
    try:
        data = salt.utils.yaml.safe_load(text)
    except yaml.YAMLError as error:
        return str(error)
    return [
        repr(data),
        salt.utils.yaml.safe_dump(data, default_flow_style=False),
        salt.utils.yaml.safe_dump(data, default_flow_style=True),
        salt.serializers.yaml.serialize(data) + "\n",
    ]


lines = [f"{json.dumps(text)}: {json.dumps(outcome(text))}" for text in DOCUMENTS]
Path(__file__).with_name("yaml.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
