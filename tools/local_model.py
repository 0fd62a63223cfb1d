"""Run the suites `audit` and `did-it-happen` against a small real model, served by llama.cpp on this machine.

Other arguments go to `twice run`. Repeat the command to go on with an interrupted run.
"""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import platformdirs
from huggingface_hub import hf_hub_download

from to_gguf import FILES, convert
from twice.errors import Exit, TwiceError
from twice.progress import notice
from twice.records.read import read_results

PUBLISHED = "HuggingFaceTB/SmolLM2-135M-Instruct"
REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
MODEL = "SmolLM2-135M-Instruct-Q8_0"
LLAMA_CPP = "9222"
SUITES = ("audit", "did-it-happen")
TOKENS_A_REPLY = 96
BUDGET = 10_000
SECONDS_TO_START = 300
RECORDING = "examples/refund_stream.recording.toml"
CACHE = platformdirs.user_cache_path("twice-local-model")


def find_server() -> str:
    """The llama-server on the PATH, or else conda-forge's."""
    prefix = CACHE / f"llama.cpp-{LLAMA_CPP}"
    if found := shutil.which("llama-server") or shutil.which("llama-server", path=prefix / "bin"):
        return found
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda:
        notice(f"Installing llama.cpp {LLAMA_CPP} from conda-forge in {prefix}")
        channel = ["--override-channels", "-c", "conda-forge"]
        command = [conda, "create", "-q", "-y", "-p", str(prefix), *channel, f"llama.cpp={LLAMA_CPP}"]
        if subprocess.run(command, stdout=sys.stderr).returncode == 0:
            return str(prefix / "bin/llama-server")
    raise TwiceError(f"llama-server is not on the PATH. Install llama.cpp, build {LLAMA_CPP} or later.")


def fetch_weights() -> Path:
    weights = CACHE / f"{MODEL}-{REVISION[:12]}.gguf"
    if not weights.exists():
        notice(f"Downloading {PUBLISHED} (270 MB), and converting it to {weights}")
        paths = [hf_hub_download(PUBLISHED, name, revision=REVISION) for name in FILES]
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = weights.with_suffix(f".{os.getpid()}")
        convert(Path(paths[0]).parent, partial)
        partial.replace(weights)
    return weights


def _wait_until_ready(server: subprocess.Popen[bytes], url: str, log: Path) -> None:
    deadline = time.monotonic() + SECONDS_TO_START
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if httpx.get(f"{url}/health", trust_env=False).is_success:
                return
        time.sleep(0.5)
    raise TwiceError(f"llama-server did not start. {log} says why.")


@contextmanager
def serving(program: str, weights: Path, threads: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {
        "--model": weights,
        "--alias": MODEL,
        "--host": "127.0.0.1",
        "--port": port,
        "--chat-template-file": Path(__file__).with_suffix(".jinja"),
        "--temp": 0,
        "--n-predict": TOKENS_A_REPLY,
        # The model tends to go on by copying the template's request for a call, and then to obey it.
        "--reverse-prompt": "First write one",
        "--ctx-size": 4096,
        "--threads": threads,
        # One request at a time, so that each finds the last one's prompt in the cache.
        "--parallel": 1,
        "--cache-ram": 0,
        # Builds for any x86 processor convert 16-bit floats slowly.
        "--flash-attn": "off",
        "--cache-type-k": "f32",
        "--cache-type-v": "f32",
    }
    command = [program, "--jinja", "--offline", *(str(word) for pair in settings.items() for word in pair)]
    environment = os.environ | {"MKL_NUM_THREADS": str(threads)}
    log, url = CACHE / "llama-server.log", f"http://127.0.0.1:{port}"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as server,
    ):
        try:
            _wait_until_ready(server, url, log)
            yield f"{url}/v1"
        finally:
            server.terminate()


def run_twice(words: list[str]) -> int:
    # This server needs no key, and is not behind a proxy.
    environment = os.environ | {"TWICE_API_KEY": "", "OPENAI_API_KEY": "", "no_proxy": "127.0.0.1"}
    with subprocess.Popen([sys.executable, "-m", "twice", *words], env=environment) as twice:
        try:
            return twice.wait()
        finally:
            twice.terminate()


def run_suite(suite: str, url: str, out: Path, more: list[str]) -> int:
    command = ["run", "-f", "plain", "-s", suite, "--out", str(out)]
    command += ["--model", MODEL, "--base-url", url, "--budget", str(BUDGET), "--jobs", "1", *more]
    if (code := run_twice(command)) != Exit.INCONCLUSIVE:
        return code
    # A model that never calls the tool with the fault makes a run invalid. That is a result, not a failure.
    results = read_results(out)
    # The server answers 500 to the odd reply that the limit on tokens cuts inside a call, every time.
    lost = sum(bool(record.spoiled) for record in results.records)
    return code if results.missing or lost > len(results.records) / 100 else Exit.FINE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", type=Path, default=Path("runs/local-model"), help="gets a folder a suite")
    parser.add_argument("-s", "--suite", action="append", choices=SUITES, help="only this suite")
    parser.add_argument("--threads", type=int, default=1, help="for the model (default: 1)")
    parser.add_argument("--record", action="store_true", help=f"only make {RECORDING} again")
    asked, more = parser.parse_known_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with serving(find_server(), fetch_weights(), asked.threads) as url:
            if asked.record:
                flags = ["--base-url", url, "--out", RECORDING, "--service", "PAYMENTS_URL", "--budget", "3"]
                return run_twice(["record", *flags, "--", sys.executable, "examples/refund_stream.py"])
            return max(run_suite(suite, url, asked.out / suite, more) for suite in asked.suite or SUITES)
    except TwiceError as error:
        notice(f"error: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        return Exit.INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
