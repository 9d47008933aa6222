package main

// details are what --help says of each command, below its summary.
var details = map[string]string{
	"train": `With no --iters, --tol or --max-time, the run stops when the error no longer falls.
With --size the inputs are images, from which patches are drawn into memory.

Examples:

  cksvd-run train shards/ --out model.h5 --atoms 256 --sparsity 8 --picture atoms.png
  cksvd-run train photos/ --size 16 --color --out model.h5 --atoms 1024 --sparsity 16
  srun cksvd-run train shards/ --out model.h5 --atoms 256 --sparsity 8 --checkpoint ckpt/`,

	"encode": `The coder, its settings and the precision default to those stored with the dictionary.
With --stride the inputs are images, which are cut as the model's patches were.

Examples:

  cksvd-run encode shards/ --dict model.h5 --out codes.h5
  cksvd-run encode shards/ --dict model.h5 --out codes.h5 --coder lasso --lambda 0.1
  cksvd-run encode photos/ --dict model.h5 --stride 1 --out codes.h5 --error-maps errors/
  cksvd-run encode photos/ --dict model.h5 --stride 2 --pool max --grid 2,2 --out features.h5`,

	"score": `Codes the samples as encode would, and prints the error instead of writing the codes.
Each dictionary is used with its own stored settings, unless flags give all the same.

Examples:

  cksvd-run score test/ --dict model.h5
  cksvd-run score photos/ --dict model.h5 --stride 8
  cksvd-run score test/ --dict small.h5 --dict large.h5 --sparsity 8 --json`,

	"select": `Trains a grid of sizes, and judges each by how well it predicts cells that were hidden from held-out samples.
It picks the smallest within noise of the best. By default a fifth of the samples, up to 8,192, are held out.
Each trial is one rank's work. With --out or --checkpoint, after a pause or a kill, the same command does only what is left.

Examples:

  cksvd-run select shards/ --atoms 32,64,128 --sparsity 2,4,8 --out sizes/
  srun cksvd-run select photos/ --size 8 --atoms 128,256,512 --lambda 0.05,0.1,0.2 --out sizes/`,

	"compare": `Pairs the atoms one to one, whatever their signs and order. An atom recurs if it has a partner with |cos| from 0.9 up
in every other model. Chance is what random atoms give that crowd into the same directions. report draws the pairs.

Example:

  cksvd-run compare seed-1.h5 seed-2.h5 seed-3.h5`,

	"decode": `Each sample is its code times the atoms, plus every mean that was taken from it. Missing cells are filled in.

Examples:

  cksvd-run decode codes.h5 --dict model.h5 --out rebuilt.npy
  srun cksvd-run decode codes.h5 --dict model.h5 --out images/`,

	"patches": `Patches are shuffled across all images. Files that cannot be used are named and passed over.

Examples:

  cksvd-run patches photos/ --out shards --size 8 --count 200000
  srun cksvd-run patches photos/ --out shards --size 12 --color --min-std 0.01
  cksvd-run patches volume.tif --out blocks --size 6,6,6 --stride 3 --ordered`,

	"synth": `Each sample mixes a few random unit atoms with standard normal weights.

Example:

  cksvd-run synth --out planted --dim 20 --atoms 50 --sparsity 3 --samples 1500 --snr 20 --shards 4`,

	"inspect": `Reads every value of a shard, and refuses what train would refuse. Cells that
are marked as missing are counted.

Example:
  cksvd-run inspect shards/ model.h5 codes.h5`,

	"sbatch": `A train, encode, select, denoise or inpaint job pauses before its time limit, is requeued, and resumes,
until it is done. If it needs a --checkpoint and has none, it gets one beside its --out, until it succeeds.

Examples:

  cksvd-run sbatch --nodes 4 --cpus-per-task 32 --time 4:00:00 --submit -- \
    train shards/ --out model.h5 --atoms 256 --sparsity 8
  cksvd-run sbatch --array 4,8,16 --cpus-per-task 32 --submit -- \
    train shards/ --out model-{task}.h5 --atoms 256 --sparsity {task}`,

	"denoise": `Finds the noise, learns a dictionary from the image, codes its patches down to the noise, averages, and refines.
After a pause or a kill, the same command does only what is left.

Examples:

  cksvd-run denoise noisy.png --out clean.png
  cksvd-run denoise volume.tif --out clean.tif --size 6,6,6
  srun cksvd-run denoise frames/ --out clean/ --share-dict`,

	"inpaint": `Learns a dictionary from the pixels that are there, codes each patch on those, averages, and refines.
Known pixels keep their values. After a pause or a kill, the same command does only what is left.

Examples:

  cksvd-run inpaint scratched.png --mask scratches.png --out whole.png
  srun cksvd-run inpaint scenes/ --out filled/`,

	"report": `The page needs no other file. It shows samples beside their reconstructions, the relative error, the numbered atoms,
error against time, atom usage, coherence, time by phase and rank, and the settings.
Of several models it also shows the atoms in pairs, as compare finds them, the most stable first.

Examples:

  cksvd-run report model.h5 --out report.html
  cksvd-run report small.h5 large.h5 --samples held-out/ --out report.html`,

	"doctor": `Start it as you would start the long job. It takes a few seconds, and waits 20 for ranks to start
unless --start-timeout says otherwise. The exit code is 80 if the job would fail or be wrong.

Examples:

  cksvd-run doctor --ranks 4
  srun --nodes 4 --cpus-per-task 32 cksvd-run doctor --out results/`,

	"plan": `Says how many samples determine a dictionary, how long an iteration takes on this machine, how many
cores and how much memory the job can use and, with --ranks, what an iteration sends.

Examples:

  cksvd-run plan --dim 64 --atoms 128 --sparsity 4 --samples 20000 --ranks 16 --topology ring
  cksvd-run plan shards/ --atoms 256 --sparsity 8`,

	"audit": `Runs the preset paper beside centralized K-SVD, both with the lasso and from one start, for 3 iterations
unless --iters says otherwise. Give --lambda, or --sparsity to have one chosen that keeps every code within it.
It checks the convergence theorem's assumptions, and finds the least --power-iters and --consensus-iters that meet --target.

Example:

  cksvd-run audit shards/ --atoms 64 --sparsity 4 --ranks 8 --topology ring --target 1e-3`,

	"phase": `Runs experiments on planted data, and writes each as a table and a plot.

  sweep    recovery against samples and sparsity, beside gamma_S and gamma_F
  diagram  where learning is possible, by dim and sparsity
  modes    directions in which the data leave the truth free to move
  sites    centralized K-SVD, Cloud K-SVD, and each site learning alone

Examples:

  cksvd-run phase --out results
  cksvd-run phase --out results --experiments sweep --per-sample \
      --dim 20 --atoms 50 --sparsity 3 --gamma 30 --snr 20 --seeds 10`,
}
