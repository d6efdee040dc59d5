"""The manual says what the product does, and all that the last release's manual named still works."""

import json
import re
import shlex
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

import components
from components import args, cli
from components.config.addons import Addon, Applied
from components.config.arguments import snake_case
from components.config.models import SECRETS
from components.config.schema import bare, fields, fields_at
from components.config.security import ANONYMOUS_PATHS
from components.config.stack_file import config_in, values_in
from components.config.stack_location import StackLocation
from components.config.stack_text import read_stack_text
from components.objects.reading.documents import read_documents
from components.objects.reading.manifests import read_objects
from tests.files import write
from tests.lab import __main__ as dev
from tests.lab.folders import CHECKOUT
from tests.pulumi_stack import RELEASE
from tests.registrations.runs import NOTHING, Secret

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
FENCED = re.compile(r"(?ms)^(?P<indent> *)```(?P<language>\w*)\n(?P<text>.*?)^(?P=indent)```$")


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str
    #: The page's text from the heading above the block down to the block.
    lead: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def is_for_the_stack_file(self):
        return self.language in ("yaml", "diff") and bool(re.match(r" ?(config|slipway):", self.text))


def blocks_in(page, text):
    for found in FENCED.finditer(text):
        before = text[: found.start()]
        lead = re.split(r"(?m)^##+ ", before)[-1]
        yield Block(page, before.count("\n") + 1, found["language"], textwrap.dedent(found["text"]), lead)


BLOCKS = [block for page in PAGES for block in blocks_in(page, page.read_text())]


def each_block(condition):
    return pytest.mark.parametrize("block", [block for block in BLOCKS if condition(block)], ids=str)


# YAML blocks.


def values_of(text):
    """As the program gets them from Pulumi."""
    document = yaml.safe_load(text)
    keys = document.get("config", document)
    assert all(key.startswith("slipway:") for key in keys)
    return values_in({key: value if isinstance(value, str) else json.dumps(value) for key, value in keys.items()})


def merged(base, edit):
    if not isinstance(base, dict) or not isinstance(edit, dict):
        return edit
    return base | {key: merged(base.get(key), value) for key, value in edit.items()}


def quick_start():
    (stack,) = (block for block in BLOCKS if block.page.name == "quick-start.md" and block.is_for_the_stack_file)
    return values_of(stack.text)


def stack_after(block):
    """A block with `config:` is a whole stack file. Any other is an edit of the quick start's."""
    if block.text.startswith("config:"):
        return values_of(block.text)
    stack = quick_start()
    if block.language == "yaml":
        return merged(stack, values_of(block.text))
    # A diff deletes entries of one mapping.
    before = values_of(re.sub(r"(?m)^[- ]", "", block.text))
    assert merged(stack, before) == stack
    (key,) = before
    for name in re.findall(r"(?m)^-  (\w+):", block.text):
        del stack[key][name]
    assert stack != quick_start()
    return stack


def files_named_in(block):
    """The reader has these in the project."""
    files = dict.fromkeys(re.findall(r"source: ([\w./]+)", block.text), "")
    for name in re.findall(r"encryptTo: ([\w./]+)", block.text):
        key = rsa.generate_private_key(65537, 2048).public_key()
        files[name] = key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    return files


def test_every_block_has_a_language_that_says_how_to_check_it():
    known = {"yaml", "diff", "preview", "json", "sh", "python", "text", "mermaid"}
    assert {block.language for block in BLOCKS} <= known
    assert 2 * len(BLOCKS) == sum(page.read_text().count("```") for page in PAGES)


@each_block(lambda block: block.language == "json")
def test_the_json_is_entries_of_an_object(block):
    assert json.loads("{" + block.text.strip().removesuffix(",") + "}")


@each_block(lambda block: block.language in ("yaml", "diff"))
def test_the_product_accepts_the_yaml(block, tmp_path, monkeypatch):
    if block.is_for_the_stack_file:
        monkeypatch.chdir(tmp_path)
        for name, text in files_named_in(block).items():
            write(tmp_path / name, text)
        config_in(stack_after(block))
        if block.language == "yaml":
            file, is_whole = tmp_path / "Pulumi.manual.yaml", block.text.startswith("config:")
            file.write_text(block.text if is_whole else "config:\n" + textwrap.indent(block.text, "  "))
            assert read_stack_text(StackLocation("slipway", file), values_of(block.text)).problems == []
    elif block.text.startswith("anonymous:"):
        (document,) = read_documents(block.text.encode(), str(block))
        conditions = [{"path": path} for path in ANONYMOUS_PATHS]
        assert document.value == {"anonymous": {"enabled": True, "conditions": conditions}}
    else:
        assert read_objects(block.text.encode(), str(block))


