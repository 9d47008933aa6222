package main

// details are what --help says of each command, below its summary.
var details = map[string]string{
	"train": `With no --iters, --tol or --max-time, the run stops when the error no longer falls.

Examples:

  cksvd-run train shards/ --out model.h5 --atoms 256 --sparsity 8 --picture atoms.png
  srun cksvd-run train shards/ --out model.h5 --atoms 256 --sparsity 8 --checkpoint ckpt/`,

	"encode": `The coder, its settings and the precision default to those stored with the dictionary.

Examples:

  cksvd-run encode shards/ --dict model.h5 --out codes.h5
  cksvd-run encode shards/ --dict model.h5 --out codes.h5 --coder lasso --lambda 0.1`,

	"score": `Codes the shards as encode would, and prints the error instead of writing the codes.
Each dictionary is used with its own stored settings, unless flags give all the same.

Examples:

  cksvd-run score test/ --dict model.h5
  cksvd-run score test/ --dict small.h5 --dict large.h5 --sparsity 8 --json`,
}
