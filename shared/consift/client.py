"""Run jobs on a Consift server."""

import math
import sys
import time
import uuid
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

import requests
from tqdm import tqdm

from consift.errors import ConsiftError, InputError, JobError
from consift.service.job_files import as_files
from consift.service.progress import progress_bar

if TYPE_CHECKING:
    from consift.result import Result

_FIRST_CONTACT_SECONDS = 2.0
_CONNECT_AND_READ_SECONDS = (10, 600)
_LEAST_ANSWER_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 0.5
_TRY_AGAIN = {502, 503, 504}
_LOST = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)


class ServerError(ConsiftError):
    """The server could not be reached, or refused. `status` is None if it did not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Submits jobs to a server, and finds them again.

    For example, `Client(url).submit("tablets.xlsx", targets=["q15", "q30"]).result()`.

    Parameters
    ----------
    url : str
        The address that `consift serve` prints, such as http://127.0.0.1:8000.
    token : str, optional
        The server's CONSIFT_TOKEN, if it has one.
    patience : float, default 300
        For how many seconds a request is tried again while the server restarts.
    """

    def __init__(self, url: str, token: str | None = None, *, patience: float = 300) -> None:
        self.url = _checked_url(url)
        self.patience = patience
        self._has_answered = False
        self._session = requests.Session()
        if token:
            self._token = token.strip()
            if not (self._token.isascii() and self._token.isprintable()):
                raise InputError("A token has printable ASCII characters only.", "token")
            self._session.auth = self._authorise

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def submit(self, table: Any, **spec: Any) -> "RemoteJob":
        """Send a DataFrame or a file. The keywords are the job spec's keys.

        A bad table or spec raises an InputError, and nothing is queued.
        """
        return self._queue(files=as_files(table, spec))

    def run_again(self, job_id: str, **changes: Any) -> "RemoteJob":
        """Submit a job's table and spec again, with the keys in `changes`. None removes a key."""
        _, body = as_files(b"", changes | {"from_job": job_id})["spec"]
        return self._queue({"Content-Type": "application/json"}, data=body)

    def job(self, job_id: str) -> "RemoteJob":
        """Return a job that was submitted earlier, from anywhere."""
        return RemoteJob(self, job_id)

    def jobs(self, limit: int = 100, *, search: str | None = None) -> list[dict[str, Any]]:
        """Return the newest jobs whose label, table or targets hold the words of `search`."""
        query = {"limit": limit, "q": search}
        return list(self.request("GET", "/v1/jobs", params=query).json()["items"])

    def request(
        self, method: str, path: str, *, deadline: float = math.inf, **options: Any
    ) -> requests.Response:
        """Make any call of the API, again if the server is away, and raise its errors.

        Without an answer by `deadline`, a time of `time.monotonic`, it raises TimeoutError.
        """
        # A server that has never answered is more likely a wrong URL than a restart.
        patience = min(self.patience, math.inf if self._has_answered else _FIRST_CONTACT_SECONDS)
        started = time.monotonic()
        while True:
            left = max(deadline - time.monotonic(), _LEAST_ANSWER_SECONDS)
            options["timeout"] = tuple(min(left, most) for most in _CONNECT_AND_READ_SECONDS)
            try:
                return self._request_once(method, path, options)
            except ServerError as error:
                if error.status not in {None, *_TRY_AGAIN}:
                    raise
                if time.monotonic() >= deadline:
                    raise TimeoutError(str(error)) from None
                if time.monotonic() - started >= patience:
                    raise
            time.sleep(_LONGEST_PAUSE_SECONDS)

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Unlike a plain header, this is not replaced by an entry in the user's .netrc."""
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _queue(self, headers: dict[str, str] | None = None, **body: Any) -> "RemoteJob":
        # If the answer is lost, sending again finds the same job.
        headers = (headers or {}) | {"Idempotency-Key": str(uuid.uuid4())}
        return self.job(self.request("POST", "/v1/jobs", headers=headers, **body).json()["id"])

    def _request_once(self, method: str, path: str, options: dict[str, Any]) -> requests.Response:
        try:
            response = self._session.request(method, self.url + path, **options)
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
        """Return its `status`, `spec`, `progress`, `partial` and `error`."""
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
        deadline = started + (math.inf if timeout is None else timeout)
        told = None
        with progress_bar() if progress else nullcontext() as show:
            while True:
                path = f"{self._path}?partial=false"
                job = dict(self._client.request("GET", path, deadline=deadline).json())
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


def _pause(waited: float, eta_seconds: float | None) -> float:
    """A job's end is noticed soon, and a long job is not asked about too often."""
    return min(0.005 + waited / 20, 0.05 + (eta_seconds or waited) / 4, _LONGEST_PAUSE_SECONDS)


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
