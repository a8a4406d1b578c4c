# @package _global_
# Six Weizmann actions, by templates from motion capture alone.
defaults:
  - override /data: weizmann_six
  - override /split: test_only
  - override /feature: shape_flow
  - override /transform: none
  - override /model: sfd_crf
  - override /decoder: beam
  - override /task: classify

model:
  motions:  # one cycle of each, and one bend
    walk:
      file: ${data_dir}/mocap/cmu/daz-16_15.bvh
      frames: [62, 201]
    run:
      file: ${data_dir}/mocap/cmu/iclone-002_03.bvh
      frames: [17, 63]
    jack:
      file: ${data_dir}/mocap/cmu/animated-drawings-jumping_jacks.bvh
      frames: [55, 88]
    bend:
      file: ${data_dir}/mocap/cmu/iclone-002_06.bvh
      frames: [20, 118]
    wave1:
      file: ${data_dir}/mocap/bandai-namco/dataset-2_wave-right-hand_normal_001.bvh
      frames: [80, 104]
    wave2:
      file: ${data_dir}/mocap/bandai-namco/dataset-2_wave-both-hands_normal_001.bvh
      frames: [76, 91]
