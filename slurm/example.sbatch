#!/bin/bash
# Trains on four nodes, and requeues itself until it is done. Submit it from the
# folder of your shards. `cksvd-run sbatch` writes such a script for your command.
#SBATCH --time=4:00:00
#SBATCH --cpus-per-task=32
#SBATCH --job-name=cksvd
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --open-mode=append
#SBATCH --signal=USR1@120
#SBATCH --requeue

# The signal is for the ranks: this shell must outlive it.
trap : USR1

# srun does not inherit the CPUs per task. The ranks end each other on a failure;
# --wait ends one that is frozen.
srun --cpus-per-task=32 --kill-on-bad-exit=0 --wait=60 \
  cksvd-run train shards/ --out model.h5 --atoms 256 --sparsity 8 --checkpoint model.h5.checkpoint
status=$?

# 75 is a pause with a checkpoint, from which the same command resumes.
if [ "$status" -eq 75 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
if [ "$status" -eq 0 ]; then
  rm -f -- model.h5.checkpoint/rank-*-iter-*.ckpt
  rmdir -- model.h5.checkpoint
fi
exit "$status"
