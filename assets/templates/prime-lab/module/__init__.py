"""A vitest-aec suite for verifiers. This only passes messages: the runner in project.tgz has every rule and scorer."""

import asyncio
import json
import os
import tarfile
import tempfile
from pathlib import Path

import verifiers.v1 as vf

HERE = Path(__file__).parent
EXPORT = json.loads((HERE / "export.json").read_text())
MAX_LINE_BYTES = 2**26


def unpack() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vitest-aec-exports"
    project = cache / EXPORT["sha256"][:16]
    if not project.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as draft, tarfile.open(HERE / "project.tgz") as archive:
            archive.extractall(f"{draft}/project", filter="fully_trusted")
            try:
                os.rename(f"{draft}/project", project)
            except OSError:
                # Another worker may have been first.
                if not project.exists():
                    raise
    return project


class Runner:
    """One `aec rollouts` process, which serves every rollout of this one. It ends when we do."""

    def __init__(self):
        self.starting = None
        self.waiting = {}

    async def start(self):
        project = await asyncio.to_thread(unpack)
        # This package may be installed among the system's files, which agents can read.
        command = ["node", "node_modules/vitest-aec/dist/src/cli/main.js", "rollouts", *EXPORT["suite"], "--hide", HERE]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(*command, cwd=project, stdin=pipe, stdout=pipe, limit=MAX_LINE_BYTES)
        self.reading = asyncio.create_task(self.read(process))
        return process

    async def read(self, process):
        async for line in process.stdout:
            reply = json.loads(line)
            if waiter := self.waiting.pop(reply["id"], None):
                waiter.set_result(reply)
        self.starting = None
        while self.waiting:
            self.waiting.popitem()[1].set_result({"error": "the runner has ended, and said why on stderr"})

    async def ask(self, request):
        self.starting = self.starting or asyncio.ensure_future(self.start())
        process = await asyncio.shield(self.starting)
        waiter = self.waiting[request["id"]] = asyncio.get_running_loop().create_future()
        process.stdin.write(f"{json.dumps(request)}\n".encode())
        try:
            return await asyncio.shield(waiter)
        except asyncio.CancelledError:
            process.stdin.write(f"{json.dumps({'id': request['id'], 'cancel': True})}\n".encode())
            raise


RUNNER = Runner()


class SuiteHarnessConfig(vf.HarnessConfig):
    agent: str | None = None
    """One of the suite's agents. Default: the first that calls a model."""
    treatment: str | None = None
    """One of the suite's treatments. Default: the first."""


class SuiteHarness(vf.Harness[SuiteHarnessConfig]):
    # The agent's code runs in the runner's own sandbox, and never in the runtime.
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(self, ctx, trace, runtime, endpoint, secret, mcp_urls, data):
        if runtime.config.type != "subprocess":
            raise RuntimeError("this environment has its own sandbox: pass --env.agent.runtime.type subprocess")
        if data.system_prompt:
            raise RuntimeError("this environment takes no system prompt: give the suite a treatment with an instruction")
        arm = {"agent": self.config.agent, "treatment": self.config.treatment}
        route = {"model": ctx.model, "base_url": endpoint, "key": secret}
        reply = await RUNNER.ask({"id": trace.id, "task": data.id, **arm, **route})
        if "error" in reply:
            raise RuntimeError(reply["error"])
        trace.info["aec"] = reply["record"]
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")


class SuiteTask(vf.Task[vf.TaskData]):
    @vf.reward(weight=1.0)
    async def reward(self, trace: vf.Trace) -> float:
        if "aec" not in trace.info:
            raise RuntimeError("only this package's own harness can run its tasks")
        evaluation = trace.info["aec"]["evaluation"]
        if not evaluation["valid"]:
            raise RuntimeError(f"the trial has no score: {evaluation['invalid_reason']['message']}")
        trace.record_metrics(evaluation["metrics"])
        return evaluation["reward"]


class SuiteTaskset(vf.Taskset[SuiteTask, vf.TasksetConfig]):
    def load(self):
        with open(HERE / "tasks.jsonl", encoding="utf-8", newline="\n") as lines:
            for line in lines:
                yield SuiteTask(vf.TaskData(**json.loads(line)), self.config.task)


__all__ = ["SuiteHarness", "SuiteTaskset"]
