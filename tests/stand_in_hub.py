"""The few Hub routes that a push and a download use, with LFS, served on the loopback address."""

import base64
import hashlib
import json
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlparse


@dataclass
class Repo:
    files: dict = field(default_factory=dict)
    private: bool | None = None  # None until it is created
    commits: int = 0

    @property
    def revision(self):
        return f"{self.commits:040x}"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.repos, self.large_files = f"http://127.0.0.1:{self.server_port}", defaultdict(Repo), {}
        self.requests = []
        self.environment = {"HF_ENDPOINT": self.url, "HF_TOKEN": "stand-in", "HF_HUB_OFFLINE": 0}
        self.environment |= {"HF_HUB_DISABLE_XET": 1, "HF_UPDATE_DOWNLOAD_COUNTS": 0}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, parts = self.body(), self.parts()
        name = "/".join(parts[2:4])
        if parts == ["api", "repos", "create"]:
            self.create(json.loads(body))
        elif "preupload" in parts:
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = {path: "lfs" if path.endswith((".safetensors", ".bin")) else "regular" for path in paths}
            self.reply({"files": [{"path": p, "uploadMode": mode, "shouldIgnore": False} for p, mode in modes.items()]})
        elif parts[-2:] == ["objects", "batch"]:
            objects = json.loads(body)["objects"]
            actions = [{"actions": {"upload": {"href": f"{self.server.url}/lfs/{o['oid']}"}}} for o in objects]
            self.reply({"transfer": "basic", "objects": [o | a for o, a in zip(objects, actions, strict=True)]})
        elif "commit" in parts:
            self.commit(name, map(json.loads, body.splitlines()))
        else:
            self.reply([] if "paths-info" in parts else {})

    def do_PUT(self):
        body, parts = self.body(), self.parts()
        if parts[0] == "lfs":
            self.server.large_files[hashlib.sha256(body).hexdigest()] = body
        else:
            self.server.repos["/".join(parts[2:4])].private = is_private(json.loads(body))
        self.reply({})

    def do_GET(self):
        parts = self.parts()
        if parts[0] != "api":
            parts = parts[1:] if parts[0] == "datasets" else parts
            repo = self.server.repos["/".join(parts[:2])]
            self.reply(repo.files.get("/".join(parts[4:])), repo)
            return
        name = "/".join(parts[2:4])
        repo = self.server.repos[name]
        if "tree" not in parts:
            siblings = [{"rfilename": path} for path in repo.files]
            self.reply({"id": name, "sha": repo.revision, "private": repo.private, "siblings": siblings})
        elif len(parts) == 6:
            sizes = {path: len(content) for path, content in repo.files.items()}
            self.reply([{"type": "file", "path": p, "size": size, "oid": repo.revision} for p, size in sizes.items()])
        else:
            self.reply(None)

    do_HEAD = do_GET

    def create(self, request):
        name = f"{request['organization']}/{request['name']}"
        repo = self.server.repos[name]
        exists = repo.private is not None
        repo.private = repo.private if exists else is_private(request)
        self.reply({"url": f"{self.server.url}/{name}"}, status=409 if exists else 200)

    def commit(self, name, lines):
        repo = self.server.repos[name]
        for kind, value in ((line["key"], line["value"]) for line in lines):
            if kind == "file":
                repo.files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                repo.files[value["path"]] = self.server.large_files[value["oid"]]
            elif kind == "deletedFile":
                del repo.files[value["path"]]
        repo.commits += 1
        self.reply({"commitUrl": f"{self.server.url}/{name}/commit/{repo.revision}", "commitOid": repo.revision})

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def parts(self):
        self.server.requests.append(self.path)
        return urlparse(self.path).path.strip("/").split("/")

    def reply(self, content, repo=None, status=200):
        body = content if isinstance(content, bytes) else json.dumps({} if content is None else content).encode()
        self.send_response(404 if content is None else status)
        if content is None:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", (repo or Repo()).revision)
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def is_private(request):
    return bool(request.get("private")) or request.get("visibility") == "private"


@contextmanager
def stand_in_hub():
    """Yields the server. Its `environment` points the Hub client at it."""
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