# What preview prints.


@pytest.fixture(scope="module")
def built(program):
    return program.up(NOTHING, **quick_start())


def run_the_guide(preview, program, built, request):
    """Makes the edit, writes the files and sets the secrets that stand between the heading and the preview."""
    values, files = {}, {}
    for block in blocks_in(preview.page, preview.lead):
        if block.is_for_the_stack_file:
            values, files = stack_after(block), files_named_in(block)
        elif block.language == "yaml":
            files[re.findall(r"`(\S+\.yaml)`", block.lead)[-1]] = block.text
    for key, entry in re.findall(r"""config set --secret (?:--path ')?(\w+)(?:\["(.+)"\])?""", preview.lead):
        values[key] = Secret({entry: "password"} if entry else "password")
    if "addons" in values:
        values["mirror"] = request.getfixturevalue("official")
    return program.up(built.finished.with_files(files), **values)


def lines_of_preview(run):
    before = run.stack.resources
    lines = [line for entry in run.log for line in entry.removeprefix("info: ").splitlines()]
    for urn in {*before, *run.requests}:
        name = urn.rpartition("::")[2]
        if urn not in before:
            lines.append(f"+ {name}")
        elif urn not in run.requests:
            lines.append(f"- {name}")
        elif run.resources[urn]["ran"] or run.resources[urn]["inputs"] != before[urn]["inputs"]:
            lines.append(f"~ {name}")
    return lines


@each_block(lambda block: block.language == "preview")
def test_the_program_prints_the_preview(block, program, built, request):
    run = run_the_guide(block, program, built, request)
    assert not [line for line in run.log if line.startswith("error")]
    printed = lines_of_preview(run)
    assert [line for line in block.text.splitlines() if line not in printed] == [], "\n".join(sorted(printed))


# Messages and figures.


def test_the_product_has_each_message_that_troubleshooting_quotes():
    sources = [*CHECKOUT.glob("components/**/*.py"), *CHECKOUT.glob("components/**/*.sh")]
    code = "\n".join(file.read_text() for file in sources)
    tables = re.findall(r"(?m)^\| Slipway says .*\n((?:\|.*\n)+)", (CHECKOUT / "docs/troubleshooting.md").read_text())
    first_cells = re.findall(r"(?m)^\| (.*?) \|", "".join(tables))
    quotes = re.findall(r"`(.+?)`", " ".join(first_cells))
    assert quotes
    assert [quote for quote in quotes if not all(part.strip() in code for part in quote.split("…"))] == []


def test_the_readmes_figures_are_the_measured_ones():
    figures = re.findall(r"\b[\d.]+ s\b", (CHECKOUT / "README.md").read_text())
    measured = re.findall(r"\b[\d.]+ s\b", (CHECKOUT / "docs/tested.md").read_text())
    assert figures
    assert set(figures) <= set(measured)


# Links.


def prose_of(page):
    return FENCED.sub("", page.read_text())


def links_in(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose_of(page)) if "://" not in link]


