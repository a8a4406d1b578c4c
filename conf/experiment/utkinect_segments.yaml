# @package _global_
# UTKinect's ten actions, cut out of their recordings; leaving one person out.
defaults:
  - override /data: utkinect
  - override /split: groups
  - override /feature: skeleton
  - override /transform: deltas
  - override /model: hmm
  - override /model/emission: tied

data:
  continuous: false
feature:
  distances: [pelvis, head, left_elbow, right_elbow, left_hand, right_hand, left_ankle, right_ankle]
