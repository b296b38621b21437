"""Fetching the backbone, from a mock of the hub on this computer."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from soldnet.model_core import SoldNetError
from soldnet.model_core.weights import backbone
from soldnet.training.sizes import SIZES

# The hub waits a second between its tries.
COMMAND = "import sys, time; time.sleep = lambda _: None; from soldnet.cli import main; sys.exit(main(sys.argv[1:]))"


def test_a_dropped_download_is_one_line_and_asks_for_the_pinned_revision(tmp_path):
    revision, downloads = backbone.REVISIONS[backbone.BACKBONE], []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for name, value in {"X-Repo-Commit": revision, "ETag": '"0123"', "Content-Length": "100000"}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            downloads.append(self.path)
            self.do_HEAD()
            self.wfile.write(b"the start")

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path), "no_proxy": "*"}
        variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | hub
        command = [sys.executable, "-c", COMMAND, "extension", "--out", tmp_path / "soldnet.zip"]
        result = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
        server.shutdown()
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1 and "cannot be downloaded" in result.stderr
    assert f"/{backbone.BACKBONE}/resolve/{revision}/model.safetensors" in downloads
    assert not list(tmp_path.rglob("*.safetensors"))


def test_every_size_has_a_pinned_backbone():
    assert {size.backbone for size in SIZES.values()} <= set(backbone.REVISIONS)


def test_a_damaged_backbone_is_named(tmp_path):
    (tmp_path / backbone.BACKBONE_FILE).write_bytes(b"cut off")
    with pytest.raises(SoldNetError, match=r"backbone\.safetensors is damaged"):
        backbone.pretrained(backbone.BACKBONE, tmp_path)
