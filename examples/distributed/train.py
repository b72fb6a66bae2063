"""Trains ngp.phase on the scene of spheres.phase, with a process for each GPU.

    torchrun --nproc-per-node 8 examples/distributed/train.py -o spheres.safetensors

Without GPUs the processes use the CPU and gloo. Every rank draws the same batch and takes its own
share, so the result does not depend on their number, but for rounding and the samples' jitter.
"""

import argparse
import os
from pathlib import Path

import phasec
import phasec.torch
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.nn.parallel import DistributedDataParallel

EXAMPLES = Path(__file__).resolve().parents[1]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", help="the model file to write")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--rays", type=int, default=4096, help="in a step, over all ranks")
    parser.add_argument("--no-jitter", action="store_true", help="sample as inference does")
    parser.add_argument("-D", action="append", default=[], metavar="NAME=VALUE", help="a const")
    return parser.parse_args()


def draw_rays(count: int, generator: torch.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """From a sphere around the scene, towards points inside it."""
    device = generator.device
    origin = 0.5 + 1.3 * F.normalize(torch.randn(count, 3, generator=generator, device=device))
    target = 0.15 + 0.7 * torch.rand(count, 3, generator=generator, device=device)
    return origin, F.normalize(target - origin)


def train(options: argparse.Namespace) -> phasec.torch.Module:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank, ranks = dist.get_rank(), dist.get_world_size()
    if options.rays % ranks:
        raise SystemExit(f"--rays must be a multiple of the {ranks} ranks")

    truth = phasec.compile(EXAMPLES / "spheres.phase", {"rays": 1}, device)
    consts = dict(each.split("=", 1) for each in options.D)
    field = phasec.torch.Module(EXAMPLES / "ngp.phase", "render", consts, device, seed=0)
    field.train(not options.no_jitter)
    # States such as occupancy are buffers, which this sends from rank 0 before each forward pass.
    model = DistributedDataParallel(field)
    optimizer = torch.optim.Adam(field.parameters(), 1e-2, (0.9, 0.99), eps=1e-15, fused=True)

    torch.manual_seed(rank)
    batches = torch.Generator(device).manual_seed(0)
    for step in range(1, options.steps + 1):
        ray = tuple(each.chunk(ranks)[rank] for each in draw_rays(options.rays, batches))
        behind = torch.rand(options.rays, 3, generator=batches, device=device).chunk(ranks)[rank]
        loss = F.mse_loss(model(ray, behind).color, truth.render(ray, 0, behind).color)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        field.update(progress=step / options.steps)

        if step % 100 == 0 or step == options.steps:
            total = loss.detach()
            dist.all_reduce(total)
            if rank == 0:
                print(f"step {step}: {-10 * (total / ranks).log10().item():.2f} dB", flush=True)

    if rank == 0 and options.output:
        field.save(options.output)
    dist.destroy_process_group()
    return field


if __name__ == "__main__":
    train(parse())
