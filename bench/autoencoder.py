"""Race a TopK sparse autoencoder on the patch tokens of facebook/dinov2-small, in CPU time on one thread.

It needs PyTorch, Transformers, Pillow and h5py, and downloads the model unless FOLDER has the tokens.
"""

import argparse
import json
import math
import pathlib
import resource
import subprocess
import time

import h5py
import numpy as np
import torch
from PIL import Image
from torch.nn import functional

PROGRAM = pathlib.Path(__file__).resolve().parents[1] / "bin" / "cksvd-run"
SIDE, HELD_OUT_CROPS, HELD_OUT = 224, 64, 4096
COLOUR_MEAN, COLOUR_STD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def write_tokens(photographs: list[pathlib.Path], crops: int, folder: pathlib.Path) -> None:
    """The last layer's patch tokens of random crops, less their mean and at a mean squared norm of 1."""
    from transformers import AutoModel

    model, rng = AutoModel.from_pretrained("facebook/dinov2-small").eval(), np.random.default_rng(0)
    crop_tokens = []
    for file in photographs:
        image = Image.open(file).convert("RGB")
        for _ in range(math.ceil((crops + HELD_OUT_CROPS) / len(photographs))):
            side = int(min(image.size) * rng.uniform(0.15, 0.7))
            x, y = (int(rng.integers(length - side)) for length in image.size)
            pixels = torch.tensor(np.asarray(image.resize((SIDE, SIDE), box=(x, y, x + side, y + side)))) / 255
            with torch.inference_mode():
                tokens = model(((pixels - COLOUR_MEAN) / COLOUR_STD).permute(2, 0, 1)[None]).last_hidden_state
            crop_tokens.append(tokens[0, 1:].numpy())
    Y = rng.permutation(np.stack(crop_tokens))
    Y -= Y[HELD_OUT_CROPS:].mean(axis=(0, 1))
    Y /= np.sqrt(np.square(Y).sum(axis=2).mean())
    for name, part, most in ("held-out", Y[:HELD_OUT_CROPS], HELD_OUT), ("tokens", Y[HELD_OUT_CROPS:], None):
        with h5py.File(folder / f"{name}.h5", "w") as f:
            f["Y"] = rng.permutation(part.reshape(-1, Y.shape[2]))[:most]


class Autoencoder(torch.nn.Module):
    """Unit atoms, an encoder that starts as their transpose, and a bias on either side.

    Only the choice of atoms takes a dense product. The decoder and all gradients touch just the chosen ones.
    """

    def __init__(self, atoms: int, dim: int, sparsity: int) -> None:
        super().__init__()
        start = functional.normalize(torch.randn(atoms, dim))
        self.atoms, self.encoder = torch.nn.Parameter(start), torch.nn.Parameter(start.clone())
        self.mean, self.bias = torch.nn.Parameter(torch.zeros(dim)), torch.nn.Parameter(torch.zeros(atoms))
        self.sparsity = sparsity

    def forward(self, Y: torch.Tensor) -> torch.Tensor:
        """The residuals."""
        Y = Y - self.mean
        with torch.no_grad():
            index = torch.addmm(self.bias, Y, self.encoder.T).topk(self.sparsity, sorted=False).indices
        value = (functional.embedding(index, self.encoder) * Y[:, None]).sum(2) + self.bias[index]
        return Y - functional.embedding_bag(index, self.atoms, per_sample_weights=value.relu(), mode="sum")


def train_autoencoder(Y: torch.Tensor, options: argparse.Namespace, rate: float, seconds: float) -> Autoencoder:
    """By Adam, whose rate falls to 0 over the last fifth of the time."""
    torch.manual_seed(0)
    net = Autoencoder(options.atoms, Y.shape[1], options.sparsity)
    adam, start = torch.optim.Adam(net.parameters(), fused=True), time.process_time()
    while (left := 1 - (time.process_time() - start) / seconds) > 0:
        adam.param_groups[0]["lr"] = rate * min(1, 5 * left)
        adam.zero_grad()
        net(Y[torch.randint(len(Y), (options.batch,))]).square().sum(1).mean().backward()
        with torch.no_grad():
            net.atoms.grad -= (net.atoms.grad * net.atoms).sum(1, keepdim=True) * net.atoms
            adam.step()
            net.atoms /= net.atoms.norm(dim=1, keepdim=True)
    return net


def cksvd(*arguments: object) -> tuple[float, str]:
    """The CPU seconds of a run, and what it prints."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    words = [str(word) for word in (PROGRAM, *arguments, "--threads", 1)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path, help="keeps the tokens between runs")
    parser.add_argument("photographs", type=pathlib.Path, nargs="*")
    parser.add_argument("--crops", type=int, default=200, help="of 256 tokens each")
    parser.add_argument("--atoms", type=int, default=2048)
    parser.add_argument("--sparsity", type=int, default=32)
    parser.add_argument("--batch", type=int, default=512, help="of the autoencoder")
    parser.add_argument("--rates", type=float, nargs="*", default=[0.002, 0.006, 0.018], help="to try")
    parser.add_argument("--seconds", type=float, default=20, help="of the autoencoder's training at each rate")
    parser.add_argument("--iters", type=int, nargs="*", default=[0, 2, 6], help="of our runs")
    options = parser.parse_args()
    torch.set_num_threads(1)
    tokens, held_out, theirs, ours = (options.folder / f"{name}.h5" for name in ("tokens", "held-out", "theirs", "ours"))
    if not tokens.exists():
        if not options.photographs:
            parser.error(f"{tokens} is missing, so give photographs")
        options.folder.mkdir(parents=True, exist_ok=True)
        write_tokens(options.photographs, options.crops, options.folder)
    with h5py.File(tokens) as first, h5py.File(held_out) as second:
        Y, unseen = torch.from_numpy(first["Y"][:]), torch.from_numpy(second["Y"][:])

    def unexplained(model: pathlib.Path, *flags: object) -> str:
        rmse = json.loads(cksvd("score", held_out, "--dict", model, "--json", *flags)[1])["rmse"]
        return f"{rmse**2 / float(unseen.square().mean()):.2%}"

    print(f"{len(Y):,} tokens of dim {Y.shape[1]}; the held-out variance that is left unexplained:", flush=True)
    for rate in options.rates:
        net = train_autoencoder(Y, options, rate, options.seconds).requires_grad_(False)
        with h5py.File(theirs, "w") as f:
            f["D"], f["feature_mean"] = net.atoms.double().numpy(), net.mean.double().numpy()
        own = float(net(unseen).square().mean() / unseen.square().mean())
        pursued = unexplained(theirs, "--coder", "shortlist", "--sparsity", options.sparsity, "--positive", "codes")
        print(f"autoencoder, rate {rate}, {options.seconds:g} s: {own:.2%}; by our coder {pursued}", flush=True)
    for flags in "--positive codes", "":
        signs = flags.split()
        for iters in options.iters:
            shape = "--atoms", options.atoms, "--sparsity", options.sparsity, "--iters", iters
            seconds, _ = cksvd("train", tokens, "--out", ours, *shape, *signs)
            print(" ".join(["train --iters", str(iters), *signs]) + f", {seconds:.1f} s: {unexplained(ours)}", flush=True)


if __name__ == "__main__":
    main()
