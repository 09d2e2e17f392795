#include "network/packing.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace pedcore {
namespace {

// Lays out `count` outputs from `first` by step, output and the step's four inputs. The steps go through each of the
// kernel's side of places in turn, and weight(taps, place) gives the value there from one input's taps.
template <class Weight>
void gather(const LayerValues& layer, int first, int count, const Weight& weight, std::vector<std::int8_t>& steps) {
  const int inputs = layer.inputs, kernel = layer.kernel, depth = layer.depth, taps = kernel * kernel;
  steps.assign(static_cast<std::size_t>(kernel) * depth * count, 0);
  for (int output = 0; output < std::min(count, layer.outputs - first); ++output) {
    const std::int8_t* weights = layer.weights + (first + output) * inputs * taps;
    for (int place = 0; place < kernel; ++place) {
      std::int8_t* target = steps.data() + place * depth * count + 4 * output;
      for (int input = 0; input < inputs; ++input) {
        target[(input & ~3) * count + (input & 3)] = weight(weights + input * taps, place);
      }
    }
  }
}

// The weight of one of a pair's terms, from a row of three.
int term_weight(const std::int8_t* row, int term) {
  return term < 2 ? row[0] + row[2] + (term ? -row[1] : row[1]) : row[2 * (term - 2)];
}

bool suits_pairs(const LayerValues& layer) {
  if (layer.kernel != 3 || layer.stride != 1 || layer.in_floats || layer.depth < 16) return false;
  // A pair's first term holds twice the bias.
  if (std::any_of(layer.biases, layer.biases + layer.outputs, [](int bias) { return std::abs(bias) > 1 << 28; })) {
    return false;
  }
  int largest = 0;
  for (int i = 0; i < 9 * layer.inputs * layer.outputs; i += 3) {
    largest = std::max(largest, std::abs(layer.weights[i] + layer.weights[i + 2]) + std::abs(layer.weights[i + 1]));
  }
  return largest <= 127;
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
      paired_depth_(!kernels.sums_in_16_bits && suits_pairs(values) ? values.depth : 0),
      bias_(values.biases, values.biases + values.outputs),
      scale_(values.scales, values.scales + values.outputs) {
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
    if (paired_depth_) add_terms(values, kernels.term_offsets, output, outputs, stream);
    for (int row = 0; !paired_depth_ && row < values.kernel; ++row) {
      gather(
          values, output, outputs, [=](const std::int8_t* taps, int column) { return taps[3 * row + column]; }, steps);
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

void PackedLayer::add_terms(const LayerValues& values, const int (&offsets)[4], int first_output, int outputs,
                            std::vector<std::int8_t>& stream) const {
  std::vector<std::int8_t> steps[4];
  std::vector<std::int32_t> starts[4];  // They undo what the offset of a term's inputs adds.
  for (int term = 0; term < 4; ++term) {
    const auto weight = [=](const std::int8_t* taps, int row) { return term_weight(taps + 3 * row, term); };
    gather(values, first_output, outputs, weight, steps[term]);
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
