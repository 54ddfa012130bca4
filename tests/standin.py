"""A stand-in for IBM's service on 127.0.0.1, as strict as IBM's documents. It has no qenc code.

Its clock runs ahead by as long as its clients have slept, so that no test waits for real minutes.
"""

import json
import os
import sys
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse
from urllib.request import urlopen

import jwt
from standin_machines import Job, Machine

TOKEN = "the-secret-key-of-the-tests"
_BATCH_SECONDS = {"open": 600, "premium": 8 * 3600}
_WAITING = ("Queued", "Running")


def _crn(plan):
    return f"crn:v1:bluemix:public:quantum-computing:us-east:a/0:{plan}::"


def _error(status, message, code=1000):
    return status, {"error": {"message": message, "code": code}}


class _SkippingTime:
    def __init__(self):
        self._skipped = 0

    def monotonic(self):
        return time.monotonic() + self._skipped

    def sleep(self, seconds):
        self._skipped += seconds
        urlopen(f"{os.environ['IAM_URL']}/clock?skip={seconds}").close()
        time.sleep(0.005)


def skip_sleeps():
    """For a qenc process: where it would wait for IBM, its clock and the stand-in's jump ahead."""
    import qenc_cli.execution.backends.hardware  # noqa: F401

    clock = _SkippingTime()
    for name, module in list(sys.modules.items()):
        if name.startswith("qenc_cli.execution.ibm.") and hasattr(module, "time"):
            module.time = clock


