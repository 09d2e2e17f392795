#include "network/flags.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace pedcore {

Flags::Flags(Size size, const std::uint8_t* bytes) : size_(size), bytes_(pixels()) {
  std::transform(bytes, bytes + pixels(), bytes_.begin(), [](std::uint8_t byte) { return byte != 0; });
  settle();
}

std::int64_t Flags::count() const {
  if (bytes_.empty()) return uniform_ ? static_cast<std::int64_t>(pixels()) : 0;
  return std::accumulate(bytes_.begin(), bytes_.end(), std::uint32_t{0});
}

std::uint8_t* Flags::open() {
  bytes_.resize(pixels(), uniform_);
  return bytes_.data();
}

void Flags::settle() {
  if (bytes_.empty() || std::memchr(bytes_.data(), !bytes_[0], bytes_.size())) return;
  uniform_ = bytes_[0];
  bytes_.clear();
}

template <class Combine>
void Flags::combine(const Flags& other, Combine both) {
  std::uint8_t* bytes = open();
  std::transform(bytes, bytes + pixels(), other.bytes_.begin(), bytes, both);
  settle();
}

void Flags::keep(const Flags& other) {
  if (other.none()) *this = Flags(size_, false);
  if (!none() && !other.all()) combine(other, [](std::uint8_t a, std::uint8_t b) { return a & b; });
}

void Flags::remove(const Flags& other) {
  if (other.all()) *this = Flags(size_, false);
  if (!none() && !other.none()) combine(other, [](std::uint8_t a, std::uint8_t b) { return a & (b ^ 1); });
}

template <int Step, int Before, int After, int Shift>
void Flags::add_linked(const Flags& other) {
  const int width = other.size_.width, height = other.size_.height;
  const int count = size_.width;
  std::vector<std::uint8_t> padded(width + 2);
  std::uint8_t* __restrict line = padded.data() + 1;
  std::uint8_t* __restrict target = open();
  for (int y = 0; y < size_.height; ++y, target += count) {
    const auto row = [&](int offset) {
      return other.bytes_.data() + std::ptrdiff_t{std::clamp((y * Step + offset) >> Shift, 0, height - 1)} * width;
    };
    const std::uint8_t *above = row(-Before), *middle = row(0), *below = row(After);
    for (int x = 0; x < width; ++x) line[x] = above[x] | middle[x] | below[x];
    for (int x = 0; x < count; ++x) {
      target[x] |= line[(x * Step - Before) >> Shift] | line[x * Step >> Shift] | line[(x * Step + After) >> Shift];
    }
  }
  settle();
}

void Flags::add(const Flags& other, Link link) {
  if (other.all()) *this = Flags(size_, true);
  if (all() || other.none()) return;
  switch (link) {
    case Link::same:
      return combine(other, [](std::uint8_t a, std::uint8_t b) { return a | b; });
    case Link::neighbours:
      return add_linked<1, 1, 1, 0>(other);
    case Link::strided:
      return add_linked<2, 1, 1, 0>(other);
    case Link::unstrided:
      return add_linked<1, 0, 1, 1>(other);
    case Link::repeated:
      return add_linked<1, 0, 0, 1>(other);
    case Link::merged:
      return add_linked<2, 0, 1, 0>(other);
  }
}

}  // namespace pedcore
