"""What keeps a control plane going between runs: its timers, and certificates that have not expired."""

import datetime
from dataclasses import dataclass

from ..config import ClusterConfig
from .copy_command import programs_in
from .history import Report
from .steps import Plan

#: A run renews what expires sooner than this. The timers come a month earlier.
RENEWAL_DAYS = 90


def copy_programs(config: ClusterConfig) -> list[str]:
    """Those that each control plane must have for its scheduled backups."""
    return programs_in(config.backup.copy_command or "") if config.backup.enabled else []


@dataclass(frozen=True)
class Upkeep:
    plan: Plan
    now: datetime.datetime

    @property
    def renews_kubeconfig(self) -> bool:
        return self._is_near(self.plan.config.first, self.plan.history["kubeconfig"].report, "#expires")

    def stdin(self, name: str) -> str:
        config, saved = self.plan.config, self.plan.history[f"{name}/upkeep"]
        is_due = self._is_near(name, saved.report, "expires") or (name == config.first and self.renews_kubeconfig)
        return self.plan.installed(
            name,
            "upkeep",
            backup_schedule=config.backup.schedule if config.backup.enabled else "",
            backup_folder=config.backup.folder,
            backup_keep=config.backup.keep,
            backup_copy_command=config.backup.copy_command or "",
            copy_programs=copy_programs(config),
            auto_renew=config.certificates.auto_renew,
            signs_kubelets=config.signs_kubelets,
            renewal_days=RENEWAL_DAYS,
            kubeadm_seconds=config.timeouts.kubeadm,
            nonce=self.plan.nonce if is_due else saved.variable("nonce") or "",
            # New for each machine that has this name.
            prepared=self.plan.arrival(name),
            reconcile=config.reconcile,
        )

    def _is_near(self, name: str, report: Report, key: str) -> bool:
        limit = self.now + datetime.timedelta(days=RENEWAL_DAYS)
        return key in report and int(report[key]) < limit.timestamp() and not self.plan.config.nodes[name].lost
