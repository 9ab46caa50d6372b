from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import BadInput
from bench.tracking_uri import locate, redact, scrub, to_uri


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://ann:s3cret@host:5000/mlflow", "https://host:5000/mlflow"),
        ("https://token@host", "https://host"),
        ("postgresql+psycopg2://ann:p@ss/w#rd?@db/mlflow", "postgresql+psycopg2://db/mlflow"),
        ("http://ann:two words@host", "http://host"),
        ("http://ann:1234@host", "http://host"),
        ("mysql://db/mlflow?user=ann&password=s3cret&ssl=1", "mysql://db/mlflow?user=ann&password=***&ssl=1"),
        ("a http://u:p@one b http://v:q@two c", "a http://one b http://two c"),
    ],
)
def test_credentials_are_taken_out(text, shown):
    assert redact(text) == shown


@pytest.mark.parametrize(
    "text",
    ["sqlite:////home/ann@work/mlflow.db", "tracking.uri=http://host:5000 problem.path=sales@2020.csv", "a@b.csv"],
)
def test_text_without_credentials_is_kept(text):
    assert redact(text) == text


@given(st.text("abc19:/@#?%& é", max_size=8), st.text("abc19:/@#?%&é", max_size=8))
def test_no_password_survives(before, after):
    assert "SECRET" not in redact(f"failed: https://ann:x{before}SECRET{after}@host/path and so on")


def test_a_password_quoted_on_its_own_is_taken_out_of_a_message():
    assert scrub("no login with s3/cret or s3%2Fcret", "mysql://ann:s3%2Fcret@db/x") == "no login with *** or ***"


@pytest.mark.parametrize(
    "uri",
    [
        *(
            "./mlruns",
            "htp://ann:s3cret@localhost",
            "sqlite+absent:///a.db",
            "file:///tmp/mlruns",
            "localhost:5000",
            "ann:s3cret@localhost:5000",
            "http://",
            "sqlite://",
        ),
        *("http://ann:s3cret@localhost:port", "http://ann:s3cret/x@localhost", "postgresql://ann:s3cret@localhost:x/"),
        *("sqlite:///:memory:", "sqlite://mlflow.db", "sqlite:///a?b/mlflow.db", "sqlite:///."),
    ],
)
def test_an_unsound_uri_is_refused_without_its_password(uri):
    with pytest.raises(BadInput, match=r"tracking\.uri") as refusal:
        locate(uri)
    assert "s3cret" not in str(refusal.value)


def test_sqlite_uris_become_paths_and_back(tmp_path):
    assert locate("sqlite:///sub/a.db") == Path.cwd() / "sub/a.db"
    assert locate(to_uri(path := tmp_path / "år 100%20?" / "a.db")) == path
    assert locate("http://127.0.0.1:5000") == "http://127.0.0.1:5000"
