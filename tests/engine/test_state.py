"""Slipway reads its state through a function that Pulumi does not document. This fails if Pulumi changes it."""

PROGRAM = """
import pulumi
from pulumi_command import local
from components.resources.state import read_state

seen = {name: [step.stdin, step.stdout] for name, step in read_state("a").commands.items()}
pulumi.log.info(f"seen {sorted(seen.items())}")
for cluster in ("a", "b"):
    opts = pulumi.ResourceOptions(parent=pulumi.ComponentResource("slipway:index:Cluster", cluster))
    plain = local.Command(f"{cluster}/plain", create="echo out", stdin="in", opts=opts)
    opts = opts.merge(pulumi.ResourceOptions(additional_secret_outputs=["stdout"], depends_on=[plain]))
    hidden = local.Command(f"{cluster}/hidden", create="cat", stdin=pulumi.Output.secret("hush"), opts=opts)
    if cluster == "a":
        local.Command("a/fails", create="false", opts=opts.merge(pulumi.ResourceOptions(depends_on=[hidden])))
"""


def test_the_state_holds_this_clusters_steps_that_succeeded(stack):
    (stack.folder / "__main__.py").write_text(f"import signal; signal.signal(2, signal.SIG_DFL)\n{PROGRAM}")
    assert "seen []" in stack.preview().output
    assert "seen []" in stack.up(ok=False).output
    for run in (stack.preview(), stack.up(ok=False)):
        assert "seen [('hidden', ['hush', 'hush']), ('plain', ['in', 'out'])]" in run.output
