"""Sets Django up, and makes the WSGI application."""

import gc

import django

gc.disable()
django.setup(set_prefix=False)

from .application import Application  # noqa: E402 - it imports models

application = Application()
# What is loaded by now stays for good. Collections need not walk through it, while loading or after.
gc.freeze()
# The rows of a group of large claims would set off several collections, which find nothing.
gc.set_threshold(5_000)
gc.enable()