def resolves(link, start):
    """Anchors are made from headings as GitHub makes them."""
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    if not target.exists() or not anchor:
        return target.exists()
    headings = re.findall(r"(?m)^#+ (.+)", prose_of(target))
    return anchor in [re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_resolve(page):
    assert [link for link in links_in(page) if not resolves(link, page)] == []
    # Of a file that the reader is told to write, only the directory exists.
    named = re.findall(r"(Write )?`((?:components|tests|docs)/[\w./-]+)`", prose_of(page))
    paths = [Path(path).parent if is_new else path for is_new, path in named]
    assert [path for path in paths if not (CHECKOUT / path).exists()] == []


def test_the_readme_links_to_every_page():
    readme = CHECKOUT / "README.md"
    assert set(PAGES) - {CHECKOUT / link for link in links_in(readme)} == {readme}


def test_each_page_that_the_code_names_exists():
    pattern = r"\bdocs/[-a-z/]+\.(md|py)(#[-a-z0-9]+)?"
    places = ["components", "stacks", "tests", "dev", "__main__.py", ":!tests/saved_states"]
    named = set(git("grep", "-ohE", pattern, "--", *places).split())
    assert "docs/configuration.md" in named
    assert [link for link in named if not resolves(link, CHECKOUT / "README.md")] == []


# The names of the last release.


def git(*arguments):
    return subprocess.check_output(["git", *arguments], cwd=CHECKOUT, text=True)


def released_keys():
    """Each row of its reference: the heading above it, the key, and the values that it lists."""
    for section in git("show", f"{RELEASE}:docs/configuration.md").split("\n## "):
        heading = section.partition("\n")[0]
        for key, kind in re.findall(r"(?m)^\| `(\S+)` \| (.*?) \|", section):
            choices = [] if heading == "Secrets" else re.findall(r"`(.+?)`", kind)
            if alternatives := re.search(r"\{(.+)\}", key):
                for name in alternatives[1].split(","):
                    yield heading, key.replace(alternatives[0], name), choices
            else:
                yield heading, key, choices


def choices_of(annotation):
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return {choice for part in get_args(annotation) for choice in choices_of(part)}


def test_every_released_key_and_value_is_still_known():
    shared = {"Every addon, manifest and chart": fields(Applied), "Every addon": fields(Addon)}
    rows = list(released_keys())
    assert len(rows) > 150
    for heading, key, choices in rows:
        *parents, name = key.split(".")
        if heading == "Secrets":
            assert key in SECRETS
            continue
        known = shared.get(heading) or fields_at(tuple(parents))
        assert name in known, key
        assert set(choices) <= choices_of(bare(known[name].annotation)), key


def test_every_released_name_of_the_library_is_still_there():
    keys = {key.partition(".")[0] for heading, key, _ in released_keys() if not heading.startswith("Every")}
    assert set(map(snake_case, keys)) <= args.ClusterArgs.__annotations__.keys()
    types = re.findall(r"(?m)^(?:class )?([A-Z]\w+Args)\b", git("show", f"{RELEASE}:components/args.py"))
    assert "NodeArgs" in types
    assert [name for name in types if not hasattr(args, name)] == []
    attributes = {name for each in components.Cluster.__mro__ for name in vars(each).get("__annotations__", ())}
    assert {"kubeconfig", "provider", "nodes", "api_endpoint", "kubernetes_version"} <= attributes


def test_every_released_output_is_still_there(built):
    (outputs,) = (each["outputs"] for each in built.resources.values() if each["type"] == "pulumi:pulumi:Stack")
    assert {"kubeconfig", "apiEndpoint", "kubernetesVersion", "nodes"} <= outputs.keys()
    assert {"role", "address", "ip"} <= outputs["nodes"]["w1"].keys()


@pytest.mark.parametrize(
    "command",
    [
        "slipway status --stack prod --json",
        "slipway backup -s prod -o FILE --node cp1",
        "slipway mirror --stack prod --json",
        "slipway mirror -o /srv/mirror --arch arm64 --platform linux-amd64 --no-images",
        "slipway import inventory/mycluster --stack prod --kubernetes-version 1.36.4",
        "slipway tunnel",
        "slipway versions",
        "slipway schema",
        "./dev up",
        "./dev down",
        "./dev env",
        "./dev test --quick",
        "./dev test --all -- -rP",
        "./dev host start w1",
        "./dev host stop w1",
        "./dev host wipe w1",
        "./dev ssh w1 uptime",
        "./dev bench --only create --only upgrade --only scale --only addons --rounds 1",
    ],
)
def test_a_released_command_is_still_accepted(command):
    assert callable(parsed(command).run)


def parsed(command):
    name, *arguments = shlex.split(command, comments=True)
    parser = dev.parser() if name == "./dev" else cli._parser()
    return parser.parse_args(arguments)


def test_the_commands_of_this_manual_are_accepted():
    scripts = "".join(block.text for block in BLOCKS if block.language == "sh")
    commands = re.findall(r"(?m)^(?:\.venv/bin/)?((?:slipway|\./dev) [^>\n]*)", scripts)
    assert commands
    for command in commands:
        assert callable(parsed(command).run)
