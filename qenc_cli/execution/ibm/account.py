"""The connection to IBM, with the client's failures turned into plain messages."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from qenc_cli.errors import InputError, RunError, suggest

_HOW = (
    "Set QISKIT_IBM_TOKEN, or save an account with `QiskitRuntimeService.save_account`. "
    "`--dry-run` needs none."
)


class ServiceError(RunError):
    """A call failed in a way that may pass: too many requests, a server's error, no network."""


class Account:
    """Connects when first used. Unless an instance is named, only to the free plan."""

    def __init__(self, instance: str | None) -> None:
        self._instance = instance
        self.paying: str | None = None
        self._token = os.environ.get("QISKIT_IBM_TOKEN")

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
                raise InputError(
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

    def backend(self, name: str) -> Any:
        from qiskit.providers.exceptions import QiskitBackendNotFoundError

        service = self.service
        with self.calling("describe the backend"):
            try:
                found = service.least_busy() if name == "least_busy" else service.backend(name)
            except QiskitBackendNotFoundError:
                known = [backend.name for backend in service.backends()]
                cure = suggest(name, known) if known else "It offers none; check the instance."
                raise InputError(
                    f"Your IBM account has no backend `{name}`; it may be retired. {cure} With "
                    "`backend: least_busy`, `qenc run --refresh` chooses anew."
                ) from None
            if found.configuration().simulator or found.name.startswith("mock_"):
                raise InputError(
                    f"`backend` must be a real machine, but `{found.name}` is a simulator."
                )
            found.properties()
            # The client switches instances as it looks for jobs; this is the one that pays.
            self.paying = service.active_instance()
        return found

    def standing(self, backend: str) -> tuple[str, float | None]:
        """The backend's instance in words, and the seconds left on it, if IBM states any."""
        service = self.service
        self.backend(backend)
        with self.calling("report the quota"):
            usage = service.usage()
            known = next(
                one for one in service.instances() if one["crn"] == service.active_instance()
            )
        plan = "free plan" if known["plan"] == "open" else f"PAID plan: {known['plan']}"
        left = 0 if usage.get("usage_limit_reached") else usage.get("usage_remaining_seconds")
        return f"{known['name']} ({plan})", left
