"""Run jobs on a Consift server."""

import io
import json
import sys
import time
import uuid
import warnings
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

import requests
from tqdm import tqdm

from consift.errors import ConsiftError, InputError, JobError
from consift.progress import progress_bar

if TYPE_CHECKING:
    from consift.result import Result

_FIRST_CONTACT_SECONDS = 2.0
_CONNECT_AND_READ_SECONDS = (10, 600)
_LONGEST_PAUSE_SECONDS = 0.5
_TRY_AGAIN = {502, 503, 504}
_LOST = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


class ServerError(ConsiftError):
    """The server could not be reached, or refused. `status` is None if it did not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Talks to the server at `url`, and waits up to `patience` seconds for one that restarts.

    job = Client("http://127.0.0.1:8000").submit("tablets.xlsx", targets=["q15", "q30"])
    job.result(progress=True).selected
    """

    def __init__(self, url: str, token: str | None = None, *, patience: float = 300) -> None:
        self.url = _checked_url(url)
        self.patience = patience
        self._has_answered = False
        self._session = requests.Session()
        if token:
            self._session.auth = _Bearer(token)

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def submit(self, table: Any, **spec: Any) -> "RemoteJob":
        """Send a DataFrame or a file. The keywords are the job spec's keys.

        A bad table or spec raises an InputError, and nothing is queued.
        """
        response = self.request(
            "POST",
            "/v1/jobs",
            files={"spec": ("spec.json", json.dumps(spec, default=_plain)), "table": _file(table)},
            # If the answer is lost, sending again finds the same job.
            headers={"Idempotency-Key": str(uuid.uuid4())},
        )
        return self.job(response.json()["id"])

    def job(self, job_id: str) -> "RemoteJob":
        """Return a job that was submitted earlier, from anywhere."""
        return RemoteJob(self, job_id)

    def jobs(self, limit: int = 100) -> list[dict[str, Any]]:
        """Return the status of the newest jobs."""
        return list(self.request("GET", "/v1/jobs", params={"limit": limit}).json()["items"])

    def request(
        self, method: str, path: str, *, patience: float | None = None, **options: Any
    ) -> requests.Response:
        """Make any call of the API, again if the server is away, and raise its errors."""
        if patience is None:
            # A server that has never answered is more likely a wrong URL than a restart.
            patience = min(
                self.patience, self.patience if self._has_answered else _FIRST_CONTACT_SECONDS
            )
        deadline = time.monotonic() + patience
        while True:
            try:
                return self._request_once(method, path, options)
            except ServerError as error:
                if error.status not in {None, *_TRY_AGAIN} or time.monotonic() >= deadline:
                    raise
            time.sleep(_LONGEST_PAUSE_SECONDS)

    def _request_once(self, method: str, path: str, options: dict[str, Any]) -> requests.Response:
        try:
            response = self._session.request(
                method, self.url + path, timeout=_CONNECT_AND_READ_SECONDS, **options
            )
        except requests.exceptions.SSLError as error:
            raise ConsiftError(f"TLS with {self.url} failed: {error}") from None
        except _LOST:
            raise ServerError(
                f"Consift does not answer at {self.url}. Start it with `consift serve`, or give "
                "the right URL."
            ) from None
        self._has_answered = True
        if response.ok:
            return response
        status = response.status_code
        if "problem+json" not in response.headers.get("Content-Type", ""):
            raise ServerError(f"{self.url} answered {status}. Is it a Consift server?", status)
        problem = response.json()
        if status in {413, 422}:
            raise InputError(problem["detail"], problem.get("field"))
        if status == 401:
            raise ServerError(f"{self.url} needs its token (`token=`, or CONSIFT_TOKEN).", status)
        raise ServerError(problem["detail"], status)


