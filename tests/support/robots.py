"""The Python client, and robots as real processes, against a real web server."""

import io
import os
import subprocess
import sys
import textwrap
from contextlib import ExitStack

import pytest
from django.core.management import call_command
from workqueues_client import Client

from tests.support.servers import PATIENCE_SECONDS, Process

WQ = [sys.executable, "-m", "workqueues_client.cli"]


def robot_token(name, *options):
    call_command("createrobot", name, *options, stdout=(printed := io.StringIO()))
    return printed.getvalue().strip()


def variables_of(client):
    return {"WORKQUEUES_URL": client.url, "WORKQUEUES_TOKEN": client.token}


def fill(queue, count):
    """Items whose input is 1, 2, … and whose reference is R1, R2, …"""
    return queue.add_many({"input": n, "reference": f"R{n}"} for n in range(1, count + 1))


def statuses(queue):
    """In order of arrival, with an exception's type in place of its status."""
    return [item.exception.type if item.status == "exception" else item.status for item in queue.items()]


@pytest.fixture
def remote(web):
    """An admin's client."""
    with Client(web.url, robot_token("client-admin", "--admin"), retry_seconds=30) as client:
        yield client


@pytest.fixture
def invoices(remote):
    return remote.create_queue("invoices")


@pytest.fixture
def command(remote, tmp_path):
    """Runs a program to its end, with the admin's variables."""

    def run(*words, input=None, code=0, **env):
        done = subprocess.run(
            list(map(str, words)),
            env=os.environ | variables_of(remote) | env,
            input=input,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def wq(command):
    return lambda *words, **options: command(*WQ, *words, **options)


@pytest.fixture
def spawn(remote, tmp_path):
    """Starts a program in the background, with the admin's variables and FOLDER. Text is Python."""
    with ExitStack() as stack:

        def start(program, **env):
            words = python(program) if isinstance(program, str) else program
            process = Process(words, tmp_path, variables_of(remote) | {"FOLDER": str(tmp_path)} | env)
            stack.callback(lambda: print(process.output))
            return stack.enter_context(process)

        yield start


_PRELUDE = """
import os, pathlib, signal, sys, time
from workqueues_client import *

# Ctrl-C is ignored in whatever a shell starts in the background, as the test run itself may be.
signal.signal(signal.SIGINT, signal.default_int_handler)

def say(*words):
    print(*words, flush=True)

def wait_for(name):
    while not pathlib.Path(os.environ["FOLDER"], name).exists():
        time.sleep(0.02)
"""


def python(script):
    """`say` prints at once, and `wait_for(name)` waits until the test makes that file."""
    return [sys.executable, "-c", _PRELUDE + textwrap.dedent(script)]
