"""The keys under `security`. docs/security.md says what each does."""

from typing import Annotated, Literal

from pydantic import Field

from . import values as v
from .raw_settings import RawSettings
from .section import Section

#: The probes, the load balancers and `kubeadm join` request these paths with no credentials.
ANONYMOUS_PATHS = ("/healthz", "/livez", "/readyz", "/api/v1/namespaces/kube-public/configmaps/cluster-info")
_Level = Literal["privileged", "baseline", "restricted"]
_Count = Annotated[v.WholeNumber, Field(ge=1)]


class AuditLog(Section):
    rules: list[RawSettings] = []
    """The rules of an audit Policy, in place of Slipway's."""
    max_age: _Count = 30
    """Days to keep old files."""
    max_backups: _Count = 10
    """How many old files to keep."""
    max_size: _Count = 100
    """The size of each file, in megabytes."""


class Oidc(Section):
    issuer_url: v.HttpsUrl
    """The issuer, exactly as in the tokens' `iss`."""
    client_id: v.Line
    """The audience that tokens must have."""
    username_claim: v.Line | None = None
    """The claim that holds the user's name. Default: `sub`."""
    username_prefix: v.Line | None = None
    """The prefix of user names; `-` for none. Default: the issuer and `#`, unless the claim is `email`."""
    groups_claim: v.Line | None = None
    """The claim that holds the groups. Without it, users have no groups."""
    groups_prefix: v.Line | None = None
    """The prefix of group names."""
    ca: v.Certificates | None = None
    """The issuer's CA, as PEM text, if it is a private one."""


class PodSecurity(Section):
    enforce: _Level = "privileged"
    """Pods beyond this level are refused."""
    audit: _Level | None = None
    """Pods beyond this level are noted in the audit log. Default: `enforce`."""
    warn: _Level | None = None
    """Pods beyond this level get a warning. Default: `enforce`."""
    exempt_namespaces: list[v.DnsLabel] = []
    """Namespaces that are exempt, besides `kube-system` and `local-path-storage`."""


class Security(Section):
    encrypt_secrets: bool = True
    """Whether Secrets are encrypted in etcd. Your own `encryption-provider-config` takes its place."""
    encryption_key: v.Counter = 0
    """Increment it to rotate the key."""
    audit: bool = True
    """Whether each API server writes an audit log. Your own `audit-policy-file` takes the place of its policy."""
    audit_log: AuditLog = AuditLog()
    """What is logged, and for how long."""
    disable_profiling: bool = True
    """Whether the profiling endpoints of the control plane and the kubelets are off."""
    kubelet_certificates: bool = True
    """Whether the cluster's CA signs the kubelets' serving certificates. Not with `cloudProvider`."""
    restrict_anonymous: bool = False
    """Refuses requests with no credentials, but for health checks and joins. Use it for `anonymous-auth=false`."""
    oidc: Oidc | None = None
    """Lets users log in with tokens of an OpenID Connect provider."""
    pod_security: PodSecurity | None = None
    """Pod Security levels for namespaces that have no labels of their own."""
