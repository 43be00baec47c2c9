"""The networks of torch_score.py under torch.compile, which fuses the elementwise work."""

from functools import partial

import torch

from implementations import torch_score

score_mlp_step = partial(torch_score.score_mlp_step, compiler=torch.compile)
score_conv_step = partial(torch_score.score_conv_step, compiler=torch.compile)
score_mlp_sample = partial(torch_score.score_mlp_sample, compiler=torch.compile)
