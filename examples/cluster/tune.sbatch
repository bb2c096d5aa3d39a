#!/bin/sh
# One worker for each device. Arguments go to `tilewright tune`:
#
#   export TILEWRIGHT_SERVER=https://HOST:8750 TILEWRIGHT_TOKEN=...
#   sbatch --array=0-7 tune.sbatch --workload gemm.json --platform Ascend910B1 --name gemm-1 -- ./bench
#
# "npu" is whatever your site's gres.conf calls the devices.
#SBATCH --job-name=tilewright
#SBATCH --gres=npu:1
#SBATCH --time=01:00:00

# With exec, the SIGTERM of scancel or of the time limit reaches the worker, which hands its trial back.
exec tilewright tune --worker "$SLURMD_NODENAME/$SLURM_JOB_ID" "$@"
