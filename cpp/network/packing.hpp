#pragma once
#include <cstdint>
#include <vector>

#include "network/convolution_kernels.hpp"
#include "simd/buffer.hpp"

namespace pedcore {

// One layer as a model file has it. A pixel of its source takes `depth` bytes, of which `inputs` count.
struct LayerValues {
  int inputs, depth, outputs, kernel, stride;
  bool in_floats, adds;
  const std::int8_t* weights;  // By output, input, row and column.
  const std::int32_t* biases;
  const float* scales;
};

// One layer in the order in which `kernels` read it. Outputs and inputs that only fill a vector get zeros.
class PackedLayer {
 public:
  PackedLayer(const LayerValues& values, const ConvolutionKernels& kernels);

  Convolution view() const {
    return {blocks_.data(), blocks_.data() + blocks_.size(), bias_.data(), scale_.data(), floats_, adds_,
            paired_depth_};
  }

 private:
  void add_row(const std::int8_t* steps, int count, int row, int first_output, int outputs, bool in_16_bits,
               std::vector<std::int8_t>& stream);
  void add_terms(const LayerValues& values, const std::int8_t* weights, const int (&offsets)[4], int first_output,
                 int outputs, std::vector<std::int8_t>& stream) const;

  int floats_;
  bool adds_;
  int paired_depth_ = 0;
  std::vector<OutputBlock> blocks_;
  std::vector<Run> runs_;
  std::vector<std::int32_t> bias_;
  std::vector<float> scale_;
  Buffer<std::int8_t> weights_;
};

}  // namespace pedcore
