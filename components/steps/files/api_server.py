"""What the keys under `security` mean for the API server: its flags, and the files that those name."""

from typing import Any

from ...config import ClusterConfig
from ...config.models import API_FILES, ENCRYPTION_FILE
from ...config.security import ANONYMOUS_PATHS, Oidc, PodSecurity
from ...digest import digest
from ...documents import to_yaml

_AUDIT_DIRECTORY = "/var/log/kubernetes/audit"
_AUDIT_BACKENDS = ("audit-log-path", "audit-webhook-config-file")
_READS = ["get", "list", "watch"]
#: The first rule that matches decides. No bodies: any may hold a secret, and the API server drops the whole event
#: for one that was applied as YAML.
_AUDIT_RULES: list[dict[str, Any]] = [
    {"level": "None", "nonResourceURLs": ["/healthz*", "/livez*", "/readyz*", "/version", "/metrics"]},
    {"level": "Metadata", "resources": [{"group": "", "resources": ["secrets", "serviceaccounts/token"]}]},
    {
        "level": "None",
        "resources": [
            {"group": "coordination.k8s.io", "resources": ["leases"]},
            {"group": "events.k8s.io"},
            {"group": "", "resources": ["events"]},
        ],
    },
    {"level": "None", "verbs": _READS, "userGroups": ["system:nodes", "system:serviceaccounts:kube-system"]},
    {
        "level": "None",
        "verbs": _READS,
        "users": ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"],
    },
    {"level": "Metadata"},
]


def files(config: ClusterConfig) -> dict[str, str]:
    """Returns the content of each, by file name."""
    return {_name(flag, text): text for flag, text in _files_by_flag(config).items()}


def flags(config: ClusterConfig) -> dict[str, list[str]]:
    values: dict[str, object] = {
        flag: f"{API_FILES}/{_name(flag, text)}" for flag, text in _files_by_flag(config).items()
    }
    if config.encrypts:
        values["encryption-provider-config"] = ENCRYPTION_FILE
    if _writes_audit_log(config):
        log = config.security.audit_log
        limits = {"maxage": log.max_age, "maxbackup": log.max_backups, "maxsize": log.max_size}
        values |= {
            f"audit-log-{key}": value for key, value in {"path": f"{_AUDIT_DIRECTORY}/audit.log", **limits}.items()
        }
    oidc = config.security.oidc
    if oidc and not config.security.restrict_anonymous:
        given = oidc.model_dump(exclude={"ca"}, exclude_none=True)
        values |= {f"oidc-{key.replace('_', '-')}": value for key, value in given.items()}
    return {flag: [str(value)] for flag, value in values.items()}


def volumes(config: ClusterConfig) -> list[dict[str, Any]]:
    wanted = {
        "slipway-files": (config.encrypts or _files_by_flag(config), API_FILES, True),
        "slipway-audit": (_writes_audit_log(config), _AUDIT_DIRECTORY, False),
    }
    taken = {volume.mount_path or volume.host_path for volume in config.api_server.extra_volumes.values()}
    return [
        {"name": name, "hostPath": path, "mountPath": path, "readOnly": read_only, "pathType": "DirectoryOrCreate"}
        for name, (is_needed, path, read_only) in wanted.items()
        if is_needed and path not in taken
    ]


def _writes_audit_log(config: ClusterConfig) -> bool:
    """Also for a policy of the user's, unless the user says where its events go: without a path they go nowhere."""
    has_own_backend = not config.api_server.extra_args.keys().isdisjoint(_AUDIT_BACKENDS)
    return config.audits or (config.security.audit and not has_own_backend)


def _name(flag: str, text: str) -> str:
    return f"{flag.removesuffix('-file')}-{digest([text])}"


def _files_by_flag(config: ClusterConfig) -> dict[str, str]:
    security, found = config.security, {}
    if config.audits:
        policy = {"omitStages": ["RequestReceived"], "rules": security.audit_log.rules or _AUDIT_RULES}
        found["audit-policy-file"] = to_yaml({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", **policy})
    if security.pod_security:
        found["admission-control-config-file"] = _admission(security.pod_security)
    if security.restrict_anonymous:
        found["authentication-config"] = _authentication(security.oidc)
    elif security.oidc and security.oidc.ca:
        found["oidc-ca-file"] = security.oidc.ca
    return found


def _authentication(oidc: Oidc | None) -> str:
    """The API server takes no oidc flags beside this file, so it holds their settings too."""
    anonymous = {"enabled": True, "conditions": [{"path": path} for path in ANONYMOUS_PATHS]}
    kind = {"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration"}
    return to_yaml({**kind, "anonymous": anonymous, "jwt": [_jwt_authenticator(oidc)] if oidc else []})


def _jwt_authenticator(oidc: Oidc) -> dict[str, Any]:
    """Gives users the names that the oidc flags would, so that their role bindings still apply."""
    issuer: dict[str, Any] = {"url": oidc.issuer_url, "audiences": [oidc.client_id]}
    if oidc.ca:
        issuer["certificateAuthority"] = oidc.ca
    claim, prefix = oidc.username_claim or "sub", oidc.username_prefix
    if prefix is None and claim != "email":
        prefix = f"{oidc.issuer_url}#"
    elif prefix in (None, "-"):
        prefix = ""
    mappings = {"username": {"claim": claim, "prefix": prefix}}
    if oidc.groups_claim:
        mappings["groups"] = {"claim": oidc.groups_claim, "prefix": oidc.groups_prefix or ""}
    return {"issuer": issuer, "claimMappings": mappings}


def _admission(levels: PodSecurity) -> str:
    configuration = {
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {mode: getattr(levels, mode) or levels.enforce for mode in ("enforce", "audit", "warn")},
        "exemptions": {"namespaces": sorted({"kube-system", "local-path-storage", *levels.exempt_namespaces})},
    }
    plugins = [{"name": "PodSecurity", "configuration": configuration}]
    return to_yaml({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins})
