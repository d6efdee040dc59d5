"""Every call to a private or undocumented part of Pulumi's SDK and engine. tests/engine fails if one changes."""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Iterator
from typing import Any, TypeVar

import pulumi
from google.protobuf import struct_pb2
from pulumi.runtime import rpc, settings
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.sync_await import _sync_await
from pulumi_command import local, remote

_Result = TypeVar("_Result")
#: An engine before 3.207 ignores `replace_with`, on which `removal-check` rests. This is the first that reads
#: `requiredPulumiVersion` in Pulumi.yaml.
_OLDEST_ENGINE = "3.219.0"

# From Pulumi 3.279 the language host looks this class up whenever the program raises. With an SDK that lacks it, every
# refusal would end in an AttributeError.
if not hasattr(settings, "_ErrorAlreadyReported"):
    vars(settings)["_ErrorAlreadyReported"] = type("_ErrorAlreadyReported", (Exception,), {})


def wait_for(pending: Awaitable[_Result]) -> _Result:
    """Waits as the SDK does for its own invokes."""
    return _sync_await(pending)


def wait_for_output(output: pulumi.Output[_Result]) -> _Result | None:
    """Returns None if the value is unknown."""
    return wait_for(output.future())


def start_registrations() -> None:
    """At the program's end the SDK awaits the registrations that have begun, one by one. If none has, it goes over all
    Outputs each time that one resolves, which is quadratic.
    """
    wait_for(asyncio.sleep(0))


def drop_debug_messages() -> None:
    """The SDK sends the engine five for each resource, and waits for each answer. A library leaves this to its user."""
    vars(pulumi.log)["debug"] = lambda *_, **__: None


def output_of(resource: pulumi.Resource, name: str) -> pulumi.Output[Any]:
    """Returns an output of a resource that has no class of its own."""
    output: pulumi.Output[Any] = vars(resource)[name]
    return output


def is_mocked() -> bool:
    """Whether this is a user's unit test, under `pulumi.runtime.set_mocks`. It has no engine and no state."""
    return isinstance(getattr(settings.get_monitor(), "mocks", None), pulumi.runtime.Mocks)


def saved_resources() -> Any:
    """Returns the type and the outputs of each resource in the stack's state, by URN, as a protobuf Struct.

    During `up`, the engine's answer also holds that run's writes. Secrets come as plain text inside their wrappers.
    """
    return _ask_the_engine("readStackResourceOutputs", "stackName")


def is_secret(struct: Any) -> bool:
    return rpc._special_sig_key in struct.fields


def revealed(value: Any) -> Any:
    """Returns the plain value with every secret in it unwrapped."""
    if rpc.is_rpc_secret(value):
        return revealed(value["value"])
    if isinstance(value, dict):
        return {key: revealed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [revealed(item) for item in value]
    return value


def _ask_the_engine(function: str, stack_argument: str) -> Any:
    """This avoids the SDK's `invoke`, which would spend seconds on converting the schemas of CRDs."""
    arguments = struct_pb2.Struct()
    arguments[stack_argument] = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    monitor: Any = settings.get_monitor()
    answer = monitor.Invoke(resource_pb2.ResourceInvokeRequest(tok=f"pulumi:pulumi:{function}", args=arguments))
    return getattr(answer, "return")["outputs"]


def require_engine() -> None:
    if sys.platform == "win32":
        raise pulumi.RunError("Slipway needs bash and OpenSSH where Pulumi runs. On Windows, run Pulumi in WSL.")
    try:
        pulumi.require_pulumi_version(f">={_OLDEST_ENGINE}")
    except Exception:
        raise pulumi.RunError(f"Slipway needs Pulumi {_OLDEST_ENGINE} or later. Update the pulumi command.") from None


def delete_nothing_unless_done(last: pulumi.CustomResource) -> None:
    """With --continue-on-error the engine goes on to its deletions after a failure, unless the program fails too.

    A step that failed has unknown outputs. One that was skipped after a failure keeps those, and has an unknown id.
    """

    async def check() -> None:
        if not await last.id.is_known() or not await vars(last)["stdin"].is_known():
            raise pulumi.RunError("Some steps failed or were left out, so nothing was deleted. Run `pulumi up` again.")

    if not pulumi.runtime.is_dry_run():
        # The SDK awaits every Output before the program ends.
        pulumi.Output(set(), check(), asyncio.ensure_future(asyncio.sleep(0, True)))


def keep_outputs_on_failure() -> None:
    """A run that fails before the stack's outputs are known lists them all as deleted, though the state keeps them.

    The engine uses the last outputs that it was given, so it is given the saved ones first.
    """
    monitor: Any = settings.get_monitor()
    stack = settings.get_root_resource()
    assert stack
    saved = _ask_the_engine("readStackOutputs", "name")
    if saved:
        urn = wait_for(stack.urn.future()) or ""
        monitor.RegisterResourceOutputs(resource_pb2.RegisterResourceOutputsRequest(urn=urn, outputs=saved))


@contextlib.contextmanager
def without_stack_traces() -> Iterator[None]:
    """The SDK saves in the state where each resource was made, which takes 1.4 KB for each.

    The limit saves the time that collecting the traces takes. Not every SDK heeds it, so the requests are cleared too.
    """
    _clear_stack_traces()
    earlier = vars(sys).get("tracebacklimit")
    sys.tracebacklimit = 1
    try:
        yield
    finally:
        vars(sys)["tracebacklimit"] = earlier


def _clear_stack_traces() -> None:
    """This lasts, because the SDK sends each request later. Only what lies beneath a Cluster is changed."""
    monitor: Any = settings.get_monitor()
    register = monitor.RegisterResource

    def register_without_trace(request: Any, *arguments: Any, **options: Any) -> Any:
        if "slipway:index:Cluster" in request.parent:
            request.ClearField("stackTrace")
            request.ClearField("sourcePosition")
        return register(request, *arguments, **options)

    monitor.RegisterResource = register_without_trace


class _OutOfCycleSearch:
    """For each new edge the SDK looks for a cycle by walking, recursively, all that comes before. That is quadratic,
    and overflows the stack when hundreds of nodes are rolled in turn. A step only ever follows those made before it.
    """

    _direct_computed_dependencies = property(lambda _: set(), lambda _, __: None)


class LocalCommand(_OutOfCycleSearch, local.Command):
    pass


class RemoteCommand(_OutOfCycleSearch, remote.Command):
    pass
