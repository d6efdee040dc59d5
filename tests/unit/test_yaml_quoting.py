"""Text stays text in the YAML that Slipway writes. Go's parser reads it, and so Go's parser checks it here."""

import json
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from components.documents import for_people, to_yaml
from tests.lab.tools import recipes

SPELLINGS = (str.lower, str.title, str.upper)
LOOKS_LIKE_ANOTHER_TYPE = [
    *(spell(word) for word in ("y", "n", "yes", "no", "on", "off", "true", "null", "nan") for spell in SPELLINGS),
    *("~", "<<", "=", "1e3", "1E+3", "0o17", "017", "08", "0x1F", "0b11", "1_000", "+1", "-.5", ".inf", ".NaN"),
    *("1.36", "1.36.4", "10.0.0.0/8", "1:30", "2026-01-02", "2026-01-02T03:04:05Z"),
]
TRICKY = st.sampled_from(["$(id)", "`id`", "a'b\"c", "a\nb\n", "\\", "]=x", "@", "*", "y", "1e3", "é☃𝄞", "---", ""])
TEXT = TRICKY | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=20)


def as_go_reads(text):
    """kubectl has the YAML parser of kubeadm and the kubelet. With --local it asks no server."""
    kubectl = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[0]).folder() / "kubectl"
    command = [kubectl, "--kubeconfig=/dev/null", "label", "--local", "--filename=-", "--output=json", "a=b"]
    return json.loads(subprocess.check_output(command, input=text.encode()))["spec"]


def holding(texts):
    spec = {"values": texts, "keys": [{text: "a"} for text in texts]}
    return {"apiVersion": "example.org/v1", "kind": "Texts", "metadata": {"name": "a"}, "spec": spec}


@pytest.mark.parametrize("dump", [to_yaml, for_people])
@settings(max_examples=5)
@given(texts=st.lists(TEXT, min_size=30, max_size=60))
def test_text_stays_text_in_yaml(dump, texts):
    document = holding([*LOOKS_LIKE_ANOTHER_TYPE, *texts])
    assert as_go_reads(dump(document)) == document["spec"]


def test_pyyamls_own_quoting_is_not_enough_for_go():
    assert as_go_reads(yaml.safe_dump(holding(["y", "1e3", "0o17"])))["values"] == [True, 1000, 15]
