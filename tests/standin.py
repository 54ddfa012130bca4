"""A stand-in for IBM's service on 127.0.0.1: it runs ISA circuits on Aer, and rejects others."""

import json
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

import jwt
import numpy as np
from aer_reference import outcomes
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import ParamsModel, QuantumProgramResultModel
from qiskit_ibm_runtime.fake_provider import FakeTorino

TOKEN = "the-secret-key-of-the-tests"
_chip = cache(FakeTorino)


def _crn(plan):
    return f"crn:v1:bluemix:public:quantum-computing:us-east:a/0:{plan}::"


@cache
def _chip_file(kind):
    return json.loads(Path(_chip().dirname, getattr(_chip(), f"{kind}_filename")).read_bytes())


def _is_isa(circuit):
    return all(
        item.name == "barrier"
        or _chip().target.instruction_supported(
            item.name, tuple(circuit.find_bit(q).index for q in item.qubits)
        )
        for item in circuit.data
    )


class Job:
    def __init__(self, number, posted, instance):
        self.id, self.posted, self.instance = f"job{number}", posted, instance
        self.program = ParamsModel.model_validate(posted["params"]).quantum_program
        self.circuits = self.program.circuits.to_python()
        self.values = [item.circuit_arguments.to_numpy() for item in self.program.items]
        self.executions = sum(map(len, self.values)) * self.program.shots
        self.seconds = round(2 + 0.35e-3 * self.executions)
        self.looks = 0
        self.status, self.reason, self._rng = "Queued", None, np.random.default_rng(number)

    def described(self):
        return {
            "id": self.id,
            "backend": self.posted["backend"],
            "program": {"id": self.posted["program_id"]},
            "tags": self.posted["tags"],
            "state": {"status": self.status, "reason": self.reason},
        }

    def result(self):
        data = []
        for circuit, values in zip(self.circuits, self.values, strict=True):
            chances = outcomes(_chip(), circuit, values).clip(0)
            drawn = np.array(
                [self._rng.choice(len(p), self.program.shots, p=p / p.sum()) for p in chances]
            )
            bits = (drawn[..., None] >> np.arange(circuit.num_clbits) & 1).astype(bool)
            data.append(
                {
                    "results": {circuit.cregs[0].name: CompressedTensorModel.from_numpy(bits)},
                    "metadata": {},
                }
            )
        echoed = {key: getattr(self.program, key) for key in ("passthrough_data", "semantic_role")}
        return QuantumProgramResultModel(
            data=data, metadata={"chunk_timing": []}, **echoed
        ).model_dump(mode="json")


class StandIn:
    """Tests set its attributes to shape what IBM does.

    `faults` maps "METHOD /path" to the statuses of its next calls; a job is still created under a
    status of 500 or more. `fates` are the ends of the next jobs, and `held` keeps jobs queued.
    """

    def __init__(self):
        self.jobs, self.batches, self.faults, self.fates = [], [], {}, []
        self.queues, self.plans = {"ibm_quiet": 1, "ibm_busy": 50}, ["open"]
        self.quota, self.held, self.on_submit = 600, False, lambda: None
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.standin = self
        self._server.handle_error = lambda *_: None
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def env(self):
        address = f"http://127.0.0.1:{self._server.server_port}"
        return {
            **dict.fromkeys(("IAM_URL", "GLOBAL_SEARCH_URL", "RESOURCE_CONTROLLER_URL"), address),
            "GLOBAL_CATALOG_URL": f"{address}/catalog",
            "QISKIT_IBM_URL": f"{address}/experimental",
            "QISKIT_IBM_TOKEN": TOKEN,
            "IBM_CREDENTIALS_FILE": "missing.env",
            "QENC_TEST_PORT": str(self._server.server_port),
        }

    def answer(self, method, path, query, body, headers):
        fault = (self.faults.get(f"{method} {path}") or [None]).pop(0)
        if fault and fault < 500:
            return fault, {"error": {"message": f"refused for {TOKEN}", "code": fault}}
        with self._lock:
            answer = self._route(method, path.strip("/").split("/"), query, body, headers)
        return (fault, {}) if fault else answer

    def _route(self, method, steps, query, body, headers):
        match method, steps:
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
                about = {"status": {"name": "online"}, "qubits": 133}
                return 200, {
                    "devices": [
                        {"name": name, "queue_length": n, **about}
                        for name, n in self.queues.items()
                    ]
                }
            case "GET", ["backends", name, "status"]:
                return 200, {"state": True, "status": "active", "length_queue": self.queues[name]}
            case "GET", ["backends", name, kind]:
                return 200, _chip_file({"configuration": "conf", "properties": "props"}[kind]) | {
                    "backend_name": name
                }
            case "GET", ["instances", "usage"]:
                spent = sum(job.seconds for job in self.jobs if job.status == "Completed")
                return 200, {"usage_limit_seconds": self.quota, "usage_consumed_seconds": spent}
            case "POST", ["sessions"]:
                self.batches.append(json.loads(body))
                return 200, {"id": f"batch{len(self.batches)}"}
            case "PATCH", ["sessions", _]:
                return 200, {}
            case "POST", ["jobs"]:
                job = Job(len(self.jobs), json.loads(body), headers["Service-CRN"])
                if not all(map(_is_isa, job.circuits)) or job.executions > 10_000_000:
                    return 400, {
                        "error": {"message": "The circuit is not ISA, or too long", "code": 1517}
                    }
                self.jobs.append(job)
                self.on_submit()
                return 200, {"id": job.id, "backend": job.posted["backend"]}
            case "GET", ["jobs"]:
                found = [
                    job.described()
                    for job in self.jobs
                    if set(query["tags"]) <= set(job.posted["tags"])
                ]
                return 200, {"jobs": found, "count": len(found)}
            case _, ["jobs", name, *action]:
                return self._about_job(next(job for job in self.jobs if job.id == name), *action)
        return 404, {}

    def _about_job(self, job, action=None):
        if action == "cancel":
            job.status = "Cancelled"
        if action == "results":
            return 200, job.result() if job.status == "Completed" else "It went wrong."
        if action == "metrics":
            return 200, {"usage": {"status": "complete", "qpu_charge_time_seconds": job.seconds}}
        described = job.described()
        job.looks += 1
        if job.status == "Queued" and not self.held and job.looks > 2:
            job.status = self.fates.pop(0) if self.fates else "Completed"
            job.reason = "Qubits were too warm" if job.status == "Failed" else None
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
