"""The fields of KubeletConfiguration (v1beta1) and KubeProxyConfiguration (v1alpha1), from Kubernetes 1.33 to 1.37.

They are the JSON names in the `types.go` of k8s.io/kubelet, k8s.io/kube-proxy and k8s.io/component-base.
A test validates them with the kubeadm of each minor. Add a new minor's fields here when it enters the catalog.
"""

from typing import Any

#: What a field holds: a Python type; a list of one shape; a dict of shapes by field; or `{ANY_KEY: shape}` for a map.
#: `object` stands for a field that has several forms.
Shape = Any
ANY_KEY = "*"

#: The first minor that has each field, for those that 1.33 lacks.
ADDED_IN = {"memoryReservationPolicy": "1.36", "tlsCurvePreferences": "1.36", "defaultPodSysctls": "1.37"}


def _all(shape: Shape, names: str) -> dict[str, Shape]:
    return dict.fromkeys(names.split(), shape)


_OUTPUT = {"splitStream": bool, "infoBufferSize": object}
_LOGGING = {
    "format": str,
    "flushFrequency": object,
    "verbosity": int,
    "vmodule": [{"filePattern": str, "verbosity": int}],
    "options": {"text": _OUTPUT, "json": _OUTPUT},
}

KUBELET: dict[str, Shape] = {
    **_all(
        bool,
        """cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach
        enableDebugFlagsHandler enableDebuggingHandlers enableProfilingHandler enableServer
        enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn kernelMemcgNotification
        localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings
        protectKernelDefaults registerNode rotateCertificates runOnce seccompDefault serializeImagePulls
        serverTLSBootstrap singleProcessOOMKill""",
    ),
    **_all(
        str,
        """address cgroupDriver cgroupRoot clusterDomain configMapAndSecretChangeDetectionStrategy
        containerLogMaxSize containerLogMonitorInterval containerRuntimeEndpoint contentType
        cpuCFSQuotaPeriod cpuManagerPolicy cpuManagerReconcilePeriod evictionPressureTransitionPeriod
        fileCheckFrequency hairpinMode healthzBindAddress httpCheckFrequency imageMaximumGCAge
        imageMinimumGCAge imagePullCredentialsVerificationPolicy imageServiceEndpoint kubeReservedCgroup
        kubeletCgroups memoryManagerPolicy memoryReservationPolicy nodeStatusReportFrequency
        nodeStatusUpdateFrequency podCIDR podLogsDir providerID reservedSystemCPUs resolvConf
        runtimeRequestTimeout showHiddenMetricsForVersion shutdownGracePeriod
        shutdownGracePeriodCriticalPods staticPodPath staticPodURL streamingConnectionIdleTimeout
        syncFrequency systemCgroups systemReservedCgroup tlsCertFile tlsMinVersion tlsPrivateKeyFile
        topologyManagerPolicy topologyManagerScope volumePluginDir volumeStatsAggPeriod""",
    ),
    **_all(
        int,
        """containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod
        healthzPort imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit
        iptablesMasqueradeBit kubeAPIBurst kubeAPIQPS maxOpenFiles maxParallelImagePulls maxPods
        nodeLeaseDurationSeconds nodeStatusMaxImages oomScoreAdj podPidsLimit podsPerCore port readOnlyPort
        registryBurst registryPullQPS""",
    ),
    **_all(
        [str],
        "allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist tlsCipherSuites",
    ),
    **_all(
        {ANY_KEY: str},
        """cpuManagerPolicyOptions defaultPodSysctls evictionHard evictionMinimumReclaim evictionSoft
        evictionSoftGracePeriod kubeReserved qosReserved systemReserved topologyManagerPolicyOptions""",
    ),
    "authentication": {
        "x509": {"clientCAFile": str},
        "webhook": {"enabled": bool, "cacheTTL": str},
        "anonymous": {"enabled": bool},
    },
    "authorization": {"mode": str, "webhook": {"cacheAuthorizedTTL": str, "cacheUnauthorizedTTL": str}},
    "crashLoopBackOff": {"maxContainerRestartPeriod": str},
    "featureGates": {ANY_KEY: bool},
    "logging": _LOGGING,
    "memorySwap": {"swapBehavior": str},
    "memoryThrottlingFactor": float,
    "registerWithTaints": [_all(str, "key value effect timeAdded")],
    "reservedMemory": [{"numaNode": int, "limits": {ANY_KEY: object}}],
    "shutdownGracePeriodByPodPriority": [{"priority": int, "shutdownGracePeriodSeconds": int}],
    "staticPodURLHeader": {ANY_KEY: [str]},
    "tlsCurvePreferences": [int],
    "tracing": {"endpoint": str, "samplingRatePerMillion": int},
    "userNamespaces": {"idsPerPod": int},
}

_RULES = {"masqueradeBit": int, "masqueradeAll": bool, "syncPeriod": str, "minSyncPeriod": str}

KUBE_PROXY: dict[str, Shape] = {
    **_all(bool, "bindAddressHardFail enableProfiling windowsRunAsService"),
    **_all(
        str,
        """bindAddress clusterCIDR configSyncPeriod detectLocalMode healthzBindAddress hostnameOverride
        metricsBindAddress mode portRange showHiddenMetricsForVersion""",
    ),
    "clientConnection": {**_all(str, "kubeconfig acceptContentTypes contentType"), "qps": float, "burst": int},
    "conntrack": {
        **_all(int, "maxPerCore min"),
        **_all(str, "tcpEstablishedTimeout tcpCloseWaitTimeout udpTimeout udpStreamTimeout"),
        "tcpBeLiberal": bool,
    },
    "detectLocal": _all(str, "bridgeInterface interfaceNamePrefix"),
    "featureGates": {ANY_KEY: bool},
    "iptables": {**_RULES, "localhostNodePorts": bool},
    "ipvs": {
        **_all(str, "syncPeriod minSyncPeriod scheduler tcpTimeout tcpFinTimeout udpTimeout"),
        "excludeCIDRs": [str],
        "strictARP": bool,
    },
    "logging": _LOGGING,
    "nftables": _RULES,
    "nodePortAddresses": [str],
    "oomScoreAdj": int,
    "winkernel": {
        **_all(str, "networkName sourceVip rootHnsEndpointName"),
        **_all(bool, "enableDSR forwardHealthCheckVip"),
    },
}
