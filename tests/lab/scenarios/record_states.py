"""Records tests/saved_states from the last release, on lab hosts. It runs only when it is named:

./dev test -- tests/lab/scenarios/record_states.py
"""

from tests import saved_states
from tests.files import as_yaml, claim, config_map, deployment, thing
from tests.lab.tools.images import BUSYBOX
from tests.lab.tools.recipes import KUBERNETES_VERSIONS

CHART = "apiVersion: v2\nname: store\nversion: 1.0.0\n"
SECRET = thing("v1", "Secret", "login", "shop", stringData={"password": "replaced"})
FILES = {
    "shop.yaml": as_yaml(thing("v1", "Namespace", "shop"), SECRET, deployment("web", BUSYBOX, "shop")),
    "store/Chart.yaml": CHART,
    "store/templates/all.yaml": as_yaml(config_map("settings", "store"), claim("data", "store")),
}


def test_record(new_cluster):
    cluster = new_cluster("cp1", "w1")
    with cluster.running_the_release():
        cluster.up()
        saved_states.save("fresh", cluster, {})

        cluster.add("w2")
        cluster.edit(hosts={"sysctls": {"net.no.such.key": "1"}})
        assert "prepare failed" in cluster.up(ok=False).output
        saved_states.save("failed-step", cluster, {})

        cluster.unset("hosts")
        for name, text in FILES.items():
            (cluster.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (cluster.folder / name).write_text(text)
        store = {"path": "store", "namespace": "store", "release": True, "wait": False, "values": {"size": 3}}
        cluster.edit(manifests={"shop": {"path": "shop.yaml"}}, charts={"store": store}, protect=True)
        cluster.edit(security={"encryptionKey": 1})
        cluster.up()
        saved_states.save("addons", cluster, FILES)

        cluster.edit(kubernetesVersion=KUBERNETES_VERSIONS[1])
        cluster.kill_up_when("w2", "[[ -e /var/log/slipway/roll.log ]]", seconds=900)
        cluster.unlock()
        saved_states.save("mid-upgrade", cluster, FILES)
