"""Install the package as a user would, and use it from outside the checkout.

`python .ci/check_install.py [wheel] [sdist] [git] [--extras NAME...]`; by default, the wheel alone.
Each extra gets an environment of its own.
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[1]
WEIGHTS = (".safetensors", ".onnx")
MAX_WEIGHTS_BYTES = 35 * 10**6
EXTRAS = ("train", "cluster", "jax", "web")
PLAY = """
import gymnasium, coop_envs, coop_agents, agents
assert agents.OWN and all("site-packages" in m.__file__ for m in (coop_envs, coop_agents))
env = gymnasium.make("FairyGarden-v0")
_, info = env.reset(seed=0)
env.step(env.action_space.sample(info["action_mask"]))
"""
STEP_IN_JAX = """
import jax, coop_envs
env = coop_envs.jax_env("FairyGarden-v0")
state = env.init(jax.random.key(0))
assert env.step(state, state.legal_action_mask.argmax()).observation.shape == (80,)
"""
STUDY = 'tasks = ["FairyGarden-v0"]\nbaselines = ["random"]\nsettings = {}\n'


def run(*command: str | Path, folder: Path, status: int = 0, **variables: str) -> str:
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode != status:
        sys.exit(
            f"{' '.join(map(str, command))}: exit {done.returncode}\n{done.stdout}{done.stderr}"
        )
    return done.stdout if status == 0 else done.stderr


def build(scratch: Path) -> dict[str, str]:
    """The source archive, and the wheel built from it."""
    run(sys.executable, "-m", "build", "--outdir", scratch, ROOT, folder=scratch)
    (wheel,), (archive,) = scratch.glob("*.whl"), scratch.glob("*.tar.gz")
    files = zipfile.ZipFile(wheel).infolist()
    shipped = {file.filename for file in files if ".dist-info/" not in file.filename}
    expected = {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for package, folder in (("coop_envs", "coop_envs"), ("coop_agents", "agents"))
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert shipped == expected, shipped ^ expected
    weights = sum(file.file_size for file in files if file.filename.endswith(WEIGHTS))
    assert 0 < weights < MAX_WEIGHTS_BYTES, weights
    git = ROOT.as_uri().replace("file://", "git+file://localhost")  # older pips demand a host
    return {"wheel": wheel.as_uri(), "sdist": archive.as_uri(), "git": git}


def check(source: str, extra: str | None, scratch: Path) -> None:
    programs, home = scratch / "venv" / "bin", scratch / "project"
    (home / "agents").mkdir(parents=True)
    (home / "agents" / "__init__.py").write_text("OWN = True\n")
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent, folder=home)
    requirement = f"coop-envs[{extra}] @ {source}" if extra else f"coop-envs @ {source}"
    pip: list[str | Path] = [sys.executable, "-m", "pip", "--python", programs / "python"]
    run(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement, folder=home)
    # Permissions do not stop root, so files stand where the caches' folders would be made.
    for package in programs.parent.glob("lib/*/site-packages/coop_*/**/__init__.py"):
        (package.parent / "__pycache__").touch()
    # Unoptimised kernels compile sooner, and this cache is thrown away.
    cache = {"XDG_CACHE_HOME": str(scratch / "cache"), "NUMBA_OPT": "0"}
    run(programs / "python", "-c", PLAY, folder=home, status=0, **cache)

    def coop(*words: str, status: int = 0) -> str:
        return run(programs / "coop", *words, folder=home, status=status, **cache)

    played = coop("eval", "FairyGarden-v0", "pretrained", "--games", "2000", "--json")
    (result,) = json.loads(played)["results"]
    assert result["win_rate"] > 0.7, result
    if extra == "cluster":
        (home / "study.toml").write_text(STUDY)
        assert "1 done" in coop("sweep", "study.toml", "--workers", "1")
    if extra == "jax":
        run(programs / "python", "-c", STEP_IN_JAX, folder=home, status=0, **cache)
    if extra == "web":
        met = coop("eval", "FrostyParadeLeader-v0", "adaptive,scripted", "--games", "20", "--json")
        assert json.loads(met)["results"][0]["mean_score"] > 2, met
        check_table(programs / "coop", home, cache)
    if extra is not None:  # the check without one is in CI, which has no time for this
        met = coop("benchmark", "listener", "--practice", "--games", "20", "--json")
        assert json.loads(met)["results"][0]["mean_score"] > 2.8, met
    if extra == "train":
        assert "Saved in" in coop("train", "FairyGarden-v0", "--steps", "20k")
    else:
        assert "pip install" in coop("train", status=2)


def check_table(coop: Path, home: Path, variables: dict[str, str]) -> None:
    """The page comes, with every file that it names."""
    command: list[str | Path] = [coop, "serve", "--port", "0"]
    with subprocess.Popen(
        command, cwd=home, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout is not None
            (address,) = re.findall(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            files = re.findall(
                r'(?:src|href)="(?!data:|#)([^"]+)"', urlopen(address).read().decode()
            )
            assert files and all(urlopen(urljoin(address, file)).read() for file in files)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["wheel"])
    parser.add_argument(
        "--extras", nargs="+", choices=EXTRAS, default=[None], help="to install and use"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as built:
        sources = build(Path(built))
        for name, extra in itertools.product(arguments.sources, arguments.extras):
            with tempfile.TemporaryDirectory() as scratch:
                check(sources[name], extra, Path(scratch))
            print(f"installed from the {name}, with {extra or 'no extra'}: works", flush=True)


if __name__ == "__main__":
    main()
