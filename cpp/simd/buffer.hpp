#pragma once
#include <cstddef>
#include <cstring>

#include "simd/block.hpp"
#include "simd/dispatch.hpp"

namespace pedcore {

template <class T>
constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}
template <class T>
constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

// Scratch memory for kernels: aligned for any vector, with one vector of slack before it and four after it.
// It starts as zeros, so lanes past the data never hold the denormal numbers that would slow a kernel down.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t count) { reserve(count); }

  // Makes room for `count` values. The contents are lost if it has to grow.
  T* reserve(std::size_t count) { return grow(count, true); }
  // The same without the zeros, for large buffers of which only the written part counts.
  T* reserve_uninitialised(std::size_t count) { return grow(count, false); }
  T* data() { return data_; }
  const T* data() const { return data_; }

 private:
  T* grow(std::size_t count, bool zeroed) {
    if (data_ && count <= capacity_) return data_;
    constexpr std::size_t kVector = kWidestVectorBytes;
    const std::size_t bytes = count * sizeof(T) + 6 * kVector;
    storage_ = take_block(bytes);
    if (zeroed) std::memset(storage_.get(), 0, bytes);
    const std::size_t misalignment = reinterpret_cast<std::size_t>(storage_.get()) % kVector;
    data_ = reinterpret_cast<T*>(storage_.get() + 2 * kVector - misalignment);
    capacity_ = count;
    return data_;
  }

  Block storage_;
  T* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace pedcore