class RemoteJob:
    """A job on the server. It goes on whatever becomes of this object."""

    def __init__(self, client: Client, job_id: str) -> None:
        self.id = job_id
        self._client = client
        self._path = f"/v1/jobs/{quote(job_id, safe='')}"

    def __repr__(self) -> str:
        return f"<Job {self.id} on {self._client.url}>"

    def status(self) -> dict[str, Any]:
        """Return its `status`, `progress`, `partial` and `error`."""
        return dict(self._client.request("GET", self._path).json())

    def result(self, timeout: float | None = None, *, progress: bool = False) -> "Result":
        """Wait for the job. Raises a JobError if it failed or was cancelled.

        `progress` shows a bar on standard error. After `timeout` seconds it raises TimeoutError,
        and the job goes on.
        """
        from consift.result import Result

        job = self.wait(timeout, progress=progress)
        if job["status"] != "succeeded":
            raise JobError(job["error"] or f"Job {self.id} was cancelled.")
        saved = self._client.request("GET", f"{self._path}/result", params={"format": "zip"})
        return Result.from_bytes(saved.content)

    def wait(self, timeout: float | None = None, *, progress: bool = False) -> dict[str, Any]:
        """Wait until the job ends in any way, and return its last status."""
        started = time.monotonic()
        deadline = started + (float("inf") if timeout is None else timeout)
        told = None
        with ExitStack() as stack:
            show = stack.enter_context(progress_bar()) if progress else None
            while True:
                job = self._poll(deadline)
                if show:
                    show(*(job["progress"][k] for k in ("candidates", "fraction", "eta_seconds")))
                    if job["waiting"] not in {None, told}:
                        tqdm.write(told := job["waiting"], sys.stderr)
                if job["finished_at"]:
                    return job
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"Job {self.id} is still {job['status']}.")
                time.sleep(_pause(time.monotonic() - started, job["progress"]["eta_seconds"]))

    def cancel(self) -> dict[str, Any]:
        return dict(self._client.request("POST", f"{self._path}/cancel").json())

    def delete(self) -> None:
        """Remove the job and its result from the server."""
        self._client.request("DELETE", self._path)

    def _poll(self, deadline: float) -> dict[str, Any]:
        patience = min(self._client.patience, deadline - time.monotonic())
        query = {"partial": "false"}
        return dict(self._client.request("GET", self._path, params=query, patience=patience).json())


class _Bearer(requests.auth.AuthBase):
    """Unlike a plain header, this is not replaced by an entry in the user's .netrc."""

    def __init__(self, token: str) -> None:
        self._token = token.strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError("A token has printable ASCII characters only.", "token")

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _pause(waited: float, eta_seconds: float | None) -> float:
    """A job's end is noticed soon, and a long job is not asked about too often."""
    return min(0.03 + waited / 20, 0.1 + (eta_seconds or waited) / 4, _LONGEST_PAUSE_SECONDS)


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    url = url if "://" in url else f"http://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in {"http", "https"} and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        valid = False
    if not valid or not parts.hostname:
        raise InputError("The server's URL must look like http://127.0.0.1:8000.", "url")
    return url


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range | set | frozenset):
        return list(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_unset=True)
    raise InputError(
        f"A {type(value).__name__} cannot be sent to a server. Give a model by its name.", "spec"
    )


def _file(table: Any) -> tuple[str, bytes]:
    if isinstance(table, bytes):
        return "table", table
    if not isinstance(table, str | PathLike):
        return "DataFrame", _as_parquet(table)
    path = Path(table).expanduser()
    try:
        return path.name.encode(errors="replace").decode(), path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "table") from None


def _as_parquet(table: Any) -> bytes:
    """Parquet keeps every bit and type. Reading first gives it the plain columns that it needs."""
    from consift.tables.reading import read_table

    # Whatever is wrong with a column that the job uses, the server reports.
    with warnings.catch_warnings(action="ignore"):
        frame = read_table(table)
    content = io.BytesIO()
    frame.set_axis([str(label) for label in frame.index]).to_parquet(content, index=True)
    return content.getvalue()
