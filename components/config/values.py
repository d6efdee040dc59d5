"""The kinds of value in a stack file. Each error says what the value should look like."""

import re
import ssl
from collections.abc import Callable
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from .. import catalog
from . import addresses, host_paths
from .problems import kind_of, show

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_DNS_NAME = rf"(?=[^/]{{1,253}}(/|$)){_DNS_LABEL}(\.{_DNS_LABEL})*"
LABEL_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
LABEL_WORD_RULE = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at both ends"
LABEL_KEY = rf"({_DNS_NAME}/)?{LABEL_WORD}"
_VERSION = r"(0|[1-9][0-9]{0,3})\.(0|[1-9][0-9]{0,3})\.(0|[1-9][0-9]{0,3})"
_Flag = str | int | bool


def _matching(pattern: str, kind: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{show(text)} is not {kind}. {remedy}")
        return text

    return AfterValidator(check)


def supported_versions() -> str:
    return ", ".join(map(catalog.patch_range, catalog.minors()))


def _kubernetes_version(value: object) -> str:
    """Only the minor is checked here: a newer patch can be brought under `artifacts`."""
    text = str(value).removeprefix("v")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        cause = f"{text} is not a full x.y.z version (YAML reads an unquoted 1.30 as the number 1.3)"
    elif not re.fullmatch(_VERSION, text) or catalog.minor_of(text) not in catalog.minors():
        cause = f"{show(value)} is not supported"
    else:
        return text
    raise ValueError(f"{cause}. Use one of {supported_versions()}.")


def _version(text: str) -> str:
    if not re.fullmatch(f"v?{_VERSION}", text):
        raise ValueError(f"{show(text)} is not a version. Write it as x.y.z.")
    return text.removeprefix("v")


def _name_or_ip(wildcard: bool) -> Callable[[str], str]:
    def check(text: str) -> str:
        address = addresses.as_ip(text)
        if address:
            return str(address)
        name = text.lower().removeprefix("*." if wildcard else "")
        if not re.fullmatch(_DNS_NAME, name) or re.fullmatch(r"[0-9.]+", name):
            raise ValueError(f"{show(text)} is not a host name or an IP address. Give one, with no user or port.")
        return text.lower()

    return check


def _certificates(text: str) -> str:
    if "PRIVATE KEY" in text:
        raise ValueError("holds a private key, which would be saved as plain text. Give only certificates.")
    blocks = re.findall(r"-----BEGIN CERTIFICATE-----\r?\n[\w+/=\s]+?-----END CERTIFICATE-----", text, re.ASCII)
    pem = "".join(block.replace("\r", "") + "\n" for block in blocks)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, ValueError):
        raise ValueError("is not a certificate. Give the text of its PEM file, as a YAML block after |.") from None
    return pem


def _host_key(text: str) -> str:
    found = re.fullmatch(r"((?:ssh-ed25519|ecdsa-sha2-nistp(?:256|384|521)) AAAA[A-Za-z0-9+/]+=*)( .*)?\n?", text)
    if not found:
        raise ValueError("is not an Ed25519 or ECDSA key. Give the line in /etc/ssh/ssh_host_ed25519_key.pub.")
    return found[1]


def _url(text: str) -> str:
    if re.match(r"[^/]*(//)?[^/]*@", text):
        raise ValueError("must not hold credentials: they would be saved in the state as plain text. Remove them.")
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", text):
        raise ValueError(f"{show(text)} is not a URL. Write it like https://example.org/path.")
    return text


def _base_url(text: str) -> str:
    if re.search(r"[?#]", _url(text)):
        raise ValueError("must be a base URL. Remove its ? or # and what follows.")
    return text.rstrip("/")


def _directory_or_url(text: str) -> str:
    return _base_url(text) if "://" in text else text


def _repository(text: str) -> str:
    if text.startswith("oci://"):
        return "oci" + _base_url("https" + text.removeprefix("oci")).removeprefix("https")
    return _base_url(text)


def checked_by(check: Callable[[str], object]) -> AfterValidator:
    def keep(text: str) -> str:
        check(text)
        return text

    return AfterValidator(keep)


def _not_a_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"is {show(value)}. Give a whole number.")
    return value


def _flag_values(value: object) -> list[str]:
    texts = []
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, str | int) or not str(item).isprintable():
            raise ValueError(f"{show(item)} cannot be a flag's value. Give one line of text, in quotes.")
        texts.append(str(item).lower() if isinstance(item, bool) else str(item))
    return texts


