// The magnitude and entropy filters. Both take unscaled 3x3 Sobel derivatives of the grey image, mirrored at its
// border.
#pragma once
#include "filters/map.hpp"
#include "image/image.hpp"

namespace pedcore {

// With Statistic::mean, a window scores its mean gradient magnitude. With Statistic::entropy, it scores the entropy in
// nats of its magnitudes over nine bins of 20 degrees, or 0 if it has none. `resolution` is that of for_each_map.
void judge_gradients(const Image& image, const WindowGrid& grid, Statistic statistic, double resolution,
                     Verdicts verdicts, const Workers& workers);

}  // namespace pedcore
