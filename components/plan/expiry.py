"""Which of the control planes' certificates a run renews."""

import datetime
from dataclasses import dataclass

from ..config import ClusterConfig
from ..state import ClusterState
from ..state.reports import KubeconfigReport, MaintenanceReport

#: A run renews what expires sooner than this. The timers come a month earlier.
RENEWAL_DAYS = 90


@dataclass(frozen=True)
class Expiry:
    config: ClusterConfig
    state: ClusterState
    now: datetime.datetime

    @property
    def renews_kubeconfig(self) -> bool:
        return self._is_near(self.config.first, self.state.report(KubeconfigReport))

    def renews_certificates(self, name: str) -> bool:
        if name == self.config.first and self.renews_kubeconfig:
            return True
        return self._is_near(name, self.state.report(MaintenanceReport, name))

    def _is_near(self, name: str, report: KubeconfigReport | MaintenanceReport | None) -> bool:
        if report is None or self.config.nodes[name].lost:
            return False
        return report.expires < (self.now + datetime.timedelta(days=RENEWAL_DAYS)).timestamp()
