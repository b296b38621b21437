"""Poly Haven's downloader, against a mock of its API on this computer."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from soldnet.training.data import polyhaven, sources


def test_downloads_are_checked_resumed_and_keep_places_together(tmp_path, monkeypatch):
    requests, broken = [], {"/park.bin"}

    class Mock(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["User-Agent"]))
            name = self.path.rpartition("/")[2]
            entry = {"url": f"{api}/{name}.bin", "md5": hashlib.md5(f"/{name}.bin".encode()).hexdigest()}
            if "hdris" in name:
                body = {
                    "park": {},
                    "quay_02": {"authors": {"A": "all"}},
                    "stars": {"categories": ["night"]},
                    "../up": {},
                }
            else:
                body = (
                    {"bricks": {}}
                    if "textures" in name
                    else {"hdri": {"1k": {"exr": entry}}, "Diffuse": {"1k": {"jpg": entry}}}
                )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                self.path.encode()[self.path in broken :] if name.endswith(".bin") else json.dumps(body).encode()
            )

    (tmp_path / "hdr").mkdir()
    (tmp_path / "hdr/quay_01.exr").touch()
    (tmp_path / "hdr/index.csv").write_text("file,place,split\nquay_01.exr,quay,test\n")
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Mock) as server:
        api = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bad_name, bad_sum = polyhaven.download(tmp_path, api=api)
        assert "../up" in bad_name and "checksum" in bad_sum and not (tmp_path / "hdr/park.exr").exists()
        broken.clear()
        requests.clear()
        polyhaven.download(tmp_path, api=api)
        server.shutdown()
    assert [path for path, _ in requests if path.endswith(".bin")] == ["/park.bin"]
    assert {agent for _, agent in requests} == {polyhaven.USER_AGENT} and (
        tmp_path / "materials/bricks/color.jpg"
    ).exists()
    assert [source.path.stem for source in sources.find(tmp_path, "hdr", "test")] == ["quay_01", "quay_02"]
