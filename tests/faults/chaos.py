"""Whole sessions against servers that are killed under them."""

import os
import random
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice

import httpx
from sqlalchemy.exc import DBAPIError

from tests.support.adaptive import ask_for_block
from tests.support.rig import answers, free_port, wait_until
from tests.support.studies import Person, query
from yoked.errors import YokedError


class StubbornTransport(httpx.HTTPTransport):
    """Retries as the outbox does, on either web process, and hangs up on some requests."""

    def __init__(self, ports, chance):
        super().__init__()
        self.ports, self.chance = ports, chance

    def handle_request(self, request):
        for _ in range(2_000):
            request.url = request.url.copy_with(port=self.chance.choice(self.ports))
            with suppress(httpx.TransportError, OSError):
                if self.chance.random() < 0.05:
                    self.send_and_hang_up(request)
                reply = super().handle_request(request)
                reply.read()
                if not reply.is_server_error:
                    return reply
            time.sleep(0.1)
        raise TimeoutError("the server never came back")

    def send_and_hang_up(self, request):
        head = [f"{request.method} {request.url.path} HTTP/1.1"]
        head += [f"{name}: {value}" for name, value in request.headers.items()]
        whole = "\r\n".join([*head, "", ""]).encode() + request.content
        with socket.create_connection(("127.0.0.1", request.url.port)) as line:
            line.sendall(whole[: self.chance.choice([len(whole), len(whole) - 3])])


class Chaos:
    def __init__(self, rig, seed):
        self.rig, self.seed = rig, seed
        self.chance = random.Random(seed)
        self.ports = [free_port(), free_port()]
        self.webs = {port: rig.start_web(port) for port in self.ports}
        self.workers = [rig.start("worker"), rig.start("worker")]
        self.acknowledged = 0
        self.allowance = 0
        self.progress = threading.Condition()

    def kill_web(self):
        port = self.chance.choice(self.ports)
        self.webs[port].kill()
        self.webs[port].wait()
        self.webs[port] = self.rig.start_web(port)

    def kill_worker(self):
        self.workers.pop(0).kill()
        self.workers.append(self.rig.start("worker"))

    def kill_postgres(self):
        [(backends,)] = query(self.rig.engine, "SELECT array_agg(pid) FROM pg_stat_activity")
        postmaster = (self.rig.cluster.folder / "data/postmaster.pid").read_text().split()[0]
        for pid in [int(postmaster), *backends]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_until(self.postgres_is_back)

    def postgres_is_back(self):
        with suppress(YokedError, DBAPIError):
            self.rig.cluster.ensure_running()
            return query(self.rig.engine, "SELECT 1")
        return False

    def cut_connections(self):
        query(
            self.rig.engine,
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
        )

    def all_is_up(self):
        """Restarts what started while Postgres was down, as Docker would."""
        for port, web in self.webs.items():
            if web.poll() is not None:
                self.webs[port] = self.rig.start_web(port)
        self.restart_workers()
        return all(answers(f"http://127.0.0.1:{port}/healthz") for port in self.ports)

    def restart_workers(self):
        self.workers = [w if w.poll() is None else self.rig.start("worker") for w in self.workers]

    def take_part(self, study, number):
        chance = random.Random(f"{self.seed} {number}")
        transport = StubbornTransport(self.ports, chance)
        with httpx.Client(base_url="http://127.0.0.1", transport=transport, timeout=20) as client:
            person = Person(client, study, seed=number).start()
            sent, starts = 0, [block["start"] for block in person.state["blocks"]]
            person.shown = list(person.state["steps"])
            while sent < len(person.responses):
                if sent in starts:
                    self.begin_block(person, sent, patient=chance.random() < 0.3)
                stop = min(
                    [sent + chance.choice([1, 1, 2, 5, 20]), *(s for s in starts if s > sent)]
                )
                batch = person.responses[sent:stop]
                with self.progress:
                    self.progress.wait_for(lambda: self.acknowledged < self.allowance)
                # Once acknowledged a trial is never sent again, so a loss cannot be made good.
                assert person.send(*batch).json() == {"acknowledged": len(batch), "set_aside": 0}
                sent += len(batch)
                with self.progress:
                    self.acknowledged += len(batch)
            person.finish().raise_for_status()
        return person

    def begin_block(self, person, start, *, patient):
        """Some wait a while for the choice, so that both it and the default are played."""
        for _ in range(20 if patient else 1):
            if (block := ask_for_block(person, start))["settled"]:
                person.shown[start : start + len(block["steps"])] = block["steps"]
                return
            time.sleep(0.05 * patient)

    def allow(self, trials):
        with self.progress:
            self.allowance = trials
            self.progress.notify_all()

    def run(self, studies, *, people, faults):
        """Spreads the faults over the trials, each while uploads are in flight."""
        chosen = list(islice(cycle(studies), people))
        stretch = sum(study.version.task.phase_ends()[-1] for study in chosen) / (faults + 1)
        kinds = [self.kill_web, self.kill_worker, self.kill_postgres, self.cut_connections]
        plan = self.chance.sample(list(islice(cycle(kinds), faults)), faults)
        wait_until(self.all_is_up)
        with ThreadPoolExecutor(min(people, 16)) as pool:
            runs = [pool.submit(self.take_part, study, n) for n, study in enumerate(chosen)]
            try:
                for number, fault in enumerate(plan, start=1):
                    self.allow((number + 0.9) * stretch)
                    self.wait_for_trials(number * stretch, runs)
                    fault()
                    wait_until(self.all_is_up)
            finally:
                self.allow(float("inf"))
        return [run.result() for run in runs]

    def wait_for_trials(self, trials, runs):
        def someone_failed():
            return any(run.done() and run.exception() for run in runs)

        wait_until(lambda: self.acknowledged >= trials or someone_failed(), seconds=300)
