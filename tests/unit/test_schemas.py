import json

import jsonschema
import pytest
import yaml

from components.config.arguments import as_stack_values, typed_arguments
from components.config.json_schema import stack_file_schema
from tests.golden import assert_golden
from tests.lab.folders import CHECKOUT
from tests.samples import five_nodes, values, worker


def complaints(**changes):
    stack = {"config": {f"slipway:{key}": value for key, value in values(**changes).items()} | {"aws:region": "a"}}
    return list(jsonschema.Draft7Validator(json.loads(stack_file_schema())).iter_errors(stack))


def test_the_schema_and_the_arguments_are_made_from_the_models():
    jsonschema.Draft7Validator.check_schema(json.loads(stack_file_schema()))
    assert_golden(CHECKOUT / "components/stack.schema.json", stack_file_schema())
    assert_golden(CHECKOUT / "components/args.py", typed_arguments())


@pytest.mark.parametrize("file", sorted(CHECKOUT.glob("stacks/*.yaml")), ids=lambda file: file.name)
def test_the_example_stacks_name_the_schema_and_fit_it(file):
    schema = file.parent / file.read_text().splitlines()[0].partition("$schema=")[2]
    jsonschema.validate(yaml.safe_load(file.read_text()), json.loads(schema.read_text()))


def test_the_schema_takes_each_form_that_the_models_take_and_finds_mistakes():
    flags = {"extraArgs": {"a": 1, "b": ["c", True]}}
    assert not complaints(apiServer=flags, maxUnavailable=2, network={"podSubnet": ["a"]}, sshPassword={"secure": "a"})
    # An included file may have the version.
    assert not complaints(kubernetesVersion=None, secrets={"db": {"data": {"password": {"secure": "a"}}}})
    assert complaints(netwrok={}) and complaints(nodes=five_nodes(w1=worker(1) | {"role": "master"}))
    assert complaints(include="common.yaml") and complaints(sshPassword="plain")


def test_only_slipways_own_keys_change_their_case():
    node = {"instance_id": "a", "ip": None, "labels": {"my_key": "a"}, "kubelet": {"config": {"max_pods": 1}}}
    given = {
        "nodes": {"my_node": node},
        "network": {"node_prefix_v6": 64},
        "node_secrets": {"a": {"sudo_password": "b"}},
    }
    assert as_stack_values(given) == {
        "nodes": {"my_node": {"instanceId": "a", "labels": {"my_key": "a"}, "kubelet": {"config": {"max_pods": 1}}}},
        "network": {"nodePrefixV6": 64},
        "nodeSecrets": {"a": {"sudoPassword": "b"}},
    }
