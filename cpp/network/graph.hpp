// A network as data: convolutions in order, each reading maps that came before it.
#pragma once
#include <cstdint>
#include <mutex>
#include <vector>

#include "network/packing.hpp"

namespace pedcore {

// Map 0 is the image, and map i + 1 is what layer i writes. A layer that no other reads gives floats. With five
// outputs it is a head: the logit, dx, dy, log width and log height.
// With one it is a gate: a cheap guess at where a head, or a later gate, is worth computing.
struct Layer {
  int source, outputs, kernel, stride;
  int added;  // A map of the same size or of half the size, which is then repeated; or -1.
  int gate;   // Or -1. The layer has cells only where this map is not negative.
};

// Immutable, so threads may share it.
class Network {
 public:
  static constexpr int kMostChannels = 512, kMostStride = 128;

  struct Map {
    int channels, depth;  // The values of a pixel, and the bytes that they take.
    int stride;           // In pixels of the image.
    bool in_floats;
  };

  // The arrays hold each layer's values in turn, with weights by output, input, row and column.
  // Throws std::invalid_argument unless the graph is sound and within the limits on work and memory.
  Network(std::vector<Layer> layers, std::vector<std::int8_t> weights, std::vector<std::int32_t> biases,
          std::vector<float> scales);

  const std::vector<Layer>& layers() const { return layers_; }
  const std::vector<Map>& maps() const { return maps_; }
  // Their maps, from the finest, each with twice the stride of the one before.
  const std::vector<int>& heads() const { return heads_; }
  const std::vector<int>& gates() const { return gates_; }
  // The last gate that guides nothing, or -1. It guesses where a finer level would find a crowd.
  int crowd_gate() const { return crowd_gate_; }
  // Whether `other` has half the size of `map`.
  bool is_half(int other, int map) const { return maps_[other].stride == 2 * maps_[map].stride; }
  // The layers as the instruction set in use reads them. They are packed once.
  const std::vector<PackedLayer>& packed() const;

 private:
  void lay_out_maps();
  void find_heads();
  std::vector<LayerValues> split_values() const;

  std::vector<Layer> layers_;
  std::vector<Map> maps_;
  std::vector<int> heads_, gates_;
  int crowd_gate_ = -1;
  std::vector<std::int8_t> weights_;
  std::vector<std::int32_t> biases_;
  std::vector<float> scales_;
  mutable std::once_flag packed_once_[kInstructionSets];
  mutable std::vector<PackedLayer> packed_[kInstructionSets];
};

}  // namespace pedcore
