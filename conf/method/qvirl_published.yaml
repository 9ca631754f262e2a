defaults:
  - /prior: rbf
  - _self_

_target_: baselines.published.method.PublishedQVIRL
name: qvirl_published
beta: 3.0
gamma: 0.95
maximum: clark  # or max_mean
kl_weight: 400.0  # the paper's lambda, for which it gives no value
nugget: 0.01
hidden: [128, 128]
embedding_size: 4
steps: 20000
batch_size: 64
learning_rate: 0.001
weight_decay: 0.001
