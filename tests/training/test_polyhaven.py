"""Poly Haven's downloader, against a mock of its API on this computer."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from soldnet.model_core import SoldNetError
from soldnet.training.data import polyhaven, sources

ATTRIBUTES = {
    "hdris": {
        "park": {"environment": "outdoor", "time_of_day": "midday", "weather": "overcast"},
        "quay_02": {"environment": "outdoor"},
        "stars": {"environment": "outdoor", "time_of_day": "night"},
        "hall": {"environment": "indoor"},
        "../up": {"environment": "outdoor"},
    },
    "textures": {"bricks": {"setting": "either"}, "mud": {"setting": "outdoor"}, "rug": {"setting": "indoor"}},
}


class Api(BaseHTTPRequestHandler):
    """Its assets have no `categories`. A file's content is its path."""

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        server.requests.append((url.path, self.headers["User-Agent"]))
        if url.path == "/assets":
            body = json.dumps(self.assets(**dict(parse_qsl(url.query)))).encode()
        elif url.path.startswith("/files/"):
            file = f"/{url.path.removeprefix('/files/')}.bin"
            entry = {"url": server.api + file, "md5": hashlib.md5(file.encode()).hexdigest()}
            body = json.dumps({"hdri": {"1k": {"exr": entry}}, "Diffuse": {"1k": {"jpg": entry}}}).encode()
        else:
            body = b"noise" if url.path in server.damaged else url.path.encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:3] if url.path in server.dropped else body)

    def assets(self, type, **filters):
        return {
            name: {"authors": {"A": "all"}, "attributes": attributes}
            for name, attributes in ATTRIBUTES[type].items()
            if all(attributes.get(key) in values.split(",") for key, values in filters.items())
        }


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.api = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.damaged, server.dropped = [], [], []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_outdoor_daytime_assets_are_chosen_by_their_attributes(server, tmp_path):
    (bad_name,) = polyhaven.download(tmp_path, api=server.api)
    assert "../up" in bad_name
    weather = {source.path.stem: source.row["weather"] for source in sources.find(tmp_path, "hdr")}
    assert weather == {"park": "overcast", "quay_02": ""}
    assert sorted(path.parent.name for path in tmp_path.glob("materials/*/color.jpg")) == ["bricks", "mud"]
    assert {agent for _, agent in server.requests} == {polyhaven.USER_AGENT}


def test_downloads_are_checked_resumed_and_keep_places_together(server, tmp_path):
    (tmp_path / "hdr").mkdir()
    (tmp_path / "hdr/quay_01.exr").touch()
    (tmp_path / "hdr/index.csv").write_text("file,place,split\nquay_01.exr,quay,test\n")
    server.damaged, server.dropped = ["/park.bin"], ["/mud.bin"]
    _, damaged, dropped = polyhaven.download(tmp_path, api=server.api)
    assert "checksum" in damaged and "cannot be downloaded" in dropped and not (tmp_path / "hdr/park.exr").exists()
    server.requests, server.damaged, server.dropped = [], [], []
    polyhaven.download(tmp_path, api=server.api)
    assert [path for path, _ in server.requests if path.endswith(".bin")] == ["/park.bin", "/mud.bin"]
    assert [source.path.stem for source in sources.find(tmp_path, "hdr", "test")] == ["quay_01", "quay_02"]


def test_a_dropped_list_is_a_plain_error(server, tmp_path):
    server.dropped = ["/assets"]
    with pytest.raises(SoldNetError, match="cannot be downloaded"):
        polyhaven.download(tmp_path, api=server.api)
