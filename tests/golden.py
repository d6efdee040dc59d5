import os


def assert_golden(path, text):
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(text)
    assert path.read_text() == text, f"{path.name} is out of date. If that is meant, run again with UPDATE_GOLDEN=1."
