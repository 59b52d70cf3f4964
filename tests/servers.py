"""Real servers for the tests: `zhsim serve` in a process of its own, or an application on a thread."""

import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

import zhsim
from helpers import record_backbone_batches

SCRIPT = "<img src=x onerror=\"document.title='hacked'\">"


@contextmanager
def serving(*flags):
    command = [sys.executable, "-m", "zhsim", "serve", "--port", "0", *map(str, flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
            threading.Thread(target=process.stderr.read, daemon=True).start()
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            process.kill()


@contextmanager
def serving_here(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def similarity(client, text, others, **options):
    return client.post("/similarity", json={"inputs": {"source_sentence": text, "sentences": others}}, **options)


def slowed(checkpoint):
    """A pipeline that reads one sentence at a time, slowly, with the list of its batches."""
    pipe = zhsim.load(checkpoint, batch_size=1)
    pipe.model.sentence_pooler.register_forward_hook(lambda *_: time.sleep(0.05))
    return pipe, record_backbone_batches(pipe.model)


def numbered(start, count):
    return "".join(f"第{number}句话。" for number in range(start, start + count))
