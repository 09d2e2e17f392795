#include "network/packing.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>

namespace pedcore {
namespace {

// The weights by output, row, column and input, with zeros up to the source's depth. Loops over them are vectorised.
std::vector<std::int8_t> by_taps(const LayerValues& layer) {
  const std::ptrdiff_t inputs = layer.inputs, depth = layer.depth, taps = std::ptrdiff_t{layer.kernel} * layer.kernel;
  std::vector<std::int8_t> weights(layer.outputs * taps * depth);
  for (std::ptrdiff_t line = 0; line < layer.outputs * taps; ++line) {
    const std::int8_t* source = layer.weights + line / taps * inputs * taps + line % taps;
    std::int8_t* target = weights.data() + line * depth;
    for (std::ptrdiff_t input = 0; input < inputs; ++input) target[input] = source[input * taps];
  }
  return weights;
}

// Lays out `count` outputs from `first` by step, output and the step's four inputs. The steps go through each of the
// kernel's side of places in turn, and line(output, place) gives the weights of all inputs there.
template <class Line>
void gather(const LayerValues& layer, int first, int count, const Line& line, std::vector<std::int8_t>& steps) {
  const std::ptrdiff_t depth = layer.depth;
  steps.assign(layer.kernel * depth * count, 0);
  for (std::ptrdiff_t output = 0; output < std::min(count, layer.outputs - first); ++output) {
    for (int place = 0; place < layer.kernel; ++place) {
      const std::int8_t* source = line(first + output, place);
      std::int8_t* target = steps.data() + place * depth * count + 4 * output;
      for (std::ptrdiff_t input = 0; input < depth; input += 4) std::memcpy(target + input * count, source + input, 4);
    }
  }
}

// Writes the weights of one of a pair's terms, from a row of three taps.
void term_weights(const std::int8_t* row, std::ptrdiff_t depth, int term, std::int8_t* target) {
  if (term >= 2) {
    std::copy_n(row + depth * 2 * (term - 2), depth, target);
    return;
  }
  for (std::ptrdiff_t i = 0; i < depth; ++i) {
    target[i] = row[i] + row[2 * depth + i] + (term ? -row[depth + i] : row[depth + i]);
  }
}

bool suits_pairs(const LayerValues& layer, const std::vector<std::int8_t>& weights) {
  if (layer.kernel != 3 || layer.stride != 1 || layer.in_floats || layer.depth < 16) return false;
  // A pair's first term holds twice the bias.
  if (std::any_of(layer.biases, layer.biases + layer.outputs, [](int bias) { return std::abs(bias) > 1 << 28; })) {
    return false;
  }
  const std::ptrdiff_t depth = layer.depth;
  int beyond = 0;  // The bits that some sum has over its lowest seven.
  for (auto row = weights.begin(); row != weights.end(); row += 3 * depth) {
    for (std::ptrdiff_t i = 0; i < depth; ++i) {
      beyond |= (std::abs(row[i] + row[2 * depth + i]) + std::abs(row[depth + i])) & ~127;
    }
  }
  return !beyond;
}

// How many of `count` steps every 16-bit lane can sum. Its values span 127 times the sum of its weights' magnitudes.
int steps_that_fit(const std::int8_t* steps, int count, int lanes) {
  constexpr int kMostMagnitude = 65535 / 127;
  int magnitudes[kWidestVectorBytes * 2] = {};
  for (int step = 0; step < count; ++step, steps += 2 * lanes) {
    int largest = 0;
    for (int lane = 0; lane < lanes; ++lane) {
      magnitudes[lane] += std::abs(steps[2 * lane]) + std::abs(steps[2 * lane + 1]);
      largest = std::max(largest, magnitudes[lane]);
    }
    if (largest > kMostMagnitude) return step;
  }
  return count;
}

}  // namespace

PackedLayer::PackedLayer(const LayerValues& values, const ConvolutionKernels& kernels)
    : floats_(values.in_floats ? values.outputs : 0),
      adds_(values.adds),
      bias_(values.biases, values.biases + values.outputs),
      scale_(values.scales, values.scales + values.outputs) {
  const std::vector<std::int8_t> weights = by_taps(values);
  if (!kernels.sums_in_16_bits && suits_pairs(values, weights)) paired_depth_ = values.depth;
  const int vectors = divide_up(floats_ ? floats_ : round_up(values.outputs, 16), kernels.lanes);
  bias_.resize(static_cast<std::size_t>(vectors) * kernels.lanes);
  scale_.resize(bias_.size());
  std::vector<std::int8_t> stream, steps;
  std::vector<std::pair<std::size_t, std::size_t>> starts;  // Of each block, in `stream` and in `runs_`.
  for (int first = 0, left = divide_up(vectors, kernels.most_vectors); left > 0; --left) {
    const int count = divide_up(vectors - first, left), outputs = count * kernels.lanes;
    const int output = first * kernels.lanes;
    blocks_.push_back({output, count, nullptr, nullptr, nullptr});
    starts.emplace_back(stream.size(), runs_.size());
    if (paired_depth_) add_terms(values, weights.data(), kernels.term_offsets, output, outputs, stream);
    for (int row = 0; !paired_depth_ && row < values.kernel; ++row) {
      const auto line = [&](std::ptrdiff_t of, int column) {
        return &weights[((of * values.kernel + row) * values.kernel + column) * values.depth];
      };
      gather(values, output, outputs, line, steps);
      add_row(steps.data(), values.kernel * values.depth / 4, row, output, outputs, kernels.sums_in_16_bits, stream);
    }
    first += count;
  }
  starts.emplace_back(stream.size(), runs_.size());
  std::copy(stream.begin(), stream.end(), weights_.reserve_uninitialised(stream.size()));
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    blocks_[i].weights = weights_.data() + starts[i].first;
    blocks_[i].runs = runs_.data() + starts[i].second;
    blocks_[i].runs_end = runs_.data() + starts[i + 1].second;
  }
}

