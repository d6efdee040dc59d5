"""What the steps that make a host a node are sent: `init`, `credentials` and `join`."""

import base64
from collections.abc import Sequence

from . import endpoint, kubeadm, needed_files, sealing, security, settings
from .history import Report
from .shell import Value
from .steps import Plan


def init(plan: Plan, teardown_id: str) -> str:
    config = plan.config
    return _kubeadm_step(
        plan,
        config.first,
        "init",
        teardown_id,
        kubeadm_config=kubeadm.init_configuration(config, config.first),
        encrypts=config.encrypts,
        adopts=config.adopt,
        backup_sha256=plan.backup.sha256 if plan.backup else "",
        nodes=plan.membership.present if plan.backup else [],
    )


def credentials(plan: Plan, ca: str, first_report: Report) -> str:
    """`first_report` is that of the first control plane's own init or join."""
    config = plan.config
    control_planes = [name for name in plan.joiners if config.nodes[name].is_control_plane]
    stdin = plan.on_first(
        "credentials",
        ca=ca,
        nonce=plan.nonce,
        control_planes=" ".join(control_planes),
        newcomers=[f"{config.nodes[name].cluster_ip}/2380" for name in control_planes],
        kubeadm_config=kubeadm.init_configuration(config, config.first) if control_planes else "",
        # Enough for the control planes one by one, and for the workers in Pulumi's smallest batches.
        token_seconds=900 + 300 * len(control_planes) + 15 * len(plan.joiners),
        kubeadm_seconds=config.timeouts.kubeadm,
    )
    # Control planes also get the files that a restore put back, which may have grown since.
    room_for_files = 2 * int(first_report.get("restoredBytes", 0)) if control_planes else 0
    return sealing.with_a_new_pad(stdin, room_for_files)


def join(plan: Plan, name: str, teardown_id: str, minted: Report, network_images: Sequence[str] = ()) -> str:
    """`minted` is the report of `credentials`."""
    config, node = plan.config, plan.config.nodes[name]
    return _kubeadm_step(
        plan,
        name,
        "join",
        teardown_id,
        ca=minted["ca"],
        kubeadm_config=kubeadm.join_configuration(config, name, minted["token"], minted["certificate_key"]),
        discovery=kubeadm.discovery_kubeconfig(config),
        ca_certificate=base64.b64decode(minted["ca_certificate"]).decode(),
        role=node.role,
        endpoint=endpoint.joined(*endpoint.for_nodes(config)),
        network_images=network_images,
        encryption_keys=minted["encryption_keys"] if node.is_control_plane else "",
        restored_files=minted.get("restored_files", "") if node.is_control_plane else "",
        encryption_file=config.encryption_file or "",
    )


def _kubeadm_step(plan: Plan, name: str, step: str, teardown_id: str, **variables: Value) -> str:
    config, node = plan.config, plan.config.nodes[name]
    immutable = settings.identity(config, name) | (settings.fixed(config) if node.is_control_plane else {})
    record = {"by": step, **immutable, **settings.of_node(config, name), "reboot": str(config.reboot)}
    if node.is_control_plane:
        names = " ".join(kubeadm.certificate_names(config, [name]))
        record |= settings.of_cluster(config) | {"names": names, "restoreFrom": config.restore_from or ""}
        record["encryptionKey"] = settings.encryption_generation(config)
        record["defaults"] = "" if security.predates_the_defaults(plan.history) else "secure"
    record["taints"] = " ".join(map(str, config.taints_of(name)))
    this_run = {"teardown": teardown_id, "instanceId": node.instance_id or "", "nonce": plan.nonce}
    return plan.installed(
        name,
        step,
        record=settings.as_lines(record),
        fixed_keys=" ".join(immutable),
        this_run=settings.as_lines(this_run),
        **plan.around_kubeadm(name),
        **needed_files.variables(config, name),
        has_balancer=config.api_endpoint.mode == "local",
        control_plane_ips=[config.nodes[each].cluster_ip for each in config.control_planes],
        kubeadm_seconds=config.timeouts.kubeadm,
        **variables,
    )
