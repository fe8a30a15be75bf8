"""Cards that don't work, downloads that fail, and how a command ends."""

import io
import json
import logging
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save

from helpers.__main__ import main
from helpers.commands import convert
from helpers.networks import devices
from helpers.networks.hub import RELEASES, model_file, shared_file

MODEL = "facebook/sam-vit-base"
WEIGHTS = save({"weight": torch.zeros(1000)})


@pytest.fixture
def card(monkeypatch):
    """A card that PyTorch calls available. Its tensors are really on the CPU."""
    state, ones = {"error": None, "free": 8e9}, torch.ones

    def on_the_card(size, device):
        if state["error"] and device == "cuda":
            raise RuntimeError(f"CUDA error: {state['error']}\nFor debugging consider ...")
        return ones(size)

    monkeypatch.delenv("HELPERS_DEVICE", raising=False)
    monkeypatch.setattr(torch, "ones", on_the_card)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (state["free"], 16e9))
    devices._or_else_cpu.cache_clear()
    yield state
    devices._or_else_cpu.cache_clear()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"error": "no kernel image is available"}, "CUDA error: no kernel image is available"),
        ({"error": "out of memory"}, "CUDA error: out of memory"),
        ({"free": 3e8}, "only 0.3 GB of its memory is free"),
    ],
)
def test_an_unusable_card_gives_the_cpu_and_one_line(card, caplog, fault, cause):
    card.update(fault)
    with caplog.at_level(logging.WARNING):
        assert [devices.pick_device().type for _ in range(2)] == ["cpu", "cpu"]
    assert caplog.messages == [f"Using the CPU, since cuda cannot be used: {cause}."]


def test_a_card_that_we_fill_ourselves_stays_in_use(card):
    assert devices._best_device() == "cuda"
    card["free"] = 0
    assert devices._best_device() == "cuda"


def test_an_unusable_card_that_was_asked_for_gives_its_own_error(card, monkeypatch):
    card["error"] = "out of memory"
    monkeypatch.setenv("HELPERS_DEVICE", "cuda")
    with pytest.raises(ValueError, match="HELPERS_DEVICE='cuda' cannot be used: .*out of memory"):
        devices.pick_device()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on this computer, whose every file is WEIGHTS, and an empty cache for it."""
    state = {"HEAD": 200, "GET": 200, "cut": False, "paths": set()}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            state["paths"].add(self.path)
            self.send_response(state[self.command])
            self.send_header("X-Repo-Commit", RELEASES[MODEL].revision)
            self.send_header("ETag", '"abc"')
            self.send_header("Content-Length", str(len(WEIGHTS)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"" if state["cut"] else WEIGHTS)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(time, "sleep", lambda _: None)  # between the client's retries
        monkeypatch.delenv("HELPERS_SHARED_CACHE", raising=False)
        yield state
        server.shutdown()


@pytest.mark.parametrize(
    "fault", [{"cut": True}, {"GET": 429}, {"GET": 503}, {"HEAD": 429}, {"HEAD": 503}], ids=str
)
def test_a_failed_download_gives_one_message_and_the_next_works(hub, fault):
    hub.update(fault)
    with pytest.raises(ConnectionError, match=r"^Could not .*base \(375 MB\): .*local copy.*$"):
        model_file(MODEL, "model.safetensors")
    hub.update(HEAD=200, GET=200, cut=False)
    assert model_file(MODEL, "model.safetensors").read_bytes() == WEIGHTS
    files = {path for path in hub["paths"] if "/resolve/" in path}
    assert files == {f"/{MODEL}/resolve/{RELEASES[MODEL].revision}/model.safetensors"}


def test_damaged_weights_are_named_and_the_remedy_works(hub):
    stored = model_file(MODEL, "model.safetensors").resolve()
    stored.write_bytes(WEIGHTS[:-1])
    with pytest.raises(ConnectionError, match="is damaged. Delete it") as raised:
        model_file(MODEL, "model.safetensors")
    assert str(stored) in str(raised.value)
    stored.unlink()
    assert model_file(MODEL, "model.safetensors").read_bytes() == WEIGHTS


def test_a_damaged_file_in_a_class_cache_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HELPERS_SHARED_CACHE", str(tmp_path))
    file = shared_file(tmp_path, MODEL, "config.json")
    file.parent.mkdir(parents=True)
    file.write_bytes(json.dumps({"width": 768}).encode()[:-1])
    with pytest.raises(ConnectionError, match="config.json, a file of .* is damaged"):
        model_file(MODEL, "config.json")


def run_as_a_command(function, monkeypatch):
    monkeypatch.setattr(convert, "run", lambda _: function())
    main(["convert", "file", "folder"])


def test_our_own_type_error_gives_a_traceback(monkeypatch):
    with pytest.raises(TypeError, match="has no len"):
        run_as_a_command(lambda: len(5), monkeypatch)


def test_a_misspelt_setting_gives_one_line():
    with pytest.raises(SystemExit, match="'temprature' is not a setting"):
        main(["train", "--host", "owl-vit", "--fsc147", "none", "--set", "temprature=1"])


def test_an_interrupted_command_fails(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(SystemExit, match="130"):
        run_as_a_command(interrupt, monkeypatch)


def test_a_command_prints_any_name_under_a_windows_code_page(monkeypatch):
    printed = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed, "cp1252"))
    run_as_a_command(lambda: print("é猫", end="", flush=True), monkeypatch)
    assert printed.getvalue() == b"\xe9\\u732b"
