"""The step that gives a host what the stack asks for beyond Kubernetes. It comes before `prepare`."""

import base64
from dataclasses import dataclass
from typing import Self

from ..config.flag_files import flag_files
from ..plan import Plan, host_settings
from ..state.reports import HostSettingsReport
from .base import Host
from .files import hosts
from .prepare import BeforePrepare, Claim, Found, when_the_host_may_be_blank


@dataclass(frozen=True, kw_only=True)
class ConfigureHost(BeforePrepare):
    """Mounts the data directories, writes files, installs packages and loads modules. Any file may hold a password."""

    Result = HostSettingsReport
    name = Result.step
    script = "prepare/host-settings.sh"
    is_compressed = True

    data_directories: dict[str, str]
    #: By path: the mode, and the content in base64.
    files: dict[str, str]
    #: By path: the content in base64.
    flag_files: dict[str, str]
    #: By package manager: the names.
    packages: dict[str, str]
    package_seconds: int
    proxy: list[str]
    modules: list[str]

    @classmethod
    def planned(cls, plan: Plan, name: str, found: Found) -> Self:
        config, wanted = plan.config, plan.config.hosts_of(name)
        files = hosts.own_files(config, name, plan.secrets)
        settings = host_settings.of_host_settings(config, name)
        return cls(
            host=Host.of(plan, name),
            data_directories=config.data_directories_of(name),
            files={path: f"{mode} {_encoded(data)}" for path, (mode, data) in files.items()},
            flag_files={path: _encoded(data) for path, data in flag_files(config, name).items()},
            packages={manager: " ".join(names) for manager, names in wanted.packages.by_manager().items()},
            package_seconds=config.timeouts.packages,
            proxy=hosts.proxy_variables(config, name),
            modules=sorted(set(wanted.kernel_modules)),
            claim=Claim.of(plan, name, found.facts),
            has_scripts=found.has_scripts,
            notes=when_the_host_may_be_blank(plan, name, found).model_copy(update={"settings": settings}),
        )

    @classmethod
    def is_needed(cls, plan: Plan, name: str) -> bool:
        """Once it has run it stays, and takes back the files that the stack no longer has."""
        config = plan.config
        has_work = host_settings.of_host_settings(config, name) or config.data_directories_of(name)
        return bool(has_work or flag_files(config, name)) or plan.state.has(cls.key_for(name))


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
