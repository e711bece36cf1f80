"""wq run: any program as a robot."""

import subprocess
import sys
from argparse import Namespace
from contextlib import ExitStack, suppress
from dataclasses import asdict
from tempfile import TemporaryFile
from typing import IO

import msgspec

from ..claimed import ClaimedItem
from ..client import Client
from ..errors import NotConfigured
from ..results import Result, failure
from ..values import encode
from .commands import ending, resolved, variables
from .printing import print_json

BUSINESS_EXIT = 65
_DETAILS_CHARACTERS = 60_000
# Windows has no signals. It gives a crashed or interrupted process a status code from here up.
_WINDOWS_CRASH = 0xC0000000


def run(client: Client, arguments: Namespace) -> int:
    command = resolved(arguments.command)
    source = client.flow(arguments.flow).step if arguments.flow else client.queue
    loop = client.process(
        [source(name) for name in arguments.queues],
        max_items=arguments.max_items,
        on_error=arguments.on_error,
        wait=arguments.wait,
    )
    for item in loop:
        try:
            code, output, errors = _execute(client, item, command, arguments.timeout or None)
        except _NotStarted as error:
            item.release()
            raise NotConfigured(f"{command[0]} could not be started: {error.__cause__}.") from error
        except BaseException as error:
            item.desk.report(item, failure("abandoned", f"wq run was interrupted ({type(error).__name__})."))
            raise
        item.desk.report(item, _result(code, output, errors))
        sys.stderr.write(errors)
    summary = loop.summary
    if arguments.json:
        print_json({"processed": summary.processed, **asdict(summary), "empty": loop.empty})
    else:
        print(summary)
        if loop.empty and loop.empty.reason != "empty":
            print(f"wq: no item was handed out, because of: {loop.empty.reason}", file=sys.stderr)
    return int(arguments.on_error == "stop" and summary.failed > 0)


class _NotStarted(Exception):
    pass


def _execute(
    client: Client, item: ClaimedItem, command: list[str], timeout: int | None
) -> tuple[int | None, str, str]:
    """Returns the exit code (None after a timeout), and the standard output and error."""
    # Files, not pipes: a program that the command leaves running, such as a browser, would keep a pipe open.
    with ExitStack() as files:
        try:
            stdin, stdout, stderr = (files.enter_context(TemporaryFile()) for _ in range(3))
            stdin.write(encode(item) + b"\n")
            stdin.seek(0)
            env = variables(client, queue=item.queue, item=item.id, lease=item.lease)
            process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=stderr, env=env)
        except OSError as error:
            raise _NotStarted from error
        try:
            code = process.wait(timeout)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            process.kill()
            process.wait()
        return code, _text(stdout), _text(stderr)


def _result(code: int | None, output: str, errors: str) -> Result:
    if code == 0:
        value = _json_in(output)
        return {"outcome": "processed"} if value is None else {"outcome": "processed", "output": value}
    details = errors[-_DETAILS_CHARACTERS:]
    if code is None:
        return failure("abandoned", "The command took longer than --timeout, and was killed.", details)
    if code < 0 or code >= _WINDOWS_CRASH:
        return failure("abandoned", ending(code), details)
    reason = _last_line(errors) or ending(code)
    if code == BUSINESS_EXIT:
        return failure("business", reason, details, _choices_in(output))
    return failure("application", reason, details)


def _json_in(output: str) -> msgspec.Raw | None:
    for text in (output, _last_line(output)):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(text.encode(), type=msgspec.Raw)
    return None


def _choices_in(output: str) -> list[str]:
    with suppress(msgspec.DecodeError, KeyError):
        return msgspec.json.decode(_json_in(output) or b"", type=dict[str, list[str]])["choices"]
    return []


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].strip()


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode("utf-8-sig", errors="replace")