class StandIn:
    """Tests set its attributes to shape what IBM does.

    `faults` maps "METHOD /path" to the statuses of its next calls; a job is still created under a
    status of 500 or more. `fates` are the ends of the next jobs, and `held` keeps jobs queued.
    `quota` is in seconds, and `units` says whether it is stated in those, in `ru` or in both.
    """

    def __init__(self):
        self.machines = {
            "ibm_quiet": Machine("torino", queue=1),
            "ibm_busy": Machine("boston", queue=50),
        }
        self.plans = ["open"]
        self.quota = 600
        self.units = ["seconds", "ru"]
        self.ru_a_second = 1 / 60
        # What IBM charges, as a multiple of its own formula.
        self.surcharge = 1
        self.queue_seconds = 0
        self.pending_seconds = 0
        self.held = False
        self.faults = {}
        self.fates = []
        self.on_submit = lambda: None
        self.jobs = []
        self.dry_runs = []
        self.batches = []
        # The status of each answer to a submission.
        self.submissions = []
        self.accepted_times = []
        self._skipped = 0
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.standin = self
        self._server.handle_error = lambda *_: None
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def now(self):
        return time.time() + self._skipped

    @property
    def charged(self):
        return sum(job.charged for job in self.jobs)

    @property
    def env(self):
        address = f"http://127.0.0.1:{self._server.server_port}"
        return {
            **dict.fromkeys(("IAM_URL", "GLOBAL_SEARCH_URL", "RESOURCE_CONTROLLER_URL"), address),
            "GLOBAL_CATALOG_URL": f"{address}/catalog",
            "QISKIT_IBM_URL": f"{address}/experimental",
            "QISKIT_IBM_TOKEN": TOKEN,
            "IBM_CREDENTIALS_FILE": "missing.env",
            # Otherwise the client inspects its stack on every call, which is most of its time.
            "USAGE_DATA_OPT_OUT": "True",
            "QENC_TEST_PORT": str(self._server.server_port),
        }

    def answer(self, method, path, query, body, headers):
        fault = (self.faults.get(f"{method} {path}") or [None]).pop(0)
        if fault and fault < 500:
            answer = _error(fault, f"refused for {TOKEN}", fault)
        else:
            with self._lock:
                answer = self._route(method, path.strip("/").split("/"), query, body, headers)
        if (method, path) == ("POST", "/jobs"):
            self.submissions.append(fault or answer[0])
        return (fault, {}) if fault and fault >= 500 else answer

    def _machine(self, name):
        return self.machines[name.replace("mock_", "ibm_")]

    def _route(self, method, steps, query, body, headers):
        plan = headers.get("Service-CRN", ":::").split(":")[-3]
        match method, steps:
            case "GET", ["clock"]:
                self._skipped += float(query["skip"][0])
                return 200, {}
            case "POST", ["identity", "token"]:
                if parse_qs(body)["apikey"] != [TOKEN]:
                    return 400, {"errorMessage": "Provided API key could not be found."}
                now = int(time.time())
                return 200, {"access_token": jwt.encode({"iat": now, "exp": now + 3600}, "k" * 32)}
            case "POST", ["v3", "resources", "search"]:
                about = {"tags": [], "doc": {"extensions": {"allocated": True}}}
                return 200, {
                    "items": [
                        {"crn": _crn(p), "name": f"my-{p}", "service_plan_unique_id": p, **about}
                        for p in self.plans
                    ]
                }
            case "GET", ["catalog", plan]:
                pricing = {"type": "free" if plan == "open" else "paid"}
                return 200, {
                    "overview_ui": {"en": {"display_name": plan}},
                    "metadata": {"pricing": pricing},
                }
            case "GET", ["backends"]:
                return 200, {"devices": self._devices(plan == "premium" and query)}
            case "GET", ["backends", name, "status"]:
                queue = self._machine(name).queue
                return 200, {"state": True, "status": "active", "length_queue": queue}
            case "GET", ["backends", name, "configuration"]:
                return 200, self._machine(name).configuration | {"backend_name": name}
            case "GET", ["backends", name, "properties"]:
                before = query.get("updated_before")
                moment = datetime.fromisoformat(before[0]).timestamp() if before else self.now
                return 200, self._machine(name).calibration(moment).stated
            case "GET", ["instances", "usage"]:
                return 200, self._usage()
            case "POST", ["sessions"]:
                self.batches.append({"max_ttl": _BATCH_SECONDS[plan]} | json.loads(body))
                return 200, {"id": f"batch{len(self.batches)}"}
            case "PATCH", ["sessions", _]:
                return 200, {}
            case "POST", ["jobs"]:
                return self._submit(json.loads(body), headers["Service-CRN"])
            case "GET", ["jobs"]:
                tagged = [job for job in self.jobs if set(query["tags"]) <= set(job.posted["tags"])]
                return 200, {"jobs": [job.described() for job in tagged], "count": len(tagged)}
            case _, ["jobs", name, *action]:
                job = next(job for job in self.jobs + self.dry_runs if job.id == name)
                return self._about_job(job, *action)
        return 404, {}

    def _devices(self, with_mocks):
        devices = [
            {"name": name, "queue_length": machine.queue, "status": {"name": "online"}}
            for name, machine in self.machines.items()
        ]
        mocks = [
            device | {"name": device["name"].replace("ibm_", "mock_"), "class": "mock"}
            for device in devices
        ]
        return devices + mocks if with_mocks else devices

    def _usage(self):
        usage = {"usage_limit_reached": self.charged >= self.quota}
        for unit in self.units:
            rate = self.ru_a_second if unit == "ru" else 1
            usage[f"usage_limit_{unit}"] = rate * self.quota
            usage[f"usage_consumed_{unit}"] = rate * self.charged
        return usage

    def _submit(self, posted, instance):
        if sum(moment > self.now - 60 for moment in self.accepted_times) >= 5:
            return _error(429, "Too many requests")
        is_dry = posted["backend"].startswith("mock_")
        jobs = self.dry_runs if is_dry else self.jobs
        name = f"{'dry' if is_dry else 'job'}{len(jobs)}"
        job = Job(name, posted, instance, self._machine(posted["backend"]), self.now)
        if fault := job.fault():
            return _error(400, fault, 1517)
        if self.charged >= self.quota and not is_dry:
            return _error(409, "Usage exceeds the instance limit")
        jobs.append(job)
        self.accepted_times.append(self.now)
        if not is_dry:
            self.on_submit()
        return 200, {"id": job.id, "backend": posted["backend"]}

    def _has_expired(self, job):
        """A batch's life begins with its first job, and those still queued at its end fail."""
        if not (batch := job.posted.get("session_id")):
            return False
        starts = [j.started for j in self.jobs if j.posted.get("session_id") == batch and j.started]
        lifetime = self.batches[int(batch.removeprefix("batch")) - 1]["max_ttl"]
        return bool(starts) and self.now > min(starts) + lifetime

    def _advance(self, job):
        """Jobs run one at a time, each after `queue_seconds` of other people's."""
        job.looks += 1
        ahead = self.jobs[: self.jobs.index(job)] if job in self.jobs else []
        if job.status == "Queued" and self._has_expired(job):
            job.end(self.now, "Failed", "The batch reached its maximum time to live")
        elif job.status == "Queued" and not self.held and job.looks > 1:
            turn = job.created + self.queue_seconds * (1 + len(ahead))
            if self.now >= turn:
                job.status = "Running"
                job.started = self.now
        elif job.status == "Running":
            self.finish(job)

    def finish(self, job):
        job.started = job.started or self.now
        seconds = round(self.surcharge * job.seconds)
        fate = self.fates.pop(0) if self.fates and job in self.jobs else "Completed"
        if fate != "Completed":
            reasons = {"Failed": "Qubits were too warm", "Cancelled": "Stopped for maintenance"}
            job.end(self.now, fate, reasons[fate])
        elif seconds > (cap := job.posted.get("cost", 3 * 3600)):
            job.end(self.now, "Cancelled", "RAN TOO LONG", code=1305, charged=cap)
        else:
            job.end(self.now, "Completed", charged=seconds)

    def _metrics(self, job):
        is_final = job.status not in _WAITING and self.now >= job.ended + self.pending_seconds
        seconds = job.charged if is_final else job.charged // 2
        usage = {"status": "complete" if is_final else "pending"}
        if "seconds" in self.units:
            usage["qpu_charge_time_seconds"] = seconds
        if "ru" in self.units:
            usage |= {"value": seconds * self.ru_a_second, "unit": "resource_units"}
        running = job.started and datetime.fromtimestamp(job.started, UTC).isoformat()
        return {"usage": usage, "timestamps": {"running": running}}

    def _about_job(self, job, action=None):
        if action == "cancel":
            job.end(self.now, "Cancelled")
        if action == "results":
            return 200, job.result if job.status == "Completed" else "It went wrong."
        if action == "metrics":
            return 200, self._metrics(job)
        described = job.described()
        self._advance(job)
        return 200, described


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        url = urlparse(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        path = url.path.removeprefix("/experimental")
        status, answer = self.server.standin.answer(
            self.command, path, parse_qs(url.query), body, self.headers
        )
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = _handle

    def log_message(self, *_):
        pass
