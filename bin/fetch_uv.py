"""Takes uv out of its wheel on PyPI, for a Python that comes without pip, as Debian's does."""

import hashlib
import io
import json
import platform
import sys
import zipfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import Request, urlopen

INDEX = "https://pypi.org/simple/uv/"

system = "macosx" if sys.platform == "darwin" else "manylinux" if platform.libc_ver()[0] else "musllinux"
with urlopen(Request(INDEX, headers={"Accept": "application/vnd.pypi.simple.v1+json"})) as answer:
    files = json.load(answer)["files"]
wheels = [
    file
    for file in files
    if system in file["filename"]
    and file["filename"].endswith(f"_{platform.machine()}.whl")
    and file["filename"].split("-")[1].replace(".", "").isdigit()
    and not file.get("yanked")
]
if not wheels:
    sys.exit("PyPI has no uv for this machine. Install it by hand: https://docs.astral.sh/uv/")
newest = max(wheels, key=lambda file: [int(part) for part in file["filename"].split("-")[1].split(".")])

with urlopen(urljoin(INDEX, newest["url"])) as answer:
    content = answer.read()
if hashlib.sha256(content).hexdigest() != newest["hashes"]["sha256"]:
    sys.exit("The download of uv is damaged. Try again.")

wheel, target = zipfile.ZipFile(io.BytesIO(content)), Path(sys.argv[1])
target.parent.mkdir(parents=True, exist_ok=True)
target.write_bytes(wheel.read(next(name for name in wheel.namelist() if name.endswith("/scripts/uv"))))
target.chmod(0o755)
