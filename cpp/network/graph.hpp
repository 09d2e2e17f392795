// A network as data: convolutions in order, each reading maps that came before it.
#pragma once
#include <cstdint>
#include <mutex>
#include <vector>

#include "network/packing.hpp"

namespace pedcore {

// Map 0 is the image, and map i + 1 is what layer i writes. A layer that no other reads is a head.
struct Layer {
  int source, outputs, kernel, stride;
  int added;  // A map of the same size or of half the size, which is then repeated; or -1.
};

// The cells of a head may report only near a cell of the next coarser head whose logit reaches `level`.
struct Head {
  int map;
  float level;
};

// Immutable, so threads may share it.
class Network {
 public:
  struct Map {
    int channels, depth;  // The values of a pixel, and the bytes that they take.
    int stride;           // In pixels of the image.
    bool head;
  };

  // The arrays hold each layer's values in turn, with weights by output, input, row and column. `levels` has one for
  // each head. Throws std::invalid_argument unless the graph is sound and within the limits on work and memory.
  Network(std::vector<Layer> layers, std::vector<std::int8_t> weights, std::vector<std::int32_t> biases,
          std::vector<float> scales, const std::vector<float>& levels);

  const std::vector<Layer>& layers() const { return layers_; }
  const std::vector<Map>& maps() const { return maps_; }
  // From the finest, each with twice the stride of the one before.
  const std::vector<Head>& heads() const { return heads_; }
  // The layers as the instruction set in use reads them. They are packed once.
  const std::vector<PackedLayer>& packed() const;

 private:
  void lay_out_maps();
  void find_heads(const std::vector<float>& levels);
  std::vector<LayerValues> split_values() const;

  std::vector<Layer> layers_;
  std::vector<Map> maps_;
  std::vector<Head> heads_;
  std::vector<std::int8_t> weights_;
  std::vector<std::int32_t> biases_;
  std::vector<float> scales_;
  mutable std::once_flag packed_once_[kInstructionSets];
  mutable std::vector<PackedLayer> packed_[kInstructionSets];
};

}  // namespace pedcore
