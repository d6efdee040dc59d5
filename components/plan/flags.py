"""A component's flags. kubeadm lets a user's flag replace its own, so a list would lose the items that it must keep."""

from collections.abc import Mapping, Sequence

from ..config import ClusterConfig
from ..config.control_plane import items_of

Flags = dict[str, list[str]]

#: By flag, the items that kubeadm or the component gives it when the user does not.
_API_SERVER_LISTS = {
    # Missing ones go last, so that an authorizer of the user's can still deny a request.
    "authorization-mode": ("Node", "RBAC"),
    # The API server itself sends these to extension servers, such as metrics-server.
    "requestheader-allowed-names": ("front-proxy-client",),
    "requestheader-extra-headers-prefix": ("X-Remote-Extra-",),
    "requestheader-group-headers": ("X-Remote-Group",),
    "requestheader-username-headers": ("X-Remote-User",),
}
_HEALTH_PATHS = ("/healthz", "/readyz", "/livez")
#: By the name that kubeadm uses, all names of the controller.
_CONTROLLERS = {
    "*": ("*",),
    "bootstrapsigner": ("bootstrapsigner", "bootstrap-signer-controller"),
    "tokencleaner": ("tokencleaner", "token-cleaner-controller"),
}
_SERVICE_ACCOUNT_KEY = "/etc/kubernetes/pki/sa.pub"


def of_api_server(given: Flags, gates: Mapping[str, bool]) -> Flags:
    flags = _with_gates(given, gates)
    for flag, defaults in _API_SERVER_LISTS.items():
        _keep(flags, flag, defaults)
    if "NodeRestriction" in items_of(flags.get("disable-admission-plugins", [])):
        # The API server refuses a plugin that is in both lists, and kubeadm would put it in the other.
        flags["enable-admission-plugins"] = flags.get("enable-admission-plugins") or [""]
    else:
        _keep(flags, "enable-admission-plugins", ["NodeRestriction"])
    keys = flags.get("service-account-key-file")
    if keys and _SERVICE_ACCOUNT_KEY not in keys and "service-account-signing-key-file" not in flags:
        # Or the API server would refuse the tokens that it signs. This flag takes no commas.
        flags["service-account-key-file"] = [*keys, _SERVICE_ACCOUNT_KEY]
    return flags


def of_controller_manager(given: Flags, gates: Mapping[str, bool]) -> Flags:
    flags = of_scheduler(given, gates)
    named = {item.removeprefix("-") for item in items_of(flags.get("controllers", []))}
    _keep(flags, "controllers", [name for name, spellings in _CONTROLLERS.items() if named.isdisjoint(spellings)])
    return flags


def of_scheduler(given: Flags, gates: Mapping[str, bool]) -> Flags:
    flags = _with_gates(given, gates)
    _keep(flags, "authorization-always-allow-paths", _HEALTH_PATHS)
    return flags


def with_kept_items(config: ClusterConfig) -> list[str]:
    """Returns the keys of the user's flags to which Slipway adds kubeadm's own items."""
    components = {
        "apiServer": (config.api_server.extra_args, of_api_server),
        "controllerManager": (config.controller_manager.extra_args, of_controller_manager),
        "scheduler": (config.scheduler.extra_args, of_scheduler),
    }
    keys = []
    for section, (given, complete) in components.items():
        completed = complete(given, {})
        keys += [f"{section}.extraArgs.{flag}" for flag in sorted(given) if completed.get(flag, []) != given[flag]]
    return keys


def _with_gates(given: Flags, gates: Mapping[str, bool]) -> Flags:
    """The component's own value for a gate wins over the cluster's. An empty list sets no flag."""
    flags = {flag: values for flag, values in given.items() if values}
    own = {item.partition("=")[0].strip() for item in items_of(flags.get("feature-gates", []))}
    shared = [f"{gate}={str(is_on).lower()}" for gate, is_on in sorted(gates.items()) if gate not in own]
    if shared:
        flags["feature-gates"] = [",".join([*items_of(flags.get("feature-gates", [])), *shared])]
    return flags


def _keep(flags: Flags, flag: str, defaults: Sequence[str]) -> None:
    """Joins them with commas, since kubeadm sorts the values of a flag that is given several times."""
    if flag not in flags:
        return
    items = items_of(flags[flag])
    missing = [default for default in defaults if default not in items]
    if missing:
        flags[flag] = [",".join([*items, *missing])]
