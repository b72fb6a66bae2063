"""`phasec train` on several gloo ranks, against one process with the whole batch."""

import json
import multiprocessing
import os
import re
import socket
import subprocess
import sys
import time

import numpy as np
import phasec
import pytest
from helpers import EXAMPLES, HAS_GPU, command, defines, error_of, tensors_of

ENVIRONMENT = {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"}
# Each has a table that is large enough to be sharded.
CASES = {
    "ngp": (
        {"finest": 128, "levels": 2, "features": 4, "log2_size": 14, "width": 16, "samples": 4096},
        20,
    ),
    "gaussians": ({"capacity": 5504, "every": 2}, 6),
}
TABLES = """
import grid, nn, optim
let encode = HashGrid(dims: 2, levels: 1, features: 4, log2_size: 18, coarsest: 600, finest: 600)
let net = Mlp([4, 1])
param plain: f32[1 << 16]
state norm: f32

// Its items add to one sum, so it cannot be sharded.
optimizer Normalised {
    update { norm = 0 }
    update for i in 0..size { norm += square(gradient[i]) }
    update for i in 0..size { value[i] = value[i] - 0.1 * gradient[i] / sqrt(norm) }
}

train fit(x: vec2, y: f32)
    with Normalised() for plain, Adam(1e-2, epsilon: 1e-6, average: 0.5, restart: || step / 2) {
    let miss = net(encode(x))[0] + plain[i32(x.x * 60000)] - y - 0.1 * random(f32)
    return (loss: square(miss), height: y)
}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def run_rank(words, environment, log):
    from phasec.__main__ import main

    os.environ.update(environment)
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    sys.argv = ["phasec", "train", *map(str, words)]
    sys.exit(main())


def start(ranks, words, log):
    """As torchrun does, but from one process that has imported PyTorch, which takes seconds."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["phasec._ranks", "pytest"])
    shared = ENVIRONMENT | {"WORLD_SIZE": str(ranks), "MASTER_PORT": str(free_port())}
    processes = []
    for rank in map(str, range(ranks)):
        arguments = words, shared | {"RANK": rank, "LOCAL_RANK": rank}, log
        processes.append(context.Process(target=run_rank, args=arguments, daemon=True))
        processes[-1].start()
    return processes


def train(ranks, words, path):
    log = path.with_suffix(".log")
    for process in start(ranks, [*words, "-o", path], log):
        process.join()
        assert process.exitcode == 0, log.read_text()
    assert log.read_text().count("; saved ") == 1
    return tensors_of(path)


def assert_alike(actual, expected, tolerance):
    assert actual["training.step"] == expected["training.step"] > 0
    for name, tensor in expected.items():
        if name == "space.bits":
            cells, wanted = (np.unpackbits(each.view(np.uint8)) for each in (actual[name], tensor))
            assert 0 < wanted.mean() < 1 and (cells != wanted).mean() < 1e-3
        # The rest follows from those cells, a few of which lie at the threshold.
        elif tensor.any() and not name.startswith(("space.clearance", "space.along")):
            assert error_of(actual[name], tensor) < tolerance, name


@pytest.mark.parametrize("example", CASES)
def test_ranks_match_one(example, spheres, tmp_path):
    consts, steps = CASES[example]
    words = [EXAMPLES / f"{example}.phase", *defines(consts), "--data", spheres, f"--steps={steps}"]
    command("train", *words, "-o", tmp_path / "1")
    for ranks in 2, 4:
        shared = train(ranks, [*words, "--device=cpu"], tmp_path / str(ranks))
        assert_alike(shared, tensors_of(tmp_path / "1"), 5e-3)


def test_sharded_tensors_grow(tmp_path):
    (tmp_path / "growing.phase").write_text("""
import growth, optim
param table: f32[growth.rows] = 1
update { growth.ask(4000 * step + 20000) }
train fit() batch 64 with Adam(0.01) { return square(table[random_below(growth.rows)] - 3) }
""")
    words = [tmp_path / "growing.phase", "-Dgrowth.first_rows=65536", "--deterministic"]
    command("train", *words, "--steps=40", "-o", tmp_path / "1")
    shared = train(2, [*words, "--steps=40", "--device=cpu"], tmp_path / "2")
    assert len(shared["table"]) > 2 * 65536 and (shared["table"][-9000:] > 1).any()
    assert_alike(shared, tensors_of(tmp_path / "1"), 1e-3)


def test_the_held_out_score_sees_every_shard(spheres, tmp_path):
    consts, steps = CASES["ngp"]
    words = [EXAMPLES / "ngp.phase", *defines(consts), "--data", spheres, f"--steps={steps}"]
    train(2, [*words, "--device=cpu", "--eval-every=0.01"], tmp_path / "2")
    score = float(re.findall(r"held out (\S+) dB", (tmp_path / "2.log").read_text())[-1])
    model, data = phasec.load(tmp_path / "2", device="cpu", kernels=[]), phasec.Dataset(spheres)
    each = [view["psnr"] for view in model.evaluate(data)["scores"]]
    assert score == pytest.approx((each[0] + each[len(each) // 2]) / 2, abs=0.006)


@pytest.fixture
def rows(tmp_path):
    x = np.random.default_rng(0).random((37, 2))
    np.savez(tmp_path / "rows.npz", x=x, y=x.prod(1))
    (tmp_path / "tables.phase").write_text(TABLES)
    return [tmp_path / "tables.phase", "--data", tmp_path / "rows.npz"]


def torchrun(ranks, words, environment):
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    launcher += [
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
        "--local-addr=127.0.0.1",
    ]
    words = ["-m", "phasec", "train", *words, "--json"]
    return json.loads(subprocess.check_output([*launcher, *words], env=os.environ | environment))


def test_torchrun_resumes_a_model(rows, tmp_path):
    for name in "1", "2":
        command("train", *rows, "--steps=2", "-o", tmp_path / name)
    command("train", *rows, "--steps=3", "--resume", "-o", tmp_path / "1")
    report = torchrun(2, [*rows, "--steps=3", "--resume", "-o", tmp_path / "2"], ENVIRONMENT)
    assert_alike(tensors_of(tmp_path / "2"), tensors_of(tmp_path / "1"), 1e-4)
    assert report["metrics"]["height"] == pytest.approx(np.load(rows[-1])["y"].mean())


@pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")
def test_one_nccl_rank_matches_the_plain_trainer(rows, tmp_path):
    words = [*rows, "--steps=5", "--device=cuda", "--deterministic"]
    subprocess.run(
        [sys.executable, "-m", "phasec", "train", *words, "-o", tmp_path / "1"], check=True
    )
    torchrun(1, [*words, "-o", tmp_path / "2"], {"NCCL_SOCKET_IFNAME": "lo"})
    assert_alike(tensors_of(tmp_path / "2"), tensors_of(tmp_path / "1"), 1e-2)


def test_a_gpus_code_in_fixed_point(rows, tmp_path):
    words = [*rows, "--steps=2", "--device=cuda-sim", "--deterministic"]
    subprocess.run(
        [sys.executable, "-m", "phasec", "train", *words, "-o", tmp_path / "1"], check=True
    )
    assert_alike(train(2, words, tmp_path / "2"), tensors_of(tmp_path / "1"), 1e-2)


def test_own_batches_differ_and_one_overflow_skips_all(tmp_path):
    source = tmp_path / "a.phase"
    source.write_text("""
        import optim, training
        param counts: f32[1 << 16]
        state drawn: f32
        update { drawn += random(f32) }
        train fit() batch 1 with Sgd(1) {
            // The seed of the first rank's items is the run's.
            let poison = select(step == 1 and training.seed != 0, infinity, 1)
            return -2 * poison * counts[random_below(1 << 16)]
        }
    """)
    words = [source, "--steps=4", "--device=cpu"]
    own = train(2, [*words, "--own-batches"], tmp_path / "2")
    assert own["training.applied"] == 3 and own["counts"][own["counts"] != 0].tolist() == [1] * 6
    command("train", *words, "-o", tmp_path / "1")
    assert own["drawn"] == tensors_of(tmp_path / "1")["drawn"]


@pytest.mark.parametrize("dies", [True, False])
def test_the_end_of_one_rank_leaves_a_whole_model(dies, rows, tmp_path):
    path, log = tmp_path / "model", tmp_path / "log"
    first, second = start(
        2, [*rows, "--seconds=600", "--checkpoint=0.01", "--device=cpu", "-o", path], log
    )
    while not path.exists():
        assert first.is_alive(), log.read_text()
        time.sleep(0.05)
    (second.kill if dies else second.terminate)()
    first.join()
    second.join()
    assert first.exitcode == dies
    assert ("holds the checkpoint of step" if dies else "interrupted after") in log.read_text()
    # Each rank had half of this state.
    assert all(half.any() for half in np.split(tensors_of(path)["encode.table.variance"], 2))
