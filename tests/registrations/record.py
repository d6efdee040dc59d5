"""A run as text: one block for each resource, in the order of their names."""

import base64
import difflib
import io
import json
import re
import tarfile

from tests.answers import decompressed

from .values import is_secret, revealed, with_secrets

_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
#: Fields of a request that a block shows in another form, or that only describe the SDK.
_NO_OPTIONS = {
    *("type", "name", "parent", "object", "dependencies", "propertyDependencies", "custom", "version"),
    *("sourcePosition", "stackTrace", "acceptSecrets", "acceptResources", "aliasSpecs"),
    *("supportsPartialValues", "supportsResultReporting"),
}
#: A bundle has the name of the first of these scripts that it holds.
_BUNDLES = {"init": "control-plane", "join": "worker", "teardown": "teardown", "preflight": "preflight"}
_URN = re.compile(r'urn:pulumi:[^"]+')
_BUNDLE = re.compile(r"scripts_id=([0-9a-f]{16})\nbundle=(H4sI[\w+/=]+)")


def blocks_of(run, program):
    """By heading."""
    blocks = {"log": sorted(run.log)}
    blocks["deleted"] = sorted(
        _short(urn) for urn in run.stack.resources if urn not in run.requests and "::default" not in urn
    )
    for urn, request in sorted(run.requests.items(), key=lambda item: _short(item[0])):
        blocks[_short(urn)] = list(_lines(request, run.resources[urn]))
    texts = {heading: "\n".join(lines) for heading, lines in blocks.items()}

    cached = {file.name: file.read_text() for file in program.pulumi_home.glob("slipway/*")}
    stdins = [revealed(request["object"]).get("stdin", "") for request in run.requests.values() if "object" in request]
    masks = _bundle_masks([*cached.values(), *stdins])
    for name, code in sorted(cached.items(), key=lambda item: _last_script(item[1])):
        masks[name] = f"<cached {_last_script(code)}>"
        if any(name in text for text in texts.values()):
            texts[masks[name]] = code.rstrip("\n")
    masks[str(program.folder)] = "<folder>"
    return {heading: _masked(text, masks).split("\n") for heading, text in texts.items()}


def as_text(blocks, base=None):
    """With the blocks of a `base` run, it leaves out those that are the same. Each other has its shortest form."""
    base, lines, first_of_kind = base or {}, [], {}
    for heading, block in blocks.items():
        # cp1/roll for cp2/roll.
        sibling = first_of_kind.setdefault(re.sub(r"\d", "", heading), heading)
        if block == base.get(heading):
            continue
        forms = [[f"=== {heading}", *block]]
        if heading in base:
            forms.append([f"=== {heading} differs:", *_difference(base[heading], block)])
        if sibling != heading:
            forms.append([f"=== {heading} is like {sibling}, except:", *_difference(blocks[sibling], block)])
        lines += [*min(forms, key=lambda form: len("".join(form))), ""]
    if absent := [heading for heading in base if heading not in blocks]:
        lines += ["=== not registered", *absent, ""]
    return "".join(f"{line.rstrip()}\n" for line in lines).rstrip("\n") + "\n"


def _difference(old, new):
    lines = list(difflib.unified_diff(old, new, n=0, lineterm=""))[2:]
    return [line for line in lines if not line.startswith("@@")]


def _lines(request, resource):
    yield f"type: {request['type']}"
    if "parent" in request:
        yield f"parent: {_short(request['parent'])}"
    if resource["ran"]:
        yield "runs"
    if dependencies := request.get("dependencies"):
        yield f"after: {_names(dependencies)}"
    for key, sources in sorted(request.get("propertyDependencies", {}).items()):
        if sources:
            yield f"{key} comes from: {_names(sources['urns'])}"
    for key, value in sorted(request.items()):
        if key not in _NO_OPTIONS and value not in ({}, []):
            yield f"option {key}: {_URN.sub(lambda urn: _short(urn[0]), _json(value))}"
    for key, value in sorted(request.get("object", {}).items()):
        if key == "stdin":
            yield "stdin (secret):" if is_secret(value) else "stdin:"
            yield _indented(decompressed(revealed(value), heading="<compressed>\n"))
        else:
            yield f"{key}: {_json(value)}"
    if not request.get("custom"):
        for key, value in sorted(resource["outputs"].items()):
            yield f"output {key}: {_json(value)}"


def _indented(text):
    lines = [f"  | {line}" for line in text.removesuffix("\n").split("\n")]
    return "\n".join(lines) + ("" if text.endswith("\n") else "<no line break>")


def _json(value):
    return json.dumps(with_secrets(value, lambda content: {"<secret>": content}), sort_keys=True)


def _short(urn):
    """The name, and the type unless it is a command. Its block has the whole type and the parent."""
    _, _, types, name = urn.split("::")[:4]
    kind = types.rpartition(":")[2]
    return name if kind == "Command" else f"{name}({kind})"


def _names(urns):
    return " ".join(sorted(_short(urn).removeprefix("cluster/") for urn in urns))


def _bundle_masks(texts):
    """A bundle's id and payload change whenever a script is added to it."""
    masks = {}
    for bundle_id, payload in {found for text in texts for found in _BUNDLE.findall(text)}:
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(payload))) as tar:
            scripts = sorted(name.rpartition("/")[2].removesuffix(".sh") for name in tar.getnames())
        name = next((name for script, name in _BUNDLES.items() if script in scripts), " ".join(scripts))
        masks |= {payload: f"<{name} bundle>", bundle_id: f"<{name} bundle id>"}
    return masks


def _last_script(code):
    return re.findall(r"<script (\S+)>", code)[-1]


def _masked(text, masks):
    for value, mask in (masks | {_UNKNOWN: "<unknown>"}).items():
        text = text.replace(value, mask)
    # In a preview, no stdin may be known that has the bundle itself.
    text = re.sub(r'(/scripts/|scripts_id=|"scripts":")[0-9a-f]{16}', r"\1<bundle id>", text)
    text = re.sub(r"(?s)-----BEGIN OPENSSH PRIVATE KEY-----.*?-----END OPENSSH PRIVATE KEY-----", "<private key>", text)
    text = re.sub(r"pad=([0-9a-f]{1000,})", lambda pad: f"pad=<{len(pad[1]) // 2} random bytes>", text)
    # These two notes follow from the rest of the stdin, and from the bundle's id and size.
    text = re.sub(r',?"inputs":"\w+","length":\d+', "", text)
    return re.sub(r"(certificate-authority-data: LS0t)[\w+/=]+", r"\1...", text)
