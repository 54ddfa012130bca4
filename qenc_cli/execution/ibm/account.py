"""The connection to IBM, with the client's failures turned into plain messages."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from qenc_cli.errors import InputError, RunError, suggest
from qenc_cli.execution.budget import Quota, Refused
from qenc_cli.execution.chip_facts import USUAL_REP_DELAY
from qenc_cli.execution.ibm.pacing import Pace, ServiceError, now, with_retries

if TYPE_CHECKING:
    from qenc_cli.execution.calibration import Calibration

# `least_busy` passes over a machine that waits longer than this between shots.
_LONGEST_REP_DELAY = 2 * USUAL_REP_DELAY
# A calibration that was fetched longer ago than this, in seconds, is fetched again.
_FRESH = 60
_HOW = (
    "Set QISKIT_IBM_TOKEN, or save an account with `QiskitRuntimeService.save_account`. "
    "`--dry-run` needs none."
)


class _NoAccount(InputError):
    pass


def _http_status(error: BaseException | None) -> int | None:
    """The client hides it behind errors of its own."""
    while error and not hasattr(error, "status_code"):
        error = error.__context__
    return getattr(error, "status_code", None)


class Account:
    """Connects when first used. Unless an instance is named, only to the free plan."""

    def __init__(self, instance: str | None) -> None:
        self._instance = instance
        self.paying: str | None = None
        self._token = os.environ.get("QISKIT_IBM_TOKEN")
        self.pace = Pace()
        self._backends: dict[str, Any] = {}
        self._calibrations: dict[str, tuple[float, Calibration]] = {}

    @property
    def is_open(self) -> bool:
        return "service" in vars(self)

    def exists(self) -> bool:
        """Whether there are any credentials. If IBM does not accept them, that is an error."""
        try:
            return with_retries(lambda: self.service) is not None
        except _NoAccount:
            return False

    def scrubbed(self, error: object) -> str:
        text = " ".join(str(error).strip("'\"").split())
        return (text.replace(self._token, "…") if self._token else text)[:300]

    @contextmanager
    def calling(self, purpose: str) -> Iterator[None]:
        from ibm_cloud_sdk_core import ApiException
        from qiskit.exceptions import QiskitError
        from qiskit_ibm_runtime.exceptions import IBMNotAuthorizedError

        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except IBMNotAuthorizedError:
            raise RunError(
                f"IBM refused the credentials (401) when asked to {purpose}. Renew them and run "
                "the same command: jobs already sent are picked up."
            ) from None
        except (QiskitError, ApiException, OSError) as error:
            if (status := _http_status(error)) == 409:
                raise Refused(
                    f"IBM refused to {purpose} (409): the usage would exceed the instance's limit. "
                    "Raise that limit, wait for the quota to renew, or ask for less."
                ) from None
            if status in (400, 403, 413, 422):
                raise Refused(f"IBM refused to {purpose}: {self.scrubbed(error)}") from None
            raise ServiceError(
                f"IBM failed to {purpose}: {self.scrubbed(error)} Run the same command again: "
                "jobs already sent are picked up."
            ) from None

    @cached_property
    def service(self) -> Any:
        from qiskit_ibm_runtime import QiskitRuntimeService, accounts
        from qiskit_ibm_runtime.exceptions import IBMInputValueError

        logging.getLogger("qiskit_ibm_runtime").setLevel(logging.CRITICAL)
        logging.getLogger("ibm-cloud-sdk-core").setLevel(logging.CRITICAL)
        with self.calling("open the account"):
            try:
                service = QiskitRuntimeService(instance=self._instance, plans_preference=["open"])
            except accounts.AccountNotFoundError:
                raise _NoAccount(
                    f"This study needs an IBM account, but none was found. {_HOW}"
                ) from None
            except accounts.InvalidAccountError:
                raise InputError(
                    f"IBM did not accept the API key, or could not be reached. {_HOW}"
                ) from None
            except (IBMInputValueError, ValueError) as error:
                raise InputError(
                    f"No usable IBM instance: {self.scrubbed(error)} A paid instance is used only "
                    "if `instance` in the config, or your credentials, name it."
                ) from None
        self._token = service.active_account().get("token") or self._token
        return service

    def _listed(self) -> list[dict[str, Any]]:
        """Every machine on offer. The client's own list is silently empty when a call fails."""
        clients = self.service._api_clients.values()
        with self.calling("list the backends"):
            return [entry for client in clients for entry in client.list_backends(True)]

    def _fetch(self, name: str) -> Any:
        from qiskit.providers.exceptions import QiskitBackendNotFoundError

        service = self.service
        with self.calling("describe the backend"):
            try:
                return service.backend(name)
            except QiskitBackendNotFoundError:
                pass
        listed = self._listed()
        if name in [entry["name"] for entry in listed]:
            # The client remembers a list that it failed to get, so it must start again.
            del self.service
            self._backends.clear()
            raise ServiceError(f"IBM failed to describe `{name}`. Run the same command again.")
        known = [entry["name"] for entry in listed if entry.get("class") != "mock"]
        cure = suggest(name, known) if known else "It offers none; check the instance."
        raise InputError(
            f"Your IBM account has no backend `{name}`; it may be retired. {cure} With "
            "`backend: least_busy`, `qenc run --refresh` chooses anew."
        )

    def least_busy(self) -> str:
        """The machine with the shortest queue, among those whose shots cost about the usual."""
        online = [
            entry
            for entry in with_retries(self._listed)
            if entry["status"]["name"] == "online" and entry.get("class") != "mock"
        ]
        expensive = []
        for entry in sorted(online, key=lambda entry: entry["queue_length"]):
            configuration = with_retries(partial(self._fetch, entry["name"])).configuration()
            rep_delay = getattr(configuration, "default_rep_delay", USUAL_REP_DELAY)
            if rep_delay > _LONGEST_REP_DELAY:
                expensive.append(f"`{entry['name']}` ({rep_delay / USUAL_REP_DELAY:.0f} times)")
            elif not configuration.simulator:
                return entry["name"]
        if expensive:
            raise InputError(
                "`least_busy` must find a machine at the usual price, but a shot costs more on all "
                f"that are online: {', '.join(expensive)}. To pay that, name one under `backend`."
            )
        raise InputError("`least_busy` must find a machine, but your IBM account has none online.")

    def backend(self, name: str) -> Any:
        if name not in self._backends:
            self._backends[name] = with_retries(lambda: self._real_backend(name))
        return self._backends[name]

    def _real_backend(self, name: str) -> Any:
        backend = self._fetch(name)
        if backend.configuration().simulator or name.startswith("mock_"):
            raise InputError(f"`backend` must be a real machine, but `{name}` is a simulator.")
        # The client switches instances as it looks for jobs; this is the one that pays.
        self.paying = self.service.active_instance()
        return backend

    def calibration(self, name: str) -> "Calibration":
        """The machine's calibration as of now."""
        from qenc_cli.execution.calibration import Calibration, describe

        def fetch() -> Calibration:
            backend = self.backend(name)
            with self.calling("describe the backend"):
                if name in self._calibrations:
                    backend.refresh()
                return Calibration.of(describe(backend))

        if name not in self._calibrations or now() > self._calibrations[name][0] + _FRESH:
            calibration = with_retries(fetch)
            self._calibrations[name] = (now(), calibration)
        return self._calibrations[name][1]

    def offers_dry_runs(self, name: str) -> bool:
        """IBM lists a mock twin of each machine on the plans that do."""
        twin = f"mock_{name.partition('_')[2]}"
        return any(entry["name"] == twin for entry in with_retries(self._listed))

    def quota(self, name: str) -> Quota:
        """Of the instance that pays for this backend."""

        def fetch() -> Quota:
            self._real_backend(name)
            with self.calling("report the quota"):
                usage = self.service.usage()
                instances = {entry["crn"]: entry for entry in self.service.instances()}
            plan = instances[self.paying]["plan"]
            kind = "free plan" if plan == "open" else f"PAID plan: {plan}"
            left = [_left(usage, unit) for unit in ("seconds", "ru")]
            if usage.get("usage_limit_reached"):
                left = [0, None]
            return Quota(f"{instances[self.paying]['name']} ({kind})", *left)

        return with_retries(fetch)

    def why_ended(self, job: Any) -> str:
        """IBM's reason for a job with no result. The client keeps a cancellation's to itself."""
        if job.cancelled():
            return self.scrubbed(f"it was cancelled: {job._reason or 'IBM gave no reason'}")
        return self.scrubbed(job._reason or job.error_message())


def _left(usage: dict[str, Any], unit: str) -> float | None:
    """The client takes a limit of zero for none at all."""
    return 0 if usage.get(f"usage_limit_{unit}") == 0 else usage.get(f"usage_remaining_{unit}")
