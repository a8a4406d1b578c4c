defaults:
  - _self_
  - data: demo
  - split: auto
  - feature: silhouette
  - transform: pca_deltas
  - model: hmm
  - model/emission: null  # the model's own default
  - model/duration: null
  - decoder: viterbi
  - task: classify
  - experiment: null
  - optional protocol: ${experiment}_${task}  # what an experiment sets for one of its tasks
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
runs_dir: ${oc.env:HMMX_RUNS,runs}
data_dir: ${oc.env:HMMX_DATA,data}
threads: null  # per job; by default the cores, shared among the jobs that run at once
cache_gb: 5.0  # of slow results under runs_dir; 0 turns the cache off
videos: 4  # test samples that get an overlay video
sweep: null  # a name for the sweep; by default the date and time
force: false  # repeat the jobs of a sweep that are already finished

hydra:
  run:
    dir: ${runs_dir}
  sweep:
    dir: ${runs_dir}/sweeps
