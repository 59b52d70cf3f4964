"""The few Hub routes that a push and a download use, served on the loopback address."""

import base64
import hashlib
import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlparse

COMMIT = "1" * 40


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, parts = self.rfile.read(int(self.headers["Content-Length"])), self.parts()
        if parts == ["api", "repos", "create"]:
            request = json.loads(body)
            self.reply({"url": f"{self.server.url}/{request['organization']}/{request['name']}"})
        elif "preupload" in parts:
            files = json.loads(body)["files"]
            self.reply({"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]})
        elif "commit" in parts:
            repo = "/".join(parts[2:4])
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            self.server.repos[repo].update({file["path"]: base64.b64decode(file["content"]) for file in files})
            self.reply({"commitUrl": f"{self.server.url}/{repo}/commit/{COMMIT}", "commitOid": COMMIT})
        else:
            self.reply({})

    def do_GET(self):
        parts = self.parts()
        if parts[0] != "api":
            self.reply(self.server.repos["/".join(parts[:2])].get("/".join(parts[4:])))
            return
        repo = "/".join(parts[2:4])
        files = self.server.repos[repo]
        if "tree" not in parts:
            self.reply({"id": repo, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]})
        elif len(parts) == 6:
            self.reply([{"type": "file", "path": name, "size": len(files[name]), "oid": COMMIT} for name in files])
        else:
            self.reply(None)

    do_HEAD = do_GET

    def parts(self):
        return urlparse(self.path).path.strip("/").split("/")

    def reply(self, content):
        body = content if isinstance(content, bytes) else json.dumps({} if content is None else content).encode()
        self.send_response(404 if content is None else 200)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def stand_in_hub():
    """Yields the environment variables that point the Hub client at it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.repos = f"http://127.0.0.1:{server.server_port}", defaultdict(dict)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {"HF_ENDPOINT": server.url, "HF_TOKEN": "stand-in", "HF_HUB_OFFLINE": 0, "HF_HUB_DISABLE_XET": 1}
        finally:
            server.shutdown()
