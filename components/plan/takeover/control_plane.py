"""The control plane and etcd as settings: each flag, variable and volume that is not kubeadm's own."""

import re
from pathlib import PurePosixPath
from typing import Any

from ... import catalog
from ...config.control_plane import items_of
from ..flags import Flags
from .description import Description
from .survey import PKI, Survey, flags_in, in_pki


def _table(text: str) -> Flags:
    return flags_in(f"--{word}" for word in text.replace("PKI", PKI).split())


def _logins(name: str) -> Flags:
    flags = ("kubeconfig", "authentication-kubeconfig", "authorization-kubeconfig")
    return {flag: [f"/etc/kubernetes/{name}.conf"] for flag in flags}


#: What kubeadm gives each component. The step `adopt-check` holds this to the real kubeadm.
_KUBEADMS = {
    "apiServer": _table("""
        allow-privileged=true authorization-mode=Node,RBAC client-ca-file=PKI/ca.crt
        enable-admission-plugins=NodeRestriction enable-bootstrap-token-auth=true
        kubelet-client-certificate=PKI/apiserver-kubelet-client.crt kubelet-client-key=PKI/apiserver-kubelet-client.key
        kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname proxy-client-cert-file=PKI/front-proxy-client.crt
        proxy-client-key-file=PKI/front-proxy-client.key requestheader-allowed-names=front-proxy-client
        requestheader-client-ca-file=PKI/front-proxy-ca.crt requestheader-extra-headers-prefix=X-Remote-Extra-
        requestheader-group-headers=X-Remote-Group requestheader-username-headers=X-Remote-User
        service-account-key-file=PKI/sa.pub service-account-signing-key-file=PKI/sa.key
        tls-cert-file=PKI/apiserver.crt tls-private-key-file=PKI/apiserver.key
    """),
    "controllerManager": _logins("controller-manager")
    | _table("""
        allocate-node-cidrs=true bind-address=127.0.0.1 client-ca-file=PKI/ca.crt cloud-provider=external
        cluster-signing-cert-file=PKI/ca.crt cluster-signing-key-file=PKI/ca.key leader-elect=true
        controllers=*,bootstrapsigner,tokencleaner requestheader-client-ca-file=PKI/front-proxy-ca.crt
        root-ca-file=PKI/ca.crt service-account-private-key-file=PKI/sa.key use-service-account-credentials=true
    """),
    "scheduler": _logins("scheduler") | _table("bind-address=127.0.0.1 leader-elect=true"),
    # Some of these are etcd's own defaults, which a later etcd may not know as flags.
    "etcd": _table("""
        listen-metrics-urls=http://127.0.0.1:2381 snapshot-count=10000 feature-gates=InitialCorruptCheck=true
        watch-progress-notify-interval=5s metrics=basic log-level=info max-snapshots=5 max-wals=5 proxy=off
    """),
}
#: These follow from other keys, or from the node.
_SLIPWAYS = {
    "apiServer": r"advertise-address|bind-address|secure-port|service-cluster-ip-range|apiserver-count"
    r"|etcd-(cafile|certfile|keyfile|servers)",
    "controllerManager": r"cluster-(cidr|name)|service-cluster-ip-range|node-cidr-mask-size.*",
    "scheduler": r"",
    "etcd": r"name|data-dir|initial-.*|advertise-client-urls|listen-(client|peer)-urls|experimental-.*"
    r"|(peer-)?(cert-file|key-file|trusted-ca-file|client-cert-auth)",
}
_PODS = {"apiServer": "kube-apiserver", "controllerManager": "kube-controller-manager", "scheduler": "kube-scheduler"}
_CPU = {"kube-apiserver": "250m", "kube-controller-manager": "200m", "kube-scheduler": "100m"}
_KUBEADMS_MOUNTS = re.compile(
    rf"{PKI}|/etc/kubernetes/(controller-manager|scheduler)\.conf|/etc/ssl/(certs|etcd/ssl)|/etc/pki(/.*)?"
    r"|(/etc|/usr/share|/usr/local/share)/ca-certificates"
)
_SCHEDULER_CONFIG = "/etc/kubernetes/kubescheduler-config.yaml"


