from tests.support.robots import command, invoices, remote, spawn, wq  # noqa: F401
