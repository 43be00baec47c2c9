// Score-based generative models. memsde.hpp does not include them, because they would slow its compilation.
#pragma once

#include "memsde/generative/density.hpp"
#include "memsde/generative/draw_samples.hpp"
#include "memsde/generative/gaussian_mixture.hpp"
#include "memsde/generative/train_score.hpp"