def describe(found: Description) -> None:
    control_planes = found.where(lambda survey: survey.is_control_plane)
    for key, pod in _PODS.items():
        flags = found.alike(key, {name: _own_flags(key, each.flags_of(pod)) for name, each in control_planes.items()})
        volumes = found.alike(key, {name: _own_volumes(each.pod(pod)) for name, each in control_planes.items()})
        if key == "apiServer":
            _api_server(found, flags)
        if key == "controllerManager" and "allocate-node-cidrs" not in found.first.flags_of(pod):
            flags["allocate-node-cidrs"] = ["false"]
        if flags.get("config") == [_SCHEDULER_CONFIG]:
            # As a file of the stack, it also reaches a control plane that joins later.
            found.put((key, "files", "config", "content"), found.first.text("scheduler.config"))
            del flags["config"]
            volumes = {name: each for name, each in volumes.items() if each["hostPath"] != _SCHEDULER_CONFIG}
        found.put((key, "extraArgs"), _plain(flags))
        found.put((key, "extraVolumes"), volumes)
        found.put((key, "extraEnv"), found.alike(key, {n: _variables(s.pod(pod)) for n, s in control_planes.items()}))
        found.kept += [
            f"{each['hostPath']}: a control plane that joins later needs it, as under hosts.files."
            for each in volumes.values()
            if each.get("readOnly", True)
        ]
    _etcd(found)
    _refusals(found)


def key_name(survey: Survey) -> str:
    """Returns the name of the encryption key, if Slipway's file of keys can take the place of the found one."""
    resources = survey.document("encryption").get("resources") or [{}]
    first, *others = resources[0].get("providers") or [{}]
    keys = (first.get("secretbox") or {}).get("keys") or []
    if len(resources) > 1 or resources[0].get("resources") != ["secrets"] or len(keys) != 1:
        return ""
    name = keys[0].get("name")
    is_plain = isinstance(name, str) and name != "hidden" and re.fullmatch(r"key[-\w]*", name)
    return name if is_plain and all("identity" in each for each in others) else ""


def etcd_tags(running: str) -> list[str]:
    """Returns tags of etcd's image, of which a member takes the newest of its minor."""
    return [f"{running}-0", *filter(None, (catalog.etcd_floor(f"{minor}.0") for minor in catalog.minors()))]


def _own_flags(key: str, flags: Flags) -> Flags:
    return {
        flag: values
        for flag, values in flags.items()
        if not re.fullmatch(_SLIPWAYS[key], flag) and values != _KUBEADMS[key].get(flag)
    }


def _plain(flags: Flags) -> dict[str, str | list[str]]:
    return {flag: values[0] if len(values) == 1 else values for flag, values in flags.items()}


def _variables(pod: dict[str, Any]) -> dict[str, str]:
    return {each["name"]: each.get("value", "") for each in pod["containers"][0].get("env", ())}


def _own_volumes(pod: dict[str, Any]) -> dict[str, dict[str, Any]]:
    on_host, found = {each["name"]: each.get("hostPath", {}) for each in pod.get("volumes", ())}, {}
    for mount in pod["containers"][0].get("volumeMounts", ()):
        path, source = str(PurePosixPath(in_pki(mount["mountPath"]))), on_host[mount["name"]]
        if mount["name"] == "flexvolume-dir" or _KUBEADMS_MOUNTS.fullmatch(path):
            continue
        volume = {"hostPath": in_pki(source.get("path", "")), "pathType": source.get("type")}
        volume["mountPath"] = None if path == volume["hostPath"] else path
        volume["readOnly"] = None if mount.get("readOnly") else False
        found[mount["name"]] = {key: value for key, value in volume.items() if value not in (None, "")}
    return found


def _api_server(found: Description, flags: Flags) -> None:
    """Every switch under `security` is written as found, so that none of Slipway's defaults comes with the takeover."""
    domain = found.first.document("kubelet.config").get("clusterDomain")
    if flags.get("service-account-issuer") == [f"https://kubernetes.default.svc.{domain}"]:
        del flags["service-account-issuer"]
    enabled = items_of(found.first.flags_of("kube-apiserver").get("enable-admission-plugins", []))
    disabled = items_of(flags.get("disable-admission-plugins", []))
    if "NodeRestriction" not in enabled + disabled:
        flags["disable-admission-plugins"] = [",".join([*disabled, "NodeRestriction"])]
    names = {name: {"encryption key": key_name(each)} for name, each in found.surveys.items() if each.is_control_plane}
    converts = bool(found.alike("apiServer", names)["encryption key"])
    if converts:
        del flags["encryption-provider-config"]
    elif "encryption-provider-config" in flags:
        found.kept.append(f"{flags['encryption-provider-config'][0]}: Slipway does not rotate the keys of this file.")
    found.put("security.encryptSecrets", converts)
    found.put("security.audit", False)
    found.put("security.disableProfiling", False)


