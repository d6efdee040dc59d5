import json
import subprocess

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from components.config.artifacts import Mirror
from components.objects.reading import ReadError
from components.objects.reading.documents import MAX_BYTES, read_documents
from components.objects.reading.fetch import fetch, fetched_objects
from components.objects.reading.manifests import read_objects, read_path
from tests.files import as_yaml, config_map, serving, sha256, write
from tests.lab.tools import recipes

A, B = config_map("a", key="é\nline\n"), config_map("b")
HEAD = "apiVersion: example.org/v1\nkind: Thing\nmetadata: {name: a}\n"
SCALARS = """y N on Off yes ~ null NULL 0644 0o17 0x1F 0b11 09 1_000 +5 -0 1e3 1.5e-2 .5 1. 1.10 1:30 1.2.3 2024-01-01
    2024-01-01T00:00:00Z = << 0x 1e _1 + tRue 'y' "12" 1e999"""
FILES = {
    "documents": f"---\n# nothing\n---\n{as_yaml(A)}---\n\n--- # note\n{as_yaml(B)}...\n---\nnull\n".encode(),
    "crlf": as_yaml(A, B).replace("\n", "\r\n").encode(),
    "block text with crlf": f"{HEAD}spec: |\n  one\n  two\n".replace("\n", "\r\n").encode(),
    "bom": as_yaml(A, B).encode("utf-8-sig"),
    "utf-16": as_yaml(A, B).encode("utf-16"),
    "json with tabs": json.dumps(config_map("a", key="𝄞/"), indent="\t").encode("utf-8-sig"),
    "json stream": f"{json.dumps(A)}\n{json.dumps(B)}".encode(),
    "list": as_yaml({"apiVersion": "v1", "kind": "List", "items": [A, B]}).encode(),
    "typed list": as_yaml(
        {"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "a"}}]}
    ).encode(),
    "scalars": (f"{HEAD}spec:\n" + "".join(f"- {each}\n" for each in SCALARS.split())).encode(),
    "tags": f"{HEAD}spec: [!!str 1, !!int '2', !!binary aGk=, !other text]".encode(),
    "keys": f"{HEAD}spec: {{1: a, on: b, 1.5: c, twice: 1, twice: 1}}".encode(),
    "merges": f"{HEAD}a: &a {{p: 1, q: 1}}\nb: &b {{q: 2, r: 2}}\nc: {{<<: [*a, *b], p: 3}}".encode(),
    "reused anchor": f"{HEAD}a: &a 1\nb: *a\nc: &a [2]\nd: *a".encode(),
    "late merge": f"{HEAD}a: &a {{p: 1}}\nb: {{p: 4, <<: *a}}".encode(),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_files_read_as_kubectl_reads_them(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    kubectl = recipes.kubernetes(recipes.KUBERNETES_VERSIONS[-1]).folder() / "kubectl"
    command = [kubectl, "patch", "--local", "--type=merge", "-p{}", "-f", tmp_path / "file", "-ojsonpath={@}{'\\n'}"]
    theirs = [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]
    assert theirs
    assert read_objects(content, "file") == theirs


def laughs():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (f"{HEAD}---\n{HEAD}spec:\n  a: 1\n b: 2\n", "f.yaml, line 10: is not valid YAML"),
        (f"{HEAD}spec:\n\tx: 1\n", "f.yaml, line 5: is not valid YAML.*not tabs"),
        (HEAD.replace(": ", ":\N{NO-BREAK SPACE}", 1), "line 2: is not valid YAML.*no-break space"),
        (HEAD.replace("Thing", "Thing."), "line 1: the object's kind is malformed"),
        (HEAD.replace("/v1", "/v1/"), "line 1: the object's apiVersion is malformed"),
        ('{"kind": "A",\n"b": [}', "f.yaml, line 2: is not valid YAML"),
        (f"{HEAD}a: \0", "f.yaml, line 4: has a control character"),
        (f"{HEAD}a: *missing", "line 4: uses an alias"),
        (f"{HEAD}a: &a [*a]", "line 4: uses an alias"),
        (f"{HEAD}a: {{{{ value }}}}", "line 4: has a key that is not a string"),
        (f"{HEAD}a: .inf", "line 4: has a number that is not finite"),
        (f"{HEAD}a: !", "line 4: has a tag and no value"),
        (f"{HEAD}a: !!binary é", "line 4: has !!binary that is not base64"),
        (f"{HEAD}a: !word", "line 4: has a tag and no value"),
        (as_yaml(A) + as_yaml(B), "line 8: has the key data again.*--- between objects"),
        (f"{HEAD}  ---\n{HEAD}", "line 4: is not valid YAML"),
        (f"{HEAD}data: {{a: b}}\ndata: {{c: d}}", "line 5: has the key data again"),
        (f"{HEAD}data:\n  a: b\n  'a': c", "line 6: has the key a again"),
        ('{"kind": "A", "data": {"a": "b"},\n"data": {}}', "line 2: has the key data again"),
        (f"{HEAD}---\nkind: A\n", "line 5: the object has no string for apiVersion"),
        ("apiVersion: v1\nkind: A\nmetadata: {name: 1}", "metadata.name. Put it in quotes"),
        ("apiVersion: v1\nkind: A\nmetadata: {name: a, labels: {a: no}}", "metadata.labels must map keys to strings"),
        ("apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization", "is a kustomization"),
        ("<html>Not Found</html>", "line 1: is not a Kubernetes object"),
        ("[" * 100_000, "line 1: .*nest"),
        ('{"a":' * 100_000, "nested more than 100 deep"),
        ("".join(f"a{n}: &a{n} [{f'*a{n - 1}' if n else 1}]\n" for n in range(200)), "nested more than 100 deep"),
        (laughs(), "expands past 64 MiB"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_wrong_is_named_with_its_line(content, says):
    with pytest.raises(ReadError, match=says):
        read_objects(content.encode(), "f.yaml")


@given(st.binary(max_size=40) | st.text("ab1:-[]{}&*<!,'\"|#\n ", max_size=30).map(str.encode))
def test_any_bytes_are_read_or_refused(content):
    try:
        json.dumps([document.value for document in read_documents(content, "f")], allow_nan=False)
    except ReadError as error:
        assert str(error).startswith("f, line ")


def test_a_folder_is_read_with_its_subfolders(project):
    write(project / "m/b.yml", as_yaml(B))
    write(project / "m/a/a.JSON", json.dumps(A))
    write(project / "m/README.md", "[")
    write(project / "m/.git/x.yaml", "[")
    assert read_path("m") == [A, B]
    (project / "m/linked").symlink_to("a")
    write(project / "m/later/.gitkeep", "")
    write(project / "m/none.yaml", "{apiVersion: v1, kind: List, items: []}")
    assert read_path("m") == [A, B, A]


@pytest.mark.parametrize(
    ("name", "make", "says"),
    [
        ("a.yaml", lambda path: path.write_text(""), "holds no object"),
        ("a.yaml", lambda path: path.write_text("# Generated. Do not edit.\n---\n"), "holds no object"),
        ("a.yaml", lambda path: path.symlink_to("nowhere"), "is a link to nowhere"),
        ("shared", lambda path: path.symlink_to("../nowhere"), "is a link to ../nowhere"),
        ("shared", lambda path: path.symlink_to("shared"), "is a link to shared"),
        ("shared", lambda path: path.symlink_to("."), "is a link to a directory that holds it"),
        ("submodule", lambda path: path.mkdir(), "is empty"),
    ],
)
def test_what_may_have_held_objects_is_not_skipped(tmp_path, name, make, says):
    write(tmp_path / "b.yaml", as_yaml(B))
    make(entry := tmp_path / name)
    with pytest.raises(ReadError, match=f"{name} {says}"):
        read_path(str(tmp_path))
    if entry.is_dir() and not entry.is_symlink():
        entry.rmdir()
    else:
        entry.unlink()
    assert read_path(str(tmp_path)) == [B]


def test_a_download_may_repeat_a_label_but_not_lack_a_separator():
    [found] = fetched_objects(f"{HEAD}spec: {{labels: {{a: b, a: c}}}}".encode(), "url")
    assert found["spec"] == {"labels": {"a": "c"}}
    with pytest.raises(ReadError, match="--- between objects"):
        fetched_objects((as_yaml(A) + as_yaml(B)).encode(), "url")


def test_an_empty_or_huge_file_is_refused(project):
    write(project / "f.yaml", "# all gone\n")
    with pytest.raises(ReadError, match="holds no object"):
        read_path("f.yaml")
    with (project / "f.yaml").open("w") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ReadError, match="larger than 32 MiB"):
        read_path("f.yaml")


def test_a_download_is_verified_and_fetched_once(tmp_path, monkeypatch):
    monkeypatch.setenv("SLIPWAY_CACHE", str(tmp_path / "cache"))
    text = write(tmp_path / "example.org/f.yaml", yaml.safe_dump(A))
    with serving(tmp_path) as site:
        with pytest.raises(ReadError, match=f"wrong checksum: {site}/example.org/f.yaml has sha256 {sha256(text)}"):
            fetch("https://example.org/f.yaml", "0" * 64, Mirror(manifests=site))
        assert fetch(f"{site}/example.org/f.yaml", sha256(text), None) == text.encode()
    assert fetch(f"{site}/example.org/f.yaml", sha256(text), None) == text.encode()

    write(tmp_path / "cache/sha256" / sha256(text), "damaged")
    with pytest.raises(ReadError, match="cannot be fetched where Pulumi runs"):
        fetch(f"{site}/example.org/f.yaml", sha256(text), None)
    assert fetch("https://example.org/f.yaml", sha256(text), Mirror(manifests=str(tmp_path))) == text.encode()


def test_the_objects_of_a_download_are_cached_and_a_damaged_copy_is_not_believed(tmp_path, monkeypatch):
    monkeypatch.setenv("SLIPWAY_CACHE", str(tmp_path))
    content = b"{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {a: 'y'}}"
    first = fetched_objects(content, "url")
    [cached] = (tmp_path / "objects").iterdir()
    inode = cached.stat().st_ino
    assert fetched_objects(content, "url") == first and cached.stat().st_ino == inode
    cached.write_bytes(cached.read_bytes().replace(b"one", b"two"))
    assert fetched_objects(content, "url") == first