void PackedLayer::add_terms(const LayerValues& values, const std::int8_t* weights, const int (&offsets)[4],
                            int first_output, int outputs, std::vector<std::int8_t>& stream) const {
  std::vector<std::int8_t> steps[4], own(values.depth);
  std::vector<std::int32_t> starts[4];  // They undo what the offset of a term's inputs adds.
  for (int term = 0; term < 4; ++term) {
    const auto line = [&](std::ptrdiff_t output, int row) {
      term_weights(weights + (3 * output + row) * 3 * values.depth, values.depth, term, own.data());
      return own.data();
    };
    gather(values, first_output, outputs, line, steps[term]);
    std::vector<std::int32_t> sums(std::size_t{4} * outputs);
    for (auto step = steps[term].begin(); step != steps[term].end(); step += sums.size()) {
      std::transform(sums.begin(), sums.end(), step, sums.begin(), std::plus<>());
    }
    for (auto four = sums.begin(); four != sums.end(); four += 4) {
      starts[term].push_back(-offsets[term] * (four[0] + four[1] + four[2] + four[3]));
    }
  }
  // So that (a + b) / 2 holds the bias and the start of c, and (a - b) / 2 the bias and the start of d.
  for (int output = 0; output < outputs; ++output) {
    starts[0][output] += starts[2][output] + starts[3][output] + 2 * bias_[first_output + output];
    starts[1][output] += starts[2][output] - starts[3][output];
  }
  for (int term = 0; term < 4; ++term) {
    const auto* start = reinterpret_cast<const std::int8_t*>(starts[term].data());
    if (term < 2) stream.insert(stream.end(), start, start + 4 * outputs);
    stream.insert(stream.end(), steps[term].begin(), steps[term].end());
  }
}

void PackedLayer::add_row(const std::int8_t* steps, int count, int row, int first_output, int outputs, bool in_16_bits,
                          std::vector<std::int8_t>& stream) {
  const int lanes = 2 * outputs, step_bytes = 4 * outputs;
  for (int step = 0; step < count; step += runs_.back().steps) {
    const std::int8_t* weights = steps + step * step_bytes;
    const int length = in_16_bits ? steps_that_fit(weights, count - step, lanes) : count;
    runs_.push_back({row, 4 * step, length});
    for (int lane = 0; in_16_bits && lane < lanes; ++lane) {
      // The start puts the lowest possible sum at the bottom of the range, and the bias takes it away again.
      int start = -32768;
      for (const std::int8_t* pair = weights + 2 * lane; pair < weights + length * step_bytes; pair += step_bytes) {
        start -= 127 * (std::min<int>(pair[0], 0) + std::min<int>(pair[1], 0));
      }
      bias_[first_output + lane / 2] -= start;
      stream.insert(stream.end(), {static_cast<std::int8_t>(start & 255), static_cast<std::int8_t>(start >> 8)});
    }
    stream.insert(stream.end(), weights, weights + length * step_bytes);
  }
}

}  // namespace pedcore