def _etcd(found: Description) -> None:
    members = found.where(lambda survey: survey.runs_etcd)
    by_member = {name: _own_flags("etcd", survey.etcd_flags) for name, survey in members.items()}
    for name, flags in by_member.items():
        # Slipway has one value for all members, so it cannot name each one's address.
        urls = flags.get("listen-metrics-urls", [""])[-1]
        if members[name].etcd_ip in urls:
            flags["listen-metrics-urls"] = [f"http://0.0.0.0:{urls.rpartition(':')[2]}"]
    if members:
        found.put("etcd.extraArgs", _plain(found.alike("etcd", by_member)))
    dropped = sorted({flag for each in members.values() for flag in each.etcd_flags if flag.startswith("experimental")})
    if found.where(lambda survey: survey.has_etcd_service):
        found.differs.append("etcd becomes a static pod, and each member takes its node's name. Its data and ids stay.")
    if dropped:
        found.differs.append(f"etcd gets kubeadm's values in place of {', '.join(dropped)}.")


def _is_patched(survey: Survey) -> bool:
    pods = {name: survey.pod(name)["containers"] for name in _CPU}
    return any(len(each) > 1 or each[0].get("resources") != {"requests": {"cpu": _CPU[n]}} for n, each in pods.items())


def _refusals(found: Description) -> None:
    found.refuse_hosts(
        lambda survey: any("://hidden@" in survey.text(f"manifest.{name}") for name in (*_CPU, "etcd")),
        "a static pod has a password in a URL, as of a proxy, and a stack file would show it. Take it out first.",
    )

    def api_flag(survey: Survey, flag: str) -> str:
        return survey.flags_of("kube-apiserver").get(flag, [""])[-1]

    found.refuse_hosts(
        lambda survey: (
            api_flag(survey, "secure-port") not in ("", "6443")
            or api_flag(survey, "bind-address") not in ("", "::", "0.0.0.0")
        ),
        "its API server has another port than 6443, or listens on one address. Change that with the old tool first.",
    )
    found.refuse_hosts(
        lambda survey: bool(api_flag(survey, "etcd-servers-overrides")) or survey.has_file("/etc/etcd-events.env"),
        "has a separate etcd for events, which Slipway would not run. Switch that off with the old tool first.",
    )
    found.refuse_hosts(
        lambda survey: (
            any("/patches/" in path for path in survey.lines("files"))
            or (survey.is_control_plane and _is_patched(survey))
        ),
        "has kubeadm patches, or a manifest with other resources or containers, which would be lost. Remove them.",
    )
    found.refuse_hosts(
        lambda survey: (
            survey.is_control_plane
            and not all(survey.has_file(f"{PKI}/{name}.key") for name in ("ca", "front-proxy-ca", "sa"))
        ),
        f"lacks the key of a CA in {PKI}, so no node could join and no certificate be renewed. Put it there.",
    )
    found.refuse_hosts(
        lambda survey: survey.runs_etcd and not survey.has_file(survey.etcd_ca_files[1]),
        "lacks the key of etcd's CA, so its certificates could not be renewed. Copy it from the first member.",
    )
    found.refuse_hosts(
        lambda survey: (
            survey.runs_etcd
            and (
                survey.etcd_flags.get("data-dir", [""])[-1].rstrip("/") != "/var/lib/etcd"
                or "wal-dir" in survey.etcd_flags
            )
        ),
        "etcd has its data outside /var/lib/etcd, or runs in Docker. Move it with the old tool first.",
    )
    found.refuse_hosts(
        lambda survey: "manifest.etcd" in survey.items and not survey.is_control_plane,
        "runs etcd as a static pod, and no API server. Only a member that is Kubespray's etcd service can be separate.",
    )
