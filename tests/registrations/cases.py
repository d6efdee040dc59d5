"""Pairs of a state and a stack file. A case starts from a released state, from nothing, or from another case."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path

from .runs import NOTHING, Secret
from .values import revealed

#: By name: the function, and the case whose record this one's golden file is a difference from.
CASES = {}


def case(like=None):
    def register(function):
        CASES[function.__name__] = function, like and like.__name__
        return function

    return register


class Cases:
    """Runs each case once, when it is first needed."""

    def __init__(self, program):
        self.program, self.up, self.released, self._runs = program, program.up, program.released, {}

    def __getitem__(self, name):
        if name not in self._runs:
            self._runs[name] = CASES[name][0](self)
        return self._runs[name]

    def new(self, nodes, stack=NOTHING, **more):
        ssh = {"user": "ops", "privateKeyFile": str(self.program.key_file)}
        usual = {"kubernetesVersion": "1.35.4", "firstControlPlane": "cp1", "network": {"cni": "kube-router"}}
        return self.up(stack, **usual | {"ssh": ssh, "nodes": nodes} | more)

    def edit(self, name, **edits):
        """The run after that case has finished."""
        return self.up(self[name].finished, **edits)


def nodes(*names, **changes):
    """`cp2` is a control plane, `e2` an etcd host and `w2` a worker, each with its address in the saved states."""
    usual = {}
    for name in names:
        role, first = {"c": ("control-plane", 10), "e": ("etcd", 80), "w": ("worker", 100)}[name[0]]
        usual[name] = {"role": role, "address": f"10.213.0.{first + int(name[-1])}"} | changes.get(name, {})
    return usual


FIVE = ("cp1", "cp2", "cp3", "w1", "w2")
PODS = {"config": {"maxPods": 50}}
LOST = {"lost": True}


def manifest(api_version, kind, name, **fields):
    return json.dumps({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields})


def budget(available):
    spec = {"minAvailable": available, "selector": {"matchLabels": {"app": "web"}}}
    return {"budget.yaml": manifest("policy/v1", "PodDisruptionBudget", "web", spec=spec)}


def record_of(run, name):
    return revealed(run.resources[run.urn_of(f"{name}/kubeadm")]["outputs"]["stdout"])


def backup_of(run):
    files = {"info": f"format=1\n{record_of(run, 'cp1')}".encode(), "encryption.yaml": b"keys"}
    files["etcd.db"] = b"data" + hashlib.sha256(b"data").digest()
    files |= {f"pki/{name}.key": b"key" for name in ("sa", "ca", "front-proxy-ca", "etcd/ca")}
    # Of the settings only those that a restore compares, so that the backup's checksum seldom changes.
    kept = (b"format=", b"kubernetesVersion=", b"network.", b"addons.c", b"cloudProvider=")
    files["info"] = b"\n".join(sorted(line for line in files["info"].split(b"\n") if line.startswith(kept)))
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    # Builds of zlib differ in how they compress.
    return gzip.compress(packed.getvalue(), compresslevel=0, mtime=0)


# First runs.


@case()
def one_node(cases):
    return cases.new(nodes("cp1"))


@case(like=one_node)
def five_nodes(cases):
    return cases.new(nodes(*FIVE))


@case(like=five_nodes)
def five_nodes_preview(cases):
    return cases.new(nodes(*FIVE), preview=True)


@case(like=five_nodes)
def five_nodes_after_a_failed_join(cases):
    return cases.up(cases["five_nodes"].failed_at("cp3/kubeadm", "w2/kubeadm"))


@case(like=five_nodes)
def kube_vip(cases):
    return cases.new(nodes(*FIVE), apiEndpoint={"mode": "kube-vip", "address": "10.213.0.200"})


@case(like=five_nodes)
def bastion_and_secrets(cases):
    return cases.new(
        nodes(*FIVE),
        ssh={"user": "ops", "bastion": {"address": "10.213.0.2"}},
        proxy={"https": "http://10.213.0.1:3128", "username": "ops"},
        sshPrivateKey=Secret(cases.program.key_file.read_text()),
        sudoPassword=Secret("for sudo"),
        proxyPassword=Secret("for the proxy"),
    )


@case(like=bastion_and_secrets)
def new_proxy_password(cases):
    return cases.edit("bastion_and_secrets", proxyPassword=Secret("another"))


@case(like=one_node)
def restore(cases):
    stack = NOTHING.with_files({"backup.tar.gz": backup_of(cases["one_node"])})
    return cases.new(nodes("cp1"), stack, restoreFrom="backup.tar.gz")


@case(like=restore)
def restore_resumed(cases):
    return cases.up(cases["restore"].failed_at("ready"), restoreFrom=None)


@case(like=five_nodes)
def adopt(cases):
    reports = {}
    for name in FIVE:
        owner = {"project": "slipway", "stack": "lost", "cluster": "cluster", "node": name, "nonce": "0" * 16}
        member = [f"member.{line}" for line in record_of(cases["five_nodes"], name).split("\n")]
        reports[f"{name}/preflight"] = "\n".join([f"owner={json.dumps(owner, separators=(',', ':'))}", *member])
    return cases.new(nodes(*FIVE), adopt=True, reports=reports)


@case(like=adopt)
def adopt_removed(cases):
    return cases.edit("adopt", adopt=None)


@case(like=one_node)
def protect(cases):
    return cases.new(nodes("cp1"), protect=True)


@case(like=protect)
def protect_lifted(cases):
    return cases.edit("protect", protect=False)


@case()
def library(cases):
    key, entry = Secret(cases.program.key_file.read_text()), Path(__file__).with_name("library_program.py")
    return cases.up(NOTHING, entry=entry, kubernetesVersion="1.35.4", nodes=nodes("cp1", "w1"), sshPrivateKey=key)


@case(like=library)
def library_new_machine_preview(cases):
    entry = Path(__file__).with_name("library_program.py")
    return cases.edit("library", entry=entry, preview=True, nodes=nodes("cp1", "w1", "w2"))


# From the states of the last release.


@case()
def released(cases):
    return cases.up(cases.released("fresh"))


@case(like=released)
def released_preview(cases):
    return cases.up(cases.released("fresh"), preview=True)


@case(like=released)
def released_second_run(cases):
    return cases.edit("released")


@case(like=released)
def released_failed_step(cases):
    return cases.up(cases.released("failed-step"), hosts=None)


@case(like=released)
def released_add_control_planes(cases):
    return cases.up(cases.released("fresh"), nodes=nodes("cp1", "cp2", "cp3", "w1"))


@case(like=released)
def released_remove_worker(cases):
    return cases.up(cases.released("fresh"), nodes=nodes("cp1"))


@case(like=released)
def released_lost_worker(cases):
    return cases.up(cases.released("fresh"), nodes=nodes("cp1", "w1", w1=LOST))


@case(like=released)
def released_upgrade(cases):
    return cases.up(cases.released("fresh"), kubernetesVersion="1.34.3")


@case(like=released)
def released_refused(cases):
    return cases.up(cases.released("fresh"), network={"cni": "kube-router", "podSubnet": "10.200.0.0/16"})


@case(like=released)
def released_addons(cases):
    return cases.up(cases.released("addons"))


@case(like=released_addons)
def released_upgrade_resumed(cases):
    return cases.up(cases.released("mid-upgrade"))


@case(like=released_addons)
def released_protect_lifted(cases):
    return cases.up(cases.released("addons"), protect=False)


@case(like=released_addons)
def released_reconcile(cases):
    return cases.up(cases.released("addons"), reconcile=1)


@case(like=released_addons)
def released_edit_objects(cases):
    stack = cases.released("addons")
    edited = stack.with_files({"shop.yaml": stack.files["shop.yaml"].replace("86400", "3600")})
    return cases.up(
        edited,
        charts={"store": stack.values["charts"]["store"] | {"values": {"size": 4}}},
        manifests=stack.values["manifests"] | {"own": {"nodePath": "/etc/own.yaml", "sha256": "a" * 64}},
    )


@case(like=released_edit_objects)
def released_edit_objects_resumed(cases):
    return cases.up(cases["released_edit_objects"].failed_at("node-manifests"))


@case(like=released_addons)
def released_stop_managing(cases):
    stack = cases.released("addons")
    charts = {"store": stack.values["charts"]["store"] | {"managed": False}}
    return cases.up(stack, charts=charts, manifests=None)


# From the state of five nodes that this code has built.


@case(like=five_nodes)
def no_change(cases):
    return cases.edit("five_nodes")


@case(like=no_change)
def add_worker(cases):
    return cases.edit("five_nodes", nodes=nodes(*FIVE, "w3"))


@case(like=no_change)
def add_worker_given_up(cases):
    return cases.up(cases["add_worker"].failed_at("w3/kubeadm"), nodes=nodes(*FIVE))


@case(like=no_change)
def replace_control_plane(cases):
    return cases.edit("five_nodes", nodes=nodes("cp1", "cp2", "cp4", "w1", "w2"))


@case(like=no_change)
def rebuilt_worker(cases):
    return cases.edit("five_nodes", nodes=nodes(*FIVE, w2={"instanceId": "second"}))


@case(like=no_change)
def lost_control_plane(cases):
    return cases.edit("five_nodes", nodes=nodes(*FIVE, cp3=LOST))


@case(like=lost_control_plane)
def lost_control_plane_removed(cases):
    return cases.edit("lost_control_plane", nodes=nodes("cp1", "cp2", "w1", "w2"))


@case(like=no_change)
def recover(cases):
    return cases.edit("five_nodes", nodes=nodes(*FIVE, cp2=LOST, cp3=LOST), recoverFrom="cp1")


@case(like=no_change)
def settings(cases):
    return cases.edit("five_nodes", kubelet=PODS, maxUnavailable="2")


@case(like=settings)
def settings_reverted_after_a_failure(cases):
    return cases.up(cases["settings"].failed_at("cp2/roll"), kubelet=None)


@case(like=no_change)
def offline(cases):
    return cases.edit("five_nodes", nodes=nodes(*FIVE, w2={"offline": True}), kubelet=PODS)


@case(like=offline)
def back_online(cases):
    return cases.edit("offline", nodes=nodes(*FIVE))


@case(like=settings)
def etcd_settings(cases):
    return cases.edit("five_nodes", etcd={"extraArgs": {"quota-backend-bytes": "4294967296"}})


@case(like=no_change)
def upgrade(cases):
    return cases.edit("five_nodes", kubernetesVersion="1.36.4", maxUnavailable="2")


@case(like=upgrade)
def upgrade_resumed(cases):
    return cases.up(cases["upgrade"].failed_at("cp2/roll"))


@case(like=no_change)
def after_the_upgrade(cases):
    return cases.edit("upgrade")


@case(like=no_change)
def reboot(cases):
    return cases.edit("five_nodes", reboot=1)


@case(like=reboot)
def reboot_resumed(cases):
    return cases.up(cases["reboot"].failed_at("w1/await-reboot"))


@case(like=no_change)
def key_rotation(cases):
    return cases.edit("five_nodes", security={"encryptionKey": 1})


@case(like=key_rotation)
def key_rotation_reverted_after_a_failure(cases):
    return cases.up(cases["key_rotation"].failed_at("cp2/encryption-promote"), security=None)


@case(like=key_rotation)
def key_rotation_resumed(cases):
    return cases.up(cases["key_rotation"].failed_at("cp1/encryption-rewrite"))


@case(like=no_change)
def after_the_key_rotation(cases):
    return cases.edit("key_rotation")


@case(like=key_rotation)
def encryption_off(cases):
    return cases.edit("five_nodes", security={"encryptSecrets": False})


@case(like=no_change)
def host_settings(cases):
    labelled = nodes(*FIVE, w1={"labels": {"disk": "fast"}})
    return cases.edit("five_nodes", hosts={"sysctls": {"vm.swappiness": "1"}}, backup={"keep": 3}, nodes=labelled)


@case(like=no_change)
def host_settings_reverted_after_a_failure(cases):
    return cases.up(cases["host_settings"].failed_at("w1/prepare"), hosts=None, backup=None, nodes=nodes(*FIVE))


@case(like=no_change)
def a_year_later(cases):
    return cases.up(cases["five_nodes"].finished.after_days(400))


@case(like=a_year_later)
def after_the_renewals(cases):
    return cases.edit("a_year_later")


@case(like=no_change)
def new_objects(cases):
    files = budget(1) | {"set.yaml": manifest("apps/v1", "StatefulSet", "store", spec={"replicas": 1})}
    manifests = {name: {"path": f"{name}.yaml", "namespace": "default"} for name in ("budget", "set")}
    return cases.up(cases["five_nodes"].finished.with_files(files), manifests=manifests)


@case(like=no_change)
def new_objects_reverted_after_a_failure(cases):
    return cases.up(cases["new_objects"].failed_at("inventory"), manifests=None)


@case(like=reboot)
def budget_edited_after_a_failed_drain(cases):
    failed = cases.edit("new_objects", reboot=1).failed_at("w1/drain")
    return cases.up(failed.with_files(budget(0)))
