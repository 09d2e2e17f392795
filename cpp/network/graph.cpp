#include "network/graph.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace pedcore {
namespace {

constexpr int kMostLayers = 128, kLeastHeadStride = 8, kHeadOutputs = 5;
// For each pixel that is searched, and how far in pixels a cell may look. The default model has 21, 6,300 and 600.
constexpr double kMostBytes = 128, kMostProducts = 200'000, kMostReach = 2048;

void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(std::string("the network is unsound: ") + rule);
}

// Every sum, before and after its scale, must stay well inside 32 bits.
void check_range(const LayerValues& layer) {
  constexpr double kLargest = 1 << 30;
  const int count = layer.inputs * layer.kernel * layer.kernel;
  for (int output = 0; output < layer.outputs; ++output) {
    const double sum = std::abs(static_cast<double>(layer.biases[output])) + 127.0 * 128 * count;
    require(sum < kLargest && sum * std::abs(layer.scales[output]) < kLargest, "a bias or a scale is out of range");
  }
}

}  // namespace

Network::Network(std::vector<Layer> layers, std::vector<std::int8_t> weights, std::vector<std::int32_t> biases,
                 std::vector<float> scales)
    : layers_(std::move(layers)), weights_(std::move(weights)), biases_(std::move(biases)), scales_(std::move(scales)) {
  lay_out_maps();
  find_heads();
  for (const LayerValues& values : split_values()) check_range(values);
}

void Network::lay_out_maps() {
  require(!layers_.empty() && layers_.size() <= kMostLayers, "it must have from 1 to 128 layers");
  maps_ = {{3, 4, 1, false}};
  std::vector<double> reach{0};
  double bytes = 0, products = 0;
  for (const Layer& layer : layers_) {
    const int earlier = static_cast<int>(maps_.size());
    require(layer.source >= 0 && layer.source < earlier && layer.added >= -1 && layer.added < earlier,
            "a layer may read only the image and earlier layers");
    require((layer.kernel == 1 && layer.stride == 1) || (layer.kernel == 3 && (layer.stride == 1 || layer.stride == 2)),
            "a layer must be 1x1 with stride 1, or 3x3 with stride 1 or 2");
    require(layer.outputs >= 1 && layer.outputs <= kMostChannels, "a layer must have from 1 to 512 outputs");
    Map& source = maps_[layer.source];
    const Map map{layer.outputs, round_up(layer.outputs, 16), source.stride * layer.stride, true};
    require(map.stride <= kMostStride, "no map may have a stride over 128");
    source.in_floats = false;
    reach.push_back(reach[layer.source] + (layer.kernel == 3 ? source.stride : 0));
    if (layer.added >= 0) {
      Map& added = maps_[layer.added];
      require(layer.added > 0 && added.channels == map.channels &&
                  (added.stride == map.stride || added.stride == 2 * map.stride),
              "an added input must be a layer with the same channels, at the same size or half of it");
      added.in_floats = false;
      reach.back() = std::max(reach.back(), reach[layer.added] + added.stride - map.stride);
    }
    const double per_pixel = static_cast<double>(map.depth) / map.stride / map.stride;
    bytes += per_pixel;
    products += per_pixel * source.depth * layer.kernel * layer.kernel;
    require(bytes <= kMostBytes && products <= kMostProducts && reach.back() <= kMostReach,
            "it passes the limit of 128 bytes or 200,000 products for a pixel, or looks over 2,048 pixels away");
    maps_.push_back(map);
  }
}

void Network::find_heads() {
  const int maps = static_cast<int>(maps_.size());
  for (int index = 1; index < maps; ++index) {
    Map& map = maps_[index];
    const Layer& layer = layers_[index - 1];
    const int gate = layer.gate;
    require(gate == -1 ||
                (map.in_floats && gate > 0 && gate < (map.channels == 1 ? index : maps) && maps_[gate].in_floats &&
                 maps_[gate].channels == 1 && (maps_[gate].stride == map.stride || is_half(gate, index))),
            "a gate must guide a head or a later gate, at the same size or twice it");
    if (!map.in_floats) continue;
    require((map.channels == kHeadOutputs || map.channels == 1) && layer.added < 0 && map.stride >= kLeastHeadStride,
            "a layer that no other reads needs 5 outputs or 1, no added input, and a stride of at least 8");
    map.depth = map.channels * sizeof(float);
    if (map.channels == 1) {
      gates_.push_back(index);
    } else {
      require(heads_.empty() || is_half(index, heads_.back()), "each head must have twice the stride of the last");
      heads_.push_back(index);
    }
  }
  require(!heads_.empty(), "it has no head");
  for (const int gate : gates_) {
    const auto is_guided = [=](const Layer& layer) { return layer.gate == gate; };
    if (std::none_of(layers_.begin(), layers_.end(), is_guided)) crowd_gate_ = gate;
  }
}

std::vector<LayerValues> Network::split_values() const {
  std::vector<LayerValues> values;
  std::size_t weights = 0, outputs = 0;
  for (const Layer& layer : layers_) {
    const Map &source = maps_[layer.source], &map = maps_[values.size() + 1];
    values.push_back({source.channels, source.depth, layer.outputs, layer.kernel, layer.stride, map.in_floats,
                      layer.added >= 0, weights_.data() + weights, biases_.data() + outputs, scales_.data() + outputs});
    weights += static_cast<std::size_t>(layer.outputs) * source.channels * layer.kernel * layer.kernel;
    outputs += layer.outputs;
    require(weights <= weights_.size() && outputs <= std::min(biases_.size(), scales_.size()), "an array is too short");
  }
  require(weights == weights_.size() && outputs == std::max(biases_.size(), scales_.size()), "an array is too long");
  return values;
}

const std::vector<PackedLayer>& Network::packed() const {
  const int set = active_instruction_set();
  std::call_once(packed_once_[set], [&] {
    std::vector<PackedLayer> layers;
    for (const LayerValues& values : split_values()) layers.emplace_back(values, convolution_kernels());
    packed_[set] = std::move(layers);
  });
  return packed_[set];
}

}  // namespace pedcore