def _lasting(example: str, *also_refused: str) -> AfterValidator:
    def check(path: str) -> str:
        if not host_paths.lasts(path) or host_paths.is_within(path, *also_refused):
            remedy = f"Use one like {example}, and move there what the hosts already hold."
            raise ValueError(f"{show(path)} would not outlive a reboot or a `destroy`. {remedy}")
        return path

    return AfterValidator(check)


def _text(value: object) -> str:
    """The value may be a secret, so no message shows it."""
    if not isinstance(value, str):
        raise ValueError(f"is {kind_of(value)}. Give a string, in quotes.")
    if re.search("[\ud800-\udfff]", value):
        raise ValueError("is not text. Give it as UTF-8.")
    return value


def package_name(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9][-+._A-Za-z0-9]*", value):
        raise ValueError(f"{show(value)} is not a package's name. Give one, with no version.")
    return value


def _count_or_percentage(value: object) -> str:
    if not re.fullmatch(r"[1-9][0-9]{0,3}|([1-9][0-9]?|100)%", str(value)):
        raise ValueError(f"{show(value)} is not a number of nodes. Write it like 2, or like 20%.")
    return str(value)


KubernetesVersion = Annotated[str, BeforeValidator(_kubernetes_version)]
Version = Annotated[str, AfterValidator(_version)]
Address = Annotated[str, AfterValidator(_name_or_ip(wildcard=False))]
CertificateName = Annotated[str, AfterValidator(_name_or_ip(wildcard=True))]
NodeIp = Annotated[str, AfterValidator(addresses.node_ip)]
NodeIps = Annotated[str, addresses.one_for_each_family(addresses.node_ip)]
NodeIpOrLinkLocal = Annotated[str, AfterValidator(addresses.dns_server)]
Subnets = Annotated[str, addresses.one_for_each_family(addresses.subnet)]
Certificates = Annotated[str, AfterValidator(_certificates)]
HostKey = Annotated[str, AfterValidator(_host_key)]
Url = Annotated[str, AfterValidator(_url)]
BaseUrl = Annotated[str, AfterValidator(_base_url)]
HttpsUrl = Annotated[Url, _matching("https://[^?#]*", "an https:// URL", "Give one, with no ? or #.")]
ProxyUrl = Annotated[
    BaseUrl,
    _matching(r"https?://[-A-Za-z0-9_.:\[\]]+", "a proxy's URL", "Write it like http://proxy.example.org:3128."),
]
NoProxy = Annotated[str, _matching(r"[-A-Za-z0-9_.:/*]+", "a name, an address or a subnet", "Give one in each item.")]
Repository = Annotated[str, AfterValidator(_repository)]
AddressRange = Annotated[str, checked_by(addresses.address_range)]
WholeNumber = Annotated[int, BeforeValidator(_not_a_boolean)]
Port = Annotated[WholeNumber, Field(ge=1, le=65535)]
Seconds = Annotated[WholeNumber, Field(ge=1, le=86400)]
_SHORT_NAME = rf"(?=.{{1,63}}$){_DNS_NAME}"
_SHORT_NAME_RULE = "Use at most 63 lower-case letters, digits, '-' and '.', with a letter or digit at both ends."
NodeName = Annotated[str, _matching(_SHORT_NAME, "a node name", _SHORT_NAME_RULE)]
PoolName = Annotated[str, _matching(_SHORT_NAME, "a pool name", _SHORT_NAME_RULE)]
LabelKey = Annotated[str, _matching(LABEL_KEY, "a label key", f"After an optional domain/, use {LABEL_WORD_RULE}.")]
LabelValue = Annotated[str, _matching(f"({LABEL_WORD})?", "a label value", f"Use {LABEL_WORD_RULE}.")]
Sha256 = Annotated[
    str, _matching("[0-9a-fA-F]{64}", "a SHA-256 checksum", "Give its 64 hex digits."), AfterValidator(str.lower)
]
UserName = Annotated[str, _matching(r"[^\s\x00-\x1f]+", "a login name", "Give one with no spaces.")]
Line = Annotated[str, _matching(r"[^\x00-\x1f\x7f]+", "one line of text", "Remove its control characters.")]
Text = Annotated[str, BeforeValidator(_text)]
Script = Annotated[
    str, _matching(r"(?s)(?=.*\S)[^\x00-\x08\x0b-\x1f\x7f]+", "a command", "Give one, with no control characters.")
]
PackageName = Annotated[str, AfterValidator(package_name)]
ModuleName = Annotated[str, _matching(r"[A-Za-z0-9][-_A-Za-z0-9]*", "a kernel module", "Write it like nvme_tcp.")]
DataKey = Annotated[str, _matching(r"[-._A-Za-z0-9]{1,253}", "a key", "Use letters, digits, '-', '_' and '.'.")]
ObjectName = Annotated[str, _matching(_DNS_NAME, "a Kubernetes name", "Use lower-case letters, digits, '-' and '.'.")]
Annotations = dict[
    Annotated[LabelKey, _matching("(?!slipway/).*", "free: Slipway uses that prefix", "Choose another.")], Text
]
DirectoryOrUrl = Annotated[Line, AfterValidator(_directory_or_url)]
AbsolutePath = Annotated[Line, _matching("/.*", "an absolute path", "Start it with /.")]
BackupPath = Annotated[AbsolutePath, _lasting("/var/backups/slipway", "/var/lib/containerd", "/var/lib/kubelet")]
VolumePath = Annotated[AbsolutePath, _lasting("/opt/local-path-provisioner")]
SourceName = Annotated[str, _matching(r"[-\w.]+", "a name", "Use letters, digits, '-', '_' and '.'.")]
ReleaseName = Annotated[str, _matching(r"[0-9]+(\.[0-9]+)+", "a release", "Give its number in quotes, with no v.")]
DnsLabel = Annotated[str, _matching(_DNS_LABEL, "a Kubernetes name", "Use lower-case letters, digits and '-'.")]
ChartName = Annotated[str, _matching(r"\w[-\w.]*", "a chart's name", "Give the name alone, with no repository.")]
ChartVersion = Annotated[str, _matching(r"v?[0-9][-+\w.]*", "an exact version", "Give one, such as 1.2.3.")]
ImagePrefix = Annotated[
    str,
    _matching(rf"{_DNS_NAME}(:[0-9]+)?(/[-a-z0-9._]+)*", "a registry", "Write it like registry.example.org/mirror."),
]
DnsName = Annotated[str, _matching(_DNS_NAME, "a DNS domain", "Write it in lower case, like cluster.local.")]
FlagName = Annotated[str, _matching(r"[a-z0-9][-a-z0-9_.]*", "a flag's name", "Write it without -- and without =.")]
Flags = dict[FlagName, Annotated[list[str], BeforeValidator(_flag_values, json_schema_input_type=_Flag | list[_Flag])]]
VariableName = Annotated[str, _matching(r"[A-Za-z_][A-Za-z0-9_]*", "a variable's name", "Write it like GOMAXPROCS.")]
SysctlName = Annotated[
    str,
    _matching(r"[a-z][a-z0-9]*(\.[-A-Za-z0-9_]+)+", "a kernel setting", "Write it like fs.inotify.max_user_watches."),
]
SysctlValue = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if type(value) is int else value, json_schema_input_type=str | int),
    _matching(r"[!-\[\]-~]([ -\[\]-~]*[!-\[\]-~])?", "a kernel setting's value", "Give ASCII text with no backslash."),
]
GateName = Annotated[str, _matching(r"[A-Za-z][A-Za-z0-9]*", "a feature gate", "Write its name alone.")]
CountOrPercentage = Annotated[str, BeforeValidator(_count_or_percentage, json_schema_input_type=int | str)]
Counter = Annotated[WholeNumber, Field(ge=0)]
CheckName = Annotated[str, _matching(r"[A-Za-z][-\w.]*", "the name of a check", "Write it as the failure shows it.")]
Registry = Annotated[str, _matching(rf"{_DNS_NAME}(:[0-9]+)?", "a registry", "Write it like docker.io.")]
ImageName = Annotated[
    str,
    _matching(
        r"[-a-z0-9]+[.:][-a-z0-9.:]+(/[-a-z0-9._]+)+(:[-A-Za-z0-9._]+|(:[-A-Za-z0-9._]+)?@sha256:[0-9a-f]{64})",
        "a full image name",
        "Write registry/name:tag, like docker.io/library/haproxy:3.2.13-alpine.",
    ),
]
