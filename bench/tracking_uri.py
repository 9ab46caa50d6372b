"""Tracking URIs: which are accepted, where they lead, and how to show them without their credentials."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bench.errors import BadInput

EMBEDDED = "mlflow.db"

# People paste passwords unescaped, so everything up to the last @ before the next URI goes, spaces too.
# But `host:5000` followed by other words is no password.
_USER = re.compile(r"(?<=://)(?!/)(?:[^\s/:@\[]*:(?!\d+(?:[\s/'\"]|$))(?:(?!\s\S*://).)*@|\S*@)")
_QUERY = re.compile(r"(?i)([?&;][\w.-]*(?:pass|pwd|token|secret|key|sig|credential|odbc_connect)[\w.-]*=)([^&\s'\"]+)")
_EXAMPLES = "Use http://HOST:PORT for a server, or sqlite:///PATH for a database file."


def redact(text: str) -> str:
    """`text` without the user names, passwords and tokens of any URIs in it."""
    return _QUERY.sub(r"\1***", _USER.sub("", text))


def scrub(text: str, uri: str) -> str:
    """A library's message about `uri`, which may quote the password on its own, made fit to show."""
    text = redact(text)
    secrets = [value for _, value in _QUERY.findall(uri)]
    secrets += [user.removesuffix("@").split(":", 1)[-1] for user in _USER.findall(uri)]
    for secret in filter(None, secrets):
        text = text.replace(secret, "***").replace(unquote(secret), "***")
    return text


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def is_database(uri: str) -> bool:
    return re.match(r"(sqlite|postgresql|mysql|mssql)(\+\w+)?://", uri) is not None


def locate(uri: str) -> Path | str:
    """The file that an SQLite URI names, or any other sound URI as it is."""
    if is_database(uri):
        return _locate_database(uri)
    if is_server(uri):
        _check_server(uri)
    elif not _is_service(uri):
        # Not quoted: without a scheme there is no telling which part is a password.
        raise BadInput(
            f"tracking.uri is neither a server nor a database, and MLflow refuses a plain folder. {_EXAMPLES}"
        )
    return uri


def to_uri(place: Path | str) -> str:
    """The inverse of `locate`."""
    if isinstance(place, str):
        return place
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(place)).render_as_string()


def _is_service(uri: str) -> bool:
    """Whether it is for Databricks, or for a service whose MLflow plugin is installed."""
    from importlib.metadata import entry_points

    scheme = uri.partition(":")[0]
    return scheme == "databricks" or (scheme != "file" and scheme in entry_points(group="mlflow.tracking_store").names)


def _check_server(uri: str) -> None:
    try:
        parts = urlsplit(uri)
        sound = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment or "@" in parts.path)
    except ValueError:
        sound = False
    if not sound or re.search(r"\s", uri):
        raise BadInput(
            "tracking.uri is not a server's address. Write it as http://HOST:PORT or https://HOST. "
            "A login goes before the host, with any / ? # [ ] or space in its password percent-encoded."
        )


def _locate_database(uri: str) -> Path | str:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(uri)
        url.get_dialect().import_dbapi()
    except ImportError as error:
        raise BadInput(f"tracking.uri needs the database driver {error.name}, which is not installed.") from None
    except (ArgumentError, ValueError):
        raise BadInput(f"tracking.uri is not a database's address. {_EXAMPLES}") from None
    if url.get_backend_name() != "sqlite":
        return uri
    if url.host or url.database in (None, "", ":memory:"):
        raise BadInput("tracking.uri names no file. Write sqlite:///relative/path.db or sqlite:////absolute/path.db.")
    if "?" in uri and not url.query:
        raise BadInput("tracking.uri: a ? ends the path of a database. Write it as %3F.")
    path = Path(str(url.database)).expanduser().absolute()
    if path.is_dir():
        raise BadInput(f"tracking.uri names the folder {path}. Name a file in it, such as {EMBEDDED}.")
    return path
