"""Exploration through an OpenAI-compatible server that these tests start on loopback."""

import json
import threading
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from rewardlearn_lm.policy import HFPolicy
from rewardlearn_lm.server import KEY_VARIABLE, URL_VARIABLE

import rewardlearn
from rewardlearn import InputError, Prompt, TrainingError

KEY = "made-up-key-for-this-test"


class Handler(BaseHTTPRequestHandler):
    """Gives the server's planned ``replies`` first, and then completions that tell their seed."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, dict(self.headers), body))
        completion = {"choices": [{"text": f"served {body['seed']}</s>ignored"}]}
        status, reply = self.server.replies.pop(0) if self.server.replies else (200, completion)
        if status == "silence":
            self.server.closing.wait(30)
            return
        if status == "raw":
            self.wfile.write(reply.encode())
            return
        if status == "trickle":
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                for _ in range(200):
                    if not self.server.closing.wait(0.05):
                        self.wfile.write(b" ")
            return
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", f"{len(content)}")
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture
def server(monkeypatch):
    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies, server.closing = [], [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv(URL_VARIABLE, f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv(KEY_VARIABLE, KEY)
        monkeypatch.setattr("rewardlearn_lm.server.BACKOFF_SECONDS", 0)
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def propose(tiny_models):
    def propose(**arguments):
        policy = HFPolicy(tiny_models["causal"], server_model="tiny", **arguments)
        (((text,),),) = policy.propose_successes([Prompt("id", "1+2?", {})], 1, [0])
        return text

    return propose


def was_served(prompt, completion, answer):
    return completion.startswith("served")


def test_a_run_explores_through_the_server_and_stores_neither_key_nor_address(
    server, tiny_models, sums, caplog, monkeypatch
):
    policy = {"model": tiny_models["causal"], "server_model": "tiny", "max_completion_tokens": 20}
    task = {"name": "samples", "verifier": f"{__name__}:was_served"}
    settings = {"task": task, "data_path": sums, "policy": policy, "steps": 1, "batch_size": 10}
    with caplog.at_level("DEBUG"):
        run = rewardlearn.train(**settings, method="mml", run_dir="run")
    assert run.results["buffers"]["train"]["trajectories"] == 10 * (2 + 2)
    assert run.results["test"] == {"accuracy": 0}  # the policy itself is measured, not the server
    prompts = [run.model.policy.tokens.prompt(each) for each in run.task.contexts("train")]
    assert sorted(body["prompt"] for _, _, body in server.requests) == sorted(prompts * 2)
    for path, headers, body in server.requests:
        assert (path, headers["Authorization"]) == ("/v1/completions", f"Bearer {KEY}")
        assert (body["model"], body["max_tokens"], body["temperature"]) == ("tiny", 20, 1)
    stored = b"".join(path.read_bytes() for path in Path("run").rglob("*") if path.is_file())
    assert KEY.encode() not in stored + caplog.text.encode()
    assert b"127.0.0.1" not in stored

    # Opening a run sends nothing, and needs no server. Nor can its settings name an address.
    server.requests.clear()
    rewardlearn.load_run("run").evaluate("test")
    assert not server.requests
    monkeypatch.delenv(URL_VARIABLE)
    rewardlearn.export("run", "kept.jsonl", scores_only=True)
    assert "ignored" not in Path("kept.jsonl").read_text()
    with pytest.raises(InputError, match=f"needs the environment variable {URL_VARIABLE}"):
        rewardlearn.train(**settings, run_dir="other")


def test_an_objectives_own_samples_come_from_the_policy(server, tiny_models):
    policy = HFPolicy(tiny_models["causal"], server_model="tiny", max_completion_tokens=2)
    assert len(policy.sample([Prompt("id", "1+2?", {})], 2, [0])[0]) == 2
    assert not server.requests


def test_a_busy_or_silent_server_is_tried_again_with_the_same_request(server, propose):
    server.replies += [(503, {}), (429, {}), ("silence", {})]
    assert propose(server_timeout=0.5).startswith("served")
    bodies = [body for _, _, body in server.requests]
    assert bodies[:4] == bodies[:1] * 4


@pytest.mark.parametrize(
    ("reply", "kind", "message", "requests"),
    [
        ((500, {"error": "out of memory"}), TrainingError, "out of memory.*continues the run", 2),
        ((401, {"error": f"wrong key {KEY}"}), InputError, r"status 401.*wrong key \[key\]", 1),
        ((307, {}), InputError, "status 307", 1),
        ((200, {"choices": []}), InputError, "gives no completion", 1),
        ((200, "<html>"), InputError, "gives no completion", 1),
        (("silence", {}), TrainingError, "timed out", 2),
    ],
)
def test_a_failure_is_explained_without_the_key(server, propose, reply, kind, message, requests):
    server.replies += [reply] * 2
    with pytest.raises(kind, match=message) as caught:
        propose(server_retries=1, server_timeout=0.3 if reply[0] == "silence" else 30)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert [path for path, _, _ in server.requests] == ["/v1/completions"] * requests


@pytest.mark.parametrize("reply", [f"Bearer {KEY}", f"HTTP/1.1 500 Error\r\nwrong {KEY}"])
def test_a_malformed_reply_does_not_bring_the_key_into_the_log(server, propose, caplog, reply):
    server.replies.append(("raw", f"{reply}\r\n\r\n"))
    with caplog.at_level("DEBUG"):
        assert propose().startswith("served")
    assert KEY not in caplog.text


def test_the_pause_that_a_server_asks_for_is_not_read(server, propose):
    server.replies.append(("raw", "HTTP/1.1 429 Busy\r\nRetry-After: 0.5\r\n\r\n"))
    assert propose().startswith("served")


def test_a_reply_that_never_ends_stops_the_run_and_lets_it_exit(server, propose):
    before = set(threading.enumerate())
    server.replies.append(("trickle", None))
    with pytest.raises(TrainingError, match="did not finish"):
        propose(server_timeout=0.5, server_retries=0)
    assert all(thread.daemon for thread in set(threading.enumerate()) - before)


def test_a_key_for_openai_is_not_sent(server, propose, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    propose()
    ((_, headers, _),) = server.requests
    assert "Authorization" not in headers


def test_a_password_in_the_address_is_refused_and_not_repeated(server, propose, monkeypatch):
    monkeypatch.setenv(URL_VARIABLE, f"http://me:{KEY}@127.0.0.1:{server.server_port}/v1")
    with pytest.raises(InputError, match="no password") as caught:
        propose()
    assert KEY not in str(caught.value)
