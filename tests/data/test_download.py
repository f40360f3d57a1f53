import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fairbench import InputError
from fairbench.data.card import File
from fairbench.data.files.download import locate

CONTENT = b"a,b\n1,2\n" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        body = {"/good": CONTENT, "/wrong": CONTENT.upper(), "/broken": CONTENT[:100]}.get(self.path)
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", len(CONTENT) if body else 0)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRBENCH_DATA", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def file_at(server, path):
    return File(
        name="rows.csv", url=f"http://127.0.0.1:{server.server_port}/{path}", sha256=hashlib.sha256(CONTENT).hexdigest()
    )


def test_downloads_once_with_progress(server, tmp_path, capsys):
    assert locate(file_at(server, "good")) == locate(file_at(server, "good")) == tmp_path / "rows.csv"
    assert (tmp_path / "rows.csv").read_bytes() == CONTENT
    assert server.requests == 1
    assert "100%" in capsys.readouterr().err


def test_without_the_override_the_users_cache_is_used(server, tmp_path, monkeypatch):
    monkeypatch.delenv("FAIRBENCH_DATA")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert locate(file_at(server, "good")).parent in tmp_path.rglob("fairbench")


@pytest.mark.parametrize(
    ("path", "cause"), [("wrong", "wrong checksum"), ("broken", "Could not"), ("absent", "HTTPError")]
)
def test_a_bad_download_is_refused_and_leaves_nothing(server, tmp_path, path, cause):
    with pytest.raises(InputError, match=cause):
        locate(file_at(server, path))
    assert not list(tmp_path.iterdir())


def test_offline_the_message_names_the_url_and_the_place(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError) as caught:
        locate(file_at(server, "good"))
    assert file_at(server, "good").url in str(caught.value)
    assert str(tmp_path / "rows.csv") in str(caught.value)


def test_a_wrong_file_in_the_folder_is_refused_and_kept(server, tmp_path):
    (tmp_path / "rows.csv").write_text("mine")
    with pytest.raises(InputError, match="checksum"):
        locate(file_at(server, "good"))
    assert ((tmp_path / "rows.csv").read_text(), server.requests) == ("mine", 0)
